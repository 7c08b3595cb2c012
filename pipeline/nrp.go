package pipeline

import (
	"slices"
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/factor/nrp"
	"example.com/treeline/graph"
	"example.com/treeline/recommend"
)

// nrpMethod embeds snapshots of the whole graph. In a service it does so in the background, one after another.
type nrpMethod struct {
	graph   *graph.Graph
	subset  *subset
	options nrp.Options
	live    bool
	ready   chan<- struct{}
	step    uint64

	embedding *nrp.Embedding
	present   []bool // by node: whether it had an edge in the embedding's snapshot
	covers    uint64

	changes  int       // nodes whose edges changed since the newest snapshot
	job      *nrpJob   // nil while none runs
	restEnds time.Time // a small change waits until then
	alarm    *time.Timer
}

type nrpJob struct {
	step      uint64
	done      chan struct{}
	embedding *nrp.Embedding
	present   []bool
	took      time.Duration
}

const (
	// After a run, small changes wait this many times as long, so that a trickle does not keep all cores busy.
	nrpRest = 3
	// A change to one in this many nodes does not wait.
	nrpUrgent = 50
)

func newNRPMethod(g *graph.Graph, tracked *subset, options nrp.Options, live bool, ready chan<- struct{}) *nrpMethod {
	return &nrpMethod{graph: g, subset: tracked, options: options, live: live, ready: ready}
}

func (m *nrpMethod) follow(_ *window, delta *graph.Delta, _ []int) {
	m.changes += len(delta.Nodes)
}

func (m *nrpMethod) refresh(w *window, step uint64) movement {
	m.step = step
	before := m.embedding
	if m.job != nil {
		select {
		case <-m.job.done:
			m.adopt(w)
		default:
		}
	}
	if m.job == nil && (m.changes > 0 || m.embedding == nil) {
		m.schedule(w)
	}
	if m.job == nil && m.changes == 0 {
		m.covers = m.step
	}
	return movement{all: m.embedding != before, rows: w.reassigned, covers: m.covers}
}

// schedule starts a run, now or after the rest. The first is awaited: until then there is nothing to serve.
func (m *nrpMethod) schedule(w *window) {
	switch rest := time.Until(m.restEnds); {
	case !m.live || m.embedding == nil:
		m.start(func() {})
		<-m.job.done
		m.adopt(w)
	case needsCompaction(m.graph):
		m.wake() // a running job would hold it up
	case rest <= 0 || m.changes*nrpUrgent >= m.graph.Nodes():
		m.start(m.wake)
	case m.alarm == nil:
		m.alarm = time.AfterFunc(rest, m.wake)
	}
}

func (m *nrpMethod) wake() {
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

func (m *nrpMethod) start(then func()) {
	if m.alarm != nil {
		m.alarm.Stop()
	}
	job, snapshot := &nrpJob{step: m.step, done: make(chan struct{})}, m.graph.Snapshot()
	for node := range graph.Node(m.graph.Len()) {
		job.present = append(job.present, m.graph.Has(node))
	}
	m.job, m.changes, m.alarm = job, 0, nil
	go func() {
		start := time.Now()
		job.embedding = nrp.Embed(snapshot, m.options)
		job.took = time.Since(start)
		close(job.done)
		then()
	}()
}

// adopt takes the finished job's vectors, rotated onto those that they replace.
func (m *nrpMethod) adopt(w *window) {
	defer w.time("align")()
	job := m.job
	if m.embedding != nil {
		m.align(job.embedding, m.forward)
	}
	m.embedding, m.present, m.covers, m.job = job.embedding, job.present, job.step, nil
	m.restEnds = time.Now().Add(nrpRest * job.took)
	w.stats.Stages = append(w.stats.Stages, StageTime{"factor", job.took})
	m.subset.recycle()
}

func (m *nrpMethod) has(node graph.Node) bool { return int(node) < len(m.present) && m.present[node] }

func (m *nrpMethod) forward(node graph.Node) []float32 {
	if !m.has(node) {
		return nil
	}
	return m.embedding.Forward(node)
}

func (m *nrpMethod) vector(row int) []float32 { return m.forward(m.subset.nodes[row]) }

func (m *nrpMethod) profile(row int) ([]graph.Node, []float32) {
	node := m.subset.nodes[row]
	nodes := slices.Concat([]graph.Node{node}, m.graph.Arcs(graph.Out, node).Heads, m.graph.Arcs(graph.In, node).Heads)
	return nodes, slices.Repeat([]float32{1}, len(nodes))
}

func (m *nrpMethod) targets() func(graph.Node) []float32 {
	return func(node graph.Node) []float32 {
		if !m.has(node) {
			return nil
		}
		return m.embedding.Backward(node)
	}
}

// nearNodes is about the most nodes two steps away that are scored for one list.
const nearNodes = 4096

func (m *nrpMethod) model() recommend.Model { return m }

// AppendNear proposes the nodes that are two steps away.
func (m *nrpMethod) AppendNear(_ int, owner graph.Node, nodes []graph.Node, scores []float32) ([]graph.Node, []float32) {
	neighbours := m.graph.Arcs(graph.Out, owner).Heads
	for i, neighbour := range neighbours {
		further := m.graph.Arcs(graph.Out, neighbour).Heads
		share := max(1, (nearNodes-len(nodes))/(len(neighbours)-i))
		nodes = append(nodes, further[:min(len(further), share)]...)
	}
	return nodes, append(scores, make([]float32, len(nodes)-len(scores))...)
}

// AddEstimates gives nothing to a node that is newer than the embedding.
func (m *nrpMethod) AddEstimates(scores []float32, owner graph.Node, nodes []graph.Node) {
	known := slices.DeleteFunc(slices.Clone(nodes), func(node graph.Node) bool { return !m.has(node) })
	estimates := make([]float32, len(known))
	m.embedding.Scores(estimates, owner, known)
	for i, node := range nodes {
		if m.has(node) {
			scores[i] += estimates[0]
			estimates = estimates[1:]
		}
	}
}

func (m *nrpMethod) alignTo(wanted func(graph.Node) []float32) bool {
	return m.align(m.embedding, wanted)
}

func (m *nrpMethod) align(e *nrp.Embedding, wanted func(graph.Node) []float32) bool {
	rotation, ok := procrustes(m.options.Workers, m.options.Dim, e.Len(),
		func(i int) []float32 { return e.Forward(graph.Node(i)) },
		func(i int) []float32 { return wanted(graph.Node(i)) })
	if ok {
		e.Rotate(rotation)
	}
	return ok
}

func (m *nrpMethod) busy() bool { return m.job != nil }

func (m *nrpMethod) renumber(renumbered []graph.Node) {
	if m.embedding != nil {
		m.embedding.Renumber(renumbered)
		m.present = graph.RenumberTable(m.present, renumbered)
	}
}

func (m *nrpMethod) leaves() []factor.LeafStatus { return nil }
