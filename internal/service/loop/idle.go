package loop

import "time"

var always = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// idleTurn fires when work between windows may have the processor: while a window is being written, it may not.
func (l *loop) idleTurn() <-chan struct{} {
	switch {
	case !l.listsDue || !l.isPublishing():
		return nil
	case l.termsAreBusy():
		return l.options.Progress
	default:
		return always
	}
}

func (l *loop) termsAreBusy() bool { return l.anyTerm(Term.Behind) || l.anyTerm(Term.Busy) }

// workWhileIdle does a few milliseconds of what no window waits for.
func (l *loop) workWhileIdle() {
	if len(l.batches()) > 0 || l.termsAreBusy() {
		return
	}
	started := time.Now()
	lists, more := l.engine.Lists()
	l.listsDue = more
	if len(lists) == 0 {
		return
	}
	for term := range l.begunTerms {
		term.SubmitLists(lists)
	}
	l.options.OnStage("lists", time.Since(started))
}
