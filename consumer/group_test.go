package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/kafkaclient"
)

type member struct {
	*consumer.Group
	t      *testing.T
	first  atomic.Pointer[consumer.Assignment]
	last   atomic.Pointer[consumer.Assignment]
	cutOff atomic.Bool
	leave  func()
}

func join(t *testing.T, brokers string, warm bool) *member { return joinSharded(t, brokers, warm, 1) }

func joinSharded(t *testing.T, brokers string, warm bool, shards int) *member {
	m := &member{t: t}
	m.Group = consumer.NewGroup(newClient(t, brokers), consumer.GroupOptions{
		Name: "group", Topics: []string{"edges"}, SessionTimeout: 10 * time.Second, Shards: shards,
		Fitness: func() consumer.Fitness { return consumer.Fitness{Warm: warm, CutOff: m.cutOff.Load()} },
		OnJoin: func(a consumer.Assignment) {
			m.first.CompareAndSwap(nil, &a)
			m.last.Store(&a)
		},
		OnError: func(error) {},
	})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := m.Run(ctx); err != nil {
			t.Error(err)
		}
	}()
	m.leave = func() {
		cancel()
		<-done
	}
	t.Cleanup(m.leave)
	return m
}

func (m *member) await(elected bool) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		last, err := m.last.Load(), m.Confirm(m.t.Context(), 0, 1)
		return testbed.Unless(last != nil && slices.Contains(last.Shards, 0) == elected && (err == nil) == elected, "the member has %v, and confirms with %v", last, err)
	})
}

func TestOneWarmMemberGetsAllPartitionsAndKeepsThem(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(6, "edges"))
	cold := join(t, kafka.Addr, false)
	cold.await(true)
	first := join(t, kafka.Addr, true)
	first.await(true)
	cold.await(false)
	for range 3 {
		join(t, kafka.Addr, true).await(false)
		first.await(true)
	}
	info, err := kafka.WaitGroupStable(t.Context(), "group", 5)
	testbed.Must(t, err)
	for _, m := range info.Members {
		if n := m.NumAssigned(); n != 0 && n != 6 {
			t.Errorf("a member has %d partitions", n)
		}
	}
	if err := cold.Commit(consumer.Offsets{"edges": {0: 1}}); !errors.Is(err, consumer.ErrNotElected) {
		t.Errorf("a standby's commit gives %v", err)
	}
}

func TestALeaderThatWasRemovedCannotConfirm(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
	old := join(t, kafka.Addr, true)
	old.await(true)
	successor := join(t, kafka.Addr, true)
	successor.await(false)
	old.await(true)
	old.leave() // it still believes that it led the last generation
	successor.await(true)
	if err := old.Confirm(t.Context(), 0, 1); !errors.Is(err, consumer.ErrNotElected) {
		t.Errorf("the old leader confirms with %v", err)
	}

	evicted := successor.last.Load().Member
	testbed.Must(t, old.Evict(t.Context(), evicted))
	testbed.Eventually(t, func() error {
		return testbed.Unless(successor.last.Load().Member != evicted, "the member was not evicted")
	})
}

func TestALoadingCoordinatorConfirmsNobody(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
	old := join(t, kafka.Addr, true)
	old.await(true)
	old.leave()
	// These are Apache Kafka's answers while it loads the group.
	kafka.ControlKey(int16(kmsg.Heartbeat), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		return request.ResponseKind(), nil, true
	})
	kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.CoordinatorLoadInProgress, TopLevel: true, Count: -1})
	if err := old.Confirm(t.Context(), 0, 1); !errors.Is(err, consumer.ErrNotElected) {
		t.Errorf("a member that has left confirms with %v", err)
	}
}

func TestASessionThatTheBrokerForbidsIsAnError(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"), kfake.GroupMinSessionTimeout(6*time.Second))
	group := consumer.NewGroup(newClient(t, kafka.Addr), consumer.GroupOptions{
		Name: "group", Topics: []string{"edges"}, SessionTimeout: time.Second,
		Fitness: func() consumer.Fitness { return consumer.Fitness{} },
	})
	if err := group.Run(t.Context()); !kafkaclient.Refused(err) {
		t.Errorf("Run gives %v", err)
	}
}

