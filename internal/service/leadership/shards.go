package leadership

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/mailbox"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/shard"
)

// holder is the goroutine that runs one shard's terms.
type holder struct {
	stop       context.CancelFunc
	done       chan struct{}
	rebalanced mailbox.Signal
}

// holdShards keeps a holder running for each shard of the last assignment. A shard that stays is not disturbed.
func (m *Member) holdShards(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	holders := map[shard.Shard]*holder{}
	for {
		var shards []shard.Shard
		select {
		case assignment := <-m.assignments.C():
			shards = shardsOf(assignment)
		case <-ctx.Done():
			return tasks.Wait()
		}
		for own, h := range holders {
			if !slices.Contains(shards, own) {
				h.stop()
				<-h.done
				delete(holders, own)
			}
		}
		m.changeRole(func() { m.shards = shards })
		m.options.OnAssigned(shards)
		for _, own := range shards {
			if h := holders[own]; h != nil {
				h.rebalanced.Raise()
			} else {
				holders[own] = m.startHolder(ctx, tasks, own)
			}
		}
	}
}

func shardsOf(assignment consumer.Assignment) (shards []shard.Shard) {
	for _, index := range assignment.Shards {
		shards = append(shards, shard.Shard{Index: index, Count: assignment.Count})
	}
	return shards
}

func (m *Member) startHolder(ctx context.Context, tasks *errgroup.Group, own shard.Shard) *holder {
	ctx, stop := context.WithCancel(ctx)
	h := &holder{stop: stop, done: make(chan struct{}), rebalanced: mailbox.NewSignal()}
	tasks.Go(func() error {
		defer close(h.done)
		return m.runTerms(ctx, own, h.rebalanced)
	})
	return h
}

func (m *Member) hasShards() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.shards) > 0
}

// changeRole runs change under the lock, and announces the result.
func (m *Member) changeRole(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	role := loop.Role{Shards: m.shards}
	for _, c := range m.claims {
		role.Claims = append(role.Claims, loop.Claim{Term: c.term, Ends: c.ends})
	}
	m.roles.Put(role)
}
