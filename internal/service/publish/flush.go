package publish

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/retry"
	"example.com/treeline/pipeline"
)

const (
	// Heartbeat is how often a leader rewrites the meta hash and looks for damage.
	Heartbeat = time.Second

	listsAtOnce   = 256
	membersAtOnce = 500 // of one SADD or ZADD: Lua unpacks only so many arguments
	mostRemovals  = 100_000
)

// Run writes until ctx ends or the term does: with [ErrLost], or because a server denies a right.
func (t *Term) Run(ctx context.Context) error {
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
		if err != nil || due {
			t.publisher.options.OnTrouble(err)
		}
		if err != nil && t.overgrown() {
			return fmt.Errorf("%w: too many nodes have come and gone during an outage", ErrLost)
		}
		if err != nil {
			failures, beat = failures+1, time.Time{}
			retry.Sleep(ctx, retry.Backoff(failures))
			continue
		}
		failures = 0
		select {
		case <-t.wake:
		case <-t.publisher.Letters.added:
		case <-time.After(Heartbeat - time.Since(beat)):
		case <-ctx.Done():
		}
	}
}

// overgrown reports that the keys waiting to be removed are better forgotten: the next term finds those that exist.
func (t *Term) overgrown() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.vectors.dirty)+len(t.targets.dirty) > len(t.vectors.entries)+len(t.targets.entries)+mostRemovals
}

func (t *Term) turn(ctx context.Context, heartbeat bool) error {
	if err := t.flush(ctx, heartbeat); err != nil {
		return err
	}
	if err := t.flushLists(ctx); err != nil || !heartbeat {
		return err
	}
	return t.inspect(ctx)
}

// work is what one flush writes.
type work struct {
	Report
	news             bool // Meta is of a window that is not yet published
	vectors, targets []change[Vector]
	tracked          []change[struct{}]
	retrack          bool
}

// flush writes the pending windows as one.
func (t *Term) flush(ctx context.Context, heartbeat bool) error {
	w := t.takeWork()
	err := t.write(ctx, w, heartbeat)
	t.mu.Lock()
	if err != nil {
		t.vectors.giveBack(w.vectors)
		t.targets.giveBack(w.targets)
		t.tracked.giveBack(w.tracked)
		t.retrack = t.retrack || w.retrack
		if !w.Oldest.IsZero() {
			t.oldest = w.Oldest
		}
	} else {
		t.latest.output = w.output
	}
	t.mu.Unlock()
	if err == nil && !w.UpdatedAt.IsZero() {
		t.publisher.options.OnMeta(w.Meta)
	}
	if err == nil && w.news {
		t.publisher.options.OnWindow(w.Report)
		t.mu.Lock()
		t.published = w.Version
		t.mu.Unlock()
		signal(t.written)
	}
	return err
}

func (t *Term) takeWork() *work {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.retrack {
		for id := range t.tracked.entries {
			t.tracked.mark(id)
		}
	}
	w := &work{
		Report: Report{Meta: t.latest, Oldest: t.oldest}, news: t.latest.Version != t.published, retrack: t.retrack,
		vectors: t.vectors.take(math.MaxInt), targets: t.targets.take(math.MaxInt), tracked: t.tracked.take(math.MaxInt),
	}
	w.Meta.vectors, w.Written = len(t.vectors.entries), len(w.vectors)+len(w.targets)
	t.oldest, t.retrack = time.Time{}, false
	return w
}

