package connect

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"syscall"

	"github.com/segmentio/kafka-go"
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
		return watchedMechanism{plain.Mechanism{Username: user, Password: password}}, nil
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
	return watchedMechanism{mechanism}, nil
}

// login follows a request's authentication. Some brokers answer a wrong password by hanging up, which kafka-go
// reports as it would an outage.
type login struct{ underway atomic.Bool }

type loginKey struct{}

func watchLogin(ctx context.Context) (context.Context, *login) {
	l := new(login)
	return context.WithValue(ctx, loginKey{}, l), l
}

// explain names the cause of a hang-up in the middle of the login.
func (l *login) explain(err error) error {
	if l.underway.Load() && hungUp(err) {
		return kafka.SASLAuthenticationFailed
	}
	return err
}

func hungUp(err error) bool { return isAny(err, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET) }

type watchedMechanism struct{ sasl.Mechanism }

func (m watchedMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	session, first, err := m.Mechanism.Start(ctx)
	if l, ok := ctx.Value(loginKey{}).(*login); ok && err == nil {
		l.underway.Store(true)
		session = watchedSession{session, l}
	}
	return session, first, err
}

type watchedSession struct {
	sasl.StateMachine
	login *login
}

func (s watchedSession) Next(ctx context.Context, challenge []byte) (done bool, response []byte, err error) {
	done, response, err = s.StateMachine.Next(ctx, challenge)
	s.login.underway.Store(!done)
	return done, response, err
}
