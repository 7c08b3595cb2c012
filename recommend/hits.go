package recommend

import "example.com/treeline/graph"

// hitCounter takes each new edge as a test of the list that stood before it.
type hitCounter struct {
	tested, own, popular int64

	inserts int                        // in this window
	seen    map[[2]graph.Node]struct{} // its new edges, so that a repeat is not tested again
}

// Observe hears of an insert before the graph commits it.
func (l *Lists) Observe(src, dst string) {
	h := &l.hits
	h.inserts++
	if l.served == l.missing || src == dst {
		return
	}
	source, found := l.view.graph.FindKnown(src)
	if !found || l.owners[source].state != knownList {
		return
	}
	target, found := l.view.graph.FindKnown(dst)
	if !found {
		h.tested++
		return
	}
	if l.view.isBarredFor(source, target) {
		return
	}
	edge := [2]graph.Node{source, target}
	if _, repeated := h.seen[edge]; repeated {
		return
	}
	if h.seen == nil {
		h.seen = map[[2]graph.Node]struct{}{}
	}
	h.seen[edge] = struct{}{}
	h.tested++
	h.own += int64(oneIf(holds(l.itemsOf(source), target)))
	h.popular += int64(oneIf(l.popularFor(source, target)))
}

// popularFor reports whether a target is among the most popular nodes that a source's list may hold.
func (l *Lists) popularFor(source, target graph.Node) bool {
	g := l.view.graph
	leaders := l.view.leaders(l.options.Length + len(g.Arcs(graph.Out, source).Heads) + len(g.Unwalked(graph.Out, source).Heads) + 1)
	if !holds(leaders, target) {
		return false
	}
	before := 0
	for _, it := range leaders {
		if it.Key == target || before == l.options.Length {
			break
		}
		before += oneIf(it.Key != source && !l.view.isBarredFor(source, it.Key))
	}
	return before < l.options.Length
}

// close ends a window, and returns its number of inserts.
func (h *hitCounter) close() (inserts int) {
	inserts, h.inserts, h.seen = h.inserts, 0, nil
	return inserts
}
