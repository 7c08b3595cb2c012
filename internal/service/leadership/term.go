package leadership

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/shard"
)

// errLeaderFirst holds a shard back until the leader has published its own, and so has fixed the origin and the space.
var errLeaderFirst = errors.New("the leader has not published yet")

// claim is a term, and the ends of the topics behind its fence: nothing published lies past them.
type claim struct {
	term *publish.Term
	ends consumer.Offsets
}

// runTerms starts a new term for the shard whenever one is lost, until ctx ends.
func (m *Member) runTerms(ctx context.Context, own shard.Shard, rebalanced <-chan struct{}) error {
	defer m.options.OnShardError(own, nil)
	var previous *publish.Term // the last that published
	for failures := 1; ; failures++ {
		started := time.Now()
		m.options.OnClaiming(own)
		c, err := m.claim(ctx, own, previous)
		if err == nil {
			err = m.runTerm(ctx, c)
			if c.term.Begun() {
				previous = c.term
			}
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case m.options.IsFatal(err):
			return err
		case errors.Is(err, errLeaderFirst):
			failures = min(failures, 3)
			m.options.OnShardError(own, nil)
		case !errors.Is(err, consumer.ErrNotElected) && !errors.Is(err, publish.ErrLost):
			m.options.OnShardError(own, err)
		}
		if time.Since(started) > m.options.SessionTimeout {
			failures = 1
		}
		select {
		case <-time.After(retry.Backoff(failures)):
		case <-rebalanced:
		case <-ctx.Done():
			return nil
		}
	}
}

// claim raises the shard's fence, if the group still knows the member as its holder.
func (m *Member) claim(ctx context.Context, own shard.Shard, previous *publish.Term) (claim, error) {
	term, err := m.options.Publisher.Claim(ctx, own, previous, func(meta publish.Meta) error {
		if err := m.Observe(meta); err != nil {
			return err
		}
		if !own.IsFirst() && (len(meta.Shards) != own.Count || !m.options.Guard.IsOwn(meta.Shards[0].Origin)) {
			return errLeaderFirst
		}
		return m.options.KafkaError(m.group.Confirm(ctx, own.Index, own.Count))
	})
	if err != nil {
		return claim{}, err
	}
	published := term.Inherited().Meta
	if err := m.Observe(published); err != nil {
		return claim{}, err
	}
	ends, err := m.topicEnds(ctx)
	if err != nil {
		return claim{}, m.options.KafkaError(err)
	}
	if m.options.Guard.IsOwn(published.Origin) {
		err = m.checkNotTruncated(published.Offsets, ends)
	}
	return claim{term, ends}, err
}

func (m *Member) topicEnds(ctx context.Context) (consumer.Offsets, error) {
	topics, err := m.options.Kafka.Describe(ctx, m.topics()...)
	if err != nil {
		return nil, err
	}
	for _, name := range m.options.InputTopics {
		if _, ok := topics[name]; !ok {
			return nil, &consumer.MissingTopicError{Topic: name}
		}
	}
	return consumer.Seek(ctx, m.options.Kafka, topics, consumer.Latest)
}

func (m *Member) checkNotTruncated(published, ends consumer.Offsets) error {
	for _, topic := range m.options.InputTopics {
		for partition, offset := range published[topic] {
			if end := ends[topic][partition]; offset > end {
				return &consumer.GapError{Topic: topic, Partition: partition, Next: offset, Last: end}
			}
		}
	}
	return nil
}

// runTerm offers the term to the loop for as long as it runs.
func (m *Member) runTerm(ctx context.Context, c claim) error {
	m.options.OnClaimed(c.term.Shard())
	m.changeRole(func() { m.claims = append(m.claims, c) })
	defer m.changeRole(func() {
		m.claims = slices.DeleteFunc(m.claims, func(other claim) bool { return other.term == c.term })
	})
	ended := make(chan error)
	go func() { ended <- c.term.Run(ctx) }()
	for {
		select {
		case <-c.term.Written():
			m.progress.Raise()
		case err := <-ended:
			if errors.Is(err, publish.ErrLost) {
				m.options.Log.Warn("stopped publishing, to start again if the shard is still this member's", "shard", c.term.Shard(), "cause", err)
			}
			return err
		}
	}
}
