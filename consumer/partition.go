package consumer

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/kafkaclient"
)

// clockSkew is how far ahead of ours a sound clock may be.
const clockSkew = time.Minute

// partition is the records of one partition that were fetched and not yet delivered.
type partition struct {
	topicID  kafkaclient.TopicID
	leader   int32
	fetching bool

	next        int64     // the first offset not yet delivered
	fetchFrom   int64     // the first offset not yet fetched
	end         int64     // the broker's last stable offset; negative until it is known
	uncommitted int64     // the high watermark less end
	requestedAt time.Time // when the fetch that told end was sent

	queue   []fetched
	queued  int // bytes
	reader  batchReader
	head    Record // its Topic and Partition are always set
	hasHead bool
	// mergeTime is the timestamp by which head is merged. One in the future would hold back all that is behind it.
	mergeTime int64
}

type fetched struct {
	kmsg.RecordBatch
	at time.Time
}

// behind reports whether the broker may hold records that have not been fetched.
func (p *partition) behind() bool { return p.end < 0 || p.fetchFrom < p.end }

// horizon is how late a record of another partition may have been fetched, and yet be delivered while this one
// has none: only a recent answer shows that it is idle, and not about to bring older records.
func (p *partition) horizon() time.Time {
	if p.behind() {
		return time.Time{}
	}
	return p.requestedAt.Add(3 * fetchWait)
}

func (p *partition) enqueue(batches []kmsg.RecordBatch, at time.Time) {
	for _, batch := range batches {
		p.queue = append(p.queue, fetched{batch, at})
		p.queued += int(batch.Length)
		p.fetchFrom = max(p.fetchFrom, endOf(&batch))
	}
}

// advance makes the first record at or after next the head, if there is one, and moves next over what lies between.
// After an error the rest is fetched again.
func (p *partition) advance() error {
	p.hasHead = false
	for len(p.queue) > 0 {
		batch := &p.queue[0].RecordBatch
		for batch.NumRecords > 0 {
			if err := p.reader.read(batch, &p.head); err != nil {
				p.queue, p.queued, p.fetchFrom = nil, 0, p.next
				return err
			}
			if p.head.Offset >= p.next {
				p.next, p.hasHead = p.head.Offset, true
				if p.head.Time <= p.queue[0].at.UnixMilli()+clockSkew.Milliseconds() {
					p.mergeTime = p.head.Time
				}
				return nil
			}
		}
		p.next = max(p.next, endOf(batch))
		p.queued -= int(batch.Length)
		p.queue[0] = fetched{} // frees its bytes
		p.queue = p.queue[1:]
	}
	p.next = max(p.next, p.fetchFrom)
	p.head.Key, p.head.Value, p.head.headers = nil, nil, nil // they would pin the last fetch
	return nil
}

// byHead is a heap of the partitions that have a head, the oldest record first.
type byHead []*partition

func (h byHead) Len() int      { return len(h) }
func (h byHead) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byHead) Push(p any)   { *h = append(*h, p.(*partition)) }

func (h byHead) Less(i, j int) bool {
	a, b := &h[i].head, &h[j].head
	if h[i].mergeTime != h[j].mergeTime {
		return h[i].mergeTime < h[j].mergeTime
	}
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Topic, b.Topic)) < 0
}

func (h *byHead) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
