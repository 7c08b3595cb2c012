package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

func brokerWithEdges(t *testing.T) (cluster *kfake.Cluster, setting string) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(5, "edges"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, "KAFKA_BROKERS=" + cluster.ListenAddrs()[0]
}

func recordsIn(cluster *kfake.Cluster) (count int) {
	for _, partition := range cluster.PartitionInfos("edges") {
		count += int(partition.HighWatermark)
	}
	return count
}

func TestTheServiceUnderstandsWhatSendSends(t *testing.T) {
	cluster, brokers := brokerWithEdges(t)
	settings := []string{brokers, "DIRECTED=false", "REPEATS=sum", "SRC_FIELD=by.id", "DELETE_WORDS=unfollow", "SRC_PREFIX=u:", "DST_PREFIX=u:"}
	content, want := new(strings.Builder), map[[2]string]float64{}
	edgeOf := func(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }
	for i := range 30_000 { // several rounds
		src, dst, op := fmt.Sprint(i%17), fmt.Sprint(i%13), "insert"
		if want[edgeOf("u:"+src, "u:"+dst)] += float64(1 + i%3); i%7 == 0 {
			op, want[edgeOf("u:"+src, "u:"+dst)] = "unfollow", 0
		}
		fmt.Fprintf(content, "%s,%s,%s,%d\n", src, dst, op, 1+i%3)
	}
	invoke(t, "src,dst,op,weight\n"+content.String(), append(settings, "send", "-")...).expect(t, exitOK, "sent 30000 events to edges")

	environ, _ := splitSettings(settings)
	cfg, cfgErr := config.Load(environ)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("edges"))
	if err := errors.Join(cfgErr, err); err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	decoder, java := codec.NewDecoder(codec.OptionsOf(cfg)), kgo.StickyKeyPartitioner(nil).ForTopic("edges")
	got, keys := map[[2]string]float64{}, map[[2]string]string{}
	for left := recordsIn(cluster); left > 0; {
		for _, record := range client.PollFetches(t.Context()).Records() {
			events, err := decoder.Decode(nil, codec.Record{Key: record.Key, Value: record.Value})
			if left--; err != nil || int(record.Partition) != java.Partition(record, 5) {
				t.Fatalf("%s in partition %d: %v", record.Value, record.Partition, err)
			}
			edge := edgeOf(events[0].Src, events[0].Dst)
			if got[edge] += events[0].Weight; events[0].Op == event.Delete {
				got[edge] = 0
			}
			if key, seen := keys[edge]; seen && key != string(record.Key) {
				t.Fatalf("%v has the keys %s and %s", edge, key, record.Key)
			}
			keys[edge] = string(record.Key)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the topic describes %v, want %v", got, want)
	}
}

func TestSeveralFilesOfRowsAreSentAsTheyAreEmbedded(t *testing.T) {
	cluster, brokers := brokerWithEdges(t)
	settings := []string{brokers, "DIM=4", "ROW_KEY=id", "WHERE=value.kind != 'bot'", "DST_FIELD==value.items.split(' ')"}
	paths := []string{
		testbed.WriteFile(t, "id,From,items,kind,op,ts\n1,ann,cap,,insert,2026-03-03\n2,bob,,,delete,2026-03-04\n"),
		testbed.WriteFile(t, "id,From,items,kind,op,ts\n1,ann,hat mug,,insert,2026-03-01\n2,bob,hat,,insert,2026-03-02\n3,cy,hat,bot,insert,2026-03-02\n"),
	}
	settings = append(settings, "SRC_FIELD=from")
	vectors := invoke(t, "", slices.Concat(settings, []string{"embed", "-o", "-"}, paths)...).expect(t, exitOK).stdout
	if !strings.HasPrefix(vectors, "2 4") || !strings.Contains(vectors, "\ncap ") {
		t.Errorf("embed wrote %s", vectors)
	}
	invoke(t, "", slices.Concat(settings, []string{"send"}, paths)...).expect(t, exitOK, "sent 4 events")

	environ, _ := splitSettings(settings)
	cfg, cfgErr := config.Load(environ)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("edges"))
	testbed.Must(t, errors.Join(cfgErr, err))
	defer client.Close()
	decoder := codec.NewDecoder(codec.OptionsOf(cfg))
	for left := recordsIn(cluster); left > 0; {
		for _, r := range client.PollFetches(t.Context()).Records() {
			_, err := decoder.Decode(nil, codec.Record{Topic: r.Topic, Partition: int(r.Partition), Key: r.Key, Value: r.Value, Time: r.Timestamp.UnixMilli()})
			testbed.Must(t, err)
			left--
		}
	}
	if rows := slices.Collect(decoder.Snapshot().Rows); len(rows) != 1 || rows[0].Src != "ann" || rows[0].Dst != "cap" {
		t.Errorf("the service knows the rows %v", rows)
	}
}

func TestSumsThatExpireKeepTheFilesOrder(t *testing.T) {
	cluster, brokers := brokerWithEdges(t)
	invoke(t, randomEdges("", "%d %d\n"), brokers, "REPEATS=sum", "EDGE_TTL=1h", "send", "-").expect(t, exitOK)
	if first := cluster.PartitionInfo("edges", 0); first.HighWatermark != 400 {
		t.Errorf("the first partition has %d of 400 records", first.HighWatermark)
	}
}

func TestAMalformedLineLeavesNothingSent(t *testing.T) {
	cluster, brokers := brokerWithEdges(t)
	good := strings.Repeat("1 2\n", 100_000)
	invoke(t, good+"3\n", brokers, "send", fileHolding(t, good), "-").expect(t, exitFailure, "standard input, line 100001", "nothing was sent")
	if count := recordsIn(cluster); count != 0 {
		t.Errorf("%d records were sent", count)
	}
}

func TestSendWritesOnceThroughLostAnswers(t *testing.T) {
	for _, repeats := range []string{"last", "sum"} {
		cluster, brokers := brokerWithEdges(t)
		cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
			return nil, errors.New("hang up, once"), true
		})
		invoke(t, "a b\n", brokers, "REPEATS="+repeats, "send", "-").expect(t, exitOK)
		if count := recordsIn(cluster); count != 1 {
			t.Errorf("REPEATS=%s left %d records", repeats, count)
		}
	}
}

func TestSendWritesOnceIfTheLeaderMovesAfterTheAppend(t *testing.T) {
	cluster, brokers := brokerWithEdges(t)
	relay, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.MaxVersions(kversion.V3_0_0()))
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Close()
	relayed := false
	cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if relayed {
			return nil, nil, false
		}
		relayed = true
		produce := *request.(*kmsg.ProduceRequest)
		cluster.SleepControl(func() { _, err = relay.Broker(0).Request(t.Context(), &produce) })
		answer := request.ResponseKind().(*kmsg.ProduceResponse)
		answer.Topics = []kmsg.ProduceResponseTopic{{Topic: "edges", Partitions: []kmsg.ProduceResponseTopicPartition{
			{Partition: produce.Topics[0].Partitions[0].Partition, ErrorCode: kerr.NotLeaderForPartition.Code},
		}}}
		return answer, err, true
	})
	attempts := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1})
	invoke(t, "a b\n", brokers, "REPEATS=sum", "send", "-").expect(t, exitOK)
	if count := recordsIn(cluster); count != 1 || attempts.Hits() != 2 {
		t.Errorf("%d attempts left %d records", attempts.Hits(), count)
	}
}
