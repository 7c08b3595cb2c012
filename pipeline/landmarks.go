package pipeline

import (
	"cmp"
	"slices"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/ppr"
	"example.com/treeline/space"
)

// landmarks is the tracked nodes that keep push state, and their factorization. Each has a row of the matrix.
type landmarks struct {
	graph  *graph.Graph
	subset *subset
	budget budget
	matrix *ppr.Matrix
	tree   *factor.Tree

	sample space.Sample
	// A landmark that ceases to be one keeps its row, empty, until the next choice: it often comes back.
	nodes []graph.Node // by row
	rowOf map[graph.Node]int
	alive graph.Set
	count int // of those alive

	// The sample is chosen anew once count has left these bounds, or so many more edges have changed.
	least, most, turnover int

	state   matrixState
	moved   []int // rows, in this window
	targets []graph.Node
}

type matrixState int

const (
	matrixOutdated matrixState = iota // it has stopped following the graph, and waits for a new choice
	matrixPending                     // a row has another source than it has pushed
	matrixCurrent
)

func (l *landmarks) isOutdated() bool { return l.state == matrixOutdated }

func newLandmarks(transitions *ppr.Transitions, g *graph.Graph, tracked *subset, o *Options) *landmarks {
	matrix := ppr.NewMatrix(transitions, o.Tree.Workers)
	return &landmarks{
		graph: g, subset: tracked, budget: budget{o.LandmarkMemory, o.Tree.Dim, func() int { return g.Nodes() }, o.LocalDim > 0},
		matrix: matrix, tree: factor.New(matrix, o.Tree),
	}
}

// inSample applies the sample's rule to a tracked node.
func (l *landmarks) inSample(sample *space.Sample, node graph.Node) bool {
	cutoff := sample.Cutoff
	if l.subset.named.Has(node) {
		cutoff = sample.NamedCutoff
	}
	return space.Rank(l.graph.Name(node)) <= cutoff
}

// follow pushes a commit through every walk that it reaches, and projects the result onto the present basis.
func (l *landmarks) follow(w *window, delta *graph.Delta, change subsetChange) {
	if delta.NeedsRebuild {
		l.state = matrixOutdated
	}
	if l.isOutdated() {
		return
	}
	l.turnover -= changedEdges(l.graph, delta)
	for _, node := range change.untracked {
		l.remove(node)
	}
	for _, node := range slices.Concat(change.tracked, change.named) {
		if l.subset.linked.Has(node) && l.inSample(&l.sample, node) {
			l.add(node)
		}
	}
	if l.state == matrixPending || !delta.IsEmpty() {
		l.update(w)
	}
}

func (l *landmarks) add(node graph.Node) {
	if l.alive.Has(node) {
		return
	}
	row, known := l.rowOf[node]
	if !known {
		row = len(l.nodes)
		l.nodes, l.rowOf[node] = append(l.nodes, node), row
	}
	l.matrix.SetSource(row, node)
	l.alive.Add(node)
	l.count++
	l.state = matrixPending
}

func (l *landmarks) remove(node graph.Node) {
	if l.alive.Has(node) {
		l.matrix.SetSource(l.rowOf[node], ppr.NoSource)
		l.alive.Remove(node)
		l.count--
		l.state = matrixPending
	}
}

// update gives up where the rows would outgrow the budget, or many are empty.
func (l *landmarks) update(w *window) {
	room := l.budget.room(len(l.nodes), l.matrix.Entries())
	if room < 0 || len(l.nodes) > l.count+l.count/4+256 || l.tree.Basis().IsEmpty() {
		l.state = matrixOutdated
		return
	}
	defer w.time("push")()
	l.tree.Begin()
	l.state = matrixOutdated
	if l.matrix.Update(l.tree, room) {
		l.state = matrixCurrent
	}
	rows, targets := l.tree.Commit()
	l.moved, l.targets = graph.Distinct(append(l.moved, rows...)), graph.Distinct(append(l.targets, targets...))
}

