package pipeline

import (
	"math"
	"slices"
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/ppr"
	"example.com/treeline/projection"
)

// treeMethod is dynamic push and Tree-SVD for the landmarks, and projection onto their basis for all other nodes.
// That makes the global block of a vector, and its local block stands after it.
type treeMethod struct {
	*shared
	transitions *ppr.Transitions
	landmarks   *landmarks
	fitter      *fitter
	options     *Options
	projection  *projection.Projection // of the last basis; nil before the first
	local       *localSums
	sweeper     sweeper

	bothWays bool
	// sweepsTargets is set where targets are published and have a local block, which goes stale as a vector does.
	sweepsTargets bool
	// frozen is for a History: the landmarks do not follow the graph, and each window takes a new basis.
	frozen bool
}

func newTreeMethod(s *shared, o *Options) *treeMethod {
	transitions := ppr.NewTransitions(s.graph, o.Push)
	m := &treeMethod{
		shared: s, options: o, transitions: transitions, frozen: o.history, sweepsTargets: o.Targets && o.LocalDim > 0,
		landmarks: newLandmarks(transitions, s.graph, s.subset, o), local: newLocalSums(s.graph, s.workers, o),
	}
	m.fitter = &fitter{shared: s, landmarks: m.landmarks, transitions: transitions, local: m.local, options: o.Tree, targets: o.Targets}
	return m
}

func (m *treeMethod) follow(w *window, delta *graph.Delta, change subsetChange) {
	m.transitions.Update(delta)
	// The two share nothing, and so each fills the other's serial stretches.
	var summing time.Duration
	m.workers.For(2, func(_, part int) {
		if part == 0 {
			m.followLandmarks(w, delta, change)
			return
		}
		start := time.Now()
		m.followSums(delta)
		summing = time.Since(start)
	})
	w.addTime("project", summing)
}

func (m *treeMethod) followSums(delta *graph.Delta) {
	m.local.follow(delta)
	if m.projection != nil {
		m.projection.Follow(m.transitions.Walks(), delta)
	}
}

func (m *treeMethod) followLandmarks(w *window, delta *graph.Delta, change subsetChange) {
	if m.frozen {
		m.landmarks.state = matrixOutdated
		return
	}
	m.landmarks.follow(w, delta, change)
	m.sweeper.follow(m.graph, delta)
	if m.landmarks.count > 0 && !delta.NeedsRebuild {
		m.fitter.regions.follow(m.graph, m.subset, delta, change)
	}
}

// refresh takes a new basis if one is due, and names the vectors that cannot wait for the sweep.
func (m *treeMethod) refresh(w *window) movement {
	l := m.landmarks
	if w.bothWays != m.bothWays {
		m.transitions.SetBothWays(w.bothWays)
		m.bothWays, l.state = w.bothWays, matrixOutdated
	}
	for _, node := range w.released {
		m.sweeper.drop(node)
	}

	if m.frozen {
		m.local.reset() // which renews the sums at hubs too
	}
	m.sweeper.followAttributes(m.graph, w.restated)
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
	case m.space.foreign:
		due, moved.allTargets = slices.Collect(m.subset.served.All()), true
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
	moved.nodes = m.served(due)
	m.noteRenewed(moved.nodes)
	for _, node := range moved.nodes {
		if m.projection.IsHub(m.graph.View, node) {
			m.sweeper.postpone(node)
		}
	}
	return moved
}

// isSwept reports whether distant changes reach a node's global block only through the sweep. That holds for the landmarks of
// a sample too: nobody asked for them, and writing thousands in every window would hold up those whose edges changed.
func (m *treeMethod) isSwept(node graph.Node) bool {
	l := m.landmarks
	return !l.alive.Has(node) || l.sample.Cutoff != math.MaxUint64 && !m.subset.named.Has(node)
}

