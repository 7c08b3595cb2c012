package pipeline

import (
	"slices"
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/factor/nrp"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/projection"
	"example.com/treeline/space"
)

// nrpMethod embeds whole views of the graph. In a service it does so in the background, one after another.
type nrpMethod struct {
	*shared
	options nrp.Options

	served   nrpRun  // the one whose vectors are served; zero before the first
	next     *nrpRun // is under way, or waits for a Step
	covers   uint64
	changes  int       // nodes whose edges changed since the newest run began
	restEnds time.Time // a small change waits until then
	alarm    *time.Timer
}

type nrpRun struct {
	graph     *graph.View
	step      uint64
	bothWays  bool
	embedding *nrp.Embedding
	fallback  projection.Fallback
	took      time.Duration
	done      bool
}

const (
	// After a run, small changes wait this many times as long, so that a trickle does not keep all cores busy.
	nrpRest = 3
	// A change to one in this many nodes does not wait.
	nrpUrgent = 50
)

func (m *nrpMethod) follow(_ *window, delta *graph.Delta, _ subsetChange) {
	m.changes += len(delta.Nodes)
}

func (m *nrpMethod) refresh(w *window) movement {
	before := m.served.embedding
	m.changes += len(w.restated) // only a run renews their neighbours
	m.adopt(w)
	if m.next == nil && (m.changes > 0 || before == nil) {
		m.schedule(w)
		m.adopt(w)
	}
	if m.next == nil && m.changes == 0 {
		m.covers = w.step
	}
	realigns := m.served.embedding == before && (m.space.foreign || m.space.lost != nil && m.space.needsAlignment())
	if realigns {
		m.align(w)
	}
	if realigns || m.served.embedding != before {
		return movement{nodes: slices.Collect(m.subset.served.All()), allTargets: true, covers: m.covers}
	}
	return movement{nodes: w.added, covers: m.covers}
}

// schedule starts a run, now or after the rest. The first is awaited: until then there is nothing to serve.
func (m *nrpMethod) schedule(w *window) {
	switch rest := time.Until(m.restEnds); {
	case m.jobs == nil || m.served.embedding == nil:
		m.start(w, nil, pool.Window)
	case rest <= 0 || m.changes*nrpUrgent >= m.graph.Nodes():
		m.start(w, m.jobs, pool.Active)
	case m.alarm == nil:
		m.alarm = m.jobs.After(rest, m.askForStep)
	}
}

func (m *nrpMethod) start(w *window, jobs *pool.Jobs, priority pool.Priority) {
	if m.alarm != nil {
		m.alarm.Stop()
	}
	run, options := &nrpRun{graph: m.graph.View, step: w.step, bothWays: w.bothWays}, m.options
	options.BothWays, options.Workers = w.bothWays, m.workers.At(priority)
	m.next, m.changes, m.alarm = run, 0, nil
	jobs.Start(func() {
		start := time.Now()
		run.embedding = nrp.Embed(run.graph, options)
		run.took = time.Since(start)
	}, func() {
		run.done, m.stepDue = true, jobs != nil
	})
}

// adopt takes the vectors of a run that is done.
func (m *nrpMethod) adopt(w *window) {
	if m.next == nil || !m.next.done {
		return
	}
	m.served, m.covers, m.next = *m.next, m.next.step, nil
	m.restEnds = time.Now().Add(nrpRest * m.served.took)
	w.addTime("factor", m.served.took)
	m.align(w)
}

// align rotates the vectors onto the space's references.
func (m *nrpMethod) align(w *window) {
	defer w.time("align")()
	const sampled = 4096
	run, now := &m.served, nrpEmbedding{m.served, m.graph.View}
	lowest := topk.New[graph.Node, uint64](sampled)
	for node := range graph.Node(m.graph.Len()) {
		if m.graph.Has(node) && now.has(node) {
			lowest.Add(node, ^space.Rank(m.graph.Name(node)))
		}
	}
	e := &space.Embedding{
		Edges: run.graph.Edges(), BothWays: run.bothWays, Workers: m.workers.Size(),
		Has: func(id string) bool {
			node, found := m.graph.Find(id)
			return found && now.has(node)
		},
		Compute: func(ids []string) (vectors [][]float32) {
			for _, node := range findAll(run.graph, ids) {
				vectors = append(vectors, run.embedding.Forward(node))
			}
			return vectors
		},
	}
	for _, node := range lowest.Keys() {
		e.IDs = append(e.IDs, m.graph.Name(node))
	}
	e.Vectors = e.Compute(e.IDs)
	run.fallback = projection.NewFallback(e.Vectors)
	if rotation := m.space.align(e, false); rotation != nil {
		run.embedding = run.embedding.Rotated(m.workers, rotation)
	}
}

// nrpEmbedding is a run as a later view of the graph sees it, which may number the nodes otherwise.
type nrpEmbedding struct {
	run   nrpRun
	graph *graph.View
}

func (e nrpEmbedding) inRun(node graph.Node) (graph.Node, bool) {
	return e.run.graph.Find(e.graph.Name(node))
}

func (e nrpEmbedding) has(node graph.Node) bool {
	_, found := e.inRun(node)
	return found
}

func (e nrpEmbedding) hasTarget(node graph.Node) bool { return e.has(node) }

func (e nrpEmbedding) vectors(_ pool.Pool, nodes []graph.Node, _ bool) [][]float32 {
	g, fallback, vectors := e.run.graph, e.run.fallback, make([][]float32, len(nodes))
	for i, node := range nodes {
		node, found := e.inRun(node)
		if !found {
			continue
		}
		vectors[i] = slices.Clip(e.run.embedding.Forward(node))
		if fallback.NeededBy(vectors[i]) {
			vectors[i] = slices.Clone(vectors[i])
			around := slices.Concat([]graph.Node{node}, g.Arcs(graph.Out, node).Heads, g.Arcs(graph.In, node).Heads)
			fallback.Fill(g, vectors[i], around, slices.Repeat([]float32{1}, len(around)))
		}
	}
	return vectors
}

func (e nrpEmbedding) target(node graph.Node) []float32 {
	node, _ = e.inRun(node)
	values := e.run.embedding.Backward(node)
	return e.run.fallback.Target(e.run.graph, node, values, len(values))
}

func (m *nrpMethod) embedding(bool) embedding { return nrpEmbedding{m.served, m.graph.View} }

func (m *nrpMethod) project(nodes []graph.Node) [][]float32 {
	if m.served.embedding == nil {
		return make([][]float32, len(nodes))
	}
	return m.embedding(false).vectors(m.workers, nodes, true)
}

// sweep has nothing to do: each run renews every vector.
func (m *nrpMethod) sweep(Pace) (movement, bool) { return movement{}, false }

// describe counts every vector as stale until a run has taken in the last change.
func (m *nrpMethod) describe(stats *Stats) {
	if m.next != nil || m.changes > 0 {
		stats.SweepBacklog = m.subset.served.Count()
	}
}

func (m *nrpMethod) holdsSpace() bool            { return false }
func (m *nrpMethod) renumber(graph.Renumbering)  {}
func (m *nrpMethod) leaves() []factor.LeafStatus { return nil }
