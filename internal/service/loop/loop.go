// Package loop owns the engine. It stages batches, closes windows, feeds the terms of the shards that the member
// holds, and takes checkpoints. It never waits for a server.
package loop

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/factor"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/internal/service/saver"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
	"example.com/treeline/space"
)

// Options is what a loop works with. All fields are needed.
type Options struct {
	Engine *pipeline.Engine
	From   consumer.Offsets // that the engine's graph reflects
	Named  map[string]bool  // the ids that are tracked by name; the loop goes on changing it
	Origin string           // as it is published
	Space  SpaceOptions
	Shards int // that the member asks for
	// CheckSize is asked before the engine spends memory on a graph, and its error ends the loop.
	CheckSize func(pipeline.Size) error

	Batches     <-chan *intake.Batch
	DeadLetters *deadletter.Queue
	Roles       <-chan Role
	Progress    <-chan struct{} // fires when a term has written something

	ControlTopic string
	WindowEvents int
	WindowTime   time.Duration
	Lists        bool // recommendation lists are published
	Checkpoints  saver.Options

	Log *slog.Logger
	Hooks
}

// Hooks must not block. All but OnStage are called on the goroutine of [Run].
type Hooks struct {
	OnStep     func(Step)
	OnView     func(view *pipeline.View, read, covered consumer.Offsets) // where its graph and its vectors stand
	OnSweep    func(pipeline.Stats)
	OnLists    func(recommend.Stats)                 // while the member publishes
	OnStage    func(name string, took time.Duration) // of work beside the windows
	OnStopping func()
}

// Step describes the engine after a step.
type Step struct {
	Stats  pipeline.Stats
	Leaves []factor.LeafStatus
	Window bool // it closed one, and was not only for a change of role, space or share
	Warm   bool // the member could now publish at once
}

type loop struct {
	options Options
	engine  *pipeline.Engine
	saver   *saver.Saver

	staged    intake.Position
	window    window
	closing   *time.Timer
	stats     pipeline.Stats
	view      *pipeline.View
	uncovered []mark // steps whose events the vectors do not reflect yet; only NRP leaves any
	covered   mark   // the newest that they do; zero until the first
	caughtUp  bool

	stepDue   bool // although no record came: the space, the role or the share has changed
	unchecked int  // records staged since the graph's size was checked

	assigned     []shard.Shard
	share        []shard.Shard // that the engine serves, if there are several
	feeds        []*feed
	spaceRole    spaceRole
	leaderSpaces []savedspace.Saved // not yet adopted, the oldest first

	touched journal
	listed  time.Duration // the lists' time that has been reported
	pace    pipeline.Pace
	quiet   *time.Timer
}

// mark is where the input stood at a step.
type mark struct {
	step    uint64
	offsets consumer.Offsets
	stats   pipeline.Stats
	oldest  time.Time
}

// Run ends when ctx does or the batches do. It then publishes what it has read, if it can do so soon, and saves it.
// After an error the caller must drain the batches.
func Run(ctx context.Context, options Options) error {
	l := &loop{
		options: options, engine: options.Engine, saver: saver.New(ctx, options.Checkpoints, options.Log),
		closing: stoppedTimer(), quiet: stoppedTimer(),
	}
	if options.Shards > 1 {
		l.engine.SetShare(servedBy(nil))
	}
	l.engine.Baseline()
	l.touched.from = options.From
	err := l.startInSpace()
	for more := false; err == nil && l.awaitEvent(ctx, more); {
		err = l.advance()
		l.analyze()
		more = l.feedTerms()
	}
	if err != nil {
		return errors.Join(err, l.abort())
	}
	return l.finish()
}

func stoppedTimer() *time.Timer {
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	return timer
}

// advance does all that the last event has made due.
func (l *loop) advance() error {
	if err := l.followLeader(); err != nil {
		return err
	}
	for {
		if err := l.stepIfDue(); err != nil {
			return err
		}
		if err := l.noteReachedTerms(); err != nil {
			return err
		}
		if !l.stepIsDue() {
			l.beginTerms()
			return nil
		}
	}
}

