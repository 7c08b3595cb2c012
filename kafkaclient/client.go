// Package kafkaclient is a Kafka client on kafka-go's connections, with that library's unsafe defaults replaced.
// It describes and creates topics, produces with full acknowledgement, and sends any other request of the protocol.
// Package consumer reads through it.
package kafkaclient

import (
	"crypto/tls"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
)

const (
	clientID       = "treeline"
	dialTimeout    = 5 * time.Second
	requestTimeout = 10 * time.Second
	// kafka-go learns that a partition moved only when its metadata expires.
	metadataTTL = 3 * time.Second
)

// Options says how to reach a cluster.
type Options struct {
	// Brokers is Kafka's bootstrap.servers: one or more of host:port. Once [Client.Describe] has succeeded,
	// any other broker of the cluster can stand in for them.
	Brokers []string
	// Topics limits the metadata that the client keeps, and must name every topic that it produces to.
	// With none, it keeps that of the whole cluster.
	Topics []string
	// TLS is nil for plain text.
	TLS *tls.Config
	// SASL is nil for no authentication. It is started anew for each connection, and before each session ends.
	SASL sasl.Mechanism
}

// Client connects on first use, and is safe for concurrent use.
type Client struct {
	client    *kafka.Client
	transport *kafka.Transport
	dialer    *dialer
	versions  sync.Map // broker id to *kmsg.ApiVersionsResponse
}

// New returns a client that has sent nothing yet.
func New(options Options) *Client {
	dialer := &dialer{tls: options.TLS, sasl: options.SASL, bootstrap: slices.Clone(options.Brokers)}
	transport := &kafka.Transport{
		ClientID:       clientID,
		Dial:           dialer.dial,
		DialTimeout:    dialTimeout,
		MetadataTTL:    metadataTTL,
		MetadataTopics: slices.Clone(options.Topics),
	}
	return &Client{
		client:    &kafka.Client{Addr: kafka.TCP(anyAddress), Timeout: requestTimeout, Transport: transport},
		transport: transport,
		dialer:    dialer,
	}
}

// Brokers returns the broker list for a [kafka.ConsumerGroup] that uses [Client.Dialer]. It is one address, which
// that dialer takes for any broker that answers.
func (*Client) Brokers() []string { return []string{anyAddress} }

// Dialer connects as the client does. A [kafka.ConsumerGroup] needs it, since it makes connections of its own.
func (c *Client) Dialer() *kafka.Dialer {
	return &kafka.Dialer{ClientID: clientID, Timeout: dialTimeout, DialFunc: c.dialer.dial}
}

// Close drops the connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }
