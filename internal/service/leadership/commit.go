package leadership

import (
	"context"
	"errors"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/retry"
)

// commit keeps the group's offsets close behind those in the meta hash, until ctx ends and once more after that.
func (m *Member) commit(ctx context.Context) {
	const pause = 200 * time.Millisecond
	var published, committed consumer.Offsets
	for running := true; running; {
		running = retry.Sleep(ctx, pause)
		select {
		case published = <-m.commits.C():
		default:
		}
		if published == nil || committed != nil && committed.Equal(published) {
			continue
		}
		err := m.group.Commit(published)
		switch {
		case err == nil:
			committed = published
		case errors.Is(err, consumer.ErrNotElected):
			published, committed = nil, nil
		default:
			m.options.Log.Debug("cannot commit offsets yet", "error", err)
		}
	}
}
