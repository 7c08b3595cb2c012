// Package content turns the nodes' attributes into numbers. A [Model] makes the attribute block of a vector, and an
// [Index] finds the nodes that are alike. A [Tracker] keeps both current for an engine.
package content

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/attribute"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/pattern"
)

const (
	// mostKnots are quantiles of a number's values. One with no more values than that has a knot at each.
	mostKnots = 12
	// A schema reads so many nodes, and takes embeddings until they have so many values in all.
	schemaNodes, mostEmbedded = 8192, 8192
	// What fewer nodes have compares with little, and a space would tell their own values after they have gone.
	leastNodes = 10
)

// schema is what it takes to read numbers, which only mean something beside their like. It has hashes in the place of names.
type schema struct {
	Knots map[uint64][]float64 `json:"knots"` // of each number, rising
	Means map[uint64][]float32 `json:"means"` // of each embedding, at length 1, by embeddingKey

	names pattern.List // that count
}

func embeddingKey(name uint64, length int) uint64 { return name + uint64(length) }

// sampleOf returns about so many of the nodes that have attributes, by the hash of their ids.
func sampleOf(g *graph.View, wanted int) (nodes []graph.Node) {
	all, _ := g.AttributeSize()
	for node := range g.Described().All() {
		if all <= wanted || xxhash.Sum64String(g.Name(node))%uint64(all) < uint64(wanted) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func newSchema(g *graph.View, names pattern.List) schema {
	s := schema{Knots: map[uint64][]float64{}, Means: map[uint64][]float32{}, names: names}
	counts, embedded := map[uint64]float32{}, 0
	var r reading
	for _, node := range sampleOf(g, schemaNodes) {
		for name, value := range g.Attributes(node).All {
			if value.Len() == 0 || !names.Match(name) {
				continue
			}
			key := xxhash.Sum64String(name)
			if value.Type == attribute.Number {
				s.Knots[key] = append(s.Knots[key], value.At(0))
				continue
			}
			key = embeddingKey(key, value.Len())
			if s.Means[key] == nil && embedded+value.Len() <= mostEmbedded {
				s.Means[key], embedded = make([]float32, value.Len()), embedded+value.Len()
			}
			r.values = r.values[:0]
			for i, x := range r.appendUnit(value)[:len(s.Means[key])] {
				s.Means[key][i] += x
			}
			counts[key]++
		}
	}
	maps.DeleteFunc(s.Means, func(key uint64, _ []float32) bool { return counts[key] < leastNodes })
	maps.DeleteFunc(s.Knots, func(_ uint64, values []float64) bool { return len(values) < leastNodes })
	for key, mean := range s.Means {
		dense.Scale(mean, 1/(counts[key]+1)) // the one more leaves equal embeddings their direction
	}
	for key, values := range s.Knots {
		s.Knots[key] = knotsOf(values)
	}
	return s
}

// knotsOf returns the quantiles of at least leastNodes values, or each value if they are few.
func knotsOf(values []float64) (knots []float64) {
	slices.Sort(values)
	var places []int
	for first := 0; first < len(values) && len(places) <= mostKnots; {
		end := sort.Search(len(values), func(i int) bool { return values[i] > values[first] })
		places, first = append(places, (first+end)/2), end
	}
	if len(places) > mostKnots {
		places = places[:mostKnots]
		for i := range places {
			places[i] = (2*i + 1) * len(values) / (2 * mostKnots)
		}
	}
	for _, place := range places {
		first := max(0, min(place-leastNodes/2, len(values)-leastNodes))
		knots = append(knots, blurred(values[first:][:leastNodes]))
	}
	slices.Sort(knots)
	return slices.Compact(knots)
}

// blurred returns the median of some sorted values, with as few digits as keep it between the first and the last.
// A knot outlasts the erasure of any node, and so must tell of them all and not of one.
func blurred(values []float64) float64 {
	for digits := 0; ; digits++ {
		x, _ := strconv.ParseFloat(strconv.FormatFloat(values[len(values)/2], 'e', digits, 64), 64)
		if values[0] <= x && x <= values[len(values)-1] {
			return x
		}
	}
}

// reading is one node's attributes as terms and embeddings. Its memory serves for the next.
type reading struct {
	terms      []hashed // a text, a boolean, or a knot beside a number
	embeddings []embedding
	values     []float32
}

type hashed struct {
	hash   uint64
	weight float32
}

type embedding struct {
	key    uint64
	values []float32 // less the mean, at length 1
}

// read takes a term that a list repeats only once.
func (s *schema) read(r *reading, set attribute.Set) {
	r.terms, r.embeddings, r.values = r.terms[:0], r.embeddings[:0], r.values[:0]
	for name, value := range set.All {
		if !s.names.Match(name) {
			continue
		}
		switch key := xxhash.Sum64String(name); value.Type {
		case attribute.Text, attribute.Texts:
			first := len(r.terms)
			for text := range value.Texts() {
				r.terms = append(r.terms, hashed{attribute.Hash(key, text), 1})
			}
			slices.SortFunc(r.terms[first:], func(a, b hashed) int { return cmp.Compare(a.hash, b.hash) })
			r.terms = r.terms[:first+len(slices.Compact(r.terms[first:]))]
		case attribute.Bool:
			r.terms = append(r.terms, hashed{attribute.Hash(^key, strconv.FormatBool(value.IsTrue())), 1})
		case attribute.Number:
			r.addNumber(key, s.Knots[key], value.At(0))
		default:
			r.addEmbedding(embeddingKey(key, value.Len()), s.Means, value)
		}
	}
}

// addNumber shares a number between the knots on either side, so that near ones are alike.
func (r *reading) addNumber(key uint64, knots []float64, x float64) {
	above, isKnot := slices.BinarySearch(knots, x)
	add := func(knot int, share float64) {
		r.terms = append(r.terms, hashed{attribute.Hash(^key, strconv.Itoa(knot)), float32(math.Sqrt(share))})
	}
	switch {
	case len(knots) == 0:
	case isKnot || above == 0 || above == len(knots):
		add(min(above, len(knots)-1), 1)
	default:
		share := (x/2 - knots[above-1]/2) / max(knots[above]/2-knots[above-1]/2, math.SmallestNonzeroFloat64)
		add(above-1, 1-share)
		add(above, share)
	}
}

func (r *reading) addEmbedding(key uint64, means map[uint64][]float32, value attribute.Value) {
	if len(means[key]) != value.Len() {
		return
	}
	values := r.appendUnit(value)
	if dense.Norm(values) == 0 {
		return
	}
	for i, x := range means[key] {
		values[i] -= x
	}
	r.embeddings = append(r.embeddings, embedding{key, dense.Normalize(values)})
}

// appendUnit returns a list of numbers at length 1, however large they are.
func (r *reading) appendUnit(value attribute.Value) []float32 {
	first, largest := len(r.values), math.SmallestNonzeroFloat64
	for x := range value.Numbers() {
		largest = max(largest, math.Abs(x))
	}
	for x := range value.Numbers() {
		r.values = append(r.values, float32(x/largest))
	}
	return dense.Normalize(r.values[first:])
}

// rarity is the weight of a term that so many of some nodes have.
func rarity(count, nodes int) float32 { return float32(math.Log1p(float64(nodes) / float64(count))) }
