package projection

import (
	"math"
	"slices"
	"sync"
	"weak"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/local"
	"example.com/treeline/ppr"
)

// hubBlocks keeps a running sum of each hub's global block. Most windows touch most hubs, and a push from one costs
// all of its edges. So a changed edge only adds its own entry, until [local.HubChange] of the weight has changed.
// It is safe for concurrent use.
type hubBlocks struct {
	basis *factor.Basis

	mu     sync.Mutex
	newest weak.Pointer[ppr.Walks]
	blocks map[graph.Node]*hubBlock
}

type hubBlock struct {
	values  []float32
	changed float64 // the share of the weight, since it was pushed
}

func newHubBlocks(basis *factor.Basis, walks *ppr.Walks) *hubBlocks {
	return &hubBlocks{basis: basis, newest: weak.Make(walks), blocks: map[graph.Node]*hubBlock{}}
}

// load reports false if the hub needs a push.
func (h *hubBlocks) load(block []float32, node graph.Node) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	kept := h.blocks[node]
	if kept != nil {
		copy(block, kept.values)
	}
	return kept != nil
}

// store takes a block that was pushed on some walks, unless it has missed a commit.
func (h *hubBlocks) store(block []float32, node graph.Node, walks *ppr.Walks) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.newest.Value() == walks {
		h.blocks[node] = &hubBlock{values: slices.Clone(block)}
	}
}

func (h *hubBlocks) follow(walks *ppr.Walks, delta *graph.Delta) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.newest = weak.Make(walks)
	if delta.NeedsRebuild {
		clear(h.blocks)
	}
	for _, tails := range delta.Tails {
		for _, tail := range tails {
			if kept := h.blocks[tail.Node]; kept != nil && !kept.add(tail, walks, h.basis) {
				delete(h.blocks, tail.Node)
			}
		}
	}
}

// add reports false once too much has changed.
func (b *hubBlock) add(tail graph.Tail, walks *ppr.Walks, basis *factor.Basis) bool {
	total := tail.TotalBefore
	heads, entries := make([]graph.Node, len(tail.Arcs)), make([]float32, len(tail.Arcs))
	for i, arc := range tail.Arcs {
		b.changed += total.Share(math.Abs(arc.After - arc.Before))
		heads[i], entries[i] = arc.Head, walks.Entry(total.Share(arc.After))-walks.Entry(total.Share(arc.Before))
	}
	if total.IsZero() || b.changed >= local.HubChange {
		return false
	}
	basis.AddProjected(b.values, heads, entries)
	return true
}
