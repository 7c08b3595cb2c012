package consumer

import (
	"container/heap"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/kafkaclient"
)

const (
	fetchWait  = 500 * time.Millisecond
	fetchBytes = 16 << 20 // of one answer, and about what all partitions together hold back
)

// partitionFetch is one partition's part in a fetch. The background goroutine owns it, and never touches p.
type partitionFetch struct {
	p          *partition
	topic      string
	topicID    kafkaclient.TopicID
	index      int
	from       int64
	bestEffort bool

	answered      bool
	batches       []kmsg.RecordBatch
	end           int64
	highWatermark int64
	skipTo        int64 // where to go on, if from is out of range and that is no loss
	skip          bool
	err           error
}

// fetch asks a broker for those of its partitions that have room.
func (s *Stream) fetch(ctx context.Context, broker int32, partitions []*partition) {
	share := min(max(fetchBytes/s.count, 64<<10), 4<<20)
	asked := time.Now()
	var full, behind, stale bool
	var fetches []partitionFetch
	for _, p := range partitions {
		if p.queued >= share {
			full = true
			continue
		}
		behind = behind || p.fetchFrom < p.end
		stale = stale || asked.Sub(p.requestedAt) > 3*fetchWait/2
		source := s.sources[slices.IndexFunc(s.sources, func(source Source) bool { return source.Topic == p.head.Topic })]
		fetches = append(fetches, partitionFetch{p: p, topic: source.Topic, topicID: p.topicID, index: p.head.Partition, from: p.fetchFrom, bestEffort: source.BestEffort})
	}
	wait := fetchWait
	switch {
	case stale && !behind:
		wait = 0 // others may be held back until these are seen to be idle
	case full && !behind:
		return // waiting on the idle ones would keep the full ones from their next turn
	}
	for i := range fetches {
		fetches[i].p.fetching = true
	}
	s.inBackground(ctx, broker, func() func() error {
		throttle, err := sendFetch(ctx, s.client, broker, fetches, wait, share)
		received := time.Now()
		return func() error {
			if throttle > 0 {
				s.broker(broker).notBefore = received.Add(throttle)
			}
			for i := range fetches {
				s.applyFetch(&fetches[i], asked, received)
				if fetches[i].err != nil {
					err = fmt.Errorf("read topic %s: %w", fetches[i].topic, fetches[i].err)
					if gap, ok := fetches[i].err.(*GapError); ok { //nolint:errorlint // explainOutOfRange does not wrap it
						return gap
					}
				}
			}
			return err
		}
	})
}

// applyFetch puts what was fetched in the partition's queue.
func (s *Stream) applyFetch(f *partitionFetch, asked, received time.Time) {
	p := f.p
	p.fetching = false
	known := s.partitions[f.topic]
	if !f.answered || f.err != nil || p.fetchFrom != f.from || f.index >= len(known) || known[f.index] != p {
		return
	}
	switch {
	case !f.skip:
		p.end, p.requestedAt = f.end, asked
		p.uncommitted = max(f.highWatermark-f.end, 0)
		p.enqueue(f.batches, received)
	case !p.hasHead:
		p.next, p.fetchFrom, p.end = f.skipTo, f.skipTo, -1
		p.requestedAt = time.Time{}
	}
	if !p.hasHead {
		s.advance(p)
		if p.hasHead {
			heap.Push(&s.heads, p)
		}
	}
}

// sendFetch makes one fetch and fills in the fetches. Those of a topic must stand together.
func sendFetch(ctx context.Context, client *kafkaclient.Client, broker int32, fetches []partitionFetch, wait time.Duration, share int) (time.Duration, error) {
	const lastByName, firstByID = 12, 13 // by id, a broker refuses to read a recreated topic at the old offsets
	newest := int16(firstByID)
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.SessionEpoch, request.IsolationLevel = -1, -1, readCommitted
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), 1, fetchBytes
	type key struct {
		name  string
		id    kafkaclient.TopicID
		index int32
	}
	byKey := make(map[key]*partitionFetch, 2*len(fetches))
	for i := range fetches {
		f := &fetches[i]
		if i == 0 || f.topic != fetches[i-1].topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: f.topic, TopicID: f.topicID})
		}
		if f.topicID == (kafkaclient.TopicID{}) {
			newest = lastByName
		}
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = int32(f.index), f.from, int32(share)
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, asked)
		byKey[key{name: f.topic, index: asked.Partition}], byKey[key{id: f.topicID, index: asked.Partition}] = f, f
	}
	answer, err := client.Request(ctx, broker, request, newest)
	if err != nil {
		return 0, err
	}
	response := answer.(*kmsg.FetchResponse)
	if response.ErrorCode != 0 {
		return 0, kafka.Error(response.ErrorCode)
	}
	for _, topic := range response.Topics {
		for i, part := range topic.Partitions {
			if f := byKey[key{topic.Topic, topic.TopicID, part.Partition}]; f != nil {
				f.fill(ctx, client, &topic.Partitions[i])
			}
		}
	}
	return time.Duration(response.ThrottleMillis) * time.Millisecond, nil
}

func (p *partitionFetch) fill(ctx context.Context, client *kafkaclient.Client, part *kmsg.FetchResponseTopicPartition) {
	p.answered = true
	switch code := kafka.Error(part.ErrorCode); {
	case code == kafka.OffsetOutOfRange:
		p.err = p.explainOutOfRange(ctx, client)
	case code != 0:
		p.err = code
	default:
		p.end, p.highWatermark = part.LastStableOffset, part.HighWatermark
		if p.end < 0 {
			p.end = part.HighWatermark
		}
		p.batches, p.err = splitBatches(part.RecordBatches, part.AbortedTransactions)
	}
}

// explainOutOfRange finds out why an offset is out of range: a gap, a skip that loses nothing, or a passing confusion.
func (p *partitionFetch) explainOutOfRange(ctx context.Context, client *kafkaclient.Client) error {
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
		config, err := client.TopicConfig(ctx, p.topic)
		if err != nil && !kafkaclient.Refused(err) {
			return err
		}
		p.skip = config.Cleanup == kafkaclient.Compact
	}
	if !p.skip {
		return gap
	}
	return nil
}
