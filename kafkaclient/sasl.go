package kafkaclient

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// saslConn is a connection that signs in again before its session ends (KIP-368). kafka-go does not, so the broker
// would close the connection on the first request after that. It does so between two requests, when none is unanswered.
type saslConn struct {
	net.Conn
	mechanism sasl.Mechanism
	broker    sasl.Metadata
	version   int16 // of SaslAuthenticate

	mu             sync.Mutex
	renewAt        time.Time // zero if the session never ends
	sent, received frameCounter
	readDeadline   time.Time
}

func newSASLConn(ctx context.Context, conn net.Conn, address string, mechanism sasl.Mechanism, versions *kmsg.ApiVersionsResponse) (net.Conn, error) {
	const firstWithLifetime = 1
	version, err := maxVersion(versions, int16(kmsg.SASLAuthenticate))
	if err != nil {
		return nil, err
	}
	c := &saslConn{Conn: conn, mechanism: mechanism, version: min(version, firstWithLifetime)}
	host, port, _ := net.SplitHostPort(address) // it was dialled, so it parses
	c.broker.Host = host
	c.broker.Port, _ = strconv.Atoi(port)
	return c, c.authenticate(ctx)
}

func (c *saslConn) authenticate(ctx context.Context) error {
	ctx = sasl.WithMetadata(ctx, &c.broker)
	session, message, err := c.mechanism.Start(ctx)
	if err != nil {
		return err
	}
	response, err := exchange(c.Conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: c.mechanism.Name()})
	if err != nil {
		return err
	}
	if handshake := response.(*kmsg.SASLHandshakeResponse); handshake.ErrorCode != 0 {
		return fmt.Errorf("%w (the broker offers %q)", kafka.Error(handshake.ErrorCode), handshake.SupportedMechanisms)
	}
	for done := false; !done; {
		started := time.Now()
		response, err := exchange(c.Conn, &kmsg.SASLAuthenticateRequest{Version: c.version, SASLAuthBytes: message})
		if Disconnected(err) { // this is how some brokers answer a wrong password
			return kafka.SASLAuthenticationFailed
		}
		if err != nil {
			return err
		}
		answer := response.(*kmsg.SASLAuthenticateResponse)
		if answer.ErrorCode != 0 {
			return kafka.Error(answer.ErrorCode)
		}
		c.renewAt = time.Time{}
		if answer.SessionLifetimeMillis > 0 {
			const century = 100 * 365 * 24 * time.Hour // so that the product below cannot overflow
			lifetime := time.Duration(min(answer.SessionLifetimeMillis, century.Milliseconds())) * time.Millisecond
			c.renewAt = started.Add(lifetime - lifetime/4)
		}
		done, message, err = session.Next(ctx, answer.SASLAuthBytes)
		if err != nil {
			return fmt.Errorf("%w: %w", kafka.SASLAuthenticationFailed, err)
		}
	}
	return nil
}

func (c *saslConn) Write(p []byte) (int, error) {
	if err := c.beforeWrite(p); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (c *saslConn) beforeWrite(p []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	idle := c.sent.header == 0 && c.sent.complete == c.received.complete
	c.sent.add(p)
	if !idle || c.renewAt.IsZero() || time.Now().Before(c.renewAt) {
		return nil
	}
	deadline := time.Now().Add(dialTimeout)
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	if err := c.Conn.SetReadDeadline(deadline); err != nil {
		return err
	}
	if err := c.authenticate(ctx); err != nil {
		return fmt.Errorf("sign in again: %w", err)
	}
	return c.Conn.SetReadDeadline(c.readDeadline)
}

func (c *saslConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received.add(p[:n])
	return n, err
}

func (c *saslConn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

func (c *saslConn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readDeadline = t
	return c.Conn.SetReadDeadline(t)
}

// frameCounter counts the messages in one direction. Each is a size of four bytes, and a body of that size.
type frameCounter struct {
	complete int
	header   int // bytes of the current message's size that have passed
	body     int // bytes of its body that have not
}

func (f *frameCounter) add(p []byte) {
	const sizeBytes = 4
	for len(p) > 0 {
		passed := 1
		if f.header < sizeBytes {
			f.body = f.body<<8 | int(p[0])
			f.header++
		} else {
			passed = min(f.body, len(p))
			f.body -= passed
		}
		p = p[passed:]
		if f.header == sizeBytes && f.body == 0 {
			f.header = 0
			f.complete++
		}
	}
}
