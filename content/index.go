package content

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/treeline/attribute"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/pattern"
)

// Index has each node's terms, and each term's nodes. It never changes, so any goroutine may read it.
// A nil Index has no terms.
type Index struct {
	*base
	// These are of the nodes whose attributes have changed since the base was made.
	changed  graph.Set
	recent   map[graph.Node][]Term
	postings map[int32][]graph.Node
	targets  graph.Set
}

// Term is one that several nodes have, with its weight for one of them. The squares of a node's weights add up to 1.
type Term struct {
	ID     int32
	Weight float32
}

// Role sorts a term's nodes by what they are good for.
type Role int

// A node may have several roles.
const (
	Targets   Role = iota // have links to them, and come in order of those
	Newcomers             // may be listed and have at most one, or are on trial; the newest first
	Sources               // link to others; the newest first
	roles
)

// base is an index of one view.
type base struct {
	schema
	nodes, edges int
	sides        sides
	planes       map[uint64]kernel.Matrix // for each embedding, random ones that hash it

	ids      map[uint64]int32
	rarities []float32
	terms    []Term
	starts   []int32 // by node, in terms
	holders  [roles][]graph.Node
	firsts   [roles][]int32          // by term, in holders
	popular  map[uint64][]graph.Node // by fingerprint
}

const (
	// An embedding becomes a term for each band: which side it lies on of so many planes (SimHash). Two at a cosine of
	// 0.9 share two in five of them, and two at right angles one in 64.
	bands, bandBits = 16, 6
	// mostRead terms of a node are kept, the rarest.
	mostRead = 64
	// originals are remembered for each set of terms, among so many of the most linked-to nodes.
	originals, mostPopular = 3, 1 << 16
)

// OnTrial picks a few nodes, whose edges a ranker's fit hides to learn what becomes of one that has none.
func OnTrial(node graph.Node) bool { return uint32(node)*0x9E3779B1>>27 == 0 }

func newIndex(g *graph.View, names pattern.List, bothWays bool, workers pool.Pool) *Index {
	b := &base{schema: newSchema(g, names), edges: g.Edges(), sides: newSides(g, bothWays), planes: map[uint64]kernel.Matrix{}}
	b.nodes, _ = g.AttributeSize()
	for key, mean := range b.Means {
		planes, random := kernel.NewMatrix(len(mean), bands*bandBits), rand.New(rand.NewPCG(key, 1))
		for i := range planes.Data {
			planes.Data[i] = float32(random.NormFloat64())
		}
		b.planes[key] = planes
	}
	turn, x := workers.Begin(), &Index{base: b}
	var s scratch
	counts := map[uint64]int32{}
	var shared []uint64
	for _, set := range g.AllAttributes() {
		turn.GiveWay()
		for _, term := range b.hash(&s, set) {
			if counts[term.hash]++; counts[term.hash] == 2 {
				shared = append(shared, term.hash)
			}
		}
	}
	b.ids, b.starts = make(map[uint64]int32, len(shared)), make([]int32, g.Len()+1)
	for id, hash := range shared {
		b.ids[hash], b.rarities = int32(id), append(b.rarities, rarity(int(counts[hash]), b.nodes))
	}
	for node := range graph.Node(g.Len()) {
		if set := g.Attributes(node); set != "" {
			turn.GiveWay()
			b.terms = b.appendTerms(b.terms, &s, set)
			x.targets.Put(node, b.sides.isTarget(g, node))
		}
		b.starts[node+1] = int32(len(b.terms))
	}
	x.post(g)
	return x
}

// hash returns a set's terms, with those that stand for its embeddings.
func (b *base) hash(s *scratch, set attribute.Set) []hashed {
	b.read(&s.reading, set)
	for _, e := range s.embeddings {
		s.sum.Reset(1, bands*bandBits)
		kernel.Gather(s.sum.Row(0), b.planes[e.key], dense.Indexes(len(e.values)), e.values)
		for band := range bands {
			code := uint64(band)
			for _, x := range s.sum.Row(0)[band*bandBits:][:bandBits] {
				code = code<<1 | uint64(math.Float32bits(x)>>31)
			}
			s.terms = append(s.terms, hashed{e.key ^ (code+1)*0x9E3779B97F4A7C15, 0.5})
		}
	}
	return s.terms
}

