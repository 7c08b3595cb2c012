package pipeline

import "example.com/treeline/recommend"

// List and Scored are the parts of a recommendation list.
type (
	List   = recommend.List
	Scored = recommend.Scored
)

// Lists spends a few milliseconds on the lists that are due, first on those that may be wrong. It returns the ones
// that changed, and whether to call again. While a window is half applied it does nothing.
// An id in Update.Removed has no list.
func (e *Engine) Lists() (changed []List, more bool) {
	if e.window.open {
		return nil, false
	}
	return e.lists.Next(e.method.model)
}

// Relist has Lists return every list again.
func (e *Engine) Relist() { e.lists.ReportAll() }

// Scores returns, after a Step, the score that id's list gives to each of the targets, whether or not it would
// earn a place. The score is 0 where id has no vector, and for itself, a present neighbour or an unknown node.
func (e *Engine) Scores(id string, targets []string) []float32 {
	owner, found := e.graph.Find(id)
	if !found || e.vectorOf(owner) == nil {
		return make([]float32, len(targets))
	}
	return e.lists.Scores(e.method.model(), owner, targets)
}
