package kafkaclient

import (
	"context"
	"sync/atomic"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
)

// login follows a request's authentication. Some brokers answer a wrong password by hanging up, which kafka-go
// reports as it would an outage.
type login struct{ inProgress atomic.Bool }

type loginKey struct{}

func watchLogin(ctx context.Context) (context.Context, *login) {
	l := new(login)
	return context.WithValue(ctx, loginKey{}, l), l
}

// explain names the cause of a hang-up in the middle of the login.
func (l *login) explain(err error) error {
	if l.inProgress.Load() && Disconnected(err) {
		return kafka.SASLAuthenticationFailed
	}
	return err
}

type watchedMechanism struct{ sasl.Mechanism }

func (m watchedMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	session, first, err := m.Mechanism.Start(ctx)
	if l, ok := ctx.Value(loginKey{}).(*login); ok && err == nil {
		l.inProgress.Store(true)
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
	s.login.inProgress.Store(!done)
	return done, response, err
}
