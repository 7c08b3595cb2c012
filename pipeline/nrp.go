package pipeline

import (
	"slices"
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/factor/nrp"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/space"
)

// nrpMethod embeds snapshots of the whole graph. In a service it does so in the background, one after another.
type nrpMethod struct {
	graph   *graph.Graph
	subset  *subset
	options nrp.Options
	live    bool
	wake    func()
	space   *spaceKeeper

	fallback hashFallback
	last     *nrpJob // the one whose vectors are served
	covers   uint64

	changes  int       // nodes whose edges changed since the newest snapshot
	job      *nrpJob   // nil while none runs
	restEnds time.Time // a small change waits until then
	alarm    *time.Timer
}

type nrpJob struct {
	step      uint64
	edges     int
	bothWays  bool
	done      chan struct{}
	embedding *nrp.Embedding
	present   []bool // by node: whether it had an edge in the snapshot
	took      time.Duration
}

const (
	// After a run, small changes wait this many times as long, so that a trickle does not keep all cores busy.
	nrpRest = 3
	// A change to one in this many nodes does not wait.
	nrpUrgent = 50
)

func newNRPMethod(g *graph.Graph, tracked *subset, keeper *spaceKeeper, o *Options, wake func()) *nrpMethod {
	return &nrpMethod{graph: g, subset: tracked, space: keeper, options: o.NRP, live: o.Live, wake: wake}
}

func (m *nrpMethod) follow(_ *window, delta *graph.Delta, _ subsetChange) {
	m.changes += len(delta.Nodes)
}

func (m *nrpMethod) refresh(w *window) movement {
	before := m.last
	if m.job != nil {
		select {
		case <-m.job.done:
			m.adopt(w)
		default:
		}
	}
	if m.job == nil && (m.changes > 0 || m.last == nil) {
		m.schedule(w)
	}
	if m.job == nil && m.changes == 0 {
		m.covers = w.step
	}
	moved := movement{nodes: distinct(slices.Clone(w.added)), allTargets: m.last != before, covers: m.covers}
	if m.last == before && (m.space.foreign || m.space.lost != nil && m.space.needsAlignment()) {
		m.align(w)
		moved.allTargets = true
	}
	if moved.allTargets {
		moved.nodes = slices.Collect(m.subset.servedNodes())
	}
	moved.nodes = slices.DeleteFunc(moved.nodes, func(node graph.Node) bool { return !m.subset.serves(node) || !m.has(node) })
	return moved
}

// schedule starts a run, now or after the rest. The first is awaited: until then there is nothing to serve.
func (m *nrpMethod) schedule(w *window) {
	switch rest := time.Until(m.restEnds); {
	case !m.live || m.last == nil:
		m.start(w, func() {})
		<-m.job.done
		m.adopt(w)
	case needsCompaction(m.graph):
		m.wake() // a running job would hold it up
	case rest <= 0 || m.changes*nrpUrgent >= m.graph.Nodes():
		m.start(w, m.wake)
	case m.alarm == nil:
		m.alarm = time.AfterFunc(rest, m.wake)
	}
}

func (m *nrpMethod) start(w *window, then func()) {
	if m.alarm != nil {
		m.alarm.Stop()
	}
	job := &nrpJob{step: w.step, edges: m.graph.Edges(), bothWays: w.bothWays, done: make(chan struct{})}
	snapshot, options := m.graph.View, m.options
	options.BothWays = w.bothWays
	for node := range graph.Node(m.graph.Len()) {
		job.present = append(job.present, m.graph.Has(node))
	}
	m.job, m.changes, m.alarm = job, 0, nil
	go func() {
		start := time.Now()
		job.embedding = nrp.Embed(snapshot, options)
		job.took = time.Since(start)
		close(job.done)
		then()
	}()
}

// adopt takes the finished job's vectors.
func (m *nrpMethod) adopt(w *window) {
	m.last, m.covers, m.job = m.job, m.job.step, nil
	m.restEnds = time.Now().Add(nrpRest * m.last.took)
	w.addTime("factor", m.last.took)
	m.align(w)
}

// align rotates the vectors onto the space's references.
func (m *nrpMethod) align(w *window) {
	defer w.time("align")()
	const sampled = 4096
	lowest := topk.New[graph.Node, uint64](sampled)
	for node := range graph.Node(m.graph.Len()) {
		if m.has(node) && m.graph.Has(node) {
			lowest.Add(node, ^space.Rank(m.graph.Name(node)))
		}
	}
	forward := func(nodes []graph.Node) (vectors [][]float32) {
		for _, node := range nodes {
			vectors = append(vectors, m.last.embedding.Forward(node))
		}
		return vectors
	}
	e := &space.Embedding{
		Vectors: forward(lowest.Keys()), Edges: m.last.edges, BothWays: m.last.bothWays, Workers: m.options.Workers,
		Has: func(id string) bool {
			node, found := m.graph.Find(id)
			return found && m.has(node)
		},
		Compute: func(ids []string) [][]float32 { return forward(findAll(m.graph, ids)) },
	}
	for _, node := range lowest.Keys() {
		e.IDs = append(e.IDs, m.graph.Name(node))
	}
	m.fallback = newHashFallback(e.Vectors)
	if rotation := m.space.align(e); rotation != nil {
		m.last.embedding.Rotate(rotation)
	}
}

func (m *nrpMethod) has(node graph.Node) bool {
	return m.last != nil && int(node) < len(m.last.present) && m.last.present[node]
}

func (m *nrpMethod) vector(node graph.Node) []float32 {
	if !m.has(node) {
		return nil
	}
	vector := m.last.embedding.Forward(node)
	if m.fallback.neededBy(vector) {
		vector = slices.Clone(vector)
		around := slices.Concat([]graph.Node{node}, m.graph.Arcs(graph.Out, node).Heads, m.graph.Arcs(graph.In, node).Heads)
		m.fallback.fill(m.graph.View, vector, around, slices.Repeat([]float32{1}, len(around)))
	}
	return vector
}

func (m *nrpMethod) project(nodes []graph.Node) [][]float32 {
	vectors := make([][]float32, len(nodes))
	for i, node := range nodes {
		vectors[i] = slices.Clone(m.vector(node))
	}
	return vectors
}

func (m *nrpMethod) targets() func(graph.Node) []float32 {
	return func(node graph.Node) []float32 {
		if !m.has(node) {
			return nil
		}
		return m.fallback.target(m.graph.View, node, m.last.embedding.Backward(node), m.options.Dim)
	}
}

// sweep has nothing to do: each run renews every vector.
func (m *nrpMethod) sweep(Pace) (movement, bool) { return movement{}, false }

func (m *nrpMethod) describe(*Stats) {}

func (m *nrpMethod) busy() bool { return m.job != nil }

func (m *nrpMethod) renumber(renumbered graph.Renumbering) {
	if m.last != nil {
		m.last.embedding.Renumber(renumbered)
		m.last.present = graph.RenumberTable(m.last.present, renumbered)
	}
}

func (m *nrpMethod) leaves() []factor.LeafStatus { return nil }
