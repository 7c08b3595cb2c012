package publish

import (
	"context"

	"example.com/treeline/internal/service/publish/redisstore"
)

// trackedTable holds the members of the set of ids that are tracked by name.
type trackedTable struct {
	table
	key string
}

func (t *trackedTable) entries() *table { return &t.table }
func (t *trackedTable) batchSize() int  { return 4096 }
func (t *trackedTable) load([]change)   {}

func (t *trackedTable) appendCommands(commands []redisstore.Command, c *change) []redisstore.Command {
	if !c.present {
		return append(commands, redisstore.RemoveMember(t.key, c.ID))
	}
	return append(commands, redisstore.AddMember(t.key, c.ID))
}

// probe has nothing to ask of one member: checkTracked counts them.
func (t *trackedTable) probe(int32) (redisstore.Probe, bool) { return redisstore.Probe{}, false }

// checkTracked writes the set from nothing if it has other members than it should, and reports whether it did. The
// documented ACL cannot list a set, so its size must tell.
func (t *Term) checkTracked(ctx context.Context) (bool, error) {
	if !t.shard.IsFirst() {
		return false, nil
	}
	p := t.publisher
	t.mu.Lock()
	least := t.tracked.count - len(t.tracked.queues[urgent])
	most := len(t.tracked.slots)
	t.mu.Unlock()
	size, err := p.store.CountTracked(ctx)
	if err != nil || least <= size && size <= most {
		return false, p.redisError(err)
	}
	t.mu.Lock()
	for _, slot := range t.tracked.slots {
		t.tracked.mark(slot, toRedis, urgent)
	}
	queued := len(t.tracked.queues[urgent])
	t.mu.Unlock()
	if err := t.writer.Remove(ctx, []redisstore.Command{redisstore.Delete(t.tracked.key)}); err != nil {
		return false, p.redisError(err)
	}
	return true, t.drain(ctx, &t.tracked, urgent, queued, new(tally))
}
