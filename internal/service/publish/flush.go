package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/pipeline"
)

const (
	// Heartbeat is how often a term rewrites its progress and looks for damage.
	Heartbeat = time.Second

	// backgroundBatch is about what can be written in the time of one round trip to Kafka, and so all that a window
	// may have to wait for.
	backgroundBatch = 512
	maxRemovals     = 100_000
)

// Run writes until ctx ends or the term does: with [ErrLost], or because an ACL is missing.
func (t *Term) Run(ctx context.Context) error {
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
			options.OnError(t.shard, t.publisher.evictionError())
		}
		failures = 0
		select {
		case <-t.wake:
		case <-letters:
		case <-time.After(Heartbeat - time.Since(beat)):
		case <-ctx.Done():
		}
	}
}

// tooManyRemovals reports that the ids waiting to be removed are better forgotten: the next term finds those that exist.
func (t *Term) tooManyRemovals() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.vectors.absent()+t.targets.absent() > t.vectors.count+t.targets.count+maxRemovals
}

// turn writes the pending windows, and then a little of what can wait.
func (t *Term) turn(ctx context.Context, heartbeat bool) error {
	started := time.Now()
	written, err := t.flush(ctx, heartbeat)
	if err != nil {
		return err
	}
	// Under a stream that never pauses, the sweep, the lists and the vector set still get their share.
	if err := t.flushBackground(ctx, max(backgroundBatch, written/4)); err != nil {
		return err
	}
	if err := t.readInheritedLists(ctx); err != nil {
		return err
	}
	if err := t.flushSet(ctx, time.Since(started)/4); err != nil || !heartbeat {
		return err
	}
	return t.inspect(ctx)
}

// work is what one flush writes: the windows so far, and the places in the queues that they reach to.
type work struct {
	progress Progress
	windows  uint64
	news     bool // some of the windows are not yet published
	first    bool // none is
	queued   [kinds][background]int
}

// flush writes the pending windows as one, in an order that a crash can interrupt anywhere: the shard's progress comes
// after all that it covers. It returns how many vectors that took.
func (t *Term) flush(ctx context.Context, heartbeat bool) (int, error) {
	if !heartbeat && !t.hasUrgentWork() {
		return 0, nil
	}
	if err := t.checkFence(ctx); err != nil {
		return 0, err
	}
	w := t.takeWork()
	if err := t.flushDeadLetters(ctx); err != nil || w.windows == 0 {
		return 0, err
	}
	done := tally{checked: true}
	if err := t.writeWork(ctx, &w, &done); err != nil {
		return 0, err
	}
	if t.topic != nil {
		w.progress.Output = t.topic.Cursor()
	}
	w.progress.UpdatedAt = time.UnixMilli(time.Now().UnixMilli()).UTC()
	w.progress.Holder = t.publisher.options.Holder(t.shard)
	meta, err := t.writeProgress(ctx, w.progress, w.progress.Version != t.reported)
	if err != nil {
		return 0, err
	}
	t.reported = w.progress.Version
	t.announce(&w, meta, &done)
	return done.written, nil
}

func (t *Term) hasUrgentWork() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, k := range t.kinds() {
		if queues := &k.entries().queues; len(queues[removals])+len(queues[urgent]) > 0 {
			return true
		}
	}
	letters := t.shard.IsFirst() && t.publisher.options.DeadLetters.Len() > 0
	return letters || t.published != t.submitted || t.space.due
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

func (t *Term) takeWork() work {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.assignVersion()
	w := work{progress: t.latest, windows: t.submitted, news: t.published != t.submitted, first: t.published == 0}
	w.progress.Vectors = t.vectors.count
	w.progress.Fields = t.publisher.options.MetaFields
	for i, k := range t.kinds() {
		for p := range background {
			w.queued[i][p] = len(k.entries().queues[p])
		}
	}
	if t.oldestTaken.IsZero() {
		t.oldestTaken = t.oldest
	}
	t.oldest = time.Time{}
	return w
}

func (t *Term) flushDeadLetters(ctx context.Context) error {
	if !t.shard.IsFirst() {
		return nil
	}
	return t.publisher.kafkaError(t.publisher.options.DeadLetters.Flush(ctx))
}

func (t *Term) writeWork(ctx context.Context, w *work, done *tally) error {
	if err := t.dropStaleSet(ctx); err != nil {
		return err
	}
	for p := range background {
		for i, k := range t.kinds() {
			if err := t.drain(ctx, k, p, w.queued[i][p], done); err != nil {
				return err
			}
		}
		if p == removals {
			if err := t.saveSpace(ctx); err != nil {
				return err
			}
		}
	}
	if !w.first {
		return nil
	}
	if _, err := t.checkTracked(ctx); err != nil {
		return err
	}
	strays, err := t.removeStrays(ctx, minProbes)
	if err != nil {
		return err
	}
	return t.drain(ctx, &t.set, removals, strays, done)
}

func (t *Term) saveSpace(ctx context.Context) error {
	t.mu.Lock()
	space := t.space
	if !space.due {
		t.mu.Unlock()
		return nil
	}
	t.space.due = false
	version := max(t.version, t.savedSpace+1)
	t.mu.Unlock()
	data, err := space.content.MarshalBinary()
	if err == nil {
		saved := t.publisher.store.SetSpace(SavedSpace{ID: space.id, Version: version, Data: data})
		err = t.publisher.redisError(t.writer.Put(ctx, []redisstore.Command{saved}))
	}
	t.savedSpace = version
	if err != nil {
		t.mu.Lock()
		t.space.due = true
		t.mu.Unlock()
	}
	return err
}

// announce calls the hooks, and only then lets those who wait for the windows go on.
func (t *Term) announce(w *work, meta Meta, done *tally) {
	hooks := &t.publisher.options.Hooks
	t.publisher.Observe(meta.Version)
	if meta.Version != 0 {
		hooks.OnMeta(meta)
	}
	if w.news {
		stages := []pipeline.StageTime{{Name: "redis", Took: done.redis}, {Name: "topic", Took: done.topic}}
		hooks.OnWindow(Report{Meta: meta, Shard: t.shard, Own: w.progress, Written: done.written, Oldest: t.oldestTaken, Stages: stages})
	}
	t.mu.Lock()
	t.published = w.windows
	t.oldestTaken = time.Time{}
	t.agreed = w.progress.Output
	t.metaSpace = meta.Space
	t.mu.Unlock()
	signal(t.written)
}

// flushBackground writes up to limit each of vectors, target vectors and lists.
func (t *Term) flushBackground(ctx context.Context, limit int) error {
	for _, k := range []kind{&t.vectors, &t.targets, &t.lists} {
		t.mu.Lock()
		queued := len(k.entries().queues[background])
		t.mu.Unlock()
		if queued == 0 {
			continue
		}
		if err := t.drain(ctx, k, background, min(queued, limit), new(tally)); err != nil {
			return err
		}
		signal(t.written)
		if queued > limit {
			signal(t.wake)
		}
	}
	return nil
}
