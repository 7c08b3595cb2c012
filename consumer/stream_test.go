package consumer_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/kafkaclient"
)

func newClient(t *testing.T, brokers string) *kafkaclient.Client {
	client := kafkaclient.New(kafkaclient.Options{Brokers: strings.Split(brokers, ",")})
	t.Cleanup(client.Close)
	return client
}

type reader struct {
	*consumer.Stream
	t      *testing.T
	ctx    context.Context
	values []string
}

func newReader(t *testing.T, brokers string, source consumer.Source) *reader {
	source.Topic = "edges"
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	t.Cleanup(cancel)
	return &reader{Stream: consumer.NewStream(newClient(t, brokers), []consumer.Source{source}), t: t, ctx: ctx}
}

func (r *reader) poll() error {
	return r.Poll(r.ctx, 1000, func(record *consumer.Record) {
		value := string(record.Value)
		if record.Oversize {
			value = "oversize"
		}
		r.values = append(r.values, strings.TrimRight(value, " "))
	})
}

// expect reads up to the ends, and checks the values that came since the last call.
func (r *reader) expect(ends map[int]int64, want ...string) {
	r.t.Helper()
	for !r.Offsets().Reaches(consumer.Offsets{"edges": ends}) {
		if err := r.poll(); err != nil {
			r.t.Fatalf("%v at %v, with the last error %v", err, r.Offsets(), r.LastError())
		}
	}
	if !slices.Equal(r.values, want) {
		r.t.Fatalf("read %.200s, want %.200s", fmt.Sprint(r.values), fmt.Sprint(want))
	}
	r.values = nil
}

func (r *reader) expectGap(want consumer.GapError) {
	r.t.Helper()
	err := r.poll()
	for err == nil {
		err = r.poll()
	}
	if gap, ok := errors.AsType[*consumer.GapError](err); !ok || *gap != want || len(r.values) > 0 {
		r.t.Fatalf("read %v and failed with %v, want %v", r.values, err, &want)
	}
}

func records(partition int32, values ...string) (all []*kgo.Record) {
	for _, value := range values {
		all = append(all, &kgo.Record{Topic: "edges", Partition: partition, Key: []byte(value[:1]), Value: []byte(value)})
	}
	return all
}

func TestEveryCodec(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
	var want []string
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		var values []string
		for range 2000 {
			values = append(values, strings.Repeat("x", 50)+strconv.Itoa(len(want)+len(values)))
		}
		testbed.Must(t, kafka.NewClient(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), records(0, values...)...).FirstErr())
		want = append(want, values...)
	}
	newReader(t, kafka.Addr, consumer.Source{}).expect(kafka.Ends("edges"), want...)
	const withinABatch = 3333
	newReader(t, kafka.Addr, consumer.Source{Offsets: map[int]int64{0: withinABatch}}).expect(kafka.Ends("edges"), want[withinABatch:]...)
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
	one, two := kafka.NewClient(kgo.TransactionalID("one")), kafka.NewClient(kgo.TransactionalID("two"))
	write := func(client *kgo.Client, value string) {
		_ = client.BeginTransaction() // unless one is open
		testbed.Must(t, client.ProduceSync(t.Context(), records(0, value)...).FirstErr())
	}
	end := func(client *kgo.Client, how kgo.TransactionEndTry) {
		testbed.Must(t, client.EndTransaction(t.Context(), how))
	}
	write(one, "aborted")
	write(two, "a")
	write(one, "aborted too")
	kafka.Produce(records(0, "b")...)
	end(one, kgo.TryAbort)
	write(one, "c")
	end(two, kgo.TryCommit)
	end(one, kgo.TryCommit)
	stable := kafka.Ends("edges")
	write(one, "open")

	r := newReader(t, kafka.Addr, consumer.Source{})
	r.expect(stable, "a", "b", "c")
	if lag, known := r.Lag(); lag != 0 || !known {
		t.Errorf("an open transaction gives a lag of %d", lag)
	}
	if blocked := r.Uncommitted(); blocked != 1 {
		t.Errorf("%d offsets wait behind the open transaction", blocked)
	}
	end(one, kgo.TryAbort)
	r.expect(kafka.Ends("edges"))
	if blocked := r.Uncommitted(); blocked != 0 {
		t.Errorf("%d offsets still wait", blocked)
	}
	newReader(t, kafka.Addr, consumer.Source{Offsets: map[int]int64{0: 2}}).expect(kafka.Ends("edges"), "b", "c")
}

