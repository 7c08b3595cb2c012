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

// Lists spends a few milliseconds on the lists that are due, first on those of new and active nodes. It returns the
// ones that changed, and whether to call again. While a window is half applied it does nothing.
// An id in Update.Removed has no list.
func (e *Engine) Lists() (changed []List, more bool) {
	if e.window.open {
		return nil, false
	}
	changed, more = e.lists.Next()
	if e.lists.Ranker() != e.ranker { // a Step puts it into the space
		select {
		case e.ready <- struct{}{}:
		default:
		}
	}
	return changed, more
}

// ListsReady fires when a live engine's Lists may have work again, although no window has come.
func (e *Engine) ListsReady() <-chan struct{} { return e.lists.Ready() }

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

// ListsOf computes, after a Step, the lists of those ids that are served.
func (e *Engine) ListsOf(ids []string) []List { return e.lists.Compute(ids) }

// Scores returns, after a Step, the score that id's list gives to each of the targets, whether or not it would
// earn a place. The score is 0 where id is not served, and for itself, a present neighbour or an unknown node.
func (e *Engine) Scores(id string, targets []string) []float32 {
	owner, found := e.graph.Find(id)
	if !found || !e.subset.serves(owner) {
		return make([]float32, len(targets))
	}
	return e.lists.Scores(owner, targets)
}

// updateLists tells the lists of a window, and returns those that it made wrong. A leader's ranker goes into the
// space, which takes it to checkpoints and to the other members.
func (e *Engine) updateLists() []List {
	if e.options.Lists.Length == 0 {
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
	added := slices.DeleteFunc(slices.Clone(w.added), func(node graph.Node) bool { return !e.subset.serves(node) })
	return e.lists.Update(recommend.Change{Touched: w.touched, Added: added, Removed: w.released, BothWays: w.bothWays})
}

// takeRanker uses a space's ranker. One that this release cannot read is left for a leader to fit again.
func (e *Engine) takeRanker(s *space.Space) {
	if bytes.Equal(e.rankerBytes, s.Ranker) {
		return
	}
	ranker, err := recommend.ParseRanker(s.Ranker)
	if err == nil {
		e.ranker, e.rankerBytes = ranker, s.Ranker
		e.lists.SetRanker(ranker)
	}
}
