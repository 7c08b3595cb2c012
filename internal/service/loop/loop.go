// Package loop owns the engine. It stages batches, closes windows, feeds the terms of the shards that the member
// holds, and takes checkpoints. It never waits for a server.
package loop

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/factor"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/pipeline"
)

// Options is what a loop works with. All fields are needed.
type Options struct {
	Engine      *pipeline.Engine
	Named       map[string]bool // the ids that are tracked by name; the loop goes on changing it
	Origin      string          // as it is published
	ChooseSpace func(publish.Inherited) string

	Batches     <-chan *intake.Batch
	DeadLetters *deadletter.Queue
	Roles       <-chan Role
	Progress    <-chan struct{} // fires when a term has written something

	ControlTopic string
	WindowEvents int
	WindowTime   time.Duration
	Lists        bool // recommendation lists are published
	Checkpoints  CheckpointOptions

	Log *slog.Logger
	Hooks
}

// Hooks are called on the goroutine of [Run], and must not block.
type Hooks struct {
	// OnStep tells of a computed window. warm says that the member could now publish at once.
	OnStep     func(stats pipeline.Stats, leaves []factor.LeafStatus, warm bool)
	OnStage    func(name string, took time.Duration) // of work between windows
	OnStopping func()
}

type loop struct {
	options Options
	engine  *pipeline.Engine
	saver   *saver

	staged    intake.Position
	window    window
	closing   *time.Timer
	stats     pipeline.Stats
	uncovered []mark // steps whose events the vectors do not reflect yet; only NRP leaves any
	covered   mark   // the newest that they do; zero until the first
	caughtUp  bool

	feeds    []*feed
	listsDue bool
}

// mark is where the input stood at a step.
type mark struct {
	step    uint64
	offsets consumer.Offsets
	stats   pipeline.Stats
	oldest  time.Time
}

// Run ends when ctx does or the batches do. It then publishes what it has read, if it can do so soon, and saves it.
func Run(ctx context.Context, options Options) error {
	l := &loop{options: options, engine: options.Engine, saver: newSaver(ctx, options.Checkpoints, options.Log), closing: time.NewTimer(time.Hour)}
	l.closing.Stop()
	for l.handleNext(ctx) {
		if l.windowIsDue() {
			l.step()
		}
		l.beginTerms()
	}
	return l.finish()
}

// handleNext waits for one thing to do, and reports false when it is time to stop.
func (l *loop) handleNext(ctx context.Context) bool {
	select {
	case b, ok := <-l.batches():
		if !ok {
			return false
		}
		l.stage(b)
		for range len(l.options.Batches) { // those that queued up during the last step
			l.stage(<-l.options.Batches)
		}
	case <-l.closing.C:
	case <-l.engine.Ready():
		l.step()
	case <-l.engine.ListsReady():
		l.listsDue = l.options.Lists
	case role := <-l.options.Roles:
		l.assume(role)
	case <-l.idleTurn():
		l.workWhileIdle()
	case <-l.options.DeadLetters.Room():
	case <-l.saver.due.C:
		l.saveInBackground()
	case result := <-l.saver.done:
		l.saver.finished(result)
	case <-ctx.Done():
		return false
	}
	return true
}

// batches pauses the stream while the dead letters have nowhere to go.
func (l *loop) batches() <-chan *intake.Batch {
	if l.options.DeadLetters.Full() {
		return nil
	}
	return l.options.Batches
}

func (l *loop) stage(b *intake.Batch) {
	first := l.staged.Offsets == nil
	control := l.options.ControlTopic
	if !first && l.staged.TopicIDs[control] != b.TopicIDs[control] {
		for _, f := range l.feeds {
			delete(f.Ends, control) // it was made anew, and may never be so long again
		}
	}
	moved := first || !l.staged.Offsets.Equal(b.Offsets)
	l.staged = b.Position
	if moved || l.window.isOpen() {
		l.engine.Apply(b.Events)
		l.options.DeadLetters.Add(b.DeadLetters)
		l.window.add(b, time.Now())
	}
}

func (l *loop) windowIsDue() bool {
	if !l.window.isOpen() {
		return false
	}
	maxWait := l.options.WindowTime
	if !l.caughtUp || slices.ContainsFunc(l.feeds, l.awaitsWindow) {
		maxWait = 0
	}
	wait := time.Until(l.window.closesAt(l.options.WindowEvents, maxWait))
	if wait > 0 {
		l.closing.Reset(wait)
	}
	return wait <= 0
}

// step closes the window: the engine computes it, and the terms take the result.
func (l *loop) step() {
	closed := l.window
	l.window = window{}
	l.closing.Stop()
	maps.Copy(l.options.Named, closed.tracked)

	update := l.engine.Step()
	l.caughtUp = l.caughtUp || closed.backlog <= 0
	l.stats = update.Stats
	l.uncovered = append(l.uncovered, mark{update.Step, l.staged.Offsets, update.Stats, closed.oldest})
	oldest := l.cover(update.Covers)
	l.submit(update, closed.tracked, oldest)
	l.options.OnStep(update.Stats, l.engine.Leaves(), l.caughtUp && l.covered.offsets != nil)
}

// cover moves on to the given step, and returns the timestamp of the first record that this adds to the vectors.
func (l *loop) cover(step uint64) (oldest time.Time) {
	for len(l.uncovered) > 0 && l.uncovered[0].step <= step {
		l.covered, l.uncovered = l.uncovered[0], l.uncovered[1:]
		if oldest.IsZero() {
			oldest = l.covered.oldest
		}
	}
	return oldest
}

func (l *loop) finish() error {
	l.options.OnStopping()
	for b := range l.options.Batches {
		l.stage(b)
	}
	if l.isPublishing() {
		if l.window.isOpen() {
			l.step()
		}
		l.awaitPublication()
	}
	return l.saveLast()
}

func (l *loop) snapshot() *checkpoint.Checkpoint {
	header := l.options.Checkpoints.Header()
	header.WrittenAt, header.CurrentAt = time.Now().UTC(), l.staged.CurrentAt.UTC()
	header.Offsets, header.TopicIDs = l.staged.Offsets, l.staged.TopicIDs
	header.DeadLetters = l.options.DeadLetters.Pending()
	return &checkpoint.Checkpoint{Header: header, Graph: l.engine.Snapshot(), Decoder: l.staged.Decoder}
}