// needsSweep reports whether any block of a served node's vector goes stale. Local and attribute blocks always do.
func (m *treeMethod) needsSweep(node graph.Node) bool {
	return m.local != nil || m.options.AttributeDim > 0 || m.isSwept(node)
}

// useBasis follows a new basis.
func (m *treeMethod) useBasis() {
	l := m.landmarks
	var swept graph.Set
	for node := range graph.Node(m.graph.Len()) {
		if m.sweepsTargets || m.subset.served.Has(node) && m.needsSweep(node) {
			swept.Add(node)
		}
	}
	m.sweeper.restart(swept)
	o := projection.Options{
		Dim: m.options.structureDim(), Room: m.options.AttributeDim, LocalDim: m.options.LocalDim, Basis: l.tree.Basis(), LocalRotation: m.space.current.LocalRotation,
		Landmarks: l.nodes, Tracked: m.subset.counts.linked,
	}
	for row := range l.nodes {
		o.Blocks = append(o.Blocks, l.tree.Vector(row))
	}
	if m.local != nil && !m.frozen {
		o.HubDegree = hubDegree / 2 // a push costs more than the sums of a local block
	}
	m.projection = projection.New(m.transitions.Walks(), o, m.projection)
}

// present returns the projection on the committed graph.
func (m *treeMethod) present() *projection.Projection {
	return m.projection.On(m.transitions.Walks(), m.local.current())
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
	return moved, worked || len(nodes) > 0
}

// served filters nodes in place.
func (m *treeMethod) served(nodes []graph.Node) []graph.Node {
	return slices.DeleteFunc(nodes, func(node graph.Node) bool { return !m.subset.served.Has(node) })
}

// noteRenewed tells the sweep of vectors that are due. They stay stale while a sum that their local blocks may have read is.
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
	if table := m.local.current(); table != nil {
		table.RenewAround(nodes, m.workers) // a History has no sweep
	}
	return m.present().Vectors(m.workers, nodes, nil, true)
}

func (m *treeMethod) describe(stats *Stats) {
	stats.Landmarks, stats.Entries, stats.Drift = m.landmarks.count, m.landmarks.matrix.Entries(), m.fitter.drift()
	stats.SweepBacklog, stats.SweepDue = m.sweeper.backlog()
}

// treeEmbedding is the method's part of a view. Some of its tables follow the engine, under a short lock: the sums of
// local blocks, and the global blocks of hubs and targets. So a view that is old may give a vector that is newer than itself.
type treeEmbedding struct {
	projection *projection.Projection
	landmark   func(graph.Node) []float32
	targets    *factor.Targets
	tracked    graph.Set
}

func (m *treeMethod) embedding(targets bool) embedding {
	e := &treeEmbedding{projection: m.present(), landmark: m.landmarks.vectors()}
	if targets {
		e.targets, e.tracked = m.landmarks.tree.Targets(), slices.Clone(m.subset.tracked)
	}
	return e
}

func (e *treeEmbedding) has(graph.Node) bool { return true }

// hasTarget holds for every tracked node, and for the others that a landmark reaches.
func (e *treeEmbedding) hasTarget(node graph.Node) bool {
	return e.tracked.Has(node) || e.targets.Has(node)
}

func (e *treeEmbedding) vectors(workers pool.Pool, nodes []graph.Node, quick bool) [][]float32 {
	return e.projection.Vectors(workers, nodes, e.landmark, quick)
}

func (e *treeEmbedding) target(node graph.Node) []float32 {
	return e.projection.Target(node, e.targets.Vector(node))
}

func (m *treeMethod) holdsSpace() bool { return m.fitter.draft != nil }

func (m *treeMethod) renumber(renumbered graph.Renumbering) {
	m.transitions.Reset()
	m.landmarks.renumber(renumbered)
	m.fitter.regions, m.sweeper = newRegions{}, sweeper{}
	m.local.reset()
}

func (m *treeMethod) leaves() []factor.LeafStatus { return m.landmarks.tree.Leaves() }
