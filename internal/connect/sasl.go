package connect

import (
	"fmt"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"example.com/treeline/config"
)

// saslMechanism returns nil where SASL is not used.
func saslMechanism(cfg *config.Config) (sasl.Mechanism, error) {
	user, password := cfg.KafkaSASLUsername, cfg.KafkaSASLPassword.Reveal()
	algorithm := scram.SHA512
	switch cfg.KafkaSASLMechanism {
	case config.SASLPlain:
		return plain.Mechanism{Username: user, Password: password}, nil
	case config.SASLScramSHA256:
		algorithm = scram.SHA256
	case config.SASLScramSHA512:
	default:
		return nil, nil
	}
	mechanism, err := scram.Mechanism(algorithm, user, password)
	if err != nil { // its text quotes the password
		return nil, fmt.Errorf("%sKAFKA_SASL_USERNAME or its password holds a character that SCRAM forbids", config.Prefix)
	}
	return mechanism, nil
}
