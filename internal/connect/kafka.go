// Package connect makes the Kafka and Redis clients that the settings describe, with the unsafe defaults of
// their libraries replaced, and tells the errors that pass from those that need an operator.
package connect

import (
	"slices"

	"example.com/treeline/config"
	"example.com/treeline/kafkaclient"
)

// NewKafka returns a client for the topics that the settings name. It fails only for a fault in the settings or in
// the files that they name.
func NewKafka(cfg *config.Config) (*kafkaclient.Client, error) {
	mechanism, err := saslMechanism(cfg)
	if err != nil {
		return nil, err
	}
	topics := append(slices.Clone(cfg.KafkaTopics), cfg.OutputTopic, cfg.ControlTopic, cfg.DeadLetterTopic)
	options := kafkaclient.Options{
		Brokers: cfg.KafkaBrokers,
		Topics:  slices.DeleteFunc(topics, func(topic string) bool { return topic == "" }),
		SASL:    mechanism,
	}
	if cfg.KafkaTLS {
		options.TLS, err = tlsConfig("KAFKA", cfg.KafkaTLSCAFile, cfg.KafkaTLSCertFile, cfg.KafkaTLSKeyFile)
		if err != nil {
			return nil, err
		}
	}
	return kafkaclient.New(options), nil
}

// OwnTopic is a topic that a member creates if it is missing.
type OwnTopic struct {
	Name       string
	Cleanup    kafkaclient.CleanupPolicy
	Operations []kafkaclient.Operation // that its ACLs must allow
}

// OwnTopics lists those that are not turned off.
func OwnTopics(cfg *config.Config) []OwnTopic {
	topics := []OwnTopic{
		{cfg.OutputTopic, kafkaclient.Compact, []kafkaclient.Operation{kafkaclient.Read, kafkaclient.Write}},
		{cfg.ControlTopic, kafkaclient.Compact, []kafkaclient.Operation{kafkaclient.Read}},
		{cfg.DeadLetterTopic, kafkaclient.DefaultCleanup, []kafkaclient.Operation{kafkaclient.Write}},
	}
	return slices.DeleteFunc(topics, func(topic OwnTopic) bool { return topic.Name == "" })
}
