package loop

import "example.com/treeline/consumer"

// serveQueries passes on the view of the last step.
func (l *loop) serveQueries() {
	read := l.covered
	if len(l.uncovered) > 0 {
		read = l.uncovered[len(l.uncovered)-1]
	}
	l.options.OnView(l.engine.View(), l.shown(read.offsets), l.shown(l.covered.offsets))
}

// analyze keeps the statistics of lists current. Every member does, since any may be asked for one.
func (l *loop) analyze() {
	if l.caughtUp && l.engine.Analyze() {
		l.serveQueries()
	}
}

// shown returns offsets as users see them: a deployment that uses no commands shows only its input topics.
func (l *loop) shown(offsets consumer.Offsets) consumer.Offsets {
	offsets, control := offsets.Clone(), l.options.ControlTopic
	if (consumer.Offsets{}).Reaches(consumer.Offsets{control: offsets[control]}) {
		delete(offsets, control)
	}
	return offsets
}
