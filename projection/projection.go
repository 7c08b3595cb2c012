// Package projection gives any node its vector from nothing, on one view of the graph and in one basis: a fresh push
// and one product for the global block, and a sum over the node's edges for the local one.
package projection

import (
	"cmp"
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
	// batch vectors take about a millisecond at most.
	batch = 16

	// A local block is as long as the global one beside it, so that both count alike in a cosine. Where the basis
	// hardly knows a node, this share of the typical length lets the local block decide.
	leastLocalLength = 0.2
	// A target's local block has this share of the typical target's length, times the root of its in-degree over the
	// mean. Link AUC is about level from a third of this to three times as much.
	targetLocalLength = 0.3
)

// Options are what a projection keeps until the next basis.
type Options struct {
	Dim, LocalDim int
	Room          int // is left behind each vector, for the caller to append to
	Basis         *factor.Basis
	LocalRotation [][]float32 // the space's, if it has one
	// A node with more edges than HubDegree has a running sum of its global block. With 0 none has.
	HubDegree int

	// Landmarks stand for so many Tracked nodes, and have these global Blocks.
	Landmarks []graph.Node
	Blocks    [][]float32
	Tracked   int
}

// Projection may be used by any goroutine. But for quick ones of hubs, no bit of a vector depends on which others are
// asked for.
type Projection struct {
	walks *ppr.Walks
	local *local.Table // nil with LOCAL_DIM=0

	// The rest follows the basis.
	global, dim               int // the lengths of a global block and of a vector
	room                      int
	basis                     *factor.Basis
	fans                      *fanSums // nil unless they pay
	hubs                      *hubBlocks
	hubDegree                 int
	fallback                  Fallback      // only without a local block, which leaves no vector at zero
	leastLength, targetLength float64       // of local blocks
	rotation                  kernel.Matrix // of local blocks; it has no rows until the space needs one
}

// New returns a projection for a new basis. It is on no view, which it would keep in memory. It shares memory with
// that of the last basis, which may be nil, and may still be used.
func New(walks *ppr.Walks, o Options, last *Projection) *Projection {
	view := walks.View()
	p := &Projection{
		global: o.Dim - o.LocalDim, dim: o.Dim, room: o.Room, basis: o.Basis, hubs: newHubBlocks(o.Basis, walks),
		hubDegree: cmp.Or(o.HubDegree, math.MaxInt), rotation: dense.FromRows(o.LocalRotation, o.LocalDim),
	}
	if fansPay(walks, o.Landmarks, o.Tracked) {
		p.fans = newFanSums(o.Basis, p.global, view, cmp.Or(last, p).fans)
	}
	if o.LocalDim == 0 {
		p.fallback = NewFallback(o.Blocks)
		return p
	}
	arcs, typical := view.Edges(), typicalLength(o.Blocks)
	if !view.Directed() {
		arcs *= 2
	}
	// The squares of all vectors and of all targets add up to the same, which gives the typical target's length.
	p.leastLength = leastLocalLength * typical
	p.targetLength = targetLocalLength * typical * math.Sqrt(float64(max(1, o.Tracked))/float64(max(1, arcs)))
	return p
}

// Follow must hear of each commit, with the walks that it left.
func (p *Projection) Follow(walks *ppr.Walks, delta *graph.Delta) { p.hubs.follow(walks, delta) }

// IsHub reports whether a quick vector of a node may differ from its exact one.
func (p *Projection) IsHub(view *graph.View, node graph.Node) bool {
	return view.Degree(node) > p.hubDegree
}

// rotateLocal turns a vector's local block into the space.
func (p *Projection) rotateLocal(vector []float32) {
	if p.rotation.Rows == 0 {
		return
	}
	block, sum := vector[p.global:], make([]float32, p.rotation.Stride)
	kernel.Gather(sum[:len(block)], p.rotation, dense.Indexes(len(block)), block)
	copy(block, sum)
}

// On returns the projection for a view, which the table must have followed.
func (p Projection) On(walks *ppr.Walks, table *local.Table) *Projection {
	p.walks, p.local = walks, table
	return &p
}

// scratch is one goroutine's, and about the size of a walk.
type scratch struct {
	pusher ppr.Pusher
	fanScratch
}

var idleScratch = sync.Pool{New: func() any { return new(scratch) }}

// Vectors returns that of each node. Unless landmark is nil, it gives the global blocks that need no push, and nil for
// the other nodes. With quick, a hub's vector costs no sum over its edges, and may be a little old.
func (p *Projection) Vectors(workers pool.Pool, nodes []graph.Node, landmark func(graph.Node) []float32, quick bool) [][]float32 {
	view, vectors := p.walks.View(), dense.Zeros(len(nodes), p.dim+p.room)
	for i := range vectors {
		vectors[i] = vectors[i][:p.dim]
	}
	var order []int32
	if len(nodes) >= max(bulkNodes, int(bulkShare*float64(view.Len()))) {
		order = ppr.ByLocality(view, nodes, workers)
	} else {
		order = dense.Indexes(len(nodes))
	}
	workers.Ranges(len(nodes), batch, func(_, from, to int) {
		s := idleScratch.Get().(*scratch)
		defer idleScratch.Put(s)
		for _, i := range order[from:to] {
			block, node := vectors[i][:p.global], nodes[i]
			var ready []float32
			if landmark != nil {
				ready = landmark(node)
			}
			isHub := ready == nil && p.IsHub(view, node)
			if isHub && quick && p.hubs.load(block, node) {
				continue
			}
			p.fillGlobal(block, node, ready, s)
			if isHub {
				p.hubs.store(block, node, p.walks)
			}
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
	return vectors
}

func (p *Projection) fillGlobal(block []float32, node graph.Node, ready []float32, s *scratch) {
	copy(block, ready)
	done := ready != nil || p.fans != nil && p.fans.project(block, p.walks, node, &s.fanScratch)
	if done && !p.fallback.NeededBy(block) {
		return
	}
	row := s.pusher.Push(p.walks, node)
	if ready == nil {
		p.basis.Project(block, row.Cols, row.Values)
	}
	if p.fallback.NeededBy(block) {
		p.fallback.Fill(p.walks.View(), block, row.Cols, row.Values)
	}
}

// Target returns a node's target vector, given its global block or nil.
func (p *Projection) Target(node graph.Node, global []float32) []float32 {
	view := p.walks.View()
	if p.local == nil {
		return p.fallback.Target(view, node, global, p.dim)
	}
	vector, degree := make([]float32, p.dim), max(1, len(view.Arcs(graph.In, node).Heads))
	copy(vector, global)
	reader := p.local.Read(view)
	defer reader.Close()
	reader.Block(vector[p.global:], node, p.targetLength*math.Sqrt(float64(degree)), true)
	p.rotateLocal(vector)
	return vector
}

// OnBasis returns the global blocks of some nodes in a basis that is not in use yet.
func OnBasis(workers pool.Pool, walks *ppr.Walks, nodes []graph.Node, basis *factor.Basis, dim int) [][]float32 {
	blocks := dense.Zeros(len(nodes), dim)
	workers.Ranges(len(nodes), batch, func(_, from, to int) {
		s := idleScratch.Get().(*scratch)
		defer idleScratch.Put(s)
		for i := from; i < to; i++ {
			row := s.pusher.Push(walks, nodes[i])
			basis.Project(blocks[i], row.Cols, row.Values)
		}
	})
	return blocks
}
