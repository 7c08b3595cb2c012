package consumer

import (
	"container/heap"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/connect"
)

const (
	fetchWait  = 500 * time.Millisecond
	fetchBytes = 16 << 20 // of one answer, and about what all partitions together hold back
)

// pull is one partition's part in a fetch. The background goroutine owns it, and never touches p.
type pull struct {
	p          *partition
	topic      string
	topicID    connect.TopicID
	index      int
	from       int64
	bestEffort bool

	answered bool
	batches  []kmsg.RecordBatch
	end      int64
	skipTo   int64 // where to go on, if from is out of range and that is no loss
	skip     bool
	err      error
}

// fetch asks a broker for those of its partitions that have room.
func (s *Stream) fetch(ctx context.Context, broker int32, partitions []*partition) {
	share := min(max(fetchBytes/s.count, 64<<10), 4<<20)
	asked := time.Now()
	var full, behind, stale bool
	var pulls []pull
	for _, p := range partitions {
		if p.queued >= share {
			full = true
			continue
		}
		behind = behind || p.fetchFrom < p.end
		stale = stale || asked.Sub(p.askedAt) > 3*fetchWait/2
		source := s.sources[slices.IndexFunc(s.sources, func(source Source) bool { return source.Topic == p.head.Topic })]
		pulls = append(pulls, pull{p: p, topic: source.Topic, topicID: p.topicID, index: p.head.Partition, from: p.fetchFrom, bestEffort: source.BestEffort})
	}
	wait := fetchWait
	switch {
	case stale && !behind:
		wait = 0 // others may be held back until these are seen to be idle
	case full && !behind:
		return // waiting on the idle ones would keep the full ones from their next turn
	}
	for i := range pulls {
		pulls[i].p.fetching = true
	}
	s.ask(ctx, broker, func() func() error {
		throttle, err := exchangePulls(ctx, s.client, broker, pulls, wait, share)
		received := time.Now()
		return func() error {
			if throttle > 0 {
				s.peer(broker).notBefore = received.Add(throttle)
			}
			for i := range pulls {
				if s.take(&pulls[i], asked, received); pulls[i].err != nil {
					err = fmt.Errorf("read topic %s: %w", pulls[i].topic, pulls[i].err)
					if gap, ok := pulls[i].err.(*GapError); ok { //nolint:errorlint // explainRange does not wrap it
						return gap
					}
				}
			}
			return err
		}
	})
}

// take puts what was fetched in the partition's queue.
func (s *Stream) take(pull *pull, asked, received time.Time) {
	p := pull.p
	p.fetching = false
	known := s.partitions[pull.topic]
	if !pull.answered || pull.err != nil || p.fetchFrom != pull.from || pull.index >= len(known) || known[pull.index] != p {
		return
	}
	switch {
	case !pull.skip:
		p.end, p.askedAt = pull.end, asked
		p.enqueue(pull.batches, received)
	case !p.hasHead:
		p.next, p.fetchFrom, p.end = pull.skipTo, pull.skipTo, -1
		p.askedAt = time.Time{}
	}
	if !p.hasHead {
		if s.advance(p); p.hasHead {
			heap.Push(&s.heads, p)
		}
	}
}

// exchangePulls makes one fetch and fills in the pulls. Those of a topic must stand together.
func exchangePulls(ctx context.Context, client *connect.Kafka, broker int32, pulls []pull, wait time.Duration, share int) (time.Duration, error) {
	const lastByName, firstByID = 12, 13 // by id, a broker refuses to read a recreated topic at the old offsets
	newest := int16(firstByID)
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.SessionEpoch, request.IsolationLevel = -1, -1, readCommitted
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), 1, fetchBytes
	type key struct {
		name  string
		id    connect.TopicID
		index int32
	}
	byKey := make(map[key]*pull, 2*len(pulls))
	for i := range pulls {
		pull := &pulls[i]
		if i == 0 || pull.topic != pulls[i-1].topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: pull.topic, TopicID: pull.topicID})
		}
		if pull.topicID == (connect.TopicID{}) {
			newest = lastByName
		}
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = int32(pull.index), pull.from, int32(share)
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, asked)
		byKey[key{name: pull.topic, index: asked.Partition}], byKey[key{id: pull.topicID, index: asked.Partition}] = pull, pull
	}
	answer, err := client.Exchange(ctx, broker, request, newest)
	if err != nil {
		return 0, err
	}
	response := answer.(*kmsg.FetchResponse)
	if response.ErrorCode != 0 {
		return 0, kafka.Error(response.ErrorCode)
	}
	for _, topic := range response.Topics {
		for i, part := range topic.Partitions {
			if pull := byKey[key{topic.Topic, topic.TopicID, part.Partition}]; pull != nil {
				pull.fill(ctx, client, &topic.Partitions[i])
			}
		}
	}
	return time.Duration(response.ThrottleMillis) * time.Millisecond, nil
}

func (p *pull) fill(ctx context.Context, client *connect.Kafka, part *kmsg.FetchResponseTopicPartition) {
	p.answered = true
	switch code := kafka.Error(part.ErrorCode); {
	case code == kafka.OffsetOutOfRange:
		p.err = p.explainRange(ctx, client)
	case code != 0:
		p.err = code
	default:
		if p.end = part.LastStableOffset; p.end < 0 {
			p.end = part.HighWatermark
		}
		p.batches, p.err = splitBatches(part.RecordBatches, part.AbortedTransactions)
	}
}

// explainRange finds out why an offset is out of range: a gap, a skip that loses nothing, or a passing confusion.
func (p *pull) explainRange(ctx context.Context, client *connect.Kafka) error {
	topics, err := client.Describe(ctx, p.topic)
	if err != nil {
		return err
	}
	first, err := Seek(ctx, client, topics, Earliest)
	if err != nil {
		return err
	}
	last, err := Seek(ctx, client, topics, Latest)
	if err != nil {
		return err
	}
	gap := &GapError{Topic: p.topic, Partition: p.index, Next: p.from, First: first[p.topic][p.index], Last: last[p.topic][p.index]}
	if len(topics) == 0 || gap.First <= gap.Next && gap.Next <= gap.Last {
		return kafka.OffsetOutOfRange
	}
	p.skipTo, p.skip = gap.First, p.bestEffort
	if !p.skip && gap.Next < gap.First {
		// Compaction alone removes only records that later ones replace.
		cleanup, err := client.CleanupOf(ctx, p.topic)
		if err != nil && !connect.Refused(err) {
			return err
		}
		p.skip = cleanup == connect.Compact
	}
	if !p.skip {
		return gap
	}
	return nil
}
