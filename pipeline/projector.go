package pipeline

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/ppr"
)

const (
	// Sorting nodes by locality reads the whole graph, so it is for jobs of at least this many, and this share of all.
	bulkNodes, bulkShare = 2048, 1.0 / 32
	// Pushing in groups pays if each node that a group reaches is in this many of its rows, on average.
	leastSharing = 4.5
	// trialGroups tell whether it does.
	trialGroups = 48
)

// projectFunc sets a vector to that of a row of the proximity matrix.
type projectFunc func(vector []float32, cols []int32, values []float32)

// projector computes vectors from nothing: a fresh push, and one product with a basis.
type projector struct {
	graph       *graph.Graph
	transitions *ppr.Transitions
	pool        pool.Pool
	workers     []projectorWorker
}

type projectorWorker struct {
	pusher *ppr.Pusher
	group  *ppr.GroupPusher // only during a bulk job
	cols   []int32
	values []float32
}

func newProjector(g *graph.Graph, transitions *ppr.Transitions, workers int) *projector {
	p := &projector{graph: g, transitions: transitions, pool: pool.New(workers)}
	for range p.pool {
		p.workers = append(p.workers, projectorWorker{pusher: transitions.NewPusher()})
	}
	return p
}

func (w *projectorWorker) projectAlone(node graph.Node, vector []float32, project projectFunc) {
	w.cols, w.values = w.pusher.AppendRow(node, w.cols[:0], w.values[:0])
	project(vector, w.cols, w.values)
}

// vectors returns new vectors for the nodes. No bit of one depends on which others are asked for.
func (p *projector) vectors(nodes []graph.Node, dim int, project projectFunc) [][]float32 {
	vectors := make([][]float32, len(nodes))
	p.pool.Ranges(len(nodes), 4, func(worker, from, to int) {
		for i := from; i < to; i++ {
			vectors[i] = make([]float32, dim)
			p.workers[worker].projectAlone(nodes[i], vectors[i], project)
		}
	})
	return vectors
}

// fill sets the vectors that a store has reserved for the nodes.
func (p *projector) fill(store *vectorStore, nodes []graph.Node, project projectFunc) {
	if len(nodes) >= max(bulkNodes, int(bulkShare*float64(p.graph.Len()))) {
		nodes = p.transitions.ByLocality(nodes, int(p.pool))
		nodes = p.fillByGroups(store, nodes, project)
	}
	p.pool.Ranges(len(nodes), max(4, len(nodes)/1024), func(worker, from, to int) {
		for _, node := range nodes[from:to] {
			p.workers[worker].projectAlone(node, store.get(node), project)
		}
	})
}

// fillByGroups returns the nodes that are better pushed alone.
func (p *projector) fillByGroups(store *vectorStore, nodes []graph.Node, project projectFunc) (left []graph.Node) {
	for i := range p.workers {
		p.workers[i].group = p.transitions.NewGroupPusher()
		defer func() { p.workers[i].group = nil }()
	}
	if !p.groupsPay(nodes) {
		return nodes
	}
	tooLarge := make([]bool, len(nodes)/ppr.GroupSize)
	p.pool.Ranges(len(tooLarge), 16, func(worker, from, to int) {
		w := &p.workers[worker]
		for i := from; i < to; i++ {
			sources := groupOf(nodes, i)
			tooLarge[i] = !w.group.Push(sources)
			for lane := 0; lane < len(sources) && !tooLarge[i]; lane++ {
				w.cols, w.values = w.group.AppendRow(lane, w.cols[:0], w.values[:0])
				project(store.get(sources[lane]), w.cols, w.values)
			}
		}
	})
	for i := range tooLarge {
		if tooLarge[i] {
			left = append(left, groupOf(nodes, i)...)
		}
	}
	return append(left, nodes[len(tooLarge)*ppr.GroupSize:]...)
}

func groupOf(nodes []graph.Node, i int) []graph.Node { return nodes[i*ppr.GroupSize:][:ppr.GroupSize] }

// groupsPay tries some groups. It counts and does not time them, so that the answer is the same on every machine.
func (p *projector) groupsPay(nodes []graph.Node) bool {
	var entries, reached [trialGroups]int
	p.pool.For(trialGroups, func(worker, i int) {
		group := p.workers[worker].group
		if group.Push(groupOf(nodes, i*(len(nodes)/ppr.GroupSize)/trialGroups)) {
			entries[i] = group.Entries()
		}
		reached[i] = group.Reached()
	})
	return float64(sum(entries[:])) >= leastSharing*float64(sum(reached[:]))
}

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