// awaitEvent takes in one event, for which it waits unless there is more to do. It reports false when it is time to stop.
func (l *loop) awaitEvent(ctx context.Context, more bool) bool {
	var again chan struct{}
	if more {
		again = make(chan struct{})
		close(again)
	}
	select {
	case b, ok := <-l.batches():
		if !ok {
			return false
		}
		l.stage(b)
		for range len(l.options.Batches) { // those that queued up during the last step
			l.stage(<-l.options.Batches)
		}
	case saved := <-l.options.Space.FromLeader:
		l.queueLeaderSpace(saved)
	case role := <-l.options.Roles:
		l.assume(role)
	case <-l.quiet.C:
		l.pace = pipeline.Quiet
	case <-l.saver.Due():
		l.saver.Save(l)
	case result := <-l.saver.Done():
		l.saver.Finish(result)
	case <-ctx.Done():
		return false

	// These only let advance or feedTerms go on.
	case <-l.closing.C:
	case <-l.engine.Ready():
	case <-l.options.Progress:
	case <-l.options.DeadLetters.Room():
	case <-again:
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
	defer b.Release()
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
		l.window.noteTracking(b, l.options.Named)
		if b.DeletesNodes { // which must also leave the spaces that come later, and the older checkpoints
			l.engine.SetErased(b.Decoder.History.Erased().Has)
			l.options.Checkpoints.Erasures.Erased()
		}
		l.unchecked += b.Records
	}
	if moved {
		l.noteRecords()
	}
}

// stepIsDue also sets the timer of a window that is not.
func (l *loop) stepIsDue() bool {
	l.stepDue = l.stepDue || l.engine.StepDue()
	if !l.window.isOpen() {
		return l.stepDue && l.staged.Offsets != nil
	}
	maxWait := l.options.WindowTime
	if !l.caughtUp || l.stepDue || l.aTermWaitsForRecords() {
		maxWait = 0
	}
	wait := time.Until(l.window.closesAt(l.options.WindowEvents, maxWait))
	if wait > 0 {
		l.closing.Reset(wait)
	}
	return wait <= 0
}

func (l *loop) stepIfDue() error {
	const checkEvery = 1 << 21 // records of a long backlog
	due := l.stepIsDue()
	if due || l.unchecked >= checkEvery {
		l.unchecked = 0
		if err := l.options.CheckSize(l.engine.Size()); err != nil {
			return err
		}
	}
	if !due {
		return nil
	}
	wasCaughtUp := l.caughtUp
	l.step()
	if l.caughtUp && !wasCaughtUp {
		l.saver.Start()
		return l.checkPinnedFits()
	}
	return nil
}

// step closes the window: the engine computes it, and the terms take the result.
func (l *loop) step() {
	closed := l.window
	l.window = window{}
	if l.stepDue && closed.records < l.options.WindowEvents {
		l.window.records = closed.records // it was cut short, and its rest should not wait for WINDOW_TIME
	}
	l.stepDue = false
	l.closing.Stop()

	update := l.engine.Step()
	l.caughtUp = l.caughtUp || closed.isOpen() && closed.backlog <= 0
	l.stats, l.view = update.Stats, update.View
	l.touched.add(l.staged.Offsets, update.Touched)
	l.uncovered = append(l.uncovered, mark{update.Step, l.staged.Offsets, update.Stats, closed.oldest})
	oldest := l.cover(update.Covers)
	l.serveQueries()
	l.submit(update, closed.tracked, oldest)
	l.options.OnStep(Step{Stats: update.Stats, Leaves: l.engine.Leaves(), Window: closed.isOpen(), Warm: l.caughtUp && l.covered.offsets != nil})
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
			l.beginTerms()
		}
		l.awaitPublication()
	}
	return l.saver.SaveLast(l)
}

// abort saves the graph as it is, since the topics may not hold it for as long as the fault takes to repair.
func (l *loop) abort() error {
	l.options.OnStopping()
	return l.saver.SaveLast(l)
}

func (l *loop) Position() (consumer.Offsets, string) { return l.staged.Offsets, l.engine.Space().ID }

func (l *loop) Snapshot(header checkpoint.Header) (*checkpoint.Checkpoint, *space.Space) {
	header.WrittenAt, header.CurrentAt = time.Now().UTC(), l.staged.CurrentAt.UTC()
	header.Offsets, header.TopicIDs = l.staged.Offsets, l.staged.TopicIDs
	header.DeadLetters = l.options.DeadLetters.Pending()
	return &checkpoint.Checkpoint{Header: header, Graph: l.engine.Snapshot(), Decoder: l.staged.Decoder}, l.engine.Space()
}
