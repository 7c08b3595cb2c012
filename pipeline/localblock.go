package pipeline

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/local"
)

const (
	// sumsBatch of the table's sums take a few milliseconds.
	sumsBatch = 16384
	// New edges mostly end at nodes of high degree, so a window takes short cuts early. A History goes much further before it takes short cuts,
	// because those let a vector depend a little on the questions before it.
	hubDegree, historyHubDegree = 1 << 7, 1 << 14
)

// localSums keeps the table that local blocks are made of current. A nil one stands for LOCAL_DIM=0.
type localSums struct {
	graph   *graph.Graph
	options local.Options
	pool    pool.Pool

	table *local.Table // nil until it is needed after a rebuild
	// sweeper has every node in its care, served or not: a block reads the sums of its node's neighbours.
	sweeper sweeper
}

func newLocalSums(g *graph.Graph, workers pool.Pool, o *Options) *localSums {
	if o.LocalDim == 0 {
		return nil
	}
	options := local.Options{Dim: o.LocalDim, HubDegree: hubDegree}
	if o.history {
		options.HubDegree = historyHubDegree
	}
	return &localSums{graph: g, options: options, pool: workers}
}

// follow hears of a commit.
func (s *localSums) follow(delta *graph.Delta) {
	if s == nil || s.table == nil || delta.NeedsRebuild {
		s.reset()
		return
	}
	s.table.Update(s.graph.View, delta, s.pool)
	for _, node := range delta.Nodes {
		s.sweeper.swept.Add(node)
	}
	s.sweeper.follow(s.graph, delta)
}

// reset has the table made anew when it is next needed.
func (s *localSums) reset() {
	if s != nil {
		s.table, s.sweeper = nil, sweeper{}
	}
}

// current returns the table of the committed graph.
func (s *localSums) current() *local.Table {
	if s == nil {
		return nil
	}
	if s.table == nil {
		s.table = local.New(s.graph.View, s.options, s.pool)
		for node := range graph.Node(s.graph.Len()) {
			s.sweeper.swept.Add(node)
		}
	}
	return s.table
}

// blocks returns those of some nodes at length 1, and not rotated into the space.
func (s *localSums) blocks(nodes []graph.Node) [][]float32 {
	if s == nil {
		return nil
	}
	table, blocks := s.current(), dense.Zeros(len(nodes), s.options.Dim)
	s.pool.Ranges(len(nodes), 256, func(_, from, to int) {
		reader := table.Read(s.graph.View)
		defer reader.Close()
		for i := from; i < to; i++ {
			reader.Block(blocks[i], nodes[i], 1, true)
		}
	})
	return blocks
}

// sweep renews a batch of stale sums, and reports whether there were any.
func (s *localSums) sweep(pace Pace) bool {
	if s == nil {
		return false
	}
	nodes := s.sweeper.next(pace, sumsBatch)
	s.current().Renew(nodes, s.pool)
	for _, node := range nodes {
		s.sweeper.renewed(node)
	}
	return len(nodes) > 0
}

// settled reports whether a local block that is made now will stay as it is.
func (s *localSums) settled() bool { return s == nil || s.sweeper.stale.Count() == 0 }
