package testbed

import (
	"context"
	_ "embed" // the brokers' settings
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

//go:embed apache.properties
var brokerProperties string

// SASLSession is how long a sign-in lasts on the secure listener.
const SASLSession = 4 * time.Second

// ApacheKafka is three real brokers in KRaft mode. They are slow to start, so tests share them, each under its own names.
type ApacheKafka struct {
	Brokers     []*Broker // by id
	Certificate *Certificate
	Issuer      *TokenIssuer // of the tokens that the brokers accept
}

// Broker is a broker that is also one of the controllers.
type Broker struct {
	*Server
	Addr       string // plain text, where everything is allowed
	SecureAddr string // TLS with SCRAM-SHA-512 or OAUTHBEARER, where ACLs apply
}

// NewApacheKafka starts the cluster, and waits until it is whole.
func NewApacheKafka(t testing.TB) *ApacheKafka {
	t.Helper()
	const count, clusterID = 3, "dHJlZWxpbmUtdGVzdGJlZA"
	a := &ApacheKafka{Certificate: NewCertificate(t), Issuer: newTokenIssuer(t)}
	key, err := os.ReadFile(a.Certificate.KeyFile)
	Must(t, err)
	certificate, err := os.ReadFile(a.Certificate.CertFile)
	Must(t, err)
	keystore, jwks := WriteFile(t, string(key)+string(certificate)), "file://"+WriteFile(t, a.Issuer.keySet())

	var controllers, voters []string
	for id := range count {
		controllers = append(controllers, Loopback(FreePort(t)))
		voters = append(voters, fmt.Sprintf("%d@%s", id, controllers[id]))
	}
	for id := range count {
		broker := &Broker{Addr: Loopback(FreePort(t)), SecureAddr: Loopback(FreePort(t))}
		values := map[string]string{
			"id": strconv.Itoa(id), "voters": strings.Join(voters, ","), "data": filepath.Join(t.TempDir(), "data"),
			"plain": broker.Addr, "secure": broker.SecureAddr, "controller": controllers[id],
			"keystore": keystore, "jwks": jwks, "session": strconv.FormatInt(SASLSession.Milliseconds(), 10),
		}
		properties := WriteFile(t, os.Expand(brokerProperties, func(name string) string { return values[name] }))
		run(t, java(t, "kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", properties))
		broker.Server = startServer(t, "broker "+values["id"], func() *exec.Cmd {
			return java(t, "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+jwks, "kafka.Kafka", properties)
		})
		a.Brokers = append(a.Brokers, broker)
	}
	a.Heal(t)
	return a
}

// Addrs is the value of KAFKA_BROKERS for the plain listeners.
func (a *ApacheKafka) Addrs() string { return a.list(func(b *Broker) string { return b.Addr }) }

// SecureAddrs is the value of KAFKA_BROKERS for the secure listeners.
func (a *ApacheKafka) SecureAddrs() string {
	return a.list(func(b *Broker) string { return b.SecureAddr })
}

func (a *ApacheKafka) list(addr func(*Broker) string) string {
	var addrs []string
	for _, broker := range a.Brokers {
		addrs = append(addrs, addr(broker))
	}
	return strings.Join(addrs, ",")
}

// For returns the cluster as one test uses it. Its Cluster is nil, so kfake's own methods cannot be called.
func (a *ApacheKafka) For(t testing.TB) *Kafka {
	k := &Kafka{t: t, Addr: a.Addrs(), ClientOptions: []kgo.Opt{kgo.RequestTimeoutOverhead(3 * time.Second), kgo.UnknownTopicRetries(-1)}}
	k.adminClient = k.NewClient()
	k.Admin = kadm.NewClient(k.adminClient)
	return k
}

// Heal starts and thaws every broker, and waits until each knows that all replicas are in sync.
func (a *ApacheKafka) Heal(t testing.TB) {
	t.Helper()
	for _, broker := range a.Brokers {
		broker.Start()
		broker.Thaw()
	}
	for _, broker := range a.Brokers {
		broker.await(t, func() error { return broker.seesAllInSync(len(a.Brokers)) })
	}
}

func (b *Broker) seesAllInSync(brokers int) error {
	time.Sleep(200 * time.Millisecond) // the JVMs need the processor
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second) // a cleanup may call, after the test's has ended
	defer cancel()
	metadata, err := kadm.NewClient(client).Metadata(ctx)
	if err != nil {
		return err
	}
	for _, topic := range metadata.Topics {
		for _, partition := range topic.Partitions {
			if partition.Leader < 0 || len(partition.ISR) < len(partition.Replicas) {
				return fmt.Errorf("%s has %+v", b.name, partition)
			}
		}
	}
	return Unless(len(metadata.Brokers) == brokers, "%s knows %d brokers", b.name, len(metadata.Brokers))
}

// Tool runs one of Kafka's command-line tools, named by its class, and returns what it prints.
func (a *ApacheKafka) Tool(t testing.TB, class string, args ...string) string {
	t.Helper()
	return run(t, java(t, append([]string{class, "--bootstrap-server", a.Addrs()}, args...)...))
}
