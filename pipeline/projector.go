package pipeline

import (
	"math"
	"sync"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/local"
	"example.com/treeline/ppr"
)

const (
	// Sorting nodes by locality reads the whole graph, so it is for jobs of at least this many, and this share of all.
	bulkNodes, bulkShare = 2048, 1.0 / 32
	// projectBatch vectors take about a millisecond at most.
	projectBatch = 16

	// A local block is as long as the global one beside it, so that both count alike in a cosine. Where the basis
	// hardly knows a node, this share of the typical length lets the local block decide.
	leastLocalLength = 0.2
	// A target's local block has this share of the typical target's length, times the root of its in-degree over the
	// mean. Link AUC is about level from a third of this to three times as much.
	targetLocalLength = 0.3
)

// projection makes vectors from nothing, on one view of the graph and in one basis: a fresh push and one product for
// the global block, and a sum over the node's edges for the local one. It never changes, so any goroutine may use it.
// No bit of a vector depends on which others are asked for.
type projection struct {
	walks *ppr.Walks
	local *local.Table // nil with LOCAL_DIM=0

	// The rest follows the basis.
	global, dim               int // the lengths of a global block and of a vector
	basis                     *factor.Basis
	fans                      *fanSums      // nil unless they pay
	fallback                  hashFallback  // only without a local block, which leaves no vector at zero
	leastLength, targetLength float64       // of local blocks
	rotation                  kernel.Matrix // of local blocks; it has no rows until the space needs one
}

// newProjection returns one for a new basis. It takes the landmarks and their global blocks, and the number of tracked
// nodes that they stand for. It must be put on a view before it is used.
func newProjection(walks *ppr.Walks, o *Options, basis *factor.Basis, nodes []graph.Node, landmarks [][]float32, tracked int) projection {
	p, view := projection{global: o.Dim - o.LocalDim, dim: o.Dim, basis: basis}, walks.View()
	if fansPay(walks, nodes, tracked) {
		p.fans = newFanSums(basis, p.global, view)
	}
	if o.LocalDim == 0 {
		p.fallback = newHashFallback(landmarks)
		return p
	}
	arcs, typical := view.Edges(), typicalLength(landmarks)
	if !view.Directed() {
		arcs *= 2
	}
	// The squares of all vectors and of all targets add up to the same, which gives the typical target's length.
	p.leastLength = leastLocalLength * typical
	p.targetLength = targetLocalLength * typical * math.Sqrt(float64(max(1, tracked))/float64(max(1, arcs)))
	return p
}

// setLocalRotation is for a new projection, and takes the space's.
func (p *projection) setLocalRotation(rows [][]float32) {
	p.rotation = dense.FromRows(rows, p.dim-p.global)
}

// rotateLocal turns a vector's local block into the space.
func (p *projection) rotateLocal(vector []float32) {
	if p.rotation.Rows == 0 {
		return
	}
	block, sum := vector[p.global:], make([]float32, p.rotation.Stride)
	kernel.Gather(sum[:len(block)], p.rotation, dense.Indexes(len(block)), block)
	copy(block, sum)
}

// on returns the projection for another view, which the table must have followed.
func (p projection) on(walks *ppr.Walks, table *local.Table) projection {
	p.walks, p.local = walks, table
	return p
}

// projectScratch is one goroutine's, and about the size of a walk.
type projectScratch struct {
	pusher ppr.Pusher
	fanScratch
}

var idleScratch = sync.Pool{New: func() any { return new(projectScratch) }}

// fill sets the vector of each node. Unless landmark is nil, it gives the global blocks that need no push, and nil for
// the other nodes. With quick, a hub's local block costs no sum over its edges, and may be a little old.
func (p *projection) fill(workers pool.Pool, nodes []graph.Node, vectors [][]float32, landmark func(graph.Node) []float32, quick bool) {
	view := p.walks.View()
	var order []int32
	if len(nodes) >= max(bulkNodes, int(bulkShare*float64(view.Len()))) {
		order = ppr.ByLocality(view, nodes, workers)
	} else {
		order = dense.Indexes(len(nodes))
	}
	workers.Ranges(len(nodes), projectBatch, func(_, from, to int) {
		s := idleScratch.Get().(*projectScratch)
		defer idleScratch.Put(s)
		for _, i := range order[from:to] {
			var ready []float32
			if landmark != nil {
				ready = landmark(nodes[i])
			}
			p.fillGlobal(vectors[i][:p.global], nodes[i], ready, s)
		}
		if p.local == nil {
			return
		}
		reader := p.local.Read(view)
		defer reader.Close()
		for _, i := range order[from:to] {
			reader.Block(vectors[i][p.global:], nodes[i], max(p.leastLength, dense.Norm(vectors[i][:p.global])), quick)
			p.rotateLocal(vectors[i])
		}
	})
}

func (p *projection) fillGlobal(block []float32, node graph.Node, ready []float32, s *projectScratch) {
	copy(block, ready)
	done := ready != nil || p.fans != nil && p.fans.project(block, p.walks, node, &s.fanScratch)
	if done && !p.fallback.neededBy(block) {
		return
	}
	row := s.pusher.Push(p.walks, node)
	if ready == nil {
		p.basis.Project(block, row.Cols, row.Values)
	}
	if p.fallback.neededBy(block) {
		p.fallback.fill(p.walks.View(), block, row.Cols, row.Values)
	}
}

// target returns a node's target vector, given its global block or nil.
func (p *projection) target(node graph.Node, global []float32) []float32 {
	view := p.walks.View()
	if p.local == nil {
		return p.fallback.target(view, node, global, p.dim)
	}
	vector, degree := make([]float32, p.dim), max(1, len(view.Arcs(graph.In, node).Heads))
	copy(vector, global)
	reader := p.local.Read(view)
	defer reader.Close()
	reader.Block(vector[p.global:], node, p.targetLength*math.Sqrt(float64(degree)), true)
	p.rotateLocal(vector)
	return vector
}

// projectOnBasis returns the global blocks of some nodes in a basis that is not in use yet.
func projectOnBasis(workers pool.Pool, walks *ppr.Walks, nodes []graph.Node, basis *factor.Basis, dim int) [][]float32 {
	blocks := newVectors(len(nodes), dim)
	workers.Ranges(len(nodes), projectBatch, func(_, from, to int) {
		s := idleScratch.Get().(*projectScratch)
		defer idleScratch.Put(s)
		for i := from; i < to; i++ {
			row := s.pusher.Push(walks, nodes[i])
			basis.Project(blocks[i], row.Cols, row.Values)
		}
	})
	return blocks
}

// newVectors returns zeros, in one allocation.
func newVectors(count, dim int) [][]float32 {
	values, vectors := make([]float32, count*dim), make([][]float32, count)
	for i := range vectors {
		vectors[i] = values[i*dim:][:dim:dim]
	}
	return vectors
}
