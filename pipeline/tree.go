package pipeline

import (
	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/ppr"
	"example.com/treeline/recommend"
)

// treeMethod is dynamic push followed by Tree-SVD.
type treeMethod struct {
	graph       *graph.Graph
	subset      *subset
	options     factor.Options
	transitions *ppr.Transitions
	matrix      *ppr.Matrix
	tree        *factor.Tree
	scorer      *factor.Scorer // made when a list first needs it

	outdated bool // the matrix has stopped following the graph, and waits for a rebuild
	moved    movement
}

func newTreeMethod(g *graph.Graph, tracked *subset, push ppr.Options, options factor.Options) *treeMethod {
	transitions := ppr.NewTransitions(g, push)
	matrix := ppr.NewMatrix(transitions, options.Workers)
	return &treeMethod{
		graph: g, subset: tracked, options: options,
		transitions: transitions, matrix: matrix, tree: factor.New(matrix, options), outdated: true,
	}
}

// follow pushes the changes through every walk that they reach, and projects the result onto the present basis.
func (m *treeMethod) follow(w *window, delta *graph.Delta, reassigned []int) {
	for _, row := range reassigned {
		m.matrix.SetSource(row, m.subset.nodes[row])
	}
	m.outdated = m.outdated || delta.Sweeping
	if m.outdated || delta.IsEmpty() && len(reassigned) == 0 {
		return
	}
	defer w.time("push")()
	m.transitions.Update(delta)
	m.tree.Begin()
	m.matrix.Update(m.tree)
	rows, targets := m.tree.Commit()
	m.moved.rows, m.moved.targets = union(m.moved.rows, rows), union(m.moved.targets, targets)
}

// refresh takes a new basis if the matrix has drifted far from the old one.
func (m *treeMethod) refresh(w *window, step uint64) movement {
	if m.outdated {
		stop := w.time("push")
		m.transitions.Reset()
		m.matrix.Rebuild()
		m.tree.Reset()
		stop()
	}
	if m.outdated || m.tree.Due() {
		m.refit(w)
	}
	w.stats.Drift, w.stats.Entries = m.tree.Drift(), m.matrix.Entries()
	moved := m.moved
	m.moved, moved.covers = movement{}, step
	return moved
}

func (m *treeMethod) refit(w *window) {
	defer w.time("factor")()
	fit := m.tree.Fit()
	m.use(fit, m.tree.Vector)
	w.stats.LeavesRefactored = fit.Refactored
	m.outdated, m.moved.all = false, true
	m.subset.recycle()
}

func (m *treeMethod) vector(row int) []float32 { return m.tree.Vector(row) }

func (m *treeMethod) profile(row int) ([]graph.Node, []float32) {
	return m.matrix.AppendRow(row, nil, nil)
}

func (m *treeMethod) targets() func(graph.Node) []float32 { return m.tree.Targets().Vector }

// model adds a row's exact entry to its low-rank estimate. On a directed graph both come from the forward
// walk alone: with the reverse one, linking to someone would buy a place in their list.
func (m *treeMethod) model() recommend.Model {
	switch {
	case m.scorer != nil:
	case m.graph.Directed():
		m.scorer = m.tree.ScorerOf(ppr.Forward{Matrix: m.matrix})
	default:
		m.scorer = m.tree.Basis().Scorer()
	}
	return m
}

// AppendNear proposes the nodes that the owner's walk reaches.
func (m *treeMethod) AppendNear(_ int, owner graph.Node, nodes []graph.Node, scores []float32) ([]graph.Node, []float32) {
	return ppr.Forward{Matrix: m.matrix}.AppendRow(m.subset.row(owner), nodes, scores)
}

// AddEstimates gives nothing to a node that the basis lacks.
func (m *treeMethod) AddEstimates(scores []float32, owner graph.Node, nodes []graph.Node) {
	m.scorer.AddScores(scores, m.tree.Vector(m.subset.row(owner)), nodes)
}

func (m *treeMethod) alignTo(wanted func(graph.Node) []float32) bool {
	return m.use(m.tree.Fit(), func(row int) []float32 {
		if node := m.subset.nodes[row]; node != noNode {
			return wanted(node)
		}
		return nil
	})
}

// use makes a fit the basis, rotated onto the wanted vectors if there are any.
func (m *treeMethod) use(fit *factor.Fit, wanted func(row int) []float32) bool {
	rotation, ok := procrustes(m.options.Workers, m.options.Dim, len(m.subset.nodes), fit.Vector, wanted)
	if ok {
		fit.Rotate(rotation)
	}
	m.tree.Use(fit)
	m.scorer = nil
	return ok
}

func (m *treeMethod) busy() bool { return false }

func (m *treeMethod) renumber([]graph.Node) {
	for row, node := range m.subset.nodes {
		m.matrix.SetSource(row, node)
	}
	m.outdated = true
}

func (m *treeMethod) leaves() []factor.LeafStatus { return m.tree.Leaves() }
