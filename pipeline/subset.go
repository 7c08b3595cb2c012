package pipeline

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"example.com/treeline/graph"
	"example.com/treeline/pattern"
	"example.com/treeline/ppr"
)

const (
	noRow  = -1
	noNode = ppr.NoSource
)

// subset decides which nodes are tracked, and gives each a row while it has an edge.
type subset struct {
	graph     *graph.Graph
	pattern   pattern.List
	limit     int
	named     map[string]bool // the ids tracked by name
	overrides map[string]bool // what track and untrack said last
	renamed   []string        // ids whose standing may have changed since the last follow
	// preferred ids had a row before a restart, and get one before others that the pattern fits.
	preferred map[string]bool

	members []member     // by node
	nodes   []graph.Node // by row
	queue   []graph.Node // nodes waiting for a row, and some that no longer do
	// A row that falls empty is retired, and becomes free when the method has forgotten its last node.
	retired, free []int

	taken, waiting, namedPresent int
}

type member struct {
	row                     int32 // one more than its row; 0 for none
	present, named, waiting bool
}

func newSubset(g *graph.Graph, ids []string, match pattern.List, limit int) *subset {
	s := &subset{graph: g, pattern: match, limit: limit, named: map[string]bool{}, overrides: map[string]bool{}}
	for _, id := range ids {
		s.named[id] = true
	}
	return s
}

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

func (s *subset) row(node graph.Node) int { return int(s.members[node].row) - 1 }

// rows yields the rows that have a node.
func (s *subset) rows() iter.Seq[int] {
	return func(yield func(int) bool) {
		for row, node := range s.nodes {
			if node != noNode && !yield(row) {
				return
			}
		}
	}
}

// rowsOf yields the rows of those nodes that have one.
func (s *subset) rowsOf(nodes []graph.Node) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, node := range nodes {
			if row := s.row(node); row != noRow && !yield(row) {
				return
			}
		}
	}
}

// follow takes and releases rows after a commit, and returns those that changed hands.
func (s *subset) follow(w *window, delta *graph.Delta) (reassigned []int) {
	s.members = graph.GrowTable(s.members, s.graph)
	queued := len(s.queue)
	review := func(node graph.Node) {
		if row := s.review(node); row != noRow {
			reassigned = append(reassigned, row)
			w.removed, w.removedNodes = append(w.removed, s.graph.Name(node)), append(w.removedNodes, node)
		}
	}
	for _, node := range delta.Nodes {
		if s.members[node].present != s.graph.Has(node) {
			review(node)
		}
	}
	for _, id := range s.renamed {
		if node, found := s.graph.Find(id); found {
			review(node)
		}
	}
	slices.SortFunc(s.queue[queued:], func(a, b graph.Node) int { return cmp.Or(s.urgency(b)-s.urgency(a), int(a-b)) })
	s.renamed, s.preferred = nil, nil
	reassigned = s.admit(reassigned)
	w.open, w.reassigned = w.open || len(reassigned) > 0, union(w.reassigned, slices.Clone(reassigned))
	return reassigned
}

// urgency orders the nodes that arrive in one window, where there may not be room for all.
func (s *subset) urgency(node graph.Node) int {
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

// review queues a node that should have a row. If it has one and should not, review returns the released row.
func (s *subset) review(node graph.Node) (released int) {
	m, id := &s.members[node], s.graph.Name(node)
	before := *m
	m.present = s.graph.Has(node)
	m.named = m.present && s.named[id]
	wanted := m.named
	if !wanted && m.present && s.pattern.Match(id) {
		_, untracked := s.overrides[id]
		wanted = !untracked
	}
	m.waiting = wanted && m.row == 0
	count(&s.namedPresent, before.named, m.named)
	count(&s.waiting, before.waiting, m.waiting)
	if m.waiting && !before.waiting {
		s.queue = append(s.queue, node)
	}
	released = s.row(node)
	if wanted || released == noRow {
		return noRow
	}
	m.row, s.nodes[released], s.retired = 0, noNode, append(s.retired, released)
	s.taken--
	return released
}

// admit gives rows to waiting nodes while there is room, and appends them.
func (s *subset) admit(rows []int) []int {
	for ; len(s.queue) > 0 && s.taken < s.limit; s.queue = s.queue[1:] {
		node := s.queue[0]
		if !s.members[node].waiting {
			continue
		}
		if len(s.free) == 0 {
			s.free, s.nodes = append(s.free, len(s.nodes)), append(s.nodes, noNode)
		}
		row := s.free[len(s.free)-1]
		s.free, s.nodes[row], rows = s.free[:len(s.free)-1], node, append(rows, row)
		s.members[node].row, s.members[node].waiting = int32(row+1), false
		s.taken, s.waiting = s.taken+1, s.waiting-1
	}
	if len(s.queue) > 2*s.waiting+64 {
		seen := make(map[graph.Node]bool, s.waiting)
		s.queue = slices.DeleteFunc(s.queue, func(node graph.Node) bool {
			stale := seen[node] || !s.members[node].waiting
			seen[node] = true
			return stale
		})
	}
	return rows
}

// recycle frees the retired rows.
func (s *subset) recycle() { s.free, s.retired = append(s.free, s.retired...), nil }

func (s *subset) renumber(renumbered []graph.Node) {
	s.members, s.queue = graph.RenumberTable(s.members, renumbered), graph.RenumberNodes(s.queue, renumbered)
	for row := range s.rows() {
		s.nodes[row] = renumbered[s.nodes[row]]
	}
}
