package publish

import (
	"context"
	"errors"

	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/publish/redisstore"
)

// A pass over Redis looks at minProbes keys of each kind in each heartbeat, or at as many more as ends it in passBeats.
const minProbes, passBeats = 400, 600

// inspect looks for keys and records that are not as this term wrote them, and has them written again.
func (t *Term) inspect(ctx context.Context) error {
	t.mu.Lock()
	published := t.published > 0
	t.mu.Unlock()
	if !published {
		return nil
	}
	if err := t.writer.CheckSlots(ctx); err != nil {
		return t.publisher.redisError(err)
	}
	return errors.Join(t.inspectRedis(ctx), t.inspectTopic(ctx))
}

// inspectTopic finds the keys whose last record in the output topic is another's.
func (t *Term) inspectTopic(ctx context.Context) error {
	if t.topic == nil {
		return nil
	}
	last, err := t.topic.CatchUp(ctx, nil)
	if err != nil {
		return t.publisher.kafkaError(err)
	}
	stale := 0
	t.mu.Lock()
	for id, version := range last {
		want := int64(outputtopic.Tombstone)
		if slot, found := t.vectors.find(id); found {
			want = *t.vectors.stamps[slot].version
		}
		if version == want {
			continue
		}
		slot := t.vectors.add(id)
		if t.vectors.rows[slot].due&toTopic == 0 {
			t.vectors.mark(slot, toTopic, urgent)
			stale++
		}
	}
	t.mu.Unlock()
	t.repaired("the output topic has records that this leader did not write", stale)
	return t.publisher.kafkaError(t.topic.Write(ctx, nil, t.label())) // for misplaced records of other shards' keys
}

// inspectRedis finds, among the next few keys, those that Redis has evicted or that someone has changed.
func (t *Term) inspectRedis(ctx context.Context) error {
	p := t.publisher
	probes, places := t.nextProbes()
	failed, err := p.store.Probe(ctx, probes)
	if err != nil {
		return p.redisError(err)
	}
	notInSet := 0
	t.mu.Lock()
	for _, i := range failed {
		switch place := places[i]; place.table {
		case nil:
			t.space.due = true
		case &t.set.table:
			t.set.mark(place.slot, toRedis, idle)
			notInSet++
		default:
			place.table.mark(place.slot, toRedis, urgent)
		}
	}
	if notInSet > minProbes/2 { // it is one key, so it has gone as a whole
		t.set.refill()
	}
	t.mu.Unlock()
	p.evictions.note(len(probes), len(failed)-notInSet)
	lost := len(failed)
	rewritten, err := t.checkTracked(ctx)
	if rewritten {
		lost++
	}
	t.repaired("Redis has lost keys, perhaps by eviction", lost)
	if err != nil {
		return err
	}
	strays, err := t.removeStrays(ctx, minProbes)
	t.repaired("the vector set has ids that have no vector", strays)
	return err
}

// place is the entry that a probe is about. The saved space has no table.
type place struct {
	table *table
	slot  int32
}

func (t *Term) nextProbes() (probes []redisstore.Probe, places []place) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, k := range t.kinds() {
		entries := k.entries()
		slots := len(entries.rows)
		for range min(slots, max(minProbes, slots/passBeats)) {
			slot := t.nextProbe[i] % slots
			t.nextProbe[i] = slot + 1
			if !entries.isClean(slot) {
				continue
			}
			if probe, ok := k.probe(int32(slot)); ok {
				probes = append(probes, probe)
				places = append(places, place{entries, int32(slot)})
			}
		}
	}
	if t.savedSpace != 0 && !t.space.due {
		probes = append(probes, redisstore.Probe{Key: t.publisher.store.Keys.Space(), Version: t.savedSpace})
		places = append(places, place{})
	}
	return probes, places
}

func (t *Term) repaired(damage string, count int) {
	if count > 0 {
		t.publisher.options.Log.Warn(damage+"; repairing them", "keys", count)
		t.publisher.options.OnRepaired(count)
		signal(t.wake)
	}
}
