package ppr

import (
	"cmp"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// ByLocality returns the indexes of some sources, in an order that puts together those which reach the same nodes.
// Pushing them in that order helps the cache. It reads every edge once.
//
// Sources are sorted by the hubs that they hang on: the largest neighbour, its largest neighbour, and that one's.
// Ties go by a min-hash, which is more likely to be the same the more neighbours two nodes share.
func ByLocality(g *graph.View, sources []graph.Node, workers pool.Pool) []int32 {
	degrees, hubs, hashes := make([]int32, g.Len()), make([]graph.Node, g.Len()), make([]uint32, g.Len())
	workers.Ranges(g.Len(), 4096, func(_, from, to int) {
		for node := from; node < to; node++ {
			degrees[node] = int32(g.Degree(graph.Node(node)))
		}
	})
	ways := g.Directions()
	workers.Ranges(g.Len(), 4096, func(_, from, to int) {
		for node := graph.Node(from); int(node) < to; node++ {
			largest, least := pair(degrees[node], node), scramble(node)
			for _, way := range ways {
				for _, head := range g.Arcs(way, node).Heads {
					largest, least = max(largest, pair(degrees[head], head)), min(least, scramble(head))
				}
			}
			hubs[node], hashes[node] = graph.Node(largest), least
		}
	})

	type key struct {
		far, near uint64
		index     int32
	}
	keys := make([]key, len(sources))
	for i, source := range sources {
		hub := hubs[source]
		keys[i] = key{pair(hubs[hubs[hub]], hubs[hub]), pair(hub, int32(hashes[source])), int32(i)}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.far != b.far {
			return cmp.Compare(a.far, b.far)
		}
		return cmp.Compare(a.near, b.near)
	})
	order := make([]int32, len(keys))
	for i := range keys {
		order[i] = keys[i].index
	}
	return order
}

func pair(high, low int32) uint64 { return uint64(uint32(high))<<32 | uint64(uint32(low)) }

// scramble is Fibonacci hashing.
func scramble(node graph.Node) uint32 { return uint32(node+1) * 0x9E3779B1 }
