package connect

import (
	"context"
	"fmt"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"example.com/treeline/config"
)

// saslMechanism returns nil where SASL is not used.
func saslMechanism(cfg *config.Config) (sasl.Mechanism, error) {
	switch cfg.KafkaSASLMechanism {
	case "":
		return nil, nil
	case config.SASLOAuthBearer:
		return &oauthBearer{token: oauthTokens(cfg), extensions: cfg.KafkaOAuthExtensions}, nil
	case config.SASLAWSMSKIAM:
		token, err := mskTokens(cfg.KafkaBrokers)
		return &oauthBearer{token: token}, err
	default:
		mechanism := passwordMechanism{cfg}
		_, err := mechanism.current()
		return mechanism, err
	}
}

// passwordMechanism is PLAIN or SCRAM, with the password that stands in its file at each sign-in.
type passwordMechanism struct{ cfg *config.Config }

func (m passwordMechanism) Name() string { return string(m.cfg.KafkaSASLMechanism) }

func (m passwordMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	mechanism, err := m.current()
	if err != nil {
		return nil, nil, err
	}
	return mechanism.Start(ctx)
}

func (m passwordMechanism) current() (sasl.Mechanism, error) {
	user := m.cfg.KafkaSASLUsername
	password := m.cfg.Reread("KAFKA_SASL_PASSWORD", m.cfg.KafkaSASLPassword).Reveal()
	algorithm := scram.SHA512
	switch m.cfg.KafkaSASLMechanism {
	case config.SASLPlain:
		return plain.Mechanism{Username: user, Password: password}, nil
	case config.SASLScramSHA256:
		algorithm = scram.SHA256
	}
	mechanism, err := scram.Mechanism(algorithm, user, password)
	if err != nil { // its text quotes the password
		return nil, fmt.Errorf("%sKAFKA_SASL_USERNAME or its password holds a character that SCRAM forbids", config.Prefix)
	}
	return mechanism, nil
}
