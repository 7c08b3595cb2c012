package loop

import (
	"strings"
	"time"

	"example.com/treeline/internal/service/intake"
)

// stallAfter is how long a window waits for more of a backlog that has stopped coming.
const stallAfter = 2 * time.Second

// window counts the records that are staged and not yet computed, and says when they should be.
type window struct {
	firstBatch, lastBatch time.Time
	oldest                time.Time // the first record's timestamp
	records               int
	// backlog is what is left of the lag that it opened on. It takes in all of that, since one large window costs
	// less than many, but nothing that came later, so that it closes even if the lag never ends.
	backlog int64
	tracked map[string]bool // what its commands did
}

func (w *window) isOpen() bool { return !w.firstBatch.IsZero() }

func (w *window) add(b *intake.Batch, now time.Time) {
	if w.isOpen() {
		w.backlog = min(w.backlog-int64(b.Records), b.Lag)
	} else {
		w.firstBatch, w.oldest, w.backlog = now, b.Oldest, b.Lag
	}
	if b.Records > 0 || w.lastBatch.IsZero() {
		w.lastBatch = now
	}
	w.records += b.Records
}

// noteTracking keeps the ids that are tracked by name current, and notes those that change.
func (w *window) noteTracking(b *intake.Batch, named map[string]bool) {
	if !b.HasCommands && !b.DeletesNodes {
		return
	}
	if w.tracked == nil {
		w.tracked = map[string]bool{}
	}
	for _, e := range b.Events {
		if intake.NoteTracking(named, e) {
			w.tracked[strings.Clone(e.Src)] = named[e.Src]
		}
	}
}

// closesAt is when an open window closes, unless another batch comes first.
func (w *window) closesAt(maxRecords int, maxWait time.Duration) time.Time {
	at := w.firstBatch
	if w.records < maxRecords {
		at = at.Add(maxWait)
	}
	if stalled := w.lastBatch.Add(stallAfter); w.backlog > 0 && stalled.After(at) {
		return stalled
	}
	return at
}
