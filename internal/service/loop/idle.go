package loop

import (
	"time"

	"example.com/treeline/pipeline"
)

// The stream is quiet once no record has come for this long, or for a window's time if that is longer.
const quietAfter = time.Second

var always = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// idleTurn fires when the sweep and the lists may have the processor: while a window is being written, they may not.
func (l *loop) idleTurn() <-chan struct{} {
	switch {
	case !l.hasIdleWork() && !l.anyTerm(Term.Behind):
		return nil
	case l.termsAreBusy():
		return l.options.Progress
	default:
		return always
	}
}

// engineReady keeps the engine's own steps from competing with the writes of a window.
func (l *loop) engineReady() <-chan struct{} {
	if l.anyTerm(Term.Behind) {
		return nil
	}
	return l.engine.Ready()
}

func (l *loop) hasIdleWork() bool { return l.sweepDue || l.listsDue && l.isPublishing() }

func (l *loop) termsAreBusy() bool { return l.anyTerm(Term.Behind) || l.anyTerm(Term.Busy) }

func (l *loop) workWhileIdle() {
	if len(l.batches()) == 0 && !l.termsAreBusy() {
		l.sweep()
		l.list()
	}
}

// shareWithIdleWork gives the sweep and the lists up to as long as a window took, where the records or the writes never pause.
func (l *loop) shareWithIdleWork(took time.Duration) {
	for start := time.Now(); l.hasIdleWork() && !l.anyTerm(Term.Busy) && time.Since(start) < took; {
		l.sweep()
		l.list()
	}
}

// noteRecords ends a quiet spell.
func (l *loop) noteRecords() {
	l.pace = pipeline.Paced
	l.quiet.Reset(max(quietAfter, l.options.WindowTime))
}

// sweep renews a few milliseconds' worth of stale vectors.
func (l *loop) sweep() {
	if !l.sweepDue {
		return
	}
	update := l.engine.Sweep(l.pace)
	if update == nil {
		l.sweepDue = false
		return
	}
	l.noteSpace(update)
	if l.isPublishing() {
		touched, moved, targets := l.source.follow(update)
		for term := range l.currentTerms {
			term.SubmitSweep(append(touched, moved...), targets)
		}
	}
	l.listsDue = l.options.Lists
	l.options.OnSweep(update.Stats)
}
