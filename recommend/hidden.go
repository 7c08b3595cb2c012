package recommend

import (
	"maps"
	"slices"
	"strings"

	"example.com/treeline/graph"
)

// hiddenIDs are kept out of every list. They need not be in the graph.
type hiddenIDs struct {
	ids     map[string]bool
	shared  bool     // a reader has the map
	changed []string // since the last Update
}

// SetHidden keeps an id out of every list from the next Update on, or lets it back. Its edges count all the same.
func (l *Lists) SetHidden(id string, hidden bool) {
	h := &l.hidden
	if h.ids[id] == hidden {
		return
	}
	id = strings.Clone(id)
	if l.awake {
		h.changed = append(h.changed, id)
	}
	if h.shared {
		h.ids, h.shared = maps.Clone(h.ids), false
	}
	if !hidden {
		delete(h.ids, id)
		return
	}
	if h.ids == nil {
		h.ids = map[string]bool{}
	}
	h.ids[id] = true
}

// Hidden returns the hidden ids, in order.
func (l *Lists) Hidden() []string { return slices.Sorted(maps.Keys(l.hidden.ids)) }

// HiddenSet returns the same as a set that never changes.
func (l *Lists) HiddenSet() map[string]bool {
	l.hidden.shared = true
	return l.hidden.ids
}

// reviewTargets finds out which of the nodes that a window touched, hid or let back a list may hold.
func (l *Lists) reviewTargets(touched []graph.Node) {
	s, nodes := &l.view, slices.Clip(touched)
	released := false
	for _, id := range l.hidden.changed {
		node, found := l.view.graph.FindKnown(id)
		if found {
			nodes = append(nodes, node)
			released = released || s.barred.Has(node) && !l.hidden.ids[id]
		}
	}
	l.hidden.changed = nil
	shared := true
	for _, node := range nodes {
		id := s.graph.Name(node)
		if barred := l.hidden.ids[id] || !l.options.Match.Match(id); barred != s.barred.Has(node) {
			if shared {
				s.barred, shared = slices.Clone(s.barred), false
			}
			s.barred.Put(node, barred)
		}
		if l.held.Has(node) && !s.mayList(node) {
			l.held.Remove(node)
			l.unscanned = len(l.owners)
		}
	}
	if len(nodes) > 0 || l.analyzer.outdated {
		l.reviewPopular(nodes)
	}
	if released {
		l.markAll()
	}
}
