package pipeline

import (
	"slices"
	"strings"

	"example.com/treeline/event"
)

// mostStaged changes may wait however small the graph is. Past that, they may be as many as its edges,
// so that memory follows the graph and not the length of a backlog.
const mostStaged = 1 << 22

// Apply stages events for the next Step, in order. It keeps no reference to them.
func (e *Engine) Apply(events []event.Event) {
	for events := range slices.Chunk(events, 64) {
		for i := range events {
			e.graph.Prefetch(events[i].Src)
			e.graph.Prefetch(events[i].Dst)
		}
		for i := range events {
			e.stage(&events[i])
		}
	}
	if e.graph.Staged() > max(mostStaged, e.graph.Edges()) {
		e.commit()
	}
}

func (e *Engine) stage(ev *event.Event) {
	switch ev.Op {
	case event.Track, event.Untrack:
		e.subset.override(ev.Src, ev.Op == event.Track)
	case event.Hide, event.Unhide:
		e.lists.SetHidden(ev.Src, ev.Op == event.Hide)
		e.window.hides = append(e.window.hides, strings.Clone(ev.Src))
	case event.Insert:
		if ev.Weight > 0 {
			e.lists.Observe(ev.Src, ev.Dst)
		}
		e.graph.Apply(ev)
	case event.DeleteNode:
		e.graph.Apply(ev)
		e.forget(ev.Src)
	default:
		e.graph.Apply(ev)
	}
}