// addExtra makes landmarks of nodes outside the sample, in the place of the oldest such if there are too many.
func (l *landmarks) addExtra(nodes []graph.Node) {
	most := l.budget.leastSample() / 4
	nodes = slices.DeleteFunc(byRank(l.graph, nodes), l.alive.Has)
	var extra []string // without those that have left, which may have been erased
	for _, node := range append(l.find(l.sample.Extra), nodes[:min(len(nodes), most)]...) {
		extra = append(extra, l.graph.Name(node))
	}
	l.setExtra(extra[max(0, len(extra)-most):])
}

func (l *landmarks) setExtra(ids []string) {
	before, after := l.find(l.sample.Extra), l.find(ids)
	l.sample.Extra = ids
	if l.isOutdated() {
		return
	}
	for _, node := range before {
		if !slices.Contains(after, node) && !l.inSample(&l.sample, node) {
			l.remove(node)
		}
	}
	for _, node := range after {
		l.add(node)
	}
}

// find returns the tracked nodes among the ids.
func (l *landmarks) find(ids []string) (nodes []graph.Node) {
	for _, id := range ids {
		if node, found := l.graph.Find(id); found && l.subset.linked.Has(node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// sampleIsOld reports whether the next basis should come from a new choice.
func (l *landmarks) sampleIsOld() bool {
	isAll := l.count == l.subset.counts.linked
	sampled := l.count - len(l.sample.Extra)
	return sampled > l.most || !isAll && (sampled < l.least || l.turnover < 0)
}

// choose pushes from nothing the landmarks that a sampler picks.
func (l *landmarks) choose(w *window, pick func(*sampler)) {
	defer w.time("push")()
	l.matrix.Keep(nil)
	s := &sampler{landmarks: l}
	pick(s)

	// Rows are in the order of the nodes, so that the order of choosing leaves no trace.
	rows := make([]int, len(s.nodes))
	for i := range rows {
		rows[i] = i
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(s.nodes[a], s.nodes[b]) })
	l.matrix.Keep(rows)
	slices.Sort(s.nodes)
	former, rowOf := make([]int, len(rows)), make(map[graph.Node]int, len(rows))
	l.alive = nil
	for row, node := range s.nodes {
		former[row], rowOf[node] = -1, row
		if old, known := l.rowOf[node]; known {
			former[row] = old
		}
		l.alive.Add(node)
	}
	l.tree.Reset(former)
	var moved []int
	for row, old := range former {
		if _, found := slices.BinarySearch(l.moved, old); found {
			moved = append(moved, row)
		}
	}
	l.moved = moved
	l.nodes, l.rowOf, l.count, l.sample = s.nodes, rowOf, len(s.nodes), s.sample
	l.state, l.turnover = matrixCurrent, l.graph.Edges()
	l.least, l.most = s.bounds()
}

// ranked returns the landmarks, those of lowest rank first.
func (l *landmarks) ranked() []graph.Node {
	return byRank(l.graph, slices.DeleteFunc(slices.Clone(l.nodes), func(node graph.Node) bool { return !l.alive.Has(node) }))
}

// renumber keeps only what helps the next choice.
func (l *landmarks) renumber(renumbered graph.Renumbering) {
	rowOf := make(map[graph.Node]int, len(l.rowOf))
	for node, row := range l.rowOf {
		if renumbered[node] >= 0 {
			rowOf[renumbered[node]] = row
		}
	}
	l.rowOf, l.nodes, l.alive, l.state = rowOf, nil, nil, matrixOutdated
}

// vectors returns a function that gives a copy of each landmark's vector as it is now, or nil for another node.
func (l *landmarks) vectors() func(graph.Node) []float32 {
	alive, dim := slices.Clone(l.alive), l.budget.dim
	nodes, values := make([]graph.Node, 0, l.count), make([]float32, 0, l.count*dim)
	for node := range alive.All() {
		nodes, values = append(nodes, node), append(values, l.tree.Vector(l.rowOf[node])...)
	}
	return func(node graph.Node) []float32 {
		if !alive.Has(node) {
			return nil
		}
		i, _ := slices.BinarySearch(nodes, node)
		return values[i*dim:][:dim:dim]
	}
}
