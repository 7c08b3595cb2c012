package demo

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/alicebob/miniredis/v2"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/connect"
	"example.com/treeline/kafkaclient"
)

// servers is a broker and a Redis, in memory and on free ports of the loopback address.
type servers struct {
	broker  *kfake.Cluster
	redis   *miniredis.Miniredis
	client  *kafkaclient.Client
	encoder *codec.Encoder
	topic   string
}

// startServers points the settings at them.
func startServers(cfg *config.Config) (_ *servers, err error) {
	s := &servers{encoder: codec.NewEncoder(codec.OptionsOf(cfg)), topic: cfg.KafkaTopics[0]}
	// Compaction and retention keep the memory level, however long the demo runs.
	s.broker, err = kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DefaultNumPartitions(1), kfake.GroupMinSessionTimeout(cfg.KafkaSessionTimeout/10),
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "10000"}),
	)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	if s.redis, err = miniredis.Run(); err != nil {
		s.broker.Close()
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	cfg.KafkaBrokers, cfg.RedisURL = s.broker.ListenAddrs(), config.Secret("redis://"+s.redis.Addr())
	s.client, err = connect.NewKafka(cfg)
	for _, topic := range cfg.KafkaTopics {
		err = errors.Join(err, s.broker.CreateTopic(topic, 1, map[string]string{"retention.ms": "3600000"}))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *servers) close() {
	if s.client != nil {
		s.client.Close()
	}
	s.redis.Close()
	s.broker.Close()
}

func (s *servers) produce(ctx context.Context, events []event.Event) (err error) {
	messages := make([]kafka.Message, len(events))
	for i, e := range events {
		if messages[i].Key, messages[i].Value, err = s.encoder.Encode(e); err != nil {
			return err
		}
	}
	_, err = s.client.Produce(ctx, s.topic, 0, messages)
	return err
}

// listenNear listens at an address or, if it is taken, at a free port of the same host.
func listenNear(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		host, _, _ := net.SplitHostPort(address)
		listener, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
	}
	if err != nil {
		return nil, fmt.Errorf("%sHTTP_ADDR: %w", config.Prefix, err)
	}
	return listener, nil
}
