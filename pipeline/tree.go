package pipeline

import (
	"math"
	"slices"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/ppr"
)

// treeMethod is dynamic push and Tree-SVD for the landmarks, and projection onto their basis for all other nodes.
// That makes the global block of a vector, and its local block stands after it.
type treeMethod struct {
	graph       *graph.Graph
	subset      *subset
	transitions *ppr.Transitions
	landmarks   *landmarks
	fitter      *fitter
	projector   *projector
	local       *localBlocks // nil with LOCAL_DIM=0
	sweeper     sweeper
	vectors     vectorStore

	bothWays bool
	// sweepsTargets is set where targets are published and have a local block, which goes stale as a vector does.
	sweepsTargets bool
	// frozen is for a History: the landmarks do not follow the graph, and each window takes a new basis.
	frozen bool
}

func newTreeMethod(g *graph.Graph, tracked *subset, keeper *spaceKeeper, o *Options, wake func()) *treeMethod {
	transitions := ppr.NewTransitions(g, o.Push)
	m := &treeMethod{
		graph: g, subset: tracked, transitions: transitions, frozen: o.history, sweepsTargets: o.Targets && o.LocalDim > 0,
		landmarks: newLandmarks(transitions, g, tracked, o),
		projector: newProjector(g, transitions, o.Workers),
		local:     newLocalBlocks(g, o),
		vectors:   vectorStore{dim: o.Dim, global: o.Tree.Dim},
	}
	m.fitter = &fitter{landmarks: m.landmarks, projector: m.projector, space: keeper, options: o.Tree, targets: o.Targets}
	if o.Live {
		m.fitter.wake = wake
	}
	return m
}

func (m *treeMethod) follow(w *window, delta *graph.Delta, change subsetChange) {
	m.transitions.Update(delta)
	m.projector.follow(delta)
	defer m.fitter.pauseDraft()()
	if m.local != nil {
		stop := w.time("project")
		m.local.follow(delta)
		stop()
	}
	if m.frozen {
		m.landmarks.outdated = true
		return
	}
	m.landmarks.follow(w, delta, change)
	m.sweeper.follow(m.graph, delta)
	if m.landmarks.count > 0 && !delta.NeedsRebuild {
		m.fitter.regions.follow(m.graph, m.subset, delta, change)
	}
}

// refresh takes a new basis if one is due, and gives a vector to each node that cannot wait for the sweep.
func (m *treeMethod) refresh(w *window) movement {
	l := m.landmarks
	if w.bothWays != m.bothWays {
		m.transitions.SetBothWays(w.bothWays)
		m.bothWays, l.outdated = w.bothWays, true
	}
	for _, node := range w.released {
		m.vectors.release(node)
		m.sweeper.drop(node)
	}
	m.vectors.shrink()

	newBasis := m.fitter.refresh(w)
	moved := movement{covers: w.step, targets: slices.Concat(l.targets, w.added, w.released)}
	due := slices.Concat(w.touched, w.added)
	switch {
	case !newBasis:
		for _, row := range l.moved {
			if node := l.nodes[row]; !m.isSwept(node) {
				due = append(due, node)
			}
		}
	case m.fitter.space.foreign:
		due, moved.allTargets = slices.Collect(m.subset.servedNodes()), true
	default:
		due, moved.allTargets = append(due, slices.DeleteFunc(slices.Clone(l.nodes), m.isSwept)...), true
	}
	if moved.allTargets {
		m.useBasis()
	}
	l.moved, l.targets = nil, nil
	if m.sweepsTargets {
		moved.targets = append(moved.targets, w.touched...)
		for _, node := range slices.Concat(w.touched, w.released) {
			m.sweeper.postpone(node)
		}
	}
	moved.nodes = m.renew(w, distinct(due))
	return moved
}

// isSwept reports whether distant changes reach a node's global block only through the sweep. That holds for the landmarks of
// a sample too: nobody asked for them, and writing thousands in every window would hold up those whose edges changed.
func (m *treeMethod) isSwept(node graph.Node) bool {
	l := m.landmarks
	return !l.alive.has(node) || l.sample.Cutoff != math.MaxUint64 && !m.subset.members[node].named
}

// needsSweep reports whether any block of a served node's vector goes stale. A local block always does.
func (m *treeMethod) needsSweep(node graph.Node) bool { return m.local != nil || m.isSwept(node) }

// useBasis follows a new basis.
func (m *treeMethod) useBasis() {
	l := m.landmarks
	var swept nodeSet
	for node := range graph.Node(m.graph.Len()) {
		if m.sweepsTargets || m.subset.serves(node) && m.needsSweep(node) {
			swept.add(node)
		}
	}
	m.sweeper.restart(swept)
	vectors := make([][]float32, len(l.nodes))
	for row := range vectors {
		vectors[row] = l.tree.Vector(row)
	}
	var fallback hashFallback // a local block leaves no vector at zero
	if m.local == nil {
		fallback = newHashFallback(m.graph, vectors)
	} else {
		m.local.useBasis(meanLength(vectors), m.subset.tracked)
	}
	if m.frozen && m.local != nil {
		m.local.table = nil // which renews the sums at hubs too
	}
	m.projector.useBasis(l.tree.Basis(), fallback, l.nodes)
}

