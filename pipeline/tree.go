package pipeline

import (
	"math"
	"slices"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/ppr"
)

// treeMethod is dynamic push and Tree-SVD for the landmarks, and projection onto their basis for all other nodes.
type treeMethod struct {
	graph       *graph.Graph
	subset      *subset
	transitions *ppr.Transitions
	landmarks   *landmarks
	fitter      *fitter
	projector   *projector
	sweeper     sweeper
	vectors     vectorStore

	bothWays bool
	// frozen is for a History: the landmarks do not follow the graph, and each window takes a new basis.
	frozen bool
}

func newTreeMethod(g *graph.Graph, tracked *subset, keeper *spaceKeeper, o *Options, wake func()) *treeMethod {
	transitions := ppr.NewTransitions(g, o.Push)
	m := &treeMethod{
		graph: g, subset: tracked, transitions: transitions, frozen: o.history,
		landmarks: newLandmarks(transitions, g, tracked, o),
		projector: newProjector(g, transitions, o.Workers),
		vectors:   vectorStore{dim: o.Dim},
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
	if m.frozen {
		m.landmarks.outdated = true
		return
	}
	defer m.fitter.pauseDraft()()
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
	moved.nodes = m.renew(w, distinct(due))
	return moved
}

// isSwept reports whether distant changes reach a node's vector only through the sweep. That holds for the landmarks of
// a sample too: nobody asked for them, and writing thousands in every window would hold up those whose edges changed.
func (m *treeMethod) isSwept(node graph.Node) bool {
	l := m.landmarks
	return !l.alive.has(node) || l.sample.Cutoff != math.MaxUint64 && !m.subset.members[node].named
}

// useBasis follows a new basis.
func (m *treeMethod) useBasis() {
	l := m.landmarks
	var swept nodeSet
	for node := range m.subset.servedNodes() {
		if m.isSwept(node) {
			swept.add(node)
		}
	}
	m.sweeper.restart(swept)
	vectors := make([][]float32, len(l.nodes))
	for row := range vectors {
		vectors[row] = l.tree.Vector(row)
	}
	m.projector.useBasis(l.tree.Basis(), newHashFallback(m.graph, vectors), l.nodes)
}

// renew brings the vectors of the served ones among the nodes up to date, and returns those.
func (m *treeMethod) renew(w *window, nodes []graph.Node) []graph.Node {
	nodes = slices.DeleteFunc(nodes, func(node graph.Node) bool { return !m.subset.serves(node) })
	if projected := m.storeLandmarks(nodes); len(projected) > 0 {
		defer w.time("project")()
		defer m.fitter.pauseDraft()()
		m.projector.fill(&m.vectors, projected)
	}
	return nodes
}

func (m *treeMethod) sweep(pace Pace) []graph.Node {
	nodes := m.sweeper.next(pace)
	m.projector.fill(&m.vectors, m.storeLandmarks(nodes))
	return nodes
}

// storeLandmarks reserves a vector for each node, fills in those of landmarks, and returns the other nodes.
func (m *treeMethod) storeLandmarks(nodes []graph.Node) (projected []graph.Node) {
	l := m.landmarks
	for _, node := range nodes {
		vector := m.vectors.reserve(node)
		if m.isSwept(node) {
			m.sweeper.renewed(node)
		} else {
			m.sweeper.drop(node)
		}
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
	return m.projector.vectors(nodes, m.vectors.dim, m.projector.projectRow)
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
		return m.projector.fallback.target(node, values, m.vectors.dim)
	}
}

func (m *treeMethod) busy() bool { return m.fitter.running != nil }

func (m *treeMethod) renumber(renumbered graph.Renumbering) {
	m.transitions.Reset()
	m.landmarks.renumber(renumbered)
	m.vectors.renumber(renumbered)
	m.fitter.regions, m.sweeper = newRegions{}, sweeper{}
}

func (m *treeMethod) leaves() []factor.LeafStatus { return m.landmarks.tree.Leaves() }
