package publish

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/pipeline"
)

const (
	// Heartbeat is how often a term rewrites its progress and looks for damage.
	Heartbeat = time.Second

	// longestTurn is how long one queue is written between windows before the next gets its turn.
	longestTurn = 100 * time.Millisecond
	// After a window the sweep rests as long as that took, up to longestRest. A stream that has just kept the
	// processor busy is likely to go on, and its next window would wait for what the sweep has begun to write.
	longestRest = 250 * time.Millisecond
	maxRemovals = 100_000
)

// Run writes until ctx ends or the term does: with [ErrLost], or because an ACL is missing.
func (t *Term) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx) // ends the scan
	defer cancel()
	options := &t.publisher.options
	var letters <-chan struct{}
	if t.shard.IsFirst() {
		letters = options.DeadLetters.Added()
	}
	var beat time.Time
	for failures := 0; ; {
		due := time.Since(beat) >= Heartbeat
		if due {
			beat = time.Now()
		}
		err := t.turn(ctx, due)
		if ctx.Err() != nil || errors.Is(err, ErrLost) || connect.Refused(err) {
			return errors.Join(ctx.Err(), err)
		}
		if err != nil {
			options.OnError(t.shard, err)
			if t.tooManyRemovals() {
				return fmt.Errorf("%w: too many nodes have come and gone during an outage", ErrLost)
			}
			failures++
			beat = time.Time{}
			retry.Sleep(ctx, retry.Backoff(failures))
			continue
		}
		if due {
			options.OnError(t.shard, t.publisher.redisError(t.publisher.evictions.err()))
		}
		failures = 0
		select {
		case <-t.wake:
		case <-letters:
		case <-t.rested:
		case <-time.After(Heartbeat - time.Since(beat)):
		case <-ctx.Done():
		}
	}
}

// tooManyRemovals reports that the ids waiting to be removed are better forgotten: the next term finds those that exist.
func (t *Term) tooManyRemovals() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.vectors.queues[removals])+len(t.targets.queues[removals]) > t.vectors.count+t.targets.count+maxRemovals
}

// turn writes the pending windows, and then a little of what can wait.
func (t *Term) turn(ctx context.Context, heartbeat bool) error {
	defer t.written.Raise()
	started := time.Now()
	if err := t.followScan(ctx); err != nil {
		return err
	}
	written, err := t.flush(ctx, heartbeat)
	if err != nil {
		return err
	}
	if written > 0 {
		rest := min(time.Since(started), longestRest)
		t.restEnds, t.rested = time.Now().Add(rest), time.After(rest)
	}
	// Under a stream that never pauses, the sweep, the lists and the vector set still get their share.
	for _, k := range []*table{&t.vectors, &t.targets, &t.lists} {
		for _, q := range []queue{background, idle} {
			most, enough := t.share(k, written)
			if err := t.drain(ctx, k, q, most, enough); err != nil {
				return err
			}
		}
	}
	err = errors.Join(t.readInheritedLists(ctx), t.flushSet(ctx, time.Since(started)/4))
	if err == nil && heartbeat {
		err = t.inspect(ctx)
	}
	if vectors, lists := t.backlog(); vectors > 0 && !t.rests() || lists > 0 || t.hasUrgentWork() {
		t.wake.Raise()
	}
	return err
}

// rests is false while a progress waits, since the first may wait for every vector.
func (t *Term) rests() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sealed == nil && time.Now().Before(t.restEnds)
}

// share says how much of a queue is written between windows: a 32nd of what the last ones took, and after the rest more
// for a while, if no window waits. Lists are ready to write, and so take no rest.
func (t *Term) share(k *table, written int) (most int, enough func(taken int) bool) {
	started, least := time.Now(), (written+31)/32
	if k != &t.lists && t.rests() {
		return least, nil
	}
	return math.MaxInt, func(taken int) bool {
		return taken >= max(1, least) && (time.Since(started) > longestTurn || t.hasUrgentWork())
	}
}

// hasUrgentWork reports whether flush has anything to do.
func (t *Term) hasUrgentWork() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, k := range t.tables() {
		if len(k.queues[removals])+len(k.queues[urgent]) > 0 {
			return true
		}
	}
	canSeal := t.sealed == nil && t.published.windows != t.open.windows
	letters := t.shard.IsFirst() && t.publisher.options.DeadLetters.Len() > 0
	return canSeal || t.isPaid() || letters || t.space.due || t.popular.due || len(t.unseen) > 0
}