func (b *base) appendTerms(terms []Term, s *scratch, set attribute.Set) []Term {
	first := len(terms)
	for _, term := range b.hash(s, set) {
		if id, found := b.ids[term.hash]; found {
			terms = append(terms, Term{id, term.weight * b.rarities[id]})
		}
	}
	if len(terms)-first > mostRead {
		slices.SortStableFunc(terms[first:], func(a, b Term) int { return cmp.Compare(b.Weight, a.Weight) })
		terms = terms[:first+mostRead]
	}
	squares := 1e-20
	for _, term := range terms[first:] {
		squares += float64(term.Weight * term.Weight)
	}
	for i := first; i < len(terms); i++ {
		terms[i].Weight /= float32(math.Sqrt(squares))
	}
	return terms
}

// post fills in each term's nodes.
func (x *Index) post(g *graph.View) {
	var members [roles][]graph.Node
	links := func(node graph.Node) int { return len(g.Arcs(graph.In, node).Heads) }
	for _, node := range slices.Backward(slices.Collect(g.Described().All())) {
		isTarget := x.targets.Has(node)
		for role, has := range [roles]bool{links(node) > 0, isTarget && (links(node) <= 1 || OnTrial(node)), !isTarget || len(g.Arcs(graph.Out, node).Heads) > 0} {
			if has {
				members[role] = append(members[role], node)
			}
		}
	}
	slices.SortFunc(members[Targets], func(a, b graph.Node) int { return cmp.Or(links(b)-links(a), int(a-b)) })
	for role, nodes := range members {
		firsts := make([]int32, len(x.rarities)+2)
		for _, node := range nodes {
			for _, term := range x.Terms(node) {
				firsts[term.ID+2]++
			}
		}
		for id := range x.rarities {
			firsts[id+2] += firsts[id+1]
		}
		holders := make([]graph.Node, firsts[len(firsts)-1])
		for _, node := range nodes {
			for _, term := range x.Terms(node) {
				holders[firsts[term.ID+1]] = node
				firsts[term.ID+1]++
			}
		}
		x.holders[role], x.firsts[role] = holders, firsts
	}
	x.popular = map[uint64][]graph.Node{}
	for _, node := range members[Targets][:min(len(members[Targets]), mostPopular)] {
		if key := x.Fingerprint(node); len(x.popular[key]) < originals {
			x.popular[key] = append(x.popular[key], node)
		}
	}
}

// with returns the index after some nodes' attributes have changed. A term that the base lacks waits for the next.
func (x *Index) with(g *graph.View, nodes []graph.Node) *Index {
	next := &Index{x.base, slices.Clone(x.changed), map[graph.Node][]Term{}, map[int32][]graph.Node{}, slices.Clone(x.targets)}
	maps.Copy(next.recent, x.recent)
	maps.Copy(next.postings, x.postings)
	var s scratch
	for _, node := range nodes {
		before, terms := x.Terms(node), x.appendTerms(nil, &s, g.Attributes(node))
		next.changed.Add(node)
		next.recent[node] = terms
		next.targets.Put(node, x.sides.isTarget(g, node))
		for _, term := range terms {
			if !slices.ContainsFunc(before, func(old Term) bool { return old.ID == term.ID }) {
				next.postings[term.ID] = append(next.postings[term.ID], node) // older indexes do not read past their own ends
			}
		}
	}
	return next
}

// Nodes returns about how many have attributes.
func (x *Index) Nodes() int {
	if x == nil {
		return 0
	}
	return x.nodes
}

// Terms returns a node's.
func (x *Index) Terms(node graph.Node) []Term {
	switch {
	case x == nil || node < 0:
	case x.changed.Has(node):
		return x.recent[node]
	case int(node) < len(x.starts)-1:
		return x.terms[x.starts[node]:x.starts[node+1]]
	}
	return nil
}

// IsTarget reports whether a node that has attributes is of a kind that others link to, whether or not any does.
func (x *Index) IsTarget(node graph.Node) bool { return x != nil && x.targets.Has(node) }

// Fingerprint is the same for nodes with the same terms.
func (x *Index) Fingerprint(node graph.Node) (sum uint64) {
	for _, term := range x.Terms(node) {
		hash := uint64(term.ID+1) * 0x9E3779B97F4A7C15
		sum += (hash ^ hash>>29) * 0xBF58476D1CE4E5B9
	}
	return sum
}

// Originals returns the few most linked-to nodes that have the same terms as a node.
func (x *Index) Originals(node graph.Node) []graph.Node { return x.popular[x.Fingerprint(node)] }
