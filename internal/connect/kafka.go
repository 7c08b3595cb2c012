// Package connect makes the Kafka and Redis clients that the settings describe, with the unsafe defaults of
// their libraries replaced, and tells the errors that pass from those that need an operator.
package connect

import (
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"example.com/treeline/config"
)

const (
	clientID       = "treeline"
	dialTimeout    = 5 * time.Second
	requestTimeout = 10 * time.Second
	// kafka-go learns that a partition moved only when its metadata expires.
	metadataTTL = 3 * time.Second
)

// Kafka is a client for the topics that the settings name. It connects on first use and is safe for concurrent use.
type Kafka struct {
	Client  *kafka.Client
	Dialer  *kafka.Dialer // for a kafka.ConsumerGroup, which cannot use Client
	Brokers []string

	transport *kafka.Transport
	versions  sync.Map // broker id to *kmsg.ApiVersionsResponse
}

// NewKafka fails only for a fault in the settings or in the files that they name.
func NewKafka(cfg *config.Config) (*Kafka, error) {
	mechanism, err := saslMechanism(cfg)
	if err != nil {
		return nil, err
	}
	topics := append(slices.Clone(cfg.KafkaTopics), cfg.OutputTopic, cfg.ControlTopic, cfg.DeadLetterTopic)
	transport := &kafka.Transport{
		ClientID:       clientID,
		DialTimeout:    dialTimeout,
		MetadataTTL:    metadataTTL,
		MetadataTopics: slices.DeleteFunc(topics, func(topic string) bool { return topic == "" }),
		SASL:           mechanism,
	}
	if cfg.KafkaTLS {
		if transport.TLS, err = tlsConfig("KAFKA", cfg.KafkaTLSCAFile, cfg.KafkaTLSCertFile, cfg.KafkaTLSKeyFile); err != nil {
			return nil, err
		}
	}
	return &Kafka{
		Client:    &kafka.Client{Addr: kafka.TCP(cfg.KafkaBrokers...), Timeout: requestTimeout, Transport: transport},
		Dialer:    &kafka.Dialer{ClientID: clientID, Timeout: dialTimeout, TLS: transport.TLS, SASLMechanism: mechanism},
		Brokers:   cfg.KafkaBrokers,
		transport: transport,
	}, nil
}

// Close drops the connections.
func (k *Kafka) Close() { k.transport.CloseIdleConnections() }
