package query

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"example.com/treeline/event"
	"example.com/treeline/graph"
)

// end is one node of some pairs.
type end struct {
	node     graph.Node
	isStored bool
	arcs     [2][2]graph.Arcs // by direction and sign
	values   []float64
	vector   []float32
}

func (f *Features) describe(g *graph.View, id string) *end {
	e := new(end)
	e.node, e.isStored = g.FindStored(id)
	if e.isStored {
		for _, direction := range [...]graph.Direction{graph.Out, graph.In} {
			e.arcs[direction] = [2]graph.Arcs{g.Arcs(direction, e.node), g.Unwalked(direction, e.node)}
		}
	}
	age := 0.0
	for _, direction := range g.Directions() {
		var all []graph.Edge
		isHub := false
		for sign, arcs := range e.arcs[direction] {
			degree, first := float64(len(arcs.Heads)), len(all)
			if len(arcs.Heads) > mostRead {
				e.values, isHub = append(e.values, degree, hubWeight(arcs, sign), null), true
				continue
			}
			for _, other := range arcs.Heads {
				all = e.appendEdges(all, g, direction, other)
			}
			e.values = append(e.values, degree, weightOf(all[first:]), recencyOf(g, all[first:]))
		}
		first := len(e.values)
		e.values = appendTrend(e.values, g, all)
		for _, kind := range f.kinds {
			own := ofKind(all, kind)
			e.values = append(e.values, float64(len(own)), weightOf(own))
		}
		for _, edge := range all {
			age = max(age, hoursSince(g, edge.Time))
		}
		for i := first; isHub && i < len(e.values); i++ {
			e.values[i], age = null, null // max keeps a NaN
		}
	}
	e.values = append(e.values, age)
	return e
}

// appendEdges appends the edges between the end and another node, in one direction.
func (e *end) appendEdges(edges []graph.Edge, g *graph.View, direction graph.Direction, other graph.Node) []graph.Edge {
	if direction == graph.Out {
		return g.AppendEdges(edges, e.node, other)
	}
	return g.AppendEdges(edges, other, e.node)
}

// hubWeight takes the sum that the graph keeps of walked pairs. Only ten digits are free of the order of its terms.
func hubWeight(arcs graph.Arcs, sign int) float64 {
	if sign == negative {
		return null
	}
	total := finite(arcs.Total().Mean(len(arcs.Heads)) * float64(len(arcs.Heads)))
	total, _ = strconv.ParseFloat(strconv.FormatFloat(total, 'e', 9, 64), 64)
	return finite(total)
}

// appendTrend appends the sum of the edges' recencies with the signs of their weights, their mean weight, and that of the newest.
func appendTrend(values []float64, g *graph.View, edges []graph.Edge) []float64 {
	activity := sumOf(edges, func(e graph.Edge) float64 { return float64(cmp.Compare(e.Weight, 0)) / (1 + hoursSince(g, e.Time)) })
	var newest []graph.Edge
	for _, e := range edges {
		if len(newest) == 0 || e.Time > newest[0].Time {
			newest = append(newest[:0], e)
		} else if e.Time == newest[0].Time {
			newest = append(newest, e)
		}
	}
	return append(values, activity, ratio(weightOf(edges), float64(len(edges))), ratio(weightOf(newest), float64(len(newest))))
}

func (f *Features) appendEdge(row []float64, g *graph.View, from, to *end) []float64 {
	var edges []graph.Edge
	if from.isStored && to.isStored {
		edges = g.AppendEdges(nil, from.node, to.node)
	}
	row = append(row, weightOf(edges), recencyOf(g, edges))
	for _, kind := range f.kinds {
		row = append(row, weightOf(ofKind(edges, kind)))
	}
	return row
}

func ofKind(edges []graph.Edge, kind event.Kind) (own []graph.Edge) {
	for _, e := range edges {
		if e.Kind == kind {
			own = append(own, e)
		}
	}
	return own
}

func weightOf(edges []graph.Edge) float64 {
	return sumOf(edges, func(e graph.Edge) float64 { return e.Weight })
}

// recencyOf falls from 1 with the age of the newest edge, so that having none is simply 0.
func recencyOf(g *graph.View, edges []graph.Edge) (recency float64) {
	for _, e := range edges {
		recency = max(recency, 1/(1+hoursSince(g, e.Time)))
	}
	return recency
}

// hoursSince goes by the graph's clock, which a backfill has too.
func hoursSince(g *graph.View, time int64) float64 {
	return max(0, float64(g.Time())-float64(time)) / 3.6e6
}

// sumOf adds its terms in order of size, so that no bit depends on how the nodes are numbered.
func sumOf[T any](items []T, term func(T) float64) (sum float64) {
	terms := make([]float64, len(items))
	for i, item := range items {
		terms[i] = finite(term(item))
	}
	slices.Sort(terms)
	for _, x := range terms {
		sum += x
	}
	return finite(sum)
}

// ratio is 0 where the divisor is.
func ratio(x, divisor float64) float64 {
	if divisor == 0 {
		return 0
	}
	return finite(x / divisor)
}

func finite(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }
