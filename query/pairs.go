package query

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/vectors"
)

// mostRead edges of one node, in one direction and of one sign, are read. Past that, what needs them all is null:
// a sample would depend on the order in which the nodes arrived, and so differ between a service and a backfill.
const mostRead = 4096

// null stands for a feature that has no value.
var null = math.NaN()

// A pair is positive if it is walked, and negative if its weight is 0 or below.
const positive, negative = 0, 1

var signNames = [...]string{positive: "pos", negative: "neg"}

// Features describes pairs of nodes for a model. Their names depend on the settings alone, and their values on the graph's
// edges alone, but for the cosine.
type Features struct {
	Names      []string
	directions []graph.Direction
	kinds      []event.Kind // none if there is only one
}

// NewFeatures returns those of a deployment.
func NewFeatures(cfg *config.Config) *Features {
	f := &Features{directions: []graph.Direction{graph.Out}, kinds: kindsOf(cfg)}
	directionNames := []string{""}
	if cfg.Directed {
		f.directions, directionNames = []graph.Direction{graph.Out, graph.In}, []string{"out_", "in_"}
	}
	for _, end := range []string{"src_", "dst_"} {
		for _, direction := range directionNames {
			for _, sign := range signNames {
				f.Names = append(f.Names, end+direction+sign+"_degree", end+direction+sign+"_weight", end+direction+sign+"_idle")
			}
			for _, kind := range f.kinds {
				f.Names = append(f.Names, end+direction+"degree:"+nameOf(kind), end+direction+"weight:"+nameOf(kind))
			}
		}
		f.Names = append(f.Names, end+"age")
	}
	for _, edge := range []string{"edge_", "reverse_"}[:len(f.directions)] {
		f.Names = append(f.Names, edge+"weight", edge+"age")
		for _, kind := range f.kinds {
			f.Names = append(f.Names, edge+"weight:"+nameOf(kind))
		}
	}
	f.Names = append(f.Names, "common_neighbours", "paths_pos_pos", "paths_pos_neg", "paths_neg_pos", "paths_neg_neg", "cosine")
	return f
}

func kindsOf(cfg *config.Config) (kinds []event.Kind) {
	add := func(input string, records *config.Records) {
		kinds = append(kinds, event.NewKind(input, ""))
		for _, action := range records.Actions {
			kinds = append(kinds, event.NewKind(input, strings.ToLower(action.Word)))
		}
	}
	add("", &cfg.Records)
	for i := range cfg.Inputs {
		add(cfg.Inputs[i].Topic, &cfg.Inputs[i].Records)
	}
	if len(kinds) == 1 {
		return nil
	}
	return kinds
}

func nameOf(kind event.Kind) string {
	action := kind.Action()
	if action == "" {
		action = "insert"
	}
	if kind.Input() == "" {
		return action
	}
	return kind.Input() + "/" + action
}

// Of returns each pair's values in the order of the names, with NaN for null. It gets vectors from project.
func (f *Features) Of(g *graph.View, project func([]graph.Node) [][]float32, pairs []vectors.Pair) [][]float64 {
	ends := map[string]*end{}
	var walked []graph.Node
	endOf := func(id string) *end {
		if ends[id] == nil {
			ends[id] = f.describe(g, id)
			if e := ends[id]; e.isStored && g.Has(e.node) {
				walked = append(walked, e.node)
			}
		}
		return ends[id]
	}
	rows := make([][]float64, len(pairs))
	for i, pair := range pairs {
		src, dst := endOf(pair.Src), endOf(pair.Dst)
		row := append(append(make([]float64, 0, len(f.Names)), src.values...), dst.values...)
		row = f.appendEdge(row, g, src, dst)
		if g.Directed() {
			row = f.appendEdge(row, g, dst, src)
		}
		rows[i] = appendPaths(row, src, dst)
	}
	for i, vector := range project(walked) {
		ends[g.Name(walked[i])].vector = vector
	}
	for i, pair := range pairs {
		cosine := null
		if src, dst := ends[pair.Src].vector, ends[pair.Dst].vector; src != nil && dst != nil {
			cosine = vectors.Cosine(src, dst)
		}
		rows[i] = append(rows[i], cosine)
	}
	return rows
}

