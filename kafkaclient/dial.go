package kafkaclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// anyAddress is the only bootstrap address that kafka-go is given. It would ask no others than those for metadata,
// so a list of one would fail with that one broker.
const anyAddress = "any-broker:0"

// headStart is how long one broker has to answer before the next is tried too.
const headStart = 500 * time.Millisecond

// dialer makes every connection, with TLS and SASL done.
type dialer struct {
	tls        *tls.Config
	sasl       sasl.Mechanism
	bootstrap  []string
	discovered atomic.Pointer[[]string] // the brokers of the last metadata
}

func (d *dialer) dial(ctx context.Context, _, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if address == anyAddress {
		return d.dialAny(ctx)
	}
	return d.dialBroker(ctx, address)
}

// candidates lists the bootstrap brokers, and then the others that the cluster has named.
func (d *dialer) candidates() []string {
	addresses := slices.Clone(d.bootstrap)
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	if discovered := d.discovered.Load(); discovered != nil {
		for _, address := range *discovered {
			if !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// dialAny returns a connection to the first broker that answers. A frozen one accepts connections, and never does.
func (d *dialer) dialAny(ctx context.Context) (net.Conn, error) {
	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes, done := make(chan outcome), make(chan struct{})
	defer close(done)
	attempt := func(address string) {
		conn, err := d.dialBroker(ctx, address)
		select {
		case outcomes <- outcome{conn, err}:
		case <-done:
			if err == nil {
				_ = conn.Close()
			}
		}
	}
	var firstErr error
	untried, running := d.candidates(), 0
	for len(untried) > 0 || running > 0 {
		if len(untried) > 0 {
			go attempt(untried[0])
			untried = untried[1:]
			running++
		}
		select {
		case result := <-outcomes:
			if result.err == nil || SASLFailed(result.err) {
				return result.conn, result.err
			}
			firstErr = cmp.Or(firstErr, result.err)
			running--
		case <-time.After(headStart):
		}
	}
	return nil, cmp.Or(firstErr, errNoBrokers)
}

func (d *dialer) dialBroker(ctx context.Context, address string) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if d.tls != nil {
		dial = (&tls.Dialer{Config: d.tls}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	ready, err := d.handshake(ctx, conn, address)
	if !stop() {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: conn.RemoteAddr(), Err: ctx.Err()}
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return ready, nil
}

// handshake shows that the broker answers, and signs in.
func (d *dialer) handshake(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	versions, err := exchange(conn, kmsg.NewPtrApiVersionsRequest())
	if err != nil || d.sasl == nil {
		return conn, err
	}
	return newSASLConn(ctx, conn, address, d.sasl, versions.(*kmsg.ApiVersionsResponse))
}

// discover remembers the cluster's brokers.
func (d *dialer) discover(brokers []kmsg.MetadataResponseBroker) {
	addresses := make([]string, len(brokers))
	for i, broker := range brokers {
		addresses[i] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	}
	if len(addresses) > 0 {
		d.discovered.Store(&addresses)
	}
}
