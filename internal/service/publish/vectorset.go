package publish

import (
	"context"
	"time"

	"example.com/treeline/internal/service/publish/redisstore"
)

// setTable holds the ids of the vector set. Their content is in the table of vectors.
//
// Redis takes about a millisecond to add one, and serves nobody meanwhile. So no window waits for that: new and
// touched nodes are in the background queue, and all others in the idle one.
type setTable struct {
	table
	store   *redisstore.Store
	vectors *vectorTable
	stale   bool // the set in Redis is of another space, or is not wanted
}

func (t *setTable) entries() *table { return &t.table }
func (t *setTable) batchSize() int  { return 8 }

func (t *setTable) load(changes []change) {
	for i := range changes {
		if slot, found := t.vectors.find(changes[i].ID); found {
			changes[i].Values = append([]float32{}, t.vectors.values(slot)...)
		}
	}
}

func (t *setTable) appendCommands(commands []redisstore.Command, c *change) []redisstore.Command {
	if !c.present {
		return append(commands, t.store.RemoveFromSet(c.ID))
	}
	return append(commands, t.store.AddToSet(c.ID, c.Values))
}

func (t *setTable) probe(slot int32) (redisstore.Probe, bool) {
	return redisstore.Probe{Key: t.store.Keys.VectorSet(), Member: t.ids[slot]}, true
}

// refill has every id added again.
func (t *setTable) refill() {
	for slot, row := range t.rows {
		if row.present {
			t.mark(int32(slot), toRedis, idle)
		}
	}
}

// indexVector has a vector that has changed follow into the vector set.
func (t *Term) indexVector(from *vectorTable, id string, p priority) {
	if from == &t.vectors && t.publisher.options.VectorSet {
		t.set.put(id, p)
	}
}

// dropStaleSet comes before the first shard's progress, and no shard adds to the set before that agrees with its own.
func (t *Term) dropStaleSet(ctx context.Context) error {
	t.mu.Lock()
	stale := t.set.stale
	t.set.stale = false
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
	t.set.refill()
	t.set.stale = t.set.stale || err != nil
	return t.publisher.redisError(err)
}

// flushSet adds a batch from each queue to the vector set, and more for as long as it is allowed.
func (t *Term) flushSet(ctx context.Context, allowed time.Duration) error {
	for started := time.Now(); ; {
		more := false
		for _, p := range []priority{background, idle} {
			t.mu.Lock()
			queued := len(t.set.queues[p])
			agreed := t.metaSpace == t.latest.Space
			t.mu.Unlock()
			if !agreed {
				return nil
			}
			if err := t.drain(ctx, &t.set, p, min(queued, t.set.batchSize()), new(tally)); err != nil {
				return err
			}
			more = more || queued > t.set.batchSize()
		}
		if !more {
			return nil
		}
		if time.Since(started) >= allowed {
			signal(t.wake)
			return nil
		}
	}
}

// removeStrays looks at up to n ids of the vector set, and has those removed that should not be there.
func (t *Term) removeStrays(ctx context.Context, n int) (strays int, err error) {
	if !t.publisher.options.VectorSet {
		return 0, nil
	}
	ids, err := t.publisher.store.SampleSet(ctx, n)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		if _, known := t.set.slots[id]; !known && t.shard.Owns(id) {
			t.set.remove(id)
			strays++
		}
	}
	return strays, t.publisher.redisError(err)
}
