package query

import (
	"math"
	"slices"

	"example.com/treeline/graph"
)

// appendPaths appends what the nodes between two ends say: how many they are, how many paths of two steps lead from src
// to dst for each sign of each step, and for each direction at each end the weight that they have with dst.
func appendPaths(row []float64, g *graph.View, src, dst *end) []float64 {
	row = append(row, count(common(slices.Concat(src.arcs[0][:], src.arcs[1][:]), slices.Concat(dst.arcs[0][:], dst.arcs[1][:]))))
	for _, first := range src.arcs[graph.Out] {
		for _, second := range dst.arcs[graph.In] {
			row = append(row, count(common([]graph.Arcs{first}, []graph.Arcs{second})))
		}
	}
	for _, first := range g.Directions() {
		for _, second := range g.Directions() {
			row = append(row, weightVia(g, src, first, dst, second))
		}
	}
	return row
}

// weightVia is the mean weight between dst and the nodes between, each counted by its weight with src, sign and all.
// From out to in, it is what those whom src trusts say of dst.
func weightVia(g *graph.View, src *end, first graph.Direction, dst *end, second graph.Direction) float64 {
	between, known := common(src.arcs[first][:], dst.arcs[second][:])
	if !known {
		return null
	}
	steps := make([][2]float64, len(between))
	var edges []graph.Edge
	for i, node := range between {
		edges = src.appendEdges(edges[:0], g, first, node)
		steps[i][0] = weightOf(edges)
		edges = dst.appendEdges(edges[:0], g, second, node)
		steps[i][1] = weightOf(edges)
	}
	products := sumOf(steps, func(s [2]float64) float64 { return s[0] * s[1] })
	return ratio(products, sumOf(steps, func(s [2]float64) float64 { return math.Abs(s[0]) }))
}

func count(nodes []graph.Node, known bool) float64 {
	if !known {
		return null
	}
	return float64(len(nodes))
}

// common returns the heads that two sets of arcs share. It reads only the smaller, and gives up between two hubs.
func common(a, b []graph.Arcs) (nodes []graph.Node, known bool) {
	longest := func(lists []graph.Arcs) (length int) {
		for _, arcs := range lists {
			length = max(length, len(arcs.Heads))
		}
		return length
	}
	if longest(a) > longest(b) {
		a, b = b, a
	}
	if longest(a) > mostRead {
		return nil, false
	}
	for i, arcs := range a {
		for _, node := range arcs.Heads {
			holds := func(other graph.Arcs) bool { return other.Has(node) }
			if slices.ContainsFunc(b, holds) && !slices.ContainsFunc(a[:i], holds) {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes, true
}