// renew brings the vectors of the served ones among the nodes up to date, and returns those.
func (m *treeMethod) renew(w *window, nodes []graph.Node) []graph.Node {
	if nodes = m.served(nodes); len(nodes) > 0 {
		defer w.time("project")()
		defer m.fitter.pauseDraft()()
		m.compute(nodes, true)
		m.noteRenewed(nodes)
	}
	return nodes
}

// sweep takes the sums of local blocks first, since each stale one would leave several vectors stale.
func (m *treeMethod) sweep(pace Pace) (moved movement, worked bool) {
	worked = m.local != nil && m.local.sweep(pace)
	if worked && pace != Paced && !m.local.settled() {
		return moved, true
	}
	nodes := m.sweeper.next(pace, sweepBatch)
	m.noteRenewed(nodes)
	if m.sweepsTargets {
		moved.targets = slices.Clone(nodes)
	}
	moved.nodes = m.served(nodes)
	m.compute(moved.nodes, false)
	return moved, worked || len(nodes) > 0
}

// served filters nodes in place.
func (m *treeMethod) served(nodes []graph.Node) []graph.Node {
	return slices.DeleteFunc(nodes, func(node graph.Node) bool { return !m.subset.serves(node) })
}

// compute stores the present vectors of some served nodes.
func (m *treeMethod) compute(nodes []graph.Node, quick bool) {
	m.projector.fill(&m.vectors, m.storeLandmarks(nodes))
	if m.local != nil {
		m.local.fill(nodes, func(i int) []float32 { return m.vectors.get(nodes[i]) }, quick)
	}
}

// noteRenewed tells the sweep of new vectors. They stay stale while a sum that their local blocks may have read is.
func (m *treeMethod) noteRenewed(nodes []graph.Node) {
	provisional := m.local != nil && !m.local.settled()
	for _, node := range nodes {
		switch {
		case provisional:
			m.sweeper.postpone(node)
		case m.needsSweep(node):
			m.sweeper.renewed(node)
		default:
			m.sweeper.drop(node)
		}
	}
}

// storeLandmarks reserves a vector for each node, fills in the global blocks of landmarks, and returns the other nodes.
func (m *treeMethod) storeLandmarks(nodes []graph.Node) (projected []graph.Node) {
	l := m.landmarks
	for _, node := range nodes {
		vector := m.vectors.reserve(node)[:m.vectors.global]
		if !l.alive.has(node) {
			projected = append(projected, node)
			continue
		}
		copy(vector, l.tree.Vector(l.rowOf[node]))
		if m.projector.fallback.neededBy(vector) {
			cols, values := l.matrix.AppendRow(l.rowOf[node], nil, nil)
			m.projector.fallback.fill(vector, cols, values)
		}
	}
	return projected
}

func (m *treeMethod) project(nodes []graph.Node) [][]float32 {
	vectors := m.projector.vectors(nodes, m.vectors.global, m.projector.projectRow)
	if m.local != nil {
		for i := range vectors {
			vectors[i] = append(vectors[i], make([]float32, m.local.options.Dim)...)
		}
		m.local.renewAround(nodes)
		m.local.fill(nodes, func(i int) []float32 { return vectors[i] }, true)
	}
	return vectors
}

func (m *treeMethod) describe(stats *Stats) {
	stats.Landmarks, stats.Entries, stats.Drift = m.landmarks.count, m.landmarks.matrix.Entries(), m.fitter.drift()
	stats.SweepBacklog, stats.SweepDue = m.sweeper.backlog()
}

func (m *treeMethod) vector(node graph.Node) []float32 { return m.vectors.get(node) }

// targets gives one to every tracked node, and to the others that a landmark reaches.
func (m *treeMethod) targets() func(graph.Node) []float32 {
	targets := m.landmarks.tree.Targets()
	return func(node graph.Node) []float32 {
		values := targets.Vector(node)
		if values == nil && !m.subset.members[node].tracked {
			return nil
		}
		if m.local == nil {
			return m.projector.fallback.target(node, values, m.vectors.dim)
		}
		whole := make([]float32, m.vectors.dim)
		copy(whole, values)
		m.local.target(node, whole)
		return whole
	}
}

func (m *treeMethod) busy() bool { return m.fitter.running != nil }

func (m *treeMethod) renumber(renumbered graph.Renumbering) {
	m.transitions.Reset()
	m.landmarks.renumber(renumbered)
	m.vectors.renumber(renumbered)
	m.fitter.regions, m.sweeper = newRegions{}, sweeper{}
	if m.local != nil {
		m.local.table = nil
	}
}

func (m *treeMethod) leaves() []factor.LeafStatus { return m.landmarks.tree.Leaves() }
