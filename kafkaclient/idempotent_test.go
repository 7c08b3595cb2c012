package kafkaclient_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/kafkaclient"
)

func TestBatchesShrinkToTheTopicsLimit(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t)
	testbed.Must(t, kafka.CreateTopic("edges", 1, map[string]string{"max.message.bytes": "2000"}))
	var messages []kafkago.Message
	var want, got []string
	for i := range 500 {
		want = append(want, strconv.Itoa(i))
		messages = append(messages, kafkago.Message{Value: []byte(want[i])})
	}
	messages = append(messages, kafkago.Message{Value: []byte(strings.Repeat("x", 3000))})
	written, err := newClient(t, kafka.Addr).NewPartitionWriter("edges", 0).Write(t.Context(), messages)
	kafka.Read("edges", func(r *kgo.Record) { got = append(got, string(r.Value)) })
	if written != 500 || !errors.Is(err, kafkaclient.ErrRejected) || !slices.Equal(got, want) {
		t.Errorf("it wrote %d and failed with %v, and the topic has %q", written, err, got)
	}
}

func TestWithNoProducerIDItStopsWhereACopyWouldCount(t *testing.T) {
	t.Parallel()
	for _, harmless := range []bool{true, false} {
		kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
		kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
		kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotLeaderForPartition})
		writer := newClient(t, kafka.Addr).NewPartitionWriter("edges", 0)
		writer.DuplicatesAreHarmless = harmless
		_, err := writer.Write(t.Context(), []kafkago.Message{{Value: []byte("a")}, {Value: []byte("b")}})
		uncertain, stopped := errors.AsType[*kafkaclient.UncertainError](err)
		if harmless && err != nil || !harmless && (!stopped || uncertain.Records != 2) {
			t.Errorf("where duplicates are harmless is %v, the error is %v", harmless, err)
		}
	}
}
