package pipeline

import (
	"math"
	"slices"

	"example.com/treeline/graph"
)

// List is the best nodes for one node to link to next, the best first. It may be empty.
type List struct {
	ID    string
	Items []Scored
}

// Scored is a node with its score.
type Scored struct {
	ID    string
	Score float32
}

// lists keeps track of which recommendation lists are out of date, and computes them a few at a time.
type lists struct {
	*Engine
	rows []listed
	// urgent lists may be wrong, and the others are only old. A row may stand in a queue that it has since left.
	urgent, old []int

	popular    []graph.Node // proposed to every row
	popularAge int          // in touched nodes
	scratch    []candidates // by worker
}

// listed is what was last reported for a row.
type listed struct {
	owner       string // empty if nothing was
	items       []scoredNode
	urgent, old bool
}

func newLists(e *Engine) *lists { return &lists{Engine: e, scratch: make([]candidates, e.pool)} }

// invalidate queues the lists that a window has outdated.
func (l *lists) invalidate(w *window, moved movement) {
	if l.cfg.RecommendK == 0 {
		return
	}
	l.rows = grown(l.rows, len(l.subset.nodes))
	for _, row := range w.reassigned {
		l.rows[row].owner = ""
		l.hurry(row)
	}
	for row := range l.subset.rowsOf(w.touched) {
		l.hurry(row)
	}
	if w.departed {
		for row := range l.subset.rows() {
			if slices.ContainsFunc(l.rows[row].items, func(item scoredNode) bool { return item.node == noNode || !l.graph.Has(item.node) }) {
				l.hurry(row)
			}
		}
	}
	if moved.all {
		moved.rows = slices.Collect(l.subset.rows())
	}
	for _, row := range moved.rows {
		l.age(row)
	}
	// Finding the popular nodes reads all nodes, so it waits until enough has changed to pay for that.
	if l.popularAge += len(w.touched); l.popularAge > l.graph.Len()/8 {
		l.popular, l.popularAge = nil, 0
	}
}

func (l *lists) hurry(row int) {
	if r := &l.rows[row]; !r.urgent {
		r.urgent, l.urgent = true, append(l.urgent, row)
	}
}

func (l *lists) age(row int) {
	if r := &l.rows[row]; !r.old {
		r.old, l.old = true, append(l.old, row)
	}
}

// next takes up to n rows off the queues.
func (l *lists) next(n int) (rows []int) {
	for len(rows) < n && len(l.urgent)+len(l.old) > 0 {
		var row int
		if len(l.urgent) > 0 {
			row, l.urgent = l.urgent[0], l.urgent[1:]
			l.rows[row].urgent = false
		} else {
			row, l.old = l.old[0], l.old[1:]
			l.rows[row].old = false
		}
		if l.subset.nodes[row] != noNode && l.method.vector(row) != nil && !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// Lists spends a few milliseconds on the lists that are due, first on those that may be wrong. It returns the ones
// that changed, and whether to call again. While a window is half applied it does nothing.
// An id in Update.Removed has no list.
func (e *Engine) Lists() (changed []List, more bool) {
	if e.window.open {
		return nil, false
	}
	l := e.lists
	rows := l.next(16 * int(e.pool))
	if len(rows) == 0 {
		return nil, false
	}
	for i, items := range l.compute(rows) {
		id, last := e.graph.Name(e.subset.nodes[rows[i]]), &l.rows[rows[i]]
		if last.owner == id && slices.EqualFunc(items, last.items, l.alike) {
			continue
		}
		last.owner, last.items = id, items
		list := List{id, make([]Scored, len(items))}
		for k, item := range items {
			list.Items[k] = Scored{e.graph.Name(item.node), item.score}
		}
		changed = append(changed, list)
	}
	return changed, true
}

func (l *lists) alike(a, b scoredNode) bool {
	return a.node == b.node && math.Abs(float64(a.score-b.score)) <= l.cfg.PublishEpsilon*math.Abs(float64(b.score))
}

// Relist has Lists return every list again.
func (e *Engine) Relist() {
	for row := range e.lists.rows {
		e.lists.rows[row].owner = ""
		e.lists.age(row)
	}
}

func (l *lists) renumber(renumbered []graph.Node) {
	for _, row := range l.rows {
		for i, item := range row.items {
			if item.node != noNode {
				row.items[i].node = renumbered[item.node]
			}
		}
	}
	l.popular, l.scratch = nil, make([]candidates, l.pool)
}
