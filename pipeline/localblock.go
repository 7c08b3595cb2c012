package pipeline

import (
	"cmp"
	"math"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/local"
)

const (
	// A local block is as long as the global one beside it, so that both count alike in a cosine. Where the basis
	// hardly knows a node, this share of the typical length lets the local block decide.
	leastLocalLength = 0.2
	// A target's local block has this share of the typical target's length, times the root of its in-degree over the
	// mean. Link AUC is level from a half of this to twice as much.
	targetLocalLength = 0.3
	// sumsBatch of the table's sums take a few milliseconds.
	sumsBatch = 16384
	// The sums over this many edges take a window 50 µs. A History goes much further before it takes short cuts,
	// because those let a vector depend a little on the questions before it.
	hubDegree, historyHubDegree = 1 << 10, 1 << 14
)

// localBlocks fills in the last values of vectors and targets.
type localBlocks struct {
	graph   *graph.Graph
	options local.Options
	pool    pool.Pool

	table   *local.Table     // nil until it is needed after a rebuild
	scratch []*local.Scratch // by worker
	// sums has every node in its care, served or not: a block reads the sums of its node's neighbours.
	sums sweeper
	// These follow the basis.
	leastLength, targetLength float64
}

// newLocalBlocks returns nil with LOCAL_DIM=0.
func newLocalBlocks(g *graph.Graph, o *Options) *localBlocks {
	if o.LocalDim == 0 {
		return nil
	}
	options := local.Options{Dim: o.LocalDim, HubDegree: hubDegree, Workers: o.Workers}
	if o.history {
		options.HubDegree = historyHubDegree
	}
	return &localBlocks{graph: g, options: options, pool: pool.New(o.Workers)}
}

func (b *localBlocks) follow(delta *graph.Delta) {
	if delta.NeedsRebuild || b.table == nil {
		b.table = nil
		return
	}
	b.table.Update(delta)
	for _, node := range delta.Nodes {
		b.sums.swept.add(node)
	}
	b.sums.follow(b.graph, delta)
}

func (b *localBlocks) build() {
	if b.table != nil {
		return
	}
	b.table, b.scratch, b.sums = local.New(b.graph, b.options), nil, sweeper{}
	for range b.pool {
		b.scratch = append(b.scratch, b.table.NewScratch())
	}
	for node := range graph.Node(b.graph.Len()) {
		b.sums.swept.add(node)
	}
}

// useBasis takes the typical length of a global block, of which so many are tracked.
func (b *localBlocks) useBasis(typical float64, tracked int) {
	typical = cmp.Or(typical, 1)
	b.leastLength = leastLocalLength * typical
	// The squares of all vectors and of all targets add up to the same.
	arcs := b.graph.Edges()
	if !b.graph.Directed() {
		arcs *= 2
	}
	b.targetLength = targetLocalLength * typical * math.Sqrt(float64(max(1, tracked))/float64(max(1, arcs)))
}

// sweep renews a batch of stale sums, and reports whether there were any.
func (b *localBlocks) sweep(pace Pace) bool {
	b.build()
	nodes := b.sums.next(pace, sumsBatch)
	b.table.Renew(nodes)
	for _, node := range nodes {
		b.sums.renewed(node)
	}
	return len(nodes) > 0
}

// settled reports whether a block that is made now will stay as it is.
func (b *localBlocks) settled() bool { return b.sums.stale.count() == 0 }

// fill completes the vectors of some nodes, whose global blocks are there. Quick spares it the sums over hubs' edges.
func (b *localBlocks) fill(nodes []graph.Node, vector func(i int) []float32, quick bool) {
	b.build()
	b.pool.Ranges(len(nodes), 256, func(worker, from, to int) {
		for i := from; i < to; i++ {
			global, block := b.split(vector(i))
			b.scratch[worker].Block(block, nodes[i], max(b.leastLength, dense.Norm(global)), quick)
		}
	})
}

// renewAround is for a History, which has no sweep: it renews the sums that the nodes' blocks read.
func (b *localBlocks) renewAround(nodes []graph.Node) {
	b.build()
	b.table.RenewAround(nodes)
}

// target completes a node's target vector.
func (b *localBlocks) target(node graph.Node, values []float32) {
	b.build()
	degree := max(1, len(b.graph.Arcs(graph.In, node).Heads))
	_, block := b.split(values)
	b.scratch[0].Block(block, node, b.targetLength*math.Sqrt(float64(degree)), true)
}

func (b *localBlocks) split(vector []float32) (global, block []float32) {
	return vector[:len(vector)-b.options.Dim], vector[len(vector)-b.options.Dim:]
}
