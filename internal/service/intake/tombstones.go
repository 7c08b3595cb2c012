package intake

import (
	"fmt"
	"time"

	"example.com/treeline/consumer"
)

// leastAbsence is what a running member may always be behind by, since it measures that only to a poll or two.
const leastAbsence = time.Minute

// MissedDeletesError says that compaction may have removed tombstones before the member read them.
type MissedDeletesError struct {
	Topic             string
	Behind, Retention time.Duration
}

func (e *MissedDeletesError) Error() string {
	return fmt.Sprintf("gap in topic %s: it is compacted with a delete.retention.ms of %v, and this member is %v behind, so deletes may be gone before it has read them",
		e.Topic, e.Retention, e.Behind.Round(time.Second))
}

// CheckAbsence fails if a saved position is older than a compacted topic keeps its tombstones, and that topic has
// had a record since.
func CheckAbsence(from Position, ends consumer.Offsets, deleteRetention map[string]time.Duration) error {
	if from.CurrentAt.IsZero() {
		return nil
	}
	behind := time.Since(from.CurrentAt)
	for topic, retention := range deleteRetention {
		// Tombstones matter only to a graph that has something of the topic.
		if behind > retention && from.Offsets.Sum(topic) > 0 && !from.Offsets.Reaches(consumer.Offsets{topic: ends[topic]}) {
			return &MissedDeletesError{topic, behind, retention}
		}
	}
	return nil
}

// tombstoneWatch does the same for a running member that was frozen, cut off or slow. It sees the records, so it
// objects only once an offset is really missing.
type tombstoneWatch struct {
	retention map[string]time.Duration
	currentAt time.Time

	offsets   consumer.Offsets
	delivered map[string]int64 // records of each compacted topic since offsets

	// At markedAt the offsets of the topics' ends summed to markedEnd.
	markedAt  time.Time
	markedEnd int64
}

func newTombstoneWatch(retention map[string]time.Duration, from Position) *tombstoneWatch {
	w := &tombstoneWatch{retention: retention, currentAt: from.CurrentAt, offsets: from.Offsets, delivered: map[string]int64{}}
	if w.currentAt.IsZero() {
		w.currentAt = time.Now()
	}
	return w
}

func (w *tombstoneWatch) count(record *consumer.Record) {
	if len(w.retention) > 0 {
		w.delivered[record.Topic]++
	}
}

// check is told where the stream stands after each poll.
func (w *tombstoneWatch) check(offsets consumer.Offsets) error {
	behind := time.Since(w.currentAt)
	for topic, retention := range w.retention {
		before := w.offsets.Sum(topic)
		skipped := offsets.Sum(topic) - before - w.delivered[topic]
		if skipped > 0 && before > 0 && behind > max(retention, leastAbsence) {
			return &MissedDeletesError{topic, behind, retention}
		}
	}
	w.offsets = offsets
	clear(w.delivered)
	return nil
}

// advance moves currentAt on, once the stream has passed the ends that it last marked. Then it marks them anew.
func (w *tombstoneWatch) advance(offsets consumer.Offsets, lag int64) {
	reached := offsets.Total()
	if reached < w.markedEnd && lag > 0 {
		return
	}
	// The first lag after a pause may be from before it, so a mark counts only at the poll after it.
	if !w.markedAt.IsZero() {
		w.currentAt = w.markedAt
	}
	w.markedAt, w.markedEnd = time.Now(), reached+lag
}
