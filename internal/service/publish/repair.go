package publish

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"
)

const (
	// A pass over Redis looks at sweepIDs ids in each heartbeat, or at as many more as ends it in sweepBeats.
	sweepIDs   = 400
	sweepBeats = 600
)

// inspect looks for keys that are not as this term wrote them, and has them written again.
func (t *Term) inspect(ctx context.Context) error {
	t.mu.Lock()
	begun := t.published != 0
	t.mu.Unlock()
	if !begun {
		return nil
	}
	return errors.Join(t.publisher.redisError(t.sweep(ctx)), t.publisher.kafkaError(t.audit(ctx)))
}

// audit finds the keys whose last record in the output topic is another's.
func (t *Term) audit(ctx context.Context) error {
	if t.output == nil {
		return nil
	}
	records, err := t.output.catchUp(ctx)
	t.repair("the output topic has records that this leader did not write", func() (count int) {
		for id, value := range records {
			if own := t.vectors.entries[id]; own == nil && value != nil || own != nil && own.Version != recordVersion(value) {
				t.vectors.mark(id)
				count++
			}
		}
		for _, ids := range t.output.misplaced {
			for _, id := range ids {
				t.vectors.mark(id)
			}
		}
		return count
	})
	return err
}

// probe asks whether a key is as it was written, and mends it if not.
type probe struct {
	intact func() bool
	mend   func()
}

// sweep finds, among the next few keys, those that Redis evicted or rolled back.
func (t *Term) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	pipe := t.publisher.redis.Pipeline()
	probes := t.nextProbes(ctx, pipe)
	answers, _ := pipe.Exec(ctx) // its error is only the first, which a missing key may hide
	for _, answer := range answers {
		if err := answer.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
	}
	t.repair("Redis has lost keys, perhaps by eviction", func() (count int) {
		for _, probe := range probes {
			if !probe.intact() {
				probe.mend()
				count++
			}
		}
		return count
	})
	return nil
}

func (t *Term) nextProbes(ctx context.Context, pipe redis.Pipeliner) (probes []probe) {
	keys := t.publisher.keys
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unswept) == 0 {
		t.unswept = slices.Collect(maps.Keys(t.vectors.entries))
		for id := range t.targets.entries {
			if t.vectors.entries[id] == nil {
				t.unswept = append(t.unswept, id)
			}
		}
	}
	probeVector := func(in *table[Vector], id, key string) {
		if vector := in.clean(id); vector != nil {
			version := pipe.HGet(ctx, key, "version")
			probes = append(probes, probe{func() bool { return integer(version.Val()) == vector.Version }, func() { in.mark(id) }})
		}
	}
	n := min(len(t.unswept), max(sweepIDs, (len(t.vectors.entries)+len(t.targets.entries))/sweepBeats))
	for _, id := range t.unswept[:n] {
		probeVector(&t.vectors, id, keys.Vector(id))
		probeVector(&t.targets, id, keys.Target(id))
		if list := t.lists.clean(id); list != nil && len(*list) > 0 {
			exists := pipe.Exists(ctx, keys.List(id))
			probes = append(probes, probe{func() bool { return exists.Val() == 1 }, func() { t.lists.mark(id) }})
		}
	}
	t.unswept = t.unswept[n:]
	if want := int64(len(t.tracked.entries)); len(t.tracked.dirty) == 0 {
		size := pipe.SCard(ctx, keys.Tracked())
		probes = append(probes, probe{func() bool { return size.Val() == want }, func() { t.retrack = true }})
	}
	return probes
}

// repair runs mark, which returns how many keys it found damaged.
func (t *Term) repair(damage string, mark func() int) {
	t.mu.Lock()
	count := mark()
	t.mu.Unlock()
	if count > 0 {
		t.publisher.options.Log.Warn(damage+"; writing them again", "keys", count)
		t.publisher.options.OnRepaired(count)
		signal(t.wake)
	}
}
