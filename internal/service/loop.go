package service

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/pipeline"
)

// finishWithin bounds the wait for the last window to be published.
const finishWithin = 5 * time.Second

// loop owns the engine. It stages batches, closes windows, and feeds the term while there is one.
type loop struct {
	*Service
	start   *beginning
	engine  *pipeline.Engine
	leader  *leadership
	letters *deadletter.Queue
	saver   *saver
	batches chan *batch

	staged    position
	named     map[string]bool
	window    window
	closing   *time.Timer
	stats     pipeline.Stats
	uncovered []mark // steps whose events the vectors do not reflect yet; only NRP leaves any
	covered   mark   // the newest that they do; zero until the member has caught up
	caughtUp  bool

	claim    *claim // nil unless this member leads
	begun    bool   // the claim's term has had its first window
	listsDue bool
}

// mark is where the input stood at a step.
type mark struct {
	step    uint64
	offsets consumer.Offsets
	stats   pipeline.Stats
	oldest  time.Time
}

func (s *Service) newLoop(start *beginning, leader *leadership) *loop {
	leader.letters.Add(start.DeadLetters)
	return &loop{
		Service: s, start: start, engine: start.engine, leader: leader, letters: leader.letters, saver: s.newSaver(),
		batches: make(chan *batch, 4), named: start.named, closing: time.NewTimer(time.Hour),
	}
}

// run ends when the intake does.
func (l *loop) run(ctx context.Context) error {
	for {
		select {
		case b, ok := <-l.nextBatch():
			if !ok {
				return l.finish()
			}
			l.stage(b)
			for range len(l.batches) { // those that queued up during the last step
				l.stage(<-l.batches)
			}
		case <-l.closing.C:
		case <-l.engine.Ready():
			l.step()
		case l.claim = <-l.leader.claims:
			l.begun = false
			l.term.Store(nil)
		case <-l.listTurn():
			l.list()
		case <-l.letters.Room():
		case <-l.saver.due.C:
			l.saver.start(l.snapshot(false))
		case err := <-l.saver.done:
			l.saver.finished(err)
		case <-ctx.Done():
			return l.finish()
		}
		if l.windowIsDue() {
			l.step()
		}
		l.begin()
	}
}

// nextBatch pauses the stream while the dead letters have nowhere to go.
func (l *loop) nextBatch() <-chan *batch {
	if l.letters.Full() {
		return nil
	}
	return l.batches
}

func (l *loop) stage(b *batch) {
	first := l.staged.offsets == nil
	if first {
		close(l.leader.mayJoin)
	}
	if control := l.cfg.ControlTopic; l.claim != nil && !first && l.staged.topicIDs[control] != b.topicIDs[control] {
		delete(l.claim.ends, control) // it was made anew, and may never be so long again
	}
	moved := first || !l.staged.offsets.Equal(b.offsets)
	l.staged = b.position
	if !moved && !l.window.isOpen() {
		return
	}
	l.engine.Apply(b.events)
	l.letters.Add(b.letters)
	l.window.add(b, time.Now())
	if b.commands {
		if l.window.tracked == nil {
			l.window.tracked = map[string]bool{}
		}
		for _, e := range b.events {
			noteTracking(l.window.tracked, e)
		}
	}
}

func (l *loop) windowIsDue() bool {
	if !l.window.isOpen() {
		return false
	}
	l.window.urgent = !l.caughtUp || l.claim != nil && !l.begun
	wait := time.Until(l.window.closesAt(l.cfg))
	if wait > 0 {
		l.closing.Reset(wait)
	}
	return wait <= 0
}

