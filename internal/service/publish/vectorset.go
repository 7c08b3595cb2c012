package publish

import (
	"context"
	"slices"
	"time"

	"example.com/treeline/internal/service/publish/redisstore"
)

// Redis takes about a millisecond to add an id to the vector set, and serves nobody meanwhile. So no window waits for
// that, and setBatch are added at a time: new and touched nodes from the background queue, and all others from the idle one.
const setBatch = 8

func (t *Term) addToSet(slot int32, q queue) {
	if t.publisher.options.VectorSet && t.vectors.has(slot, present) {
		t.set.put(slot, q)
	}
}

// refillSet has every id added again.
func (t *Term) refillSet() {
	for slot := range int32(len(t.vectors.rows)) {
		t.addToSet(slot, idle)
	}
}

// loadVectors gives additions to the set their content, from their keys. One whose key is yet to be written follows that.
func (t *Term) loadVectors(ctx context.Context, b *batch) error {
	stored, err := t.publisher.store.ReadVectors(ctx, t.vectors.key, idsOf(b.changes))
	if err != nil {
		return t.publisher.redisError(err)
	}
	for i, c := range b.changes {
		c.Values, c.Space = stored[i].Values, stored[i].Space
	}
	b.changes = slices.DeleteFunc(b.changes, func(c *change) bool { return c.isPresent() && c.Space != b.label.Space })
	return nil
}

// dropStaleSet comes before the first shard's progress, and no shard adds to the set before that agrees with its own.
func (t *Term) dropStaleSet(ctx context.Context) error {
	t.mu.Lock()
	stale := t.staleSet
	t.staleSet = false
	t.mu.Unlock()
	if !stale || !t.shard.IsFirst() {
		return nil
	}
	return t.dropSet(ctx)
}

func (t *Term) dropSet(ctx context.Context) error {
	err := t.writer.Remove(ctx, []redisstore.Command{redisstore.Delete(t.publisher.store.Keys.VectorSet())})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refillSet()
	t.staleSet = t.staleSet || err != nil
	return t.publisher.redisError(err)
}

// flushSet adds a batch from each queue to the vector set, and more for as long as it is allowed.
func (t *Term) flushSet(ctx context.Context, allowed time.Duration) error {
	for started := time.Now(); ; {
		t.mu.Lock()
		more := t.metaSpace == t.open.Space && len(t.set.queues[background])+len(t.set.queues[idle]) > 0
		t.mu.Unlock()
		if !more {
			return nil
		}
		for _, q := range []queue{background, idle} {
			if err := t.drain(ctx, &t.set, q, setBatch, nil); err != nil {
				return err
			}
		}
		if time.Since(started) >= allowed {
			t.wake.Raise()
			return nil
		}
	}
}

// removeStrays looks at a few ids of the vector set, and has those removed that should not be there.
func (t *Term) removeStrays(ctx context.Context) (strays int, err error) {
	if !t.publisher.options.VectorSet {
		return 0, nil
	}
	ids, err := t.publisher.store.SampleSet(ctx, minProbes)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		if !t.hasVector(id) && t.shard.Owns(id) {
			t.set.remove(t.ids.slot(id), t.open.number)
			strays++
		}
	}
	return strays, t.publisher.redisError(err)
}
