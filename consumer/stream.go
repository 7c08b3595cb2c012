package consumer

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/treeline/internal/retry"
	"example.com/treeline/kafkaclient"
)

const (
	describeEvery = 2 * time.Second // bounds how long a new partition goes unnoticed
	pollBytes     = 4 << 20         // ends a Poll of large records early
)

// Source is a topic to read, and the place to go on from.
type Source struct {
	Topic   string
	ID      string        // the id that the topic had when Offsets were taken; empty if that is unknown
	Offsets map[int]int64 // a partition that is left out starts at 0
	// BestEffort makes a gap no error: reading goes on from the first record that there is.
	BestEffort bool
}

// Stream merges all partitions of its sources by timestamp, those added later too. A partition with records still
// to be fetched holds the others back, and an idle one does not. Fetches run in the background, a bounded number
// of bytes ahead. One goroutine at a time may use a Stream.
type Stream struct {
	client     *kafkaclient.Client
	sources    []Source
	partitions map[string][]*partition
	count      int // of partitions
	heads      byHead
	brokers    map[int32]*brokerState // by broker id; kafkaclient.AnyBroker is asked for metadata
	responses  chan func() error
	described  bool
}

// brokerState is the state of the conversation with one broker, which has at most one request at a time.
type brokerState struct {
	busy      bool
	notBefore time.Time
	failures  int
	err       error
}

// NewStream returns a stream that has sent nothing yet.
func NewStream(client *kafkaclient.Client, sources []Source) *Stream {
	return &Stream{
		client: client, sources: slices.Clone(sources),
		partitions: map[string][]*partition{}, brokers: map[int32]*brokerState{}, responses: make(chan func() error),
	}
}

// Poll passes up to limit records to visit. It returns after the first of these: some records, an answer from
// a broker, the end of a pause. Its error is final: a [*GapError], a missing ACL, or that of ctx. Faults that may
// pass are retried, and shown by [Stream.LastError]. Give every call the same ctx, whose end stops the fetches.
func (s *Stream) Poll(ctx context.Context, limit int, visit func(*Record)) error {
	if err := s.collect(ctx, time.Time{}); err != nil {
		return err
	}
	wake := s.request(ctx)
	if s.deliver(limit, visit) > 0 {
		return nil
	}
	if err := s.collect(ctx, wake); err != nil {
		return err
	}
	s.request(ctx)
	s.deliver(limit, visit)
	return nil
}

// collect takes in the answers that have come, after waiting for the first until the given time.
func (s *Stream) collect(ctx context.Context, until time.Time) (err error) {
	if wait := time.Until(until); wait > 0 {
		select {
		case apply := <-s.responses:
			err = apply()
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	for err == nil {
		select {
		case apply := <-s.responses:
			err = apply()
		default:
			return ctx.Err()
		}
	}
	return err
}

func (s *Stream) deliver(limit int, visit func(*Record)) (delivered int) {
	horizon := time.Now()
	for p := range s.all {
		if !p.hasHead {
			horizon = earlier(horizon, p.horizon())
		}
	}
	for room := pollBytes; delivered < limit && room > 0 && len(s.heads) > 0; delivered++ {
		p := s.heads[0]
		if p.queue[0].at.After(horizon) {
			break
		}
		room -= len(p.head.Key) + len(p.head.Value) + len(p.head.headers)
		visit(&p.head)
		p.next++
		s.advance(p)
		if p.hasHead {
			heap.Fix(&s.heads, 0)
		} else {
			heap.Pop(&s.heads)
			horizon = earlier(horizon, p.horizon())
		}
	}
	return delivered
}

func (s *Stream) advance(p *partition) {
	if err := p.advance(); err != nil {
		s.broker(p.leader).fail(fmt.Errorf("topic %s, partition %d, offset %d: %w", p.head.Topic, p.head.Partition, p.next, err))
	}
}

// request sends what is due, and returns when more may be.
func (s *Stream) request(ctx context.Context) time.Time {
	now := time.Now()
	wake := now.Add(describeEvery)
	free := func(broker int32) bool {
		state := s.broker(broker)
		if state.notBefore.After(now) {
			wake = earlier(wake, state.notBefore)
		}
		return !state.busy && !state.notBefore.After(now)
	}
	if free(kafkaclient.AnyBroker) {
		s.describe(ctx)
	}
	led := map[int32][]*partition{}
	for p := range s.all {
		if p.leader >= 0 && !p.fetching && free(p.leader) {
			led[p.leader] = append(led[p.leader], p)
		}
	}
	for broker, partitions := range led {
		s.fetch(ctx, broker, partitions)
	}
	return wake
}

// inBackground runs call in the background. The function that call returns runs later, inside Poll.
func (s *Stream) inBackground(ctx context.Context, broker int32, call func() func() error) {
	state := s.broker(broker)
	state.busy = true
	go func() {
		apply := call()
		select {
		case s.responses <- func() error { return s.finish(state, apply) }:
		case <-ctx.Done():
		}
	}()
}

func (s *Stream) finish(state *brokerState, apply func() error) error {
	failures := state.failures
	state.busy = false
	err := apply()
	switch {
	case errors.As(err, new(*GapError)) || kafkaclient.Refused(err):
		return err
	case err != nil:
		state.fail(err)
		if metadata := s.broker(kafkaclient.AnyBroker); metadata.err == nil {
			metadata.notBefore = time.Time{} // a leader may have moved
		}
	case state.failures == failures:
		state.failures, state.err = 0, nil
	}
	return nil
}

func (p *brokerState) fail(err error) {
	p.failures++
	p.err, p.notBefore = err, time.Now().Add(retry.Backoff(p.failures))
}

func (s *Stream) broker(broker int32) *brokerState {
	if s.brokers[broker] == nil {
		s.brokers[broker] = new(brokerState)
	}
	return s.brokers[broker]
}

func (s *Stream) all(yield func(*partition) bool) {
	for _, partitions := range s.partitions {
		for _, p := range partitions {
			if !yield(p) {
				return
			}
		}
	}
}

// Offsets returns the first offset of each partition that has not been delivered.
func (s *Stream) Offsets() Offsets {
	offsets := Offsets{}
	for _, source := range s.sources {
		offsets[source.Topic] = map[int]int64{}
		maps.Copy(offsets[source.Topic], source.Offsets)
	}
	for p := range s.all {
		offsets.Set(p.head.Topic, p.head.Partition, p.next)
	}
	return offsets
}

// TopicIDs returns the id that each topic's offsets belong to, where the cluster has ids.
func (s *Stream) TopicIDs() map[string]string {
	ids := map[string]string{}
	for _, source := range s.sources {
		ids[source.Topic] = source.ID
	}
	return ids
}

// Lag is the number of offsets that the brokers last said lie ahead. It is not known until all have answered.
func (s *Stream) Lag() (lag int64, known bool) {
	known = s.described
	for p := range s.all {
		lag += max(p.end-p.next, 0)
		known = known && p.end >= 0
	}
	return lag, known
}

// Uncommitted is the number of offsets from the oldest open transaction of each partition to its end. They cannot be
// read until that transaction ends, whoever wrote them, and [Stream.Lag] does not count them.
func (s *Stream) Uncommitted() (count int64) {
	for p := range s.all {
		count += p.uncommitted
	}
	return count
}

// LastError returns a fault that is being retried, or nil.
func (s *Stream) LastError() error {
	err := s.broker(kafkaclient.AnyBroker).err
	for p := range s.all {
		err = cmp.Or(err, s.broker(p.leader).err)
	}
	return err
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
