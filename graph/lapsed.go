package graph

import (
	"maps"
	"slices"

	"example.com/treeline/event"
)

// Lapsed is an edge with a summed weight that has expired. It is remembered for one more TTL: an insert that was
// in time may arrive after newer changes to other edges have moved the clock, and must then add to the sum.
type Lapsed struct {
	Src, Dst string
	Weight   float64
	Time     int64
	Kind     event.Kind
}

// lapsedEdges is keyed by ids, because a Compact may forget the nodes.
type lapsedEdges struct {
	edges map[lapsedKey]Lapsed
	swept int64 // the horizon when old ones were last forgotten
}

type lapsedKey struct {
	src, dst string
	kind     event.Kind
}

func (g *Graph) lapsedKey(src, dst string, kind event.Kind) lapsedKey {
	if !g.Directed() && dst < src {
		return lapsedKey{dst, src, kind}
	}
	return lapsedKey{src, dst, kind}
}

func (g *Graph) rememberLapsed(e Lapsed) {
	if !g.options.Sum || g.options.TTL <= 0 {
		return
	}
	if g.lapsed.edges == nil {
		g.lapsed = lapsedEdges{map[lapsedKey]Lapsed{}, g.expiry.horizon()}
	}
	key := g.lapsedKey(e.Src, e.Dst, e.Kind)
	e.Src, e.Dst = key.src, key.dst
	g.lapsed.edges[key] = e
}

// takeLapsed forgets an edge, and returns what was known of it.
func (g *Graph) takeLapsed(src, dst string, kind event.Kind) (e Lapsed, found bool) {
	if len(g.lapsed.edges) == 0 {
		return e, false
	}
	key := g.lapsedKey(src, dst, kind)
	e, found = g.lapsed.edges[key]
	delete(g.lapsed.edges, key)
	return e, found && !g.removals.covers(src, dst, kind, -1, e.Time)
}

func (g *Graph) sweepLapsed() {
	horizon, ttl := g.expiry.horizon(), g.options.TTL
	if len(g.lapsed.edges) > 0 && horizon > g.lapsed.swept+ttl/4 {
		maps.DeleteFunc(g.lapsed.edges, func(_ lapsedKey, e Lapsed) bool { return e.Time <= horizon-ttl })
		g.lapsed.swept = horizon
	}
}

// Lapsed returns the expired edges that are still remembered. A View and they make up the state of the graph.
func (g *Graph) Lapsed() []Lapsed { return slices.Collect(maps.Values(g.lapsed.edges)) }
