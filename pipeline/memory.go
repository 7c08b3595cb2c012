package pipeline

import (
	"example.com/treeline/config"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/local"
	"example.com/treeline/projection"
)

// An entry of the push state costs pushBytes. While a basis is fitted, an entry of the matrix costs matrixBytes more,
// for its copy and its part of the leaves' summaries.
const (
	pushBytes   = 9
	matrixBytes = 16
	entryBytes  = pushBytes + matrixBytes
)

// budget is the memory for the landmarks.
type budget struct {
	bytes int64
	dim   int
	nodes func() int
	local bool // vectors have a local block
}

// cost counts, for each row, the dense matrices that fitting holds at once. A row's two walks may reach the same
// nodes, and the matrix has only one entry for each.
func (b budget) cost(rows, entries int) int64 {
	const matrices = 12
	merged := min(int64(entries), int64(rows)*int64(b.nodes()))
	return int64(rows)*matrices*4*int64(kernel.Pad(b.dim+16)) + int64(entries)*pushBytes + merged*matrixBytes
}

// fits leaves a tenth of the budget for rows to grow into.
func (b budget) fits(rows, entries int) bool { return b.cost(rows, entries) <= b.bytes/10*9 }

// room returns how many entries the rows may gain.
func (b budget) room(rows, entries int) int {
	return int((b.bytes - b.cost(rows, entries)) / entryBytes)
}

// rowShare is the most entries that each row may have if there are to be twice as many rows as dimensions.
func (b budget) rowShare() int { return int(b.bytes / entryBytes / int64(2*b.dim)) }

// leastSample is the number of landmarks past which a graph that they cover gets no better vectors. The short rows
// that go with a local block each tell less, and cost less.
func (b budget) leastSample() int {
	if b.local {
		return max(1024, 64*b.dim)
	}
	return max(1024, 24*b.dim)
}

// Size is how large a graph is, how many of its nodes are tracked, and how many of those an engine serves.
type Size struct{ Nodes, Edges, Tracked, Served, AttributeBytes, WeightedEdges int }

// Size returns the size after every event applied so far, before a Step has spent memory on it.
func (e *Engine) Size() Size {
	if e.graph.Staged() > 0 {
		e.commit()
	}
	_, edges := e.graph.Stored()
	_, bytes := e.graph.AttributeSize()
	return Size{e.graph.Known(), edges, e.subset.counts.tracked, e.subset.counts.served, bytes, e.graph.WeightedEdges()}
}

// EstimateMemory returns about the most bytes that an engine takes. docs/performance.md has the measurements.
func EstimateMemory(o Options, size Size) int64 {
	nodes, edges, vector := int64(size.Nodes), int64(size.Edges), 4*int64(kernel.Pad(o.Dim))
	bytes := (100+int64(o.AttributeDim))*nodes + 12*edges + 4*int64(size.AttributeBytes) // with their index and their order
	bytes += 28 * int64(size.WeightedEdges)                                              // a weight and a share at each end, and the nodes' totals
	if o.Live || o.Graph.TTL > 0 {
		bytes += 8 * edges // their times
	}
	if o.Graph.TTL > 0 {
		bytes += 32 * edges // the queue of expiry
	}
	var ranker int64 // while it is fitted: its examples, and the pages that it has edited
	if o.Live && (o.Lists.Length > 0 || o.Lists.Queries) {
		ranker = 8*edges + min(150<<20, 4000*edges)
		bytes += int64(size.Served)*int64(8*o.Lists.Length) + 80*nodes + ranker
	}
	if o.Method == config.MethodNRP {
		return bytes + 10*vector*nodes
	}
	// A landmark's row has at most about 0.1/RMAX entries, or twice as many as there are nodes.
	rows, entries := max(size.Tracked, size.Served), int(min(2*float64(size.Nodes), 0.1/o.Push.RMax))
	landmarks := min(o.LandmarkMemory, budget{dim: o.SpaceSettings().GlobalDim(), nodes: func() int { return size.Nodes }}.cost(rows, rows*entries))
	reached := min(nodes, landmarks/entryBytes)
	global := 4 * int64(kernel.Pad(o.SpaceSettings().GlobalDim()))
	bytes += landmarks + (global/2+16)*reached
	if o.Live {
		bytes += max(0, (global/2+16)*reached-ranker) // the next basis, which is seldom fitted at the same time
	} else {
		bytes += vector * int64(size.Served)
	}
	if o.LocalDim > 0 {
		bytes += nodes * int64(local.Bytes(o.LocalDim))
	}
	bytes += projection.FanBytes(size.Nodes, rows, o.SpaceSettings().GlobalDim(), o.Graph.Directed)
	if o.Targets {
		bytes += vector * reached
	}
	return bytes
}
