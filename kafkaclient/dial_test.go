package kafkaclient_test

import (
	"context"
	"net"
	"strconv"
	"sync"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/kafkaclient"
)

func TestTheOnlyListedBrokerMayGo(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.NumBrokers(2), kfake.SeedTopics(1, "edges"))
	listed := testbed.NewProxy(t, kafka.Addr)
	client := newClient(t, listed.Addr)
	_, err := client.Describe(t.Context(), "edges")
	testbed.Must(t, err)
	listed.SetDown(true)
	testbed.Must(t, kafka.MoveTopicPartition("edges", 0, 1-kafka.LeaderFor("edges", 0)))
	testbed.Eventually(t, func() error {
		_, err := client.Produce(t.Context(), "edges", 0, []kafkago.Message{{Value: []byte("a")}})
		return err
	})
	conn, err := client.Dialer().DialContext(t.Context(), "tcp", client.Brokers()[0])
	testbed.Must(t, err)
	testbed.Must(t, conn.Close())
}

func TestAFrozenBrokerInTheListHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	frozen, err := net.Listen("tcp", testbed.Loopback(0))
	testbed.Must(t, err)
	defer frozen.Close()
	kafka := testbed.NewKafka(t)
	for range 4 { // the order is random
		_, err := newClient(t, frozen.Addr().String(), kafka.Addr).Describe(t.Context())
		testbed.Must(t, err)
	}
}

func TestASessionIsRenewedOnItsConnection(t *testing.T) {
	t.Parallel()
	const session = 1500 * time.Millisecond
	kafka := testbed.NewKafka(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "word"), kfake.SeedTopics(1, "edges"),
		kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": strconv.Itoa(int(session.Milliseconds()))}))
	signIns := kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.SASLHandshake}, Observe: true, TopLevel: true, Count: -1})
	client := kafkaclient.New(kafkaclient.Options{Brokers: []string{kafka.Addr}, SASL: plain.Mechanism{Username: "user", Password: "word"}})
	defer client.Close()
	conn, err := client.Dialer().DialContext(t.Context(), "tcp", kafka.Addr)
	testbed.Must(t, err)
	defer conn.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*session)
	defer cancel()
	var users sync.WaitGroup
	for i := range 2 { // a group's heartbeats and commits share a connection like this
		users.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Duration(20+i) * time.Millisecond) {
				if _, err := conn.ReadPartitions("edges"); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	users.Wait()
	if signIns.Hits() < 2 {
		t.Errorf("it signed in %d times", signIns.Hits())
	}
}
