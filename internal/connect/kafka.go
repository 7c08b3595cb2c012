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
