package pipeline

import (
	"bytes"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/recommend"
	"example.com/treeline/space"
)

// List is one node's recommendations.
type List = recommend.List

// Scored is an item of a [List].
type Scored = recommend.Scored

// Lists returns the lists that have changed, and sets those that are due going, first those of new and active nodes.
// It reports whether to call again at once. A live engine may also have more whenever Ready has fired.
// An id in Update.Removed has no list.
func (e *Engine) Lists() (changed []List, more bool) {
	e.jobs.Finish()
	changed, more = e.lists.Next()
	e.noteRanker()
	return changed, more
}

// noteRanker asks for a Step if there is a new ranker, since that puts it into the space.
func (e *Engine) noteRanker() {
	if e.lists.Ranker() != e.ranker {
		e.askForStep()
	}
}

// Popular returns the list for someone who has none, and whether a Step or Lists has changed it since the last call.
func (e *Engine) Popular() (list []Scored, changed bool) { return e.lists.Popular() }

// ListStats says how current and how good the lists are.
func (e *Engine) ListStats() recommend.Stats { return e.lists.Stats() }

// Readers says what lists the readers of some nodes have.
type Readers = recommend.Readers

// Relist has Lists go over those nodes' lists again.
func (e *Engine) Relist(readers Readers) { e.lists.ReportAll(readers) }

// AdoptLists takes note, after a Step, of another engine's lists. It returns those that are wrong by now, corrected.
func (e *Engine) AdoptLists(lists []List) []List { return e.lists.Adopt(lists) }

// UnknownLists returns those of the ids for which readers have another engine's list, which AdoptLists has not seen.
func (e *Engine) UnknownLists(ids []string) []string {
	if e.lists.Stats().Unknown == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !e.lists.IsUnknown(id) })
}

// updateLists tells the lists of a window, and returns those that it made wrong. A leader's ranker goes into the
// space, which takes it to checkpoints and to the other members.
func (e *Engine) updateLists() []List {
	if e.lists.IsAsleep() {
		return nil
	}
	w, k := &e.window, e.space
	defer w.time("lists")()
	ranker := e.lists.Ranker()
	if ranker != e.ranker {
		e.ranker, e.rankerBytes = ranker, ranker.Bytes()
	}
	if ranker != nil && k.role == Leader && !bytes.Equal(e.rankerBytes, k.current.Ranker) {
		k.current = k.current.WithRanker(e.rankerBytes)
	}
	added := slices.DeleteFunc(slices.Clone(w.added), func(node graph.Node) bool { return !e.subset.served.Has(node) })
	return e.lists.Update(recommend.Change{
		Graph: e.graph.View, Touched: w.touched, Renewed: w.renewed, Added: added, Removed: w.released,
		Index: e.content.View(e.graph.View).Index, Described: w.described, Arrived: w.arrived, IsBulk: w.isBulk, BothWays: w.bothWays,
	})
}

// hiddenOrBack returns the nodes whose [View.Standing] the window's commands changed. It is published with the vector.
func (e *Engine) hiddenOrBack() (nodes []graph.Node) {
	for _, id := range e.window.hides {
		if node, found := e.graph.FindKnown(id); found {
			nodes = append(nodes, node)
			e.window.changed.nodes.Add(node)
		}
	}
	return nodes
}

// takeRanker uses a space's ranker, unless the engine fits its own whatever its role. One that this release cannot read is left for a leader to fit again.
func (e *Engine) takeRanker(s *space.Space) {
	if bytes.Equal(e.rankerBytes, s.Ranker) || e.ranker != nil && e.lists.FitsAlone() {
		return
	}
	ranker, err := recommend.ParseRanker(s.Ranker)
	if err == nil {
		e.ranker, e.rankerBytes = ranker, s.Ranker
		e.lists.SetRanker(ranker)
	}
}
