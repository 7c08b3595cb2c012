package systemtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/kafkaclient"
)

// withTwoMembers starts a stream whose members list only these brokers. The cluster is whole again after the test.
func withTwoMembers(t *testing.T, brokers string) (r *stream, a, b *member) {
	t.Cleanup(func() { apache.Heal(t) })
	r = newStream(newSystem(t))
	r.Watch()
	a = r.start(settings{"KAFKA_BROKERS": brokers})
	r.Await()
	b = r.start(settings{"KAFKA_BROKERS": brokers})
	inRoles(a, b)
	return r, a, b
}

func (s *system) coordinator() int32 {
	s.t.Helper()
	var id int32
	testbed.Eventually(s.t, func() error {
		found := s.Kafka.Admin.FindGroupCoordinators(s.t.Context(), s.Settings["NAME"])[s.Settings["NAME"]]
		id = found.NodeID
		return found.Err
	})
	return id
}

// The members list one broker, and go on while it is away too.
func testRollingRestart(t *testing.T) {
	r, a, b := withTwoMembers(t, apache.Brokers[0].Addr)
	for i, share := range r.moments(len(apache.Brokers)) {
		r.advance(share)
		r.interrupt()
		apache.Brokers[i].Stop()
		r.sendWindow()
		r.Await()
		inRoles(a, b)
		apache.Heal(t)
	}
	r.verify()
}

func testBrokerFaults(t *testing.T) {
	r, a, b := withTwoMembers(t, apache.Addrs())
	goOn := func(fault string) {
		since := time.Now()
		r.sendWindow()
		r.Await()
		t.Logf("with the coordinator %s, the next window was published after %v", fault, time.Since(since).Round(100*time.Millisecond))
		inRoles(a, b)
	}
	faults := []func(){
		func() {
			apache.Brokers[r.coordinator()].Freeze()
			goOn("frozen")
		},
		func() {
			apache.Brokers[r.coordinator()].Kill()
			goOn("killed")
			for _, broker := range apache.Brokers {
				broker.Kill()
			}
			for _, m := range []*member{a, b} {
				m.awaitPage("/readyz", "not ready: Kafka at")
				m.awaitPage("/healthz", "ok")
			}
		},
	}
	for i, share := range r.moments(len(faults)) {
		r.advance(share)
		r.interrupt()
		faults[i]()
		apache.Heal(t)
	}
	r.verify()
	inRoles(a, b)
	a.stop()
	b.stop()
}

func testSendWhileLeadersMove(t *testing.T) {
	const count = 400_000
	s := newSystem(t)
	var edges bytes.Buffer
	for i := range count {
		fmt.Fprintf(&edges, "%d x\n", i)
	}
	send := s.command(settings{"REPEATS": "sum"}, "send", "-")
	send.Stdin = &edges
	var stderr testbed.Log
	send.Stdout, send.Stderr = io.Discard, &stderr
	done := make(chan error, 1)
	s.Kafka.AwaitWrite(s.input(), func() {
		testbed.Must(t, send.Start())
		go func() { done <- send.Wait() }()
	})
	moves := 0
	for ; len(done) == 0 && moves < 12; moves++ {
		s.Kafka.MoveLeader(s.input(), int32(moves%partitions))
	}
	if err := <-done; err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	records, keys := 0, map[string]bool{}
	s.Kafka.Read(s.input(), func(r *kgo.Record) {
		records++
		keys[string(r.Key)] = true
	})
	t.Logf("leaders moved %d times", moves)
	if records != count || len(keys) != count {
		t.Errorf("%d edges became %d records of %d edges", count, records, len(keys))
	}
}

func testLoadingCoordinator(t *testing.T) {
	s := newSystem(t)
	name := s.Settings["NAME"]
	client := kafkaclient.New(kafkaclient.Options{Brokers: strings.Split(apache.Addrs(), ",")})
	defer client.Close()
	deposed := leadAndLeave(t, client, name, s.input())

	// A long log takes long to load.
	commit := kmsg.NewPtrOffsetCommitRequest()
	commit.Group = name
	commit.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: s.input(), Partitions: slices.Repeat([]kmsg.OffsetCommitRequestTopicPartition{{}}, 5000)}}
	for range 20 {
		response, err := client.Request(t.Context(), s.coordinator(), commit, 8)
		testbed.Must(t, err)
		testbed.Must(t, kerr.ErrorForCode(response.(*kmsg.OffsetCommitResponse).Topics[0].Partitions[0].ErrorCode))
	}

	var falseHeartbeats, falseConfirmations atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			if deposed.Confirm(ctx, 0, 1) == nil {
				falseConfirmations.Add(1)
			}
			for broker := range apache.Brokers {
				response, err := client.Request(ctx, int32(broker), &kmsg.HeartbeatRequest{Group: name, MemberID: "nobody"}, 4)
				if err == nil && response.(*kmsg.HeartbeatResponse).ErrorCode == 0 {
					falseHeartbeats.Add(1)
				}
			}
		}
	}()
	testbed.Eventually(t, func() error {
		for partition := range s.Kafka.Ends("__consumer_offsets") {
			s.Kafka.MoveLeader("__consumer_offsets", int32(partition))
		}
		return testbed.Unless(falseHeartbeats.Load() >= 5, "no load has been seen")
	})
	t.Logf("Kafka accepted %d heartbeats of a member that it does not have", falseHeartbeats.Load())
	if n := falseConfirmations.Load(); n > 0 {
		t.Errorf("a leader that had left was confirmed %d times", n)
	}
}

// leadAndLeave returns a member that has left the group, and believes that it led the last generation.
func leadAndLeave(t *testing.T, client *kafkaclient.Client, name, topic string) *consumer.Group {
	group := consumer.NewGroup(client, consumer.GroupOptions{
		Name: name, Topics: []string{topic}, SessionTimeout: 10 * time.Second,
		Fitness: func() consumer.Fitness { return consumer.Fitness{Warm: true} }, OnJoin: func(consumer.Assignment) {}, OnError: func(error) {},
	})
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	left := make(chan error, 1)
	go func() { left <- group.Run(ctx) }()
	testbed.Eventually(t, func() error { return group.Confirm(ctx, 0, 1) })
	leave()
	testbed.Must(t, <-left)
	testbed.Eventually(t, func() error {
		return testbed.Unless(errors.Is(group.Confirm(t.Context(), 0, 1), consumer.ErrNotElected), "the member has not left")
	})
	return group
}