func (f *Features) named(values []float64) map[string]*float64 {
	features := make(map[string]*float64, len(values))
	for i, name := range f.Names {
		features[name] = nil
		if !math.IsNaN(values[i]) {
			features[name] = &values[i]
		}
	}
	return features
}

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
	var all tally
	for _, direction := range f.directions {
		byKind, isHub := make([]tally, len(f.kinds)), false
		for sign, arcs := range e.arcs[direction] {
			if len(arcs.Heads) > mostRead {
				weight := null
				if sign == positive {
					weight = rounded(arcs.Total().Mean(len(arcs.Heads)) * float64(len(arcs.Heads)))
				}
				e.values, isHub, all.isPartial = append(e.values, float64(len(arcs.Heads)), weight, null), true, true
				continue
			}
			var own tally
			var edges []graph.Edge
			for _, other := range arcs.Heads {
				if direction == graph.Out {
					edges = g.AppendEdges(edges[:0], e.node, other)
				} else {
					edges = g.AppendEdges(edges[:0], other, e.node)
				}
				f.count(edges, &own, byKind)
			}
			all.merge(own)
			e.values = append(e.values, float64(len(arcs.Heads)), rounded(own.weight), own.age(g, own.newest))
		}
		for _, t := range byKind {
			if isHub {
				e.values = append(e.values, null, null)
			} else {
				e.values = append(e.values, float64(t.edges), rounded(t.weight))
			}
		}
	}
	e.values = append(e.values, all.age(g, all.oldest))
	return e
}

// count adds some edges to a tally, and each to that of its kind.
func (f *Features) count(edges []graph.Edge, all *tally, byKind []tally) {
	for _, e := range edges {
		one := tally{edges: 1, weight: e.Weight, oldest: e.Time, newest: e.Time}
		all.merge(one)
		if k := slices.Index(f.kinds, e.Kind); k >= 0 {
			byKind[k].merge(one)
		}
	}
}

func (f *Features) appendEdge(row []float64, g *graph.View, from, to *end) []float64 {
	var all tally
	byKind := make([]tally, len(f.kinds))
	if from.isStored && to.isStored {
		f.count(g.AppendEdges(nil, from.node, to.node), &all, byKind)
	}
	row = append(row, all.weightOrNull(), all.age(g, all.newest))
	for _, t := range byKind {
		row = append(row, t.weightOrNull())
	}
	return row
}

// tally sums up some edges.
type tally struct {
	edges          int
	weight         float64
	oldest, newest int64
	isPartial      bool // there are others
}

func (t *tally) merge(other tally) {
	if other.edges == 0 {
		return
	}
	if t.edges == 0 {
		t.oldest, t.newest = other.oldest, other.newest
	}
	t.edges, t.weight = t.edges+other.edges, finite(t.weight+other.weight)
	t.oldest, t.newest = min(t.oldest, other.oldest), max(t.newest, other.newest)
}

func (t *tally) weightOrNull() float64 {
	if t.edges == 0 {
		return null
	}
	return rounded(t.weight)
}

// age returns the seconds from one of the tally's times to the graph's clock.
func (t *tally) age(g *graph.View, time int64) float64 {
	if t.edges == 0 || t.isPartial {
		return null
	}
	return max(0, float64(g.Time())-float64(time)) / 1000
}

func finite(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }

// rounded keeps ten digits of a sum, since the rest depend on the order of its terms.
func rounded(x float64) float64 {
	if x != math.Trunc(x) {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 9, 64), 64)
	}
	return finite(x)
}

// appendPaths appends the number of common neighbours, by edges of either direction and sign, and then the number of
// paths of two steps from src to dst, for each sign of each step.
func appendPaths(row []float64, src, dst *end) []float64 {
	row = append(row, countCommon(src.neighbours(), dst.neighbours()))
	for _, first := range src.arcs[graph.Out] {
		for _, second := range dst.arcs[graph.In] {
			row = append(row, countCommon([][]graph.Node{first.Heads}, [][]graph.Node{second.Heads}))
		}
	}
	return row
}

func (e *end) neighbours() [][]graph.Node {
	out, in := e.arcs[graph.Out], e.arcs[graph.In]
	return [][]graph.Node{out[positive].Heads, out[negative].Heads, in[positive].Heads, in[negative].Heads}
}

// countCommon counts the nodes in both of two unions of sorted lists. It reads only the smaller, and is null between two hubs.
func countCommon(a, b [][]graph.Node) (common float64) {
	longest := func(lists [][]graph.Node) (length int) {
		for _, list := range lists {
			length = max(length, len(list))
		}
		return length
	}
	if longest(a) > longest(b) {
		a, b = b, a
	}
	if longest(a) > mostRead {
		return null
	}
	for i, list := range a {
		for _, node := range list {
			holds := func(other []graph.Node) bool { return has(other, node) }
			if slices.ContainsFunc(b, holds) && !slices.ContainsFunc(a[:i], holds) {
				common++
			}
		}
	}
	return common
}
