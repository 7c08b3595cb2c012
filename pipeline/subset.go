package pipeline

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"example.com/treeline/graph"
	"example.com/treeline/pattern"
)

// subset decides which nodes are tracked, and which of those this engine serves. A node is tracked only while it
// has an edge.
type subset struct {
	graph     *graph.Graph
	patterns  pattern.List
	limit     int
	share     func(id string) bool // nil serves all
	named     map[string]bool      // the ids tracked by name
	overrides map[string]bool      // what track and untrack said last
	renamed   []string             // ids whose standing may have changed since the last follow
	// preferred ids were tracked before a restart, and come before others that a pattern fits.
	preferred map[string]bool

	members []member     // by node
	queue   []graph.Node // nodes waiting for room under the limit, and some that no longer do

	tracked, served, waiting, namedPresent int
}

type member struct{ present, named, waiting, tracked, served bool }

// subsetChange is what one commit did to the subset.
type subsetChange struct {
	arrived, departed  []graph.Node // gained their first edge, or lost their last, whether tracked or not
	tracked, untracked []graph.Node
	named              []graph.Node // were tracked already, and now are by name
}

func newSubset(g *graph.Graph, ids []string, patterns pattern.List, limit int) *subset {
	s := &subset{graph: g, patterns: patterns, limit: limit, named: map[string]bool{}, overrides: map[string]bool{}}
	for _, id := range ids {
		s.named[id] = true
	}
	return s
}

// takesAll reports whether a node is tracked unless someone has said otherwise.
func (s *subset) takesAll() bool { return slices.Contains(s.patterns, "*") }

func (s *subset) override(id string, track bool) {
	id = strings.Clone(id)
	s.overrides[id] = track
	s.name(id, track)
}

func (s *subset) name(id string, track bool) {
	s.renamed = append(s.renamed, id)
	if track {
		s.named[id] = true
	} else {
		delete(s.named, id)
	}
}

// forget drops all that was said of an id.
func (s *subset) forget(id string) {
	if _, commanded := s.overrides[id]; commanded || s.named[id] {
		delete(s.overrides, id)
		s.name(id, false)
	}
}

func (s *subset) serves(node graph.Node) bool { return s.members[node].served }

// where yields the nodes that pass a test, the oldest first.
func (s *subset) where(test func(member) bool) iter.Seq[graph.Node] {
	return func(yield func(graph.Node) bool) {
		for node, m := range s.members {
			if test(m) && !yield(graph.Node(node)) {
				return
			}
		}
	}
}

func (s *subset) trackedNodes() iter.Seq[graph.Node] {
	return s.where(func(m member) bool { return m.tracked })
}

func (s *subset) servedNodes() iter.Seq[graph.Node] {
	return s.where(func(m member) bool { return m.served })
}

// follow tracks and untracks nodes after a commit.
func (s *subset) follow(w *window, delta *graph.Delta) (change subsetChange) {
	s.members = graph.GrowTable(s.members, s.graph)
	queued := len(s.queue)
	for _, node := range delta.Nodes {
		switch present := s.graph.Has(node); {
		case present == s.members[node].present:
			continue
		case present:
			change.arrived = append(change.arrived, node)
		default:
			change.departed = append(change.departed, node)
		}
		s.review(w, node, &change)
	}
	for _, id := range s.renamed {
		if node, found := s.graph.Find(id); found {
			s.review(w, node, &change)
		}
	}
	if s.tracked+s.waiting > s.limit {
		slices.SortFunc(s.queue[queued:], func(a, b graph.Node) int { return cmp.Or(s.priority(b)-s.priority(a), int(a-b)) })
	}
	s.renamed, s.preferred = nil, nil
	s.admit(w, &change)
	return change
}

// priority orders the nodes that arrive in one window, where there is not room for all.
func (s *subset) priority(node graph.Node) int {
	switch {
	case s.members[node].named:
		return 2
	case s.preferred[s.graph.Name(node)]:
		return 1
	}
	return 0
}

func count(counter *int, before, after bool) {
	if after && !before {
		*counter++
	} else if before && !after {
		*counter--
	}
}

// review queues a node that should be tracked, and untracks one that should not.
func (s *subset) review(w *window, node graph.Node, change *subsetChange) {
	m, id := &s.members[node], s.graph.Name(node)
	before := *m
	m.present = s.graph.Has(node)
	m.named = m.present && s.named[id]
	wanted := m.named
	if !wanted && m.present && s.patterns.Match(id) {
		_, untracked := s.overrides[id]
		wanted = !untracked
	}
	m.waiting = wanted && !m.tracked
	count(&s.namedPresent, before.named, m.named)
	count(&s.waiting, before.waiting, m.waiting)
	if m.waiting && !before.waiting {
		s.queue = append(s.queue, node)
	}
	if m.tracked && m.named && !before.named {
		change.named = append(change.named, node)
	}
	if wanted || !m.tracked {
		return
	}
	if m.served {
		w.removed = append(w.removed, id)
	}
	m.tracked = false
	s.tracked--
	s.serve(w, node)
	change.untracked = append(change.untracked, node)
}

// admit tracks waiting nodes while there is room.
func (s *subset) admit(w *window, change *subsetChange) {
	for ; len(s.queue) > 0 && s.tracked < s.limit; s.queue = s.queue[1:] {
		node := s.queue[0]
		if m := &s.members[node]; m.waiting {
			m.tracked, m.waiting = true, false
			s.tracked++
			s.waiting--
			s.serve(w, node)
			change.tracked = append(change.tracked, node)
		}
	}
	if len(s.queue) > 2*s.waiting+64 {
		seen := make(map[graph.Node]bool, s.waiting)
		s.queue = slices.DeleteFunc(s.queue, func(node graph.Node) bool {
			stale := seen[node] || !s.members[node].waiting
			seen[node] = true
			return stale
		})
	}
}

// serve decides whether a node is served, and tells the window of a change.
func (s *subset) serve(w *window, node graph.Node) {
	m := &s.members[node]
	served := m.tracked && (s.share == nil || s.share(s.graph.Name(node)))
	if served == m.served {
		return
	}
	count(&s.served, m.served, served)
	m.served, w.open = served, true
	if served {
		w.added = append(w.added, node)
	} else {
		w.released = append(w.released, node)
	}
}

func (s *subset) setShare(w *window, share func(id string) bool) {
	s.share = share
	for node := range s.trackedNodes() {
		s.serve(w, node)
	}
}

func (s *subset) renumber(renumbered graph.Renumbering) {
	s.members = graph.RenumberTable(s.members, renumbered)
	s.queue = graph.RenumberNodes(s.queue, renumbered)
}
