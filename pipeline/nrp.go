package pipeline

import (
	"slices"
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/factor/nrp"
	"example.com/treeline/graph"
)

// nrpMethod embeds snapshots of the whole graph. In a service it does so in the background, one after another.
type nrpMethod struct {
	*Engine
	live bool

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

func newNRPMethod(e *Engine, live bool) *nrpMethod { return &nrpMethod{Engine: e, live: live} }

func (m *nrpMethod) follow(_ *window, delta *graph.Delta, _ []int) {
	m.changes += len(delta.Nodes)
}

func (m *nrpMethod) settle(w *window) movement {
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
		m.covers = m.steps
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
	case m.wantsCompaction():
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
	job, snapshot := &nrpJob{step: m.steps, done: make(chan struct{})}, m.graph.Snapshot()
	for node := range m.allNodes() {
		job.present = append(job.present, m.graph.Has(node))
	}
	options := nrp.Options{Dim: m.cfg.Dim, Alpha: m.cfg.Alpha, Epochs: m.cfg.NRPEpochs, Workers: m.cfg.Workers}
	m.job, m.changes, m.alarm = job, 0, nil
	go func() {
		start := time.Now()
		job.embedding = nrp.Embed(snapshot, options)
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
		job.embedding.AlignTo(m.forward)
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

func (m *nrpMethod) scorer() func(int, *candidates) {
	return func(row int, c *candidates) {
		neighbours := m.graph.Arcs(graph.Out, c.owner).Heads
		for i, neighbour := range neighbours {
			further := m.graph.Arcs(graph.Out, neighbour).Heads
			c.nodes = append(c.nodes, further[:min(len(further), max(1, (nearNodes-len(c.nodes))/(len(neighbours)-i)))]...)
		}
		c.complete()
		c.nodes = slices.DeleteFunc(c.nodes, func(node graph.Node) bool { return !m.has(node) })
		m.embedding.Scores(c.scores, m.subset.nodes[row], c.nodes)
	}
}

func (m *nrpMethod) alignTo(wanted func(graph.Node) []float32) bool {
	return m.embedding.AlignTo(wanted)
}

func (m *nrpMethod) busy() bool { return m.job != nil }

func (m *nrpMethod) renumber(renumbered []graph.Node) {
	if m.embedding != nil {
		m.embedding.Renumber(renumbered)
		m.present = renumberTable(m.present, renumbered)
	}
}

func (m *nrpMethod) leaves() []factor.LeafStatus { return nil }
