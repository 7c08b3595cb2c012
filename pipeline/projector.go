package pipeline

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/ppr"
)

// projectFunc sets a vector to that of a row of the proximity matrix.
type projectFunc func(vector []float32, cols []int32, values []float32)

// projector computes vectors from nothing: a fresh push, and one product with a basis.
type projector struct {
	pool    pool.Pool
	workers []projectorWorker
}

type projectorWorker struct {
	pusher *ppr.Pusher
	cols   []int32
	values []float32
}

func newProjector(transitions *ppr.Transitions, workers int) *projector {
	p := &projector{pool: pool.New(workers)}
	for range p.pool {
		p.workers = append(p.workers, projectorWorker{pusher: transitions.NewPusher()})
	}
	return p
}

// run fills in the vector of each node.
func (p *projector) run(nodes []graph.Node, vector func(i int) []float32, project projectFunc) {
	p.pool.Ranges(len(nodes), 4, func(worker, from, to int) {
		w := &p.workers[worker]
		for i := from; i < to; i++ {
			w.cols, w.values = w.pusher.AppendRow(nodes[i], w.cols[:0], w.values[:0])
			project(vector(i), w.cols, w.values)
		}
	})
}

// vectors returns new vectors for the nodes.
func (p *projector) vectors(nodes []graph.Node, dim int, project projectFunc) [][]float32 {
	vectors := make([][]float32, len(nodes))
	for i := range vectors {
		vectors[i] = make([]float32, dim)
	}
	p.run(nodes, func(i int) []float32 { return vectors[i] }, project)
	return vectors
}
