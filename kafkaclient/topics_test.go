package kafkaclient_test

import (
	"math"
	"strconv"
	"testing"
	"time"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/kafkaclient"
)

func newClient(t *testing.T, brokers ...string) *kafkaclient.Client {
	client := kafkaclient.New(kafkaclient.Options{Brokers: brokers})
	t.Cleanup(client.Close)
	return client
}

func TestTopicConfig(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t)
	client := newClient(t, kafka.Addr)
	for millis, want := range map[int]time.Duration{1500: 1500 * time.Millisecond, math.MaxInt64: time.Duration(math.MaxInt64).Truncate(time.Millisecond)} {
		name := strconv.Itoa(millis)
		testbed.Must(t, kafka.CreateTopic(name, 1, map[string]string{"cleanup.policy": "compact,delete", "delete.retention.ms": name}))
		config, err := client.TopicConfig(t.Context(), name)
		if err != nil || !config.Cleanup.Compacts() || config.DeleteRetention != want {
			t.Errorf("%d ms reads as %+v, with error %v", millis, config, err)
		}
	}
}