// write keeps to an order that a crash can interrupt anywhere. A key leaves Redis only after its tombstone is in the
// topic, so that a successor finds every key that needs one. The meta hash comes after all that it covers.
func (t *Term) write(ctx context.Context, w *work, heartbeat bool) error {
	p := t.publisher
	letters := p.Letters.Pending()
	if !heartbeat && !w.news && !w.retrack && w.Written+len(letters) == 0 {
		return nil
	}
	// A leader that wakes from a pause stops here, before it reaches the topics.
	if err := t.fence.check(ctx, p.keys.Meta()); err != nil {
		return p.redisError(err)
	}
	var group errgroup.Group
	w.Stages = []pipeline.StageTime{{Name: "redis"}, {Name: "topic"}}
	group.Go(timed(&w.Stages[0], func() error { return p.redisError(t.writeVectors(ctx, w)) }))
	group.Go(timed(&w.Stages[1], func() error {
		if err := p.park(ctx, letters); err != nil || t.output == nil || w.Version == 0 {
			return p.kafkaError(err)
		}
		return p.kafkaError(t.output.write(ctx, w.vectors))
	}))
	if err := group.Wait(); err != nil || w.Version == 0 {
		return err
	}
	if err := t.fence.write(ctx, append(t.removals(w), t.trackings(w)...)); err != nil {
		return p.redisError(err)
	}
	w.output, w.UpdatedAt = t.output.cursor(), time.Now()
	return p.redisError(t.fence.write(ctx, []command{p.metaCommand(&w.Meta)}))
}

func timed(stage *pipeline.StageTime, run func() error) func() error {
	return func() error {
		defer func(start time.Time) { stage.Took = time.Since(start) }(time.Now())
		return run()
	}
}

func (t *Term) writeVectors(ctx context.Context, w *work) error {
	keys := t.publisher.keys
	write := func(changes []change[Vector], key func(string) string) error {
		for changes := range slices.Chunk(changes, pipelineSize) {
			commands := make([]command, 0, len(changes))
			for _, c := range changes {
				if c.entry != nil {
					commands = append(commands, c.entry.command(key(c.id)))
				}
			}
			if err := t.fence.write(ctx, commands); err != nil {
				return err
			}
		}
		return nil
	}
	if err := write(w.vectors, keys.Vector); err != nil {
		return err
	}
	return write(w.targets, keys.Target)
}

func (t *Term) removals(w *work) (commands []command) {
	keys := t.publisher.keys
	for _, c := range w.vectors {
		if c.entry == nil {
			commands = append(commands, removal(keys.Vector(c.id)), removal(keys.List(c.id)))
		}
	}
	for _, c := range w.targets {
		if c.entry == nil {
			commands = append(commands, removal(keys.Target(c.id)))
		}
	}
	return commands
}

func (t *Term) trackings(w *work) (commands []command) {
	key := t.publisher.keys.Tracked()
	if w.retrack {
		commands = append(commands, removal(key))
	}
	var added, removed []any
	for _, c := range w.tracked {
		if c.entry != nil {
			added = append(added, c.id)
		} else {
			removed = append(removed, c.id)
		}
	}
	return appendChunks(appendChunks(commands, key, "SADD", added), key, "SREM", removed)
}

func (t *Term) flushLists(ctx context.Context) error {
	t.mu.Lock()
	changes := t.lists.take(listsAtOnce)
	t.mu.Unlock()
	var commands []command
	for _, c := range changes {
		key := t.publisher.keys.List(c.id)
		commands = append(commands, removal(key))
		if c.entry != nil {
			members := make([]any, 0, 2*len(*c.entry))
			for _, item := range *c.entry {
				members = append(members, strconv.FormatFloat(float64(item.Score), 'g', -1, 32), item.ID)
			}
			commands = appendChunks(commands, key, "ZADD", members)
		}
	}
	err := t.fence.write(ctx, commands)
	if err != nil {
		t.mu.Lock()
		t.lists.giveBack(changes)
		t.mu.Unlock()
	}
	if len(changes) == listsAtOnce {
		signal(t.wake)
	}
	return t.publisher.redisError(err)
}

func removal(key string) command { return command{key, []any{"DEL"}} }

func appendChunks(commands []command, key, name string, args []any) []command {
	for chunk := range slices.Chunk(args, 2*membersAtOnce) {
		commands = append(commands, command{key, append([]any{name}, chunk...)})
	}
	return commands
}
