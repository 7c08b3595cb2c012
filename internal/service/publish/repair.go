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
	if t.published.windows == 0 {
		return nil
	}
	if err := t.writer.CheckSlots(ctx); err != nil {
		return t.publisher.redisError(err)
	}
	lost, redisErr := t.inspectRedis(ctx)
	t.repaired("Redis has lost keys, perhaps by eviction", lost)
	stale, topicErr := t.inspectTopic(ctx)
	t.repaired("the output topic has records that this leader did not write", stale)
	strays, setErr := t.removeStrays(ctx)
	t.repaired("the vector set has ids that have no vector", strays)
	return errors.Join(redisErr, topicErr, setErr)
}

// inspectTopic finds the keys whose last record in the output topic is another's. The next progress waits for them,
// since it says that the topic agrees with Redis as far as it was read.
func (t *Term) inspectTopic(ctx context.Context) (stale int, err error) {
	if t.topic == nil {
		return 0, nil
	}
	last, err := t.topic.CatchUp(ctx, nil)
	if err != nil {
		return 0, t.publisher.kafkaError(err)
	}
	t.mu.Lock()
	for id, version := range last {
		want := int64(outputtopic.Tombstone)
		if slot, found := t.ids.find(id); found && t.vectors.has(slot, present) {
			want = at(&t.records, slot).version
		}
		if version == want && version != 0 || id == "" {
			continue
		}
		slot := t.ids.slot(id)
		if !t.vectors.has(slot, dirty) {
			stale++
		}
		t.vectors.rewrite(slot, t.nextRound())
	}
	label := outputtopic.Label{Version: t.version, Space: t.open.Space, Origin: t.open.Origin}
	t.mu.Unlock()
	return stale, t.publisher.kafkaError(t.topic.Write(ctx, nil, label)) // for misplaced records of other shards' keys
}

// inspectRedis finds, among the next few keys, those that Redis has evicted or that someone has changed.
func (t *Term) inspectRedis(ctx context.Context) (lost int, err error) {
	p := t.publisher
	probes, repairs := t.nextProbes()
	failed, err := p.store.Probe(ctx, probes)
	if err != nil {
		return 0, p.redisError(err)
	}
	notInSet := 0
	t.mu.Lock()
	for _, i := range failed {
		repairs[i]()
		if probes[i].Member != "" {
			notInSet++
		}
	}
	if notInSet > minProbes/2 { // it is one key, so it has gone as a whole
		t.refillSet()
	}
	t.mu.Unlock()
	p.evictions.note(check{keys: len(probes), missing: len(failed) - notInSet})
	rewritten, err := t.checkTracked(ctx)
	if rewritten {
		return len(failed) + 1, err
	}
	return len(failed), err
}

// nextProbes returns with each what to do, under the lock, if it fails.
func (t *Term) nextProbes() (probes []redisstore.Probe, repairs []func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	keys := t.publisher.store.Keys
	add := func(probe redisstore.Probe, repair func()) {
		probes, repairs = append(probes, probe), append(repairs, repair)
	}
	for _, k := range []*table{&t.vectors, &t.targets, &t.lists, &t.set} {
		slots := len(k.rows)
		for range min(slots, max(minProbes, slots/passBeats)) {
			slot := k.probed % int32(slots)
			k.probed = slot + 1
			id, rewrite := t.ids.ids[slot], func() { k.rewrite(slot, t.open.number) }
			switch {
			case k.rows[slot]&(inUse|empty) != present:
			case k == &t.set:
				add(redisstore.Probe{Key: keys.VectorSet(), Member: id}, func() { t.addToSet(slot, idle) })
			case k == &t.vectors:
				add(redisstore.Probe{Key: k.key(id), Version: at(&t.records, slot).version}, rewrite)
			default:
				add(redisstore.Probe{Key: k.key(id)}, rewrite)
			}
		}
	}
	if t.savedSpace != 0 && !t.space.due {
		add(redisstore.Probe{Key: keys.Space(), Version: t.savedSpace}, func() { t.space.due = true })
	}
	if t.shard.IsFirst() && len(t.popular.content) > 0 && !t.popular.due {
		add(redisstore.Probe{Key: keys.Popular()}, func() { t.popular.due = true })
	}
	return probes, repairs
}

func (t *Term) repaired(damage string, count int) {
	if count > 0 {
		t.publisher.options.Log.Warn(damage+"; repairing them", "keys", count)
		t.publisher.options.OnRepaired(count)
	}
}
