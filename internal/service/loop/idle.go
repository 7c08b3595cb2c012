package loop

import (
	"time"

	"example.com/treeline/pipeline"
)

// The stream is quiet once no record has come for this long, or for a window's time if that is longer.
const quietAfter = time.Second

// noteRecords ends a quiet spell.
func (l *loop) noteRecords() {
	l.pace = pipeline.Paced
	l.quiet.Reset(max(quietAfter, l.options.WindowTime))
}

// feedTerms passes on the sweep's next vectors and the lists that are ready, unless a term has enough to write.
// It reports whether there may be more at once. The pool decides when they get the processor.
func (l *loop) feedTerms() (more bool) {
	sweeps, lists := true, true
	for term := range l.currentTerms {
		sweepWaits, listsWait := term.Busy()
		sweeps, lists = sweeps && !sweepWaits, lists && !listsWait
	}
	more = sweeps && l.sweep()
	return lists && l.list() || more
}

func (l *loop) sweep() (more bool) {
	update := l.engine.Sweep(l.pace)
	if update == nil {
		return false
	}
	l.noteSpace(update)
	for term := range l.currentTerms {
		term.SubmitSweep(update.Moved, update.MovedTargets)
	}
	l.options.OnSweep(update.Stats)
	return true
}

func (l *loop) list() (more bool) {
	if !l.options.Lists || !l.isPublishing() {
		return false
	}
	var lists []pipeline.List
	for term := range l.currentTerms {
		lists = append(lists, l.engine.AdoptLists(term.TakeInheritedLists())...)
	}
	renewed, more := l.engine.Lists()
	if lists = append(lists, renewed...); len(lists) > 0 {
		for term := range l.currentTerms {
			term.SubmitLists(lists)
		}
	}
	l.submitPopular()
	l.reportLists()
	return more
}

// submitPopular passes the popular list on if it has changed.
func (l *loop) submitPopular() {
	popular, changed := l.engine.Popular()
	if !changed {
		return
	}
	for term := range l.currentTerms {
		term.SubmitPopular(popular)
	}
}

func (l *loop) reportLists() {
	stats := l.engine.ListStats()
	if stats.Spent > l.listed {
		l.options.OnStage("lists", stats.Spent-l.listed)
	}
	l.listed = stats.Spent
	l.options.OnLists(stats)
}

// timedView reports the time that a term spends on computing vectors.
type timedView struct {
	*pipeline.View
	onStage func(name string, took time.Duration)
}

func (v timedView) Vectors(ids []string, urgent bool) [][]float32 {
	stage := "sweep"
	if urgent {
		stage = "project"
	}
	defer func(start time.Time) { v.onStage(stage, time.Since(start)) }(time.Now())
	return v.View.Vectors(ids, urgent)
}
