package pipeline

import (
	"math"
	"slices"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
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
	options     *Options
	projection  projection // as of the last basis
	local       *localSums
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
		options:   o, local: newLocalSums(g, o), vectors: vectorStore{dim: o.Dim},
	}
	m.fitter = &fitter{landmarks: m.landmarks, transitions: transitions, space: keeper, options: o.Tree, targets: o.Targets}
	if o.Live {
		m.fitter.wake = wake
	}
	return m
}

func (m *treeMethod) follow(w *window, delta *graph.Delta, change subsetChange) {
	m.transitions.Update(delta)
	defer m.fitter.pauseDraft()()
	stop := w.time("project")
	m.local.follow(delta)
	stop()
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
	m.projection = newProjection(m.transitions.Walks(), m.options, l.tree.Basis(), l.nodes, vectors, m.subset.tracked)
	if m.frozen {
		m.local.reset() // which renews the sums at hubs too
	}
}

// present returns the projection on the committed graph.
func (m *treeMethod) present() *projection {
	return new(m.projection.on(m.transitions.Walks(), m.local.current()))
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
	worked = m.local.sweep(pace)
	if worked && pace != Paced && !m.local.settled() {
		return moved, true
	}
	nodes := m.sweeper.next(pace, sweepBatch)
	m.noteRenewed(nodes)
	if m.sweepsTargets {
		moved.targets = slices.Clone(nodes)
	}
	moved.nodes = m.served(nodes)
	if len(moved.nodes) > 0 {
		m.compute(moved.nodes, false)
	}
	return moved, worked || len(nodes) > 0
}

// served filters nodes in place.
func (m *treeMethod) served(nodes []graph.Node) []graph.Node {
	return slices.DeleteFunc(nodes, func(node graph.Node) bool { return !m.subset.serves(node) })
}

// compute stores the present vectors of some served nodes.
func (m *treeMethod) compute(nodes []graph.Node, quick bool) {
	vectors := make([][]float32, len(nodes))
	for i, node := range nodes {
		vectors[i] = m.vectors.reserve(node)
	}
	m.present().fill(pool.New(m.options.Workers), nodes, vectors, m.landmarkBlock, quick)
}

// landmarkBlock returns the global block of a landmark, and nil for any other node.
func (m *treeMethod) landmarkBlock(node graph.Node) []float32 {
	if l := m.landmarks; l.alive.has(node) {
		return l.tree.Vector(l.rowOf[node])
	}
	return nil
}

// noteRenewed tells the sweep of new vectors. They stay stale while a sum that their local blocks may have read is.
func (m *treeMethod) noteRenewed(nodes []graph.Node) {
	provisional := !m.local.settled()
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

func (m *treeMethod) project(nodes []graph.Node) [][]float32 {
	if len(nodes) == 0 {
		return nil
	}
	vectors, present, workers := newVectors(len(nodes), m.options.Dim), m.present(), pool.New(m.options.Workers)
	if present.local != nil {
		present.local.RenewAround(nodes, workers) // a History has no sweep
	}
	present.fill(workers, nodes, vectors, nil, true)
	return vectors
}

func (m *treeMethod) describe(stats *Stats) {
	stats.Landmarks, stats.Entries, stats.Drift = m.landmarks.count, m.landmarks.matrix.Entries(), m.fitter.drift()
	stats.SweepBacklog, stats.SweepDue = m.sweeper.backlog()
}

func (m *treeMethod) vector(node graph.Node) []float32 { return m.vectors.get(node) }

// targets gives one to every tracked node, and to the others that a landmark reaches.
func (m *treeMethod) targets() func(graph.Node) []float32 {
	targets, present := m.landmarks.tree.Targets(), m.present()
	return func(node graph.Node) []float32 {
		values := targets.Vector(node)
		if values == nil && !m.subset.members[node].tracked {
			return nil
		}
		return present.target(node, values)
	}
}

func (m *treeMethod) busy() bool { return m.fitter.running != nil }

func (m *treeMethod) renumber(renumbered graph.Renumbering) {
	m.transitions.Reset()
	m.landmarks.renumber(renumbered)
	m.vectors.renumber(renumbered)
	m.fitter.regions, m.sweeper = newRegions{}, sweeper{}
	m.local.reset()
}

func (m *treeMethod) leaves() []factor.LeafStatus { return m.landmarks.tree.Leaves() }
