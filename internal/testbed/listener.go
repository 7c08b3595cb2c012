package testbed

import (
	"cmp"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/internal/mailbox"
)

// listenOn has a broker listen on address and tell clients another. Either may be empty, for kfake's choice.
func listenOn(t testing.TB, address string, advertised net.Addr) kfake.Opt {
	return kfake.ListenFn(func(network, chosen string) (net.Listener, error) {
		var listener net.Listener
		// After a restart, a process that another test is starting may still hold the last listener.
		Eventually(t, func() (err error) {
			listener, err = net.Listen(network, cmp.Or(address, chosen))
			return err
		})
		return brokerListener{listener, cmp.Or(advertised, listener.Addr())}, nil
	})
}

type brokerListener struct {
	net.Listener
	advertised net.Addr
}

func (l brokerListener) Addr() net.Addr { return l.advertised }

func (l brokerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return brokerConn{conn, mailbox.NewSignal()}, nil
}

// brokerConn hides that a client has hung up until its request is answered. Apache Kafka ends the session of a member
// that died while it joined. kfake may start no timer for one that it knows is gone, and then keeps it for ever.
type brokerConn struct {
	net.Conn
	unanswered mailbox.Signal
}

func (c brokerConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.unanswered <- struct{}{} // waits until it is clear
		c.unanswered.Clear()
		return n, err
	}
	c.unanswered.Raise()
	return n, nil
}

func (c brokerConn) Write(p []byte) (int, error) {
	c.unanswered.Clear()
	return c.Conn.Write(p)
}

func (c brokerConn) Close() error {
	defer c.unanswered.Clear()
	return c.Conn.Close()
}