func TestCompactionIsNoGap(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t)
	testbed.Must(t, kafka.CreateTopic("edges", 1, map[string]string{"cleanup.policy": "compact"}))
	for _, value := range []string{"a1", "b1", "a2", "c1", "a3", "d1"} {
		kafka.Produce(records(0, value)...)
	}
	kafka.Compact()
	newReader(t, kafka.Addr, consumer.Source{}).expect(kafka.Ends("edges"), "b1", "c1", "a3", "d1")
}

func TestBacklogsMergeByTimeAndIdlePartitionsHoldNobodyUp(t *testing.T) {
	t.Parallel()
	const partitions, count = 200, 6000 // so many that each fetch brings only a part of a partition
	kafka := testbed.NewKafka(t, kfake.NumBrokers(3), kfake.SeedTopics(partitions, "edges"))
	start := time.Now().Add(-time.Hour)
	var want []string
	for round := range 30 {
		var batch []*kgo.Record
		for i := round * count / 30; i < (round+1)*count/30; i++ {
			want = append(want, strconv.Itoa(i))
			record := records(int32(i*i%7), want[i]+strings.Repeat(" ", 1000))[0]
			record.Timestamp = start.Add(time.Duration(i) * time.Millisecond)
			batch = append(batch, record)
		}
		testbed.Must(t, kafka.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression())).
			ProduceSync(t.Context(), batch...).FirstErr())
	}
	slow := kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Partitions: []int32{4}, Err: kerr.NotLeaderForPartition, Count: 3})
	r := newReader(t, kafka.Addr, consumer.Source{})
	r.expect(kafka.Ends("edges"), want...)
	if slow.Hits() == 0 {
		t.Error("no partition was late")
	}
	kafka.Produce(records(100, "live")...)
	r.expect(kafka.Ends("edges"), "live")
}

func TestAWrongTimestampHoldsNoPartitionBack(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(2, "edges"))
	start := time.Now().Add(-time.Hour).UnixMilli()
	var want []string
	for i, stamp := range []int64{start, (start + 1) * 1000, start + 2, start + 3, start + 1e12, start + 5, start + 6} {
		want = append(want, strconv.Itoa(i))
		record := records([]int32{1, 0, 1, 0, 0, 0, 1}[i], want[i])[0]
		record.Timestamp = time.UnixMilli(stamp)
		kafka.Produce(record)
	}
	newReader(t, kafka.Addr, consumer.Source{}).expect(kafka.Ends("edges"), want...)
}

func TestPartitionsComeAndLeadersMove(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.NumBrokers(2), kfake.AllowAutoTopicCreation())
	r := newReader(t, kafka.Addr, consumer.Source{})
	for r.LastError() == nil {
		testbed.Must(t, r.poll())
	}
	if got := r.LastError().Error(); got != "topic edges does not exist" {
		t.Errorf("the last error is %q", got)
	}
	testbed.Must(t, kafka.CreateTopic("edges", 1, nil))
	kafka.Produce(records(0, "a")...)
	r.expect(kafka.Ends("edges"), "a")

	kafka.Grow("edges", 3)
	kafka.Produce(records(2, "b")...)
	r.expect(kafka.Ends("edges"), "b")

	testbed.Must(t, kafka.MoveTopicPartition("edges", 2, 1-kafka.LeaderFor("edges", 2)))
	kafka.Produce(records(2, "c")...)
	r.expect(kafka.Ends("edges"), "c")
}

