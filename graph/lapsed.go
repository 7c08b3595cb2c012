package graph

import (
	"maps"
	"slices"
)

// Lapsed is an edge with a summed weight that has expired. It is remembered for one more TTL: an insert that was
// in time may arrive after newer changes to other edges have moved the clock, and must then add to the sum.
type Lapsed struct {
	Src, Dst string
	Weight   float64
	Time     int64
}

// lapsedEdges is keyed by ids, because a Compact may forget the nodes.
type lapsedEdges struct {
	edges map[[2]string]Lapsed
	swept int64 // the horizon when old ones were last forgotten
}

func (g *Graph) lapsedKey(src, dst string) [2]string {
	if !g.Directed() && dst < src {
		return [2]string{dst, src}
	}
	return [2]string{src, dst}
}

func (g *Graph) rememberLapsed(e Lapsed) {
	if !g.options.Sum || g.options.TTL <= 0 {
		return
	}
	if g.lapsed.edges == nil {
		g.lapsed = lapsedEdges{map[[2]string]Lapsed{}, g.expiry.horizon()}
	}
	key := g.lapsedKey(e.Src, e.Dst)
	e.Src, e.Dst = key[0], key[1]
	g.lapsed.edges[key] = e
}

// takeLapsed forgets an edge, and returns what was known of it.
func (g *Graph) takeLapsed(src, dst string) (e Lapsed, found bool) {
	if len(g.lapsed.edges) > 0 {
		key := g.lapsedKey(src, dst)
		e, found = g.lapsed.edges[key]
		delete(g.lapsed.edges, key)
	}
	return e, found
}

func (g *Graph) sweepLapsed() {
	if horizon, ttl := g.expiry.horizon(), g.options.TTL; len(g.lapsed.edges) > 0 && horizon > g.lapsed.swept+ttl/4 {
		maps.DeleteFunc(g.lapsed.edges, func(_ [2]string, e Lapsed) bool { return e.Time <= horizon-ttl })
		g.lapsed.swept = horizon
	}
}

// Lapsed returns the expired edges that are still remembered. A Snapshot and they make up the state of the graph.
func (g *Graph) Lapsed() []Lapsed { return slices.Collect(maps.Values(g.lapsed.edges)) }
