package publish

import (
	"context"

	"example.com/treeline/internal/service/publish/redisstore"
)

// setTracked changes the set of the ids that are tracked by name.
func (t *Term) setTracked(changes map[string]bool) {
	if !t.shard.IsFirst() {
		return
	}
	for id, tracked := range changes {
		if slot := t.ids.slot(id); tracked {
			t.tracked.put(slot, urgent)
			t.tracked.owe(slot, t.open.number)
		} else {
			t.tracked.remove(slot, t.open.number)
		}
	}
}

// checkTracked writes the set from nothing if it has other members than it should, and reports whether it did. The
// documented ACL cannot list a set, so its size must tell.
func (t *Term) checkTracked(ctx context.Context) (bool, error) {
	if !t.shard.IsFirst() {
		return false, nil
	}
	p, k := t.publisher, &t.tracked
	t.mu.Lock()
	least, most := k.count-len(k.queues[urgent]), k.count+len(k.queues[removals])
	t.mu.Unlock()
	size, err := p.store.CountTracked(ctx)
	if err != nil || least <= size && size <= most {
		return false, p.redisError(err)
	}
	t.mu.Lock()
	for slot := range int32(len(k.rows)) {
		if k.has(slot, present) {
			k.put(slot, urgent)
		}
	}
	queued := len(k.queues[urgent])
	t.mu.Unlock()
	if err := t.writer.Remove(ctx, []redisstore.Command{redisstore.Delete(p.store.Keys.Tracked())}); err != nil {
		return false, p.redisError(err)
	}
	return true, t.drain(ctx, k, urgent, queued, nil)
}