func TestGapsAreNamed(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"with topic ids": kversion.Stable(), "without": kversion.V2_4_0()} {
		t.Run(name, func(t *testing.T) {
			kafka := testbed.NewKafka(t, kfake.SeedTopics(2, "edges"), kfake.MaxVersions(versions))
			kafka.Produce(records(1, "a", "b", "c", "d")...)
			kafka.Truncate("edges", map[int]int64{1: 3})
			from := func(offsets map[int]int64) *reader {
				return newReader(t, kafka.Addr, consumer.Source{Offsets: offsets})
			}
			from(map[int]int64{1: 1}).expectGap(consumer.GapError{Topic: "edges", Partition: 1, Next: 1, First: 3, Last: 4})
			from(map[int]int64{1: 9}).expectGap(consumer.GapError{Topic: "edges", Partition: 1, Next: 9, First: 3, Last: 4})
			from(map[int]int64{1: 3, 2: 1}).expectGap(consumer.GapError{Topic: "edges", Recreated: true})
			from(map[int]int64{1: 3}).expect(kafka.Ends("edges"), "d")
			newReader(t, kafka.Addr, consumer.Source{BestEffort: true}).expect(kafka.Ends("edges"), "d")
		})
	}
}

func TestARecreatedTopicIsNotReadAtTheOldOffsets(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
	kafka.Produce(records(0, "a")...)
	r := newReader(t, kafka.Addr, consumer.Source{})
	r.expect(kafka.Ends("edges"), "a")
	kafka.Recreate("edges", 1)
	kafka.Produce(records(0, "x", "y", "z")...)
	r.expectGap(consumer.GapError{Topic: "edges", Recreated: true})
}

func TestAHugeRecordInASmallBatchIsNotHeld(t *testing.T) { // not parallel, since it counts what the process allocates
	const size = consumer.MaxRecordBytes + 1
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
	client := kafka.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	testbed.Must(t, client.ProduceSync(t.Context(), records(0, "a", strings.Repeat("x", size), "b")...).FirstErr())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	newReader(t, kafka.Addr, consumer.Source{}).expect(kafka.Ends("edges"), "a", "oversize", "b")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/2 {
		t.Errorf("reading a record of %d bytes allocated %d", size, allocated)
	}
}

// newMockCluster starts librdkafka's mock broker, which lives inside a kcat.
func newMockCluster(t *testing.T) (brokers string) {
	host := exec.CommandContext(t.Context(), testbed.Need(t, "kcat"), "-C", "-t", "edges", "-b", "127.0.0.1:1", "-X", "test.mock.num.brokers=2", "-d", "mock")
	log, err := host.StderrPipe()
	testbed.Must(t, err)
	testbed.Must(t, host.Start())
	t.Cleanup(func() { _ = host.Wait() })
	lines, addresses := bufio.NewScanner(log), regexp.MustCompile(`127\.0\.0\.1:\d{2,},127\.0\.0\.1:\d+`)
	for brokers == "" && lines.Scan() {
		brokers = addresses.FindString(lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return brokers
}

func TestASecondBrokerAndProducer(t *testing.T) {
	t.Parallel()
	brokers := newMockCluster(t)
	var want []string
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		value := strings.Repeat(codec, 100)
		producer := exec.CommandContext(t.Context(), "kcat", "-P", "-b", brokers, "-t", "edges", "-p", "1", "-z", codec)
		producer.Stdin = strings.NewReader(value + "\n")
		testbed.Must(t, producer.Run())
		want = append(want, value)
	}
	newReader(t, brokers, consumer.Source{}).expect(map[int]int64{1: 5}, want...)

	m := join(t, brokers, true)
	m.await(true)
	testbed.Eventually(t, func() error { return m.Commit(consumer.Offsets{"edges": {1: 5}}) })
}
