package testbed

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka is a kfake cluster, which speaks the protocol over TCP, or else one test's use of [ApacheKafka].
type Kafka struct {
	*kfake.Cluster              // nil on Apache Kafka
	Admin          *kadm.Client // nil on kfake
	Addr           string       // the value of KAFKA_BROKERS
	Proxy          *Proxy       // nil unless the cluster is behind one
	// ClientOptions go to the testbed's own clients, which need them for TLS or SASL.
	ClientOptions []kgo.Opt

	t           testing.TB
	options     []kfake.Opt
	producer    *kgo.Client
	adminClient *kgo.Client
}

// NewKafka starts a cluster, of one broker unless the options say otherwise.
func NewKafka(t testing.TB, options ...kfake.Opt) *Kafka {
	t.Helper()
	base := []kfake.Opt{kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(100 * time.Millisecond), listenOn(t, "", nil)}
	k := &Kafka{t: t, options: slices.Concat(base, options)}
	k.Start()
	k.Addr = k.ListenAddrs()[0]
	t.Cleanup(func() { k.Close() })
	return k
}

// NewDurableKafka starts a broker that keeps its data through Close and Start, and that clients reach through a proxy.
func NewDurableKafka(t testing.TB) *Kafka {
	t.Helper()
	behind := Loopback(FreePort(t))
	proxy := NewProxy(t, behind)
	k := NewKafka(t, kfake.DataDir(t.TempDir()), listenOn(t, behind, proxy.listener.Addr()))
	k.Proxy = proxy
	return k
}

// Start starts the cluster again after Close.
func (k *Kafka) Start() {
	k.t.Helper()
	cluster, err := kfake.NewCluster(k.options...)
	Must(k.t, err)
	k.Cluster = cluster
}

// NewClient returns a franz-go client, which shares no code with the service's.
func (k *Kafka) NewClient(options ...kgo.Opt) *kgo.Client {
	k.t.Helper()
	base := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(k.Addr, ",")...), kgo.MetadataMinAge(10 * time.Millisecond), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(64 << 20),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
	}
	client, err := kgo.NewClient(slices.Concat(base, k.ClientOptions, options)...)
	Must(k.t, err)
	k.t.Cleanup(client.Close)
	return client
}

// Produce writes records exactly once. One with a negative Partition goes where its key says.
func (k *Kafka) Produce(records ...*kgo.Record) {
	k.t.Helper()
	if k.producer == nil {
		byKey := kgo.StickyKeyPartitioner(nil).ForTopic("")
		k.producer = k.NewClient(kgo.ProducerBatchMaxBytes(1000000), kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
			return func(r *kgo.Record, partitions int) int {
				if r.Partition >= 0 {
					return int(r.Partition)
				}
				return byKey.Partition(r, partitions)
			}
		})))
	}
	ctx, cancel := context.WithTimeout(k.t.Context(), Patience)
	defer cancel()
	Must(k.t, k.producer.ProduceSync(ctx, records...).FirstErr())
}

// Recreate deletes a topic and makes another of its name, unless a member is quicker to.
func (k *Kafka) Recreate(topic string, partitions int32) {
	k.t.Helper()
	Must(k.t, k.DeleteTopic(topic))
	if err := k.CreateTopic(topic, partitions, nil); k.TopicInfo(topic) == nil {
		k.t.Fatal(err)
	}
	k.producer = nil
}

// Grow gives a topic more partitions.
func (k *Kafka) Grow(topic string, partitions int32) {
	k.t.Helper()
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: partitions}}
	response, err := request.RequestWith(k.t.Context(), k.NewClient())
	Must(k.t, err)
	Must(k.t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	k.producer = nil
}

// Read visits the records that a topic holds now, each partition's in order.
func (k *Kafka) Read(topic string, visit func(*kgo.Record)) {
	k.t.Helper()
	ends := map[int32]int64{}
	starts := k.Starts(topic)
	for partition, end := range k.Ends(topic) {
		if end > starts[partition] {
			ends[int32(partition)] = end
		}
	}
	client := k.NewClient(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(20*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(k.t.Context(), Patience)
	defer cancel()
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		Must(k.t, ctx.Err())
		fetches.EachRecord(func(record *kgo.Record) {
			if end, unread := ends[record.Partition]; unread {
				if visit(record); record.Offset+1 >= end {
					delete(ends, record.Partition)
				}
			}
		})
	}
}
