package pipeline

import (
	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/ppr"
)

// treeMethod is dynamic push followed by Tree-SVD.
type treeMethod struct {
	*Engine
	matrix *ppr.Matrix
	tree   *factor.Tree
	scores *factor.Scorer // made when a list first needs it

	outdated bool // the matrix has stopped following the graph, and waits for a rebuild
	moved    movement
}

func newTreeMethod(e *Engine) *treeMethod {
	cfg := e.cfg
	matrix := ppr.New(e.graph, ppr.Options{Alpha: cfg.Alpha, RMax: cfg.RMax, Workers: cfg.Workers})
	tree := factor.New(matrix, factor.Options{
		Dim: cfg.Dim, Leaves: cfg.Leaves, Fanout: cfg.Fanout, Drift: cfg.Drift, Delta: cfg.Delta, Workers: cfg.Workers,
	})
	return &treeMethod{Engine: e, matrix: matrix, tree: tree, outdated: true}
}

// follow pushes the changes through every walk that they reach, and projects the result onto the present basis.
func (m *treeMethod) follow(w *window, delta *graph.Delta, reassigned []int) {
	for _, row := range reassigned {
		m.matrix.SetSource(row, m.subset.nodes[row])
	}
	if m.outdated = m.outdated || delta.Sweeping; m.outdated || delta.IsEmpty() && len(reassigned) == 0 {
		return
	}
	defer w.time("push")()
	m.tree.Begin()
	m.matrix.Update(delta, m.tree)
	rows, targets := m.tree.Commit()
	m.moved.rows, m.moved.targets = union(m.moved.rows, rows), union(m.moved.targets, targets)
}

// settle takes a new basis if the matrix has drifted far from the old one.
func (m *treeMethod) settle(w *window) movement {
	if m.outdated {
		stop := w.time("push")
		m.matrix.Rebuild()
		stop()
		m.refresh(w, m.tree.Rebuild)
	} else if m.tree.Due() {
		m.refresh(w, m.tree.Refresh)
	}
	w.stats.Drift, w.stats.Entries = m.tree.Drift(), m.matrix.Entries()
	moved := m.moved
	m.moved, moved.covers = movement{}, m.steps
	return moved
}

func (m *treeMethod) refresh(w *window, refactor func() int) {
	defer w.time("factor")()
	m.scores = nil
	w.stats.LeavesRefactored = refactor()
	m.outdated, m.moved.all = false, true
	m.subset.recycle()
}

func (m *treeMethod) vector(row int) []float32 { return m.tree.Vector(row) }

func (m *treeMethod) profile(row int) ([]graph.Node, []float32) {
	return m.matrix.AppendRow(row, nil, nil)
}

func (m *treeMethod) targets() func(graph.Node) []float32 { return m.tree.Targets().Vector }

// scorer adds a row's exact entry to its low-rank estimate. On a directed graph both come from the forward
// walk alone: with the reverse one, linking to someone would buy a place in their list.
func (m *treeMethod) scorer() func(int, *candidates) {
	forward := ppr.Forward{Matrix: m.matrix}
	switch {
	case m.scores != nil:
	case m.graph.Directed():
		m.scores = m.tree.ScorerOf(forward)
	default:
		m.scores = m.tree.Scorer()
	}
	return func(row int, c *candidates) {
		c.nodes, c.scores = forward.AppendRow(row, c.nodes, c.scores)
		c.complete()
		m.scores.AddScores(c.scores, row, c.nodes)
	}
}

func (m *treeMethod) alignTo(wanted func(graph.Node) []float32) bool {
	return m.tree.AlignTo(func(row int) []float32 {
		if node := m.subset.nodes[row]; node != noNode {
			return wanted(node)
		}
		return nil
	})
}

func (m *treeMethod) busy() bool { return false }

func (m *treeMethod) renumber([]graph.Node) {
	for row, node := range m.subset.nodes {
		m.matrix.SetSource(row, node)
	}
	m.outdated = true
}

func (m *treeMethod) leaves() []factor.LeafStatus { return m.tree.Leaves() }
