package service

import (
	"time"

	"example.com/treeline/config"
)

// stallAfter is how long a window waits for more of a backlog that has stopped coming.
const stallAfter = 2 * time.Second

// window counts the records that are staged and not yet computed, and says when they should be.
type window struct {
	opened, fed time.Time // when its first batch came, and its last
	oldest      time.Time // the first record's timestamp
	records     int
	// owed is what is left of the backlog that it opened on. It takes in all of that, since one large window costs
	// less than many, but nothing that came later, so that it closes even if the lag never ends.
	owed    int64
	urgent  bool            // it waits for nothing but that backlog
	tracked map[string]bool // what its commands did
}

func (w *window) isOpen() bool { return !w.opened.IsZero() }

func (w *window) add(b *batch, now time.Time) {
	if !w.isOpen() {
		w.opened, w.oldest, w.owed = now, b.oldest, b.lag
	} else {
		w.owed = min(w.owed-int64(b.records), b.lag)
	}
	w.fed, w.records = now, w.records+b.records
}

// closesAt is when an open window closes, unless another batch comes first.
func (w *window) closesAt(cfg *config.Config) time.Time {
	at := w.opened
	if !w.urgent && w.records < cfg.WindowEvents {
		at = at.Add(cfg.WindowTime)
	}
	if stalled := w.fed.Add(stallAfter); w.owed > 0 && stalled.After(at) {
		return stalled
	}
	return at
}
