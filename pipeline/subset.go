package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/treeline/graph"
	"example.com/treeline/pattern"
)

// subset decides which nodes are tracked, and which of those this engine serves. A node is tracked only while it
// has an edge, or stands by its attributes.
type subset struct {
	graph     *graph.Graph
	patterns  pattern.List
	limit     int
	share     func(id string) bool // nil serves all
	stands    func(*graph.View, graph.Node) bool
	overrides map[string]bool // what track and untrack said last
	renamed   []string        // ids whose standing may have changed since the last follow
	// preferred ids were tracked before a restart, and come before others that a pattern fits.
	preferred map[string]bool

	membership
	present, named graph.Set
	linked         graph.Set // the tracked nodes that have an edge, of which landmarks are drawn
	counts         struct{ tracked, linked, served, waiting, named int }
	queue          []graph.Node // nodes waiting for room under the limit, and some that no longer do
	sharedNames    bool         // a view reads names, so it is copied before it changes
}

// membership is the subset's part of a view.
type membership struct {
	names                    map[string]bool // the ids tracked by name
	tracked, served, waiting graph.Set
}

func (s *subset) frozen() membership {
	s.sharedNames = true
	return membership{s.names, slices.Clone(s.tracked), slices.Clone(s.served), slices.Clone(s.waiting)}
}

// subsetChange is what one commit did to the subset.
type subsetChange struct {
	arrived, departed  []graph.Node // gained their first edge, or lost their last, whether tracked or not
	tracked, untracked []graph.Node // joined or left those that are linked
	named              []graph.Node // were tracked already, and now are by name
}

func newSubset(g *graph.Graph, ids []string, patterns pattern.List, limit int) *subset {
	s := &subset{graph: g, patterns: patterns, limit: limit, overrides: map[string]bool{}}
	s.names = make(map[string]bool, len(ids))
	for _, id := range ids {
		s.names[id] = true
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
	if s.sharedNames {
		s.names, s.sharedNames = maps.Clone(s.names), false
	}
	if track {
		s.names[id] = true
	} else {
		delete(s.names, id)
	}
}

// forget drops all that was said of an id.
func (s *subset) forget(id string) {
	if _, commanded := s.overrides[id]; commanded || s.names[id] {
		delete(s.overrides, id)
		s.name(id, false)
	}
}

// follow tracks and untracks nodes after a commit.
func (s *subset) follow(w *window, delta *graph.Delta) (change subsetChange) {
	queued := len(s.queue)
	for _, node := range delta.Nodes {
		switch present := s.graph.Has(node); {
		case present == s.present.Has(node):
			continue
		case present:
			change.arrived = append(change.arrived, node)
		default:
			change.departed = append(change.departed, node)
		}
		s.review(w, node, &change)
	}
	for _, node := range delta.Redescribed {
		s.review(w, node, &change)
	}
	for _, id := range s.renamed {
		if node, found := s.graph.FindKnown(id); found {
			s.review(w, node, &change)
		}
	}
	if s.counts.tracked+s.counts.waiting > s.limit {
		slices.SortFunc(s.queue[queued:], func(a, b graph.Node) int { return cmp.Or(s.priority(b)-s.priority(a), int(a-b)) })
	}
	s.renamed, s.preferred = nil, nil
	s.admit(w, &change)
	return change
}

// priority orders the nodes that arrive in one window, where there is not room for all.
func (s *subset) priority(node graph.Node) int {
	switch {
	case s.named.Has(node):
		return 2
	case s.preferred[s.graph.Name(node)]:
		return 1
	}
	return 0
}

// put adds a node to a counted set or removes it, and reports whether that changed the set.
func put(set *graph.Set, count *int, node graph.Node, in bool) (changed bool) {
	switch {
	case in == set.Has(node):
		return false
	case in:
		*count++
	default:
		*count--
	}
	set.Put(node, in)
	return true
}

// review queues a node that should be tracked, and untracks one that should not.
func (s *subset) review(w *window, node graph.Node, change *subsetChange) {
	id, present, tracked := s.graph.Name(node), s.graph.Has(node) || s.stands(s.graph.View, node), s.tracked.Has(node)
	named := present && s.names[id]
	wanted := named
	if !wanted && present && s.patterns.Match(id) {
		_, untracked := s.overrides[id]
		wanted = !untracked
	}
	s.present.Put(node, s.graph.Has(node))
	if put(&s.named, &s.counts.named, node, named) && named && s.linked.Has(node) {
		change.named = append(change.named, node)
	}
	if waits := wanted && !tracked; put(&s.waiting, &s.counts.waiting, node, waits) && waits {
		s.queue = append(s.queue, node)
	}
	if tracked && !wanted {
		if s.served.Has(node) {
			w.removed = append(w.removed, id)
		}
		s.track(w, node, false)
	}
	s.link(node, change)
}

func (s *subset) link(node graph.Node, change *subsetChange) {
	switch linked := s.tracked.Has(node) && s.graph.Has(node); {
	case !put(&s.linked, &s.counts.linked, node, linked):
	case linked:
		change.tracked = append(change.tracked, node)
	default:
		change.untracked = append(change.untracked, node)
	}
}

// admit tracks the nodes that wait, as far as there is room.
func (s *subset) admit(w *window, change *subsetChange) {
	for ; len(s.queue) > 0 && s.counts.tracked < s.limit; s.queue = s.queue[1:] {
		if node := s.queue[0]; put(&s.waiting, &s.counts.waiting, node, false) {
			s.track(w, node, true)
			s.link(node, change)
		}
	}
	if len(s.queue) > 2*s.counts.waiting+64 {
		var seen graph.Set
		s.queue = slices.DeleteFunc(s.queue, func(node graph.Node) bool {
			stale := seen.Has(node) || !s.waiting.Has(node)
			seen.Add(node)
			return stale
		})
	}
}

func (s *subset) track(w *window, node graph.Node, tracked bool) {
	put(&s.tracked, &s.counts.tracked, node, tracked)
	w.changed.nodes.Add(node)
	w.open = true
	s.serve(w, node)
}

// serve decides whether a node is served, and tells the window of a change.
func (s *subset) serve(w *window, node graph.Node) {
	served := s.tracked.Has(node) && (s.share == nil || s.share(s.graph.Name(node)))
	if !put(&s.served, &s.counts.served, node, served) {
		return
	}
	w.open = true
	if served {
		w.added = append(w.added, node)
	} else {
		w.released = append(w.released, node)
	}
}

func (s *subset) setShare(w *window, share func(id string) bool) {
	s.share = share
	for node := range s.tracked.All() {
		s.serve(w, node)
	}
}

func (s *subset) renumber(renumbered graph.Renumbering) {
	for _, set := range []*graph.Set{&s.present, &s.named, &s.linked, &s.tracked, &s.served, &s.waiting} {
		*set = set.Renumbered(renumbered)
	}
	s.queue = graph.RenumberNodes(s.queue, renumbered)
}