// flush writes the pending windows as one, in an order that a crash can interrupt anywhere: the shard's progress comes
// after all that it covers. It returns how many entries were waiting.
func (t *Term) flush(ctx context.Context, heartbeat bool) (count int, err error) {
	if !heartbeat && !t.hasUrgentWork() {
		return 0, nil
	}
	if err := t.checkFence(ctx); err != nil {
		return 0, err
	}
	t.seal()
	if t.shard.IsFirst() {
		if err := t.publisher.options.DeadLetters.Flush(ctx); err != nil {
			return 0, t.publisher.kafkaError(err)
		}
	}
	if err := errors.Join(t.dropStaleSet(ctx), t.correctLists(ctx)); err != nil {
		return 0, err
	}
	for q := range background {
		for _, k := range t.tables() {
			t.mu.Lock()
			places := len(k.queues[q])
			t.mu.Unlock()
			count += places
			if err := t.drain(ctx, k, q, places, nil); err != nil {
				return 0, err
			}
		}
	}
	if err := t.writeSingles(ctx); err != nil {
		return 0, err
	}
	return count, t.commit(ctx, heartbeat)
}

// checkFence stops a member that wakes from a pause before it reaches the topics, which have no fence.
func (t *Term) checkFence(ctx context.Context) error {
	newest, err := t.writer.Check(ctx)
	if err != nil {
		return t.publisher.redisError(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.version = max(t.version, newest)
	return nil
}

// seal closes the open round, unless the last is still being written.
func (t *Term) seal() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sealed != nil || t.open.windows == 0 {
		return
	}
	t.sealed = new(t.open)
	t.sealed.Vectors = t.vectors.count
	t.open.number, t.open.oldest = t.open.number+1, time.Time{}
	if t.sealed.windows != t.published.windows {
		t.newVersion()
	}
}

// nextRound is the one whose progress is written next.
func (t *Term) nextRound() int {
	if t.sealed != nil {
		return t.sealed.number
	}
	return t.open.number
}

// isPaid reports that the sealed round waits for nothing more.
func (t *Term) isPaid() bool {
	paid := t.sealed != nil && !t.scan.awaited
	for _, k := range t.tables() {
		paid = paid && k.owed[t.sealed.number%2] == 0
	}
	return paid
}

// commit writes the sealed round's progress if it can. If not, a heartbeat writes the last one again.
func (t *Term) commit(ctx context.Context, heartbeat bool) error {
	options := &t.publisher.options
	t.mu.Lock()
	last, r, paid := t.published, t.published, t.isPaid()
	if paid {
		r = *t.sealed
		if t.topic != nil {
			r.Output = t.topic.Cursor()
		}
	}
	r.Version, r.Lists = t.ownVersion, max(t.lists.count, t.scan.lists)
	t.mu.Unlock()
	if !paid && (!heartbeat || last.windows == 0) {
		return nil
	}
	if last.windows == 0 {
		if _, err := t.checkTracked(ctx); err != nil {
			return err
		}
	}
	r.Fields, r.Profile, r.Holder = options.MetaFields, options.Profile, options.Holder(t.shard)
	r.UpdatedAt = time.UnixMilli(time.Now().UnixMilli()).UTC()
	meta, err := t.writeProgress(ctx, r.Progress, r.Version != last.Version)
	if err != nil {
		return err
	}

	// The hooks come before those who wait for the windows go on.
	t.publisher.Observe(meta.Version)
	if meta.Version != 0 {
		options.OnMeta(meta)
	}
	if r.windows != last.windows {
		stages := []pipeline.StageTime{
			{Name: "redis", Took: time.Duration(t.tally.redis.Load())}, {Name: "topic", Took: time.Duration(t.tally.topic.Load())},
		}
		options.OnWindow(Report{Meta: meta, Shard: t.shard, Own: r.Progress, Written: int(t.tally.written.Load()), Oldest: r.oldest, Stages: stages})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.published, t.metaSpace = r, meta.Space
	if paid {
		t.sealed, t.tally = nil, tally{}
	}
	return nil
}

// writeSingles writes the saved space and the popular list, if they are due.
func (t *Term) writeSingles(ctx context.Context) error {
	t.mu.Lock()
	space, popular, version := t.space, t.popular, max(t.version, t.savedSpace+1)
	t.space.due, t.popular.due = false, false
	t.mu.Unlock()
	store := t.publisher.store
	var commands []redisstore.Command
	var err error
	if space.due {
		saved := SavedSpace{ID: space.content.id, Version: version}
		saved.Data, err = space.content.MarshalBinary()
		commands, t.savedSpace = append(commands, store.SetSpace(saved)), version
	}
	if popular.due {
		commands = redisstore.AppendSetList(commands, store.Keys.Popular(), popular.content)
	}
	if err == nil {
		err = t.publisher.redisError(t.writer.Put(ctx, commands))
	}
	if err != nil {
		t.mu.Lock()
		t.space.due, t.popular.due = t.space.due || space.due, t.popular.due || popular.due
		t.mu.Unlock()
	}
	return err
}
