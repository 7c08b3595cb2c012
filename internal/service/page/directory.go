package page

import (
	"context"
	"iter"
	"sync"
	"time"
)

// directoryLasts is how long the engine is left alone after it was asked for the ids, however many people watch.
const directoryLasts = time.Second

// directory keeps the ids of the tracked nodes, for the map and the search.
type directory struct {
	member Member

	mu      sync.Mutex
	ids     iter.Seq[string]
	err     error
	askedAt time.Time
}

// current returns the last ids that it got while the engine is busy, and fails only if it never got any.
func (d *directory) current(ctx context.Context) (iter.Seq[string], error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.askedAt) > directoryLasts {
		ids, err := d.member.TrackedIDs(context.WithoutCancel(ctx)) // the answer is for all watchers
		if err == nil {
			d.ids = ids
		}
		d.err, d.askedAt = err, time.Now()
	}
	if d.ids == nil {
		return nil, d.err
	}
	return d.ids, nil
}
