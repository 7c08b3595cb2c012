package pipeline

import (
	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/ppr"
)

const (
	// Sorting nodes by locality reads the whole graph, so it is for jobs of at least this many, and this share of all.
	bulkNodes, bulkShare = 2048, 1.0 / 32
	// Fans pay if they make a row this many times shorter, and this share of the nodes is projected, so that
	// a fan's sum serves many rows.
	leastShortening, leastProjected = 3, 1.0 / 32
	// So many trials tell whether fans pay. They count and take no times, so that every machine decides alike.
	trials = 48
)

// projectFunc sets a vector to that of a row of the proximity matrix.
type projectFunc func(vector []float32, cols []int32, values []float32)

// projector computes vectors from nothing: a fresh push, and one product with a basis.
type projector struct {
	graph       *graph.Graph
	transitions *ppr.Transitions
	pool        pool.Pool
	workers     []projectorWorker

	basis     *factor.Basis
	fallback  hashFallback
	landmarks []graph.Node // they stand for the other nodes in the trial of fans
	fansTried bool
	fans      *fanSums // nil unless they pay
}

type projectorWorker struct {
	pusher *ppr.Pusher
	fan    *ppr.FanPusher
	cols   []int32
	values []float32
	fanScratch
}

func newProjector(g *graph.Graph, transitions *ppr.Transitions, workers int) *projector {
	p := &projector{graph: g, transitions: transitions, pool: pool.New(workers)}
	for range p.pool {
		p.workers = append(p.workers, projectorWorker{pusher: transitions.NewPusher()})
	}
	return p
}

// useBasis follows a new basis.
func (p *projector) useBasis(basis *factor.Basis, fallback hashFallback, landmarks []graph.Node) {
	p.basis, p.fallback, p.landmarks, p.fansTried = basis, fallback, landmarks, false
	if p.fans != nil {
		p.fans.useBasis(basis)
	}
}

// reviewFans decides whether to use fans, where that many nodes are projected in all. That changes with the engine's share.
func (p *projector) reviewFans(projected, dim int) {
	if float64(projected) < max(bulkNodes, leastProjected*float64(p.graph.Len())) {
		p.fans, p.fansTried = nil, false
		return
	}
	switch {
	case p.fansTried:
	case !p.fansPay(p.landmarks):
		p.fans = nil
	case p.fans == nil:
		p.fans = &fanSums{transitions: p.transitions, basis: p.basis, dim: dim}
	}
	p.fansTried = true
}

// follow hears of a commit.
func (p *projector) follow(delta *graph.Delta) {
	if p.fans != nil {
		p.fans.forget(delta.Nodes)
	}
}

func (p *projector) fansPay(nodes []graph.Node) bool {
	for i := range p.workers {
		if p.workers[i].fan == nil {
			p.workers[i].fan = p.transitions.NewFanPusher()
		}
	}
	var entries, terms [trials]int
	p.pool.For(min(trials, len(nodes)), func(worker, i int) {
		w, node := &p.workers[worker], nodes[i*len(nodes)/trials]
		w.cols, w.values = w.pusher.AppendRow(node, w.cols[:0], w.values[:0])
		entries[i], terms[i] = len(w.cols), len(w.cols)
		if row := w.fan.Push(node); row != nil {
			terms[i] = len(row.Cols) + len(row.Fans)
		}
	})
	return sum(entries[:]) > leastShortening*sum(terms[:])
}

// projectRow is the projectFunc of the basis in use.
func (p *projector) projectRow(vector []float32, cols []int32, values []float32) {
	p.basis.Project(vector, cols, values)
	if p.fallback.neededBy(vector) {
		p.fallback.fill(vector, cols, values)
	}
}

func (w *projectorWorker) projectAlone(node graph.Node, vector []float32, project projectFunc) {
	w.cols, w.values = w.pusher.AppendRow(node, w.cols[:0], w.values[:0])
	project(vector, w.cols, w.values)
}

// projectByFans reports false if the node needs its row entry by entry.
func (p *projector) projectByFans(w *projectorWorker, node graph.Node, vector []float32) bool {
	row := w.fan.Push(node)
	if row != nil {
		p.fans.project(vector, row, &w.fanScratch)
	}
	return row != nil && !p.fallback.neededBy(vector)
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

// fill sets the vectors that a store has reserved for the nodes. The store's size tells how many are projected in all.
func (p *projector) fill(store *vectorStore, nodes []graph.Node) {
	if len(nodes) == 0 {
		return
	}
	p.reviewFans(store.count()-len(p.landmarks), store.global)
	if len(nodes) >= max(bulkNodes, int(bulkShare*float64(p.graph.Len()))) {
		nodes = p.transitions.ByLocality(nodes, int(p.pool))
	}
	if p.fans != nil {
		p.fans.resize()
	}
	p.pool.Ranges(len(nodes), max(4, len(nodes)/1024), func(worker, from, to int) {
		w := &p.workers[worker]
		for _, node := range nodes[from:to] {
			if p.fans == nil || !p.projectByFans(w, node, store.globalBlock(node)) {
				w.projectAlone(node, store.globalBlock(node), p.projectRow)
			}
		}
	})
}

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