// step closes the window: the engine computes it, and the term, if there is one, takes the result.
func (l *loop) step() {
	closed := l.window
	l.window = window{}
	l.closing.Stop()
	maps.Copy(l.named, closed.tracked)

	update := l.engine.Step()
	l.caughtUp = l.caughtUp || closed.owed <= 0
	l.stats = update.Stats
	l.uncovered = append(l.uncovered, mark{update.Step, l.staged.offsets, update.Stats, closed.oldest})
	oldest := l.cover(update.Covers)
	if l.begun {
		l.claim.term.Submit(l.publication(update, closed.tracked, oldest))
		l.listsDue = l.cfg.RecommendK > 0
	}
	l.monitor.computed(update.Stats, l.engine.Leaves(), l.caughtUp && l.covered.offsets != nil)
}

// cover moves on to the given step, and returns the timestamp of the first record that this adds to the vectors.
func (l *loop) cover(step uint64) (oldest time.Time) {
	n := 0
	for ; n < len(l.uncovered) && l.uncovered[n].step <= step; n++ {
		if l.covered = l.uncovered[n]; oldest.IsZero() {
			oldest = l.covered.oldest
		}
	}
	l.uncovered = slices.Delete(l.uncovered, 0, n)
	return oldest
}

// publication describes the graph that the vectors reflect, which under NRP is not yet the newest.
func (l *loop) publication(update *pipeline.Update, tracked map[string]bool, oldest time.Time) publish.Window {
	reflected, graph := *update, &l.covered.stats
	reflected.Stats.Nodes, reflected.Stats.Edges, reflected.Stats.EventTime = graph.Nodes, graph.Edges, graph.EventTime
	offsets := l.covered.offsets.Clone()
	if control := l.cfg.ControlTopic; (consumer.Offsets{}).Reaches(consumer.Offsets{control: offsets[control]}) {
		delete(offsets, control) // a deployment that uses no commands shows only its input topics
	}
	return publish.Window{Update: &reflected, Offsets: offsets, Tracked: tracked, Oldest: oldest}
}

// begin gives a new term its first window, once the vectors reflect all that its predecessors can have published.
func (l *loop) begin() {
	if l.claim == nil || l.begun || l.window.isOpen() || l.covered.offsets == nil || !l.covered.offsets.Reaches(l.claim.ends) {
		return
	}
	term := l.claim.term
	inherited := term.Inherited()
	space := chooseSpace(l.cfg, l.engine, inherited)
	term.Begin(l.engine, space, encodeOrigin(&l.start.Origin), l.publication(&pipeline.Update{Stats: l.stats}, l.named, time.Time{}))
	l.engine.Relist()
	l.begun, l.listsDue = true, l.cfg.RecommendK > 0
	l.term.Store(term)
	l.log.Info("publishing every vector", "same_space", space == inherited.SpaceID, "nodes", l.stats.Nodes, "edges", l.stats.Edges, "tracked", l.stats.Tracked)
}

var always = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// listTurn fires when lists may have the processor: while vectors are being written, it is theirs.
func (l *loop) listTurn() <-chan struct{} {
	switch {
	case !l.begun || !l.listsDue:
		return nil
	case l.claim.term.Behind() || l.claim.term.Busy():
		return l.claim.term.Written()
	default:
		return always
	}
}

func (l *loop) list() {
	if len(l.nextBatch()) > 0 {
		return
	}
	started := time.Now()
	lists, more := l.engine.Lists()
	if l.listsDue = more; len(lists) > 0 {
		l.claim.term.SubmitLists(lists)
		l.monitor.observeStage("lists", time.Since(started))
	}
}

// finish publishes what has been read, if it can do so soon, and saves it in any case.
func (l *loop) finish() error {
	l.monitor.enter(Stopping)
	for b := range l.batches {
		l.stage(b)
	}
	if l.begun {
		if l.window.isOpen() {
			l.step()
		}
		l.awaitPublication()
	}
	return l.saveLast()
}

func (l *loop) awaitPublication() {
	timeout := time.After(finishWithin)
	for l.claim.term.Behind() {
		select {
		case <-l.claim.term.Written():
		case <-l.claim.ended:
			return
		case <-timeout:
			l.log.Warn("the last window is not published; the next leader will do it")
			return
		}
	}
}