func (m *member) awaitShards(count int, shards ...int) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		last := m.last.Load()
		if last == nil || last.Count != count || !slices.Equal(last.Shards, shards) {
			return testbed.Unless(false, "the member has %v", last)
		}
		return m.Confirm(m.t.Context(), shards[0], count)
	})
}

func TestShardsFollowTheMembers(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
	first := joinSharded(t, kafka.Addr, true, 3)
	first.awaitShards(3, 0, 1, 2)
	second := joinSharded(t, kafka.Addr, true, 2)
	second.awaitShards(3, 1, 2)
	first.awaitShards(3, 0)
	if err := first.Confirm(t.Context(), 1, 3); !errors.Is(err, consumer.ErrNotElected) {
		t.Errorf("a shard that has moved is confirmed with %v", err)
	}

	first.cutOff.Store(true)
	first.Rejoin()
	second.awaitShards(2, 0, 1)
	first.cutOff.Store(false)
	first.Rejoin()
	first.awaitShards(2, 1)
}

// cutNextJoin has the coordinator take the next new member's request to join, and the member see its connection cut.
// The rebalance lasts until the member has joined again, under another id.
func cutNextJoin(t *testing.T, kafka *testbed.Kafka) (joinedAgain func()) {
	members := len(kafka.GroupInfo("group").Members)
	var held atomic.Bool
	held.Store(true)
	kafka.ControlKey(int16(kmsg.Heartbeat), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		return request.ResponseKind(), nil, held.Load()
	})
	requests := make(chan kmsg.Request, 1)
	kafka.ControlKey(int16(kmsg.JoinGroup), func(request kmsg.Request) (kmsg.Response, error, bool) {
		requests <- request
		return nil, io.EOF, true
	})
	client := newClient(t, kafka.Addr)
	return func() {
		request := <-requests
		go func() { _, _ = client.Request(t.Context(), kafkaclient.AnyBroker, request, request.GetVersion()) }()
		testbed.Eventually(t, func() error {
			now := len(kafka.GroupInfo("group").Members)
			return testbed.Unless(now == members+2, "the group has %d members", now)
		})
		held.Store(false)
	}
}

func TestAMemberLosesNothingToAnIDThatItAbandoned(t *testing.T) {
	t.Parallel()
	for _, shards := range [][]int{{0}, {0, 1, 2}} {
		t.Run(fmt.Sprint(len(shards), " shards"), func(t *testing.T) {
			t.Parallel()
			kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
			join(t, kafka.Addr, false).await(true)
			joinedAgain := cutNextJoin(t, kafka)
			m := joinSharded(t, kafka.Addr, true, len(shards))
			joinedAgain()
			m.awaitShards(len(shards), shards...)
			if first := m.first.Load(); !slices.Equal(first.Shards, shards) {
				t.Errorf("the member was first given %v", first)
			}
			if members := kafka.GroupInfo("group").Members; len(members) != 2 {
				t.Errorf("the group has %d members", len(members))
			}
		})
	}
}

func TestAMemberThatDiedWhileItJoinedIsReplaced(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges"))
	m := join(t, kafka.Addr, false)
	m.await(true)
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"edges"}, UserData: []byte(`{"warm":true}`)}
	conn, err := net.Dial("tcp", kafka.Addr)
	testbed.Must(t, err)
	_, err = conn.Write(new(kmsg.RequestFormatter).AppendRequest(nil, &kmsg.JoinGroupRequest{
		Group: "group", SessionTimeoutMillis: 2000, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "treeline-leader", Metadata: subscription.AppendTo(nil)}},
	}, 0))
	testbed.Must(t, errors.Join(err, conn.Close()))
	testbed.Eventually(t, func() error {
		group := kafka.GroupInfo("group")
		return testbed.Unless(group.Epoch >= 3 && len(group.Members) == 1, "generation %d has %d members", group.Epoch, len(group.Members))
	})
	m.await(true)
}
