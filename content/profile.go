package content

import (
	"cmp"
	"math"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
)

// Facets is how many sums of terms a profile holds, so that one look at a node compares it with them all.
const Facets = 6

// Likeness has a number for each facet.
type Likeness [Facets]float32

// Profile is weighted sums of some nodes' terms. It is one goroutine's, and must be Reset before each use.
type Profile struct {
	index   *Index
	cells   [1 << profileBits]uint16 // one more than a place in entries, or 0
	entries []entry
	lead    []Term
	found   []graph.Node
}

type entry struct {
	id      int32
	weights Likeness
}

const (
	profileBits = 11
	// leadingTerms of a profile are searched.
	leadingTerms = 8
)

// Reset empties the profile. With nil it lets go of its index.
func (p *Profile) Reset(x *Index) {
	if len(p.entries) > 0 {
		clear(p.cells[:])
	}
	p.index, p.entries = x, p.entries[:0]
}

func (p *Profile) cell(id int32) *uint16 {
	for i := uint32(id) * 0x9E3779B1 >> (32 - profileBits); ; i++ {
		if cell := &p.cells[i%uint32(len(p.cells))]; *cell == 0 || p.entries[*cell-1].id == id {
			return cell
		}
	}
}

// Add adds a node's terms to each facet at a weight. Once it has a thousand, it takes no new ones.
func (p *Profile) Add(node graph.Node, weights Likeness) {
	for _, term := range p.index.Terms(node) {
		cell := p.cell(term.ID)
		if *cell == 0 && len(p.entries) < len(p.cells)/2 {
			p.entries = append(p.entries, entry{id: term.ID})
			*cell = uint16(len(p.entries))
		}
		for k := 0; *cell != 0 && k < Facets; k++ {
			p.entries[*cell-1].weights[k] += weights[k] * term.Weight
		}
	}
}

// Finish scales each facet to length 1. It must follow the last Add.
func (p *Profile) Finish() {
	var scales Likeness
	for i := range p.entries {
		for k, weight := range p.entries[i].weights {
			scales[k] += weight * weight
		}
	}
	for k, squares := range scales {
		scales[k] = float32(1 / math.Sqrt(float64(squares)+1e-20))
	}
	for i := range p.entries {
		for k, scale := range scales {
			p.entries[i].weights[k] *= scale
		}
	}
}

// Compare returns the cosine between a node's terms and each facet.
func (p *Profile) Compare(node graph.Node) (cosines Likeness) {
	for _, term := range p.index.Terms(node) {
		if cell := *p.cell(term.ID); cell != 0 {
			for k, weight := range &p.entries[cell-1].weights {
				cosines[k] += weight * term.Weight
			}
		}
	}
	return cosines
}

// Cosine returns that between two nodes' terms.
func (p *Profile) Cosine(a, b graph.Node) (cosine float32) {
	for _, x := range p.index.Terms(a) {
		for _, y := range p.index.Terms(b) {
			if x.ID == y.ID {
				cosine += x.Weight * y.Weight
			}
		}
	}
	return cosine
}

// Dot is the sum of the products.
func (l *Likeness) Dot(other *Likeness) (sum float32) {
	for k := range l {
		sum += l[k] * other[k]
	}
	return sum
}

// Search returns up to n nodes that are allowed and most like a blend of the facets, the best first. It reads about so
// many of the nodes that have the leading terms in a role. One whose attributes have just changed counts in every role.
func (p *Profile) Search(blend Likeness, role Role, n, budget int, allows func(graph.Node) bool) []topk.Item[graph.Node, float32] {
	x, best := p.index, topk.New[graph.Node, float32](n)
	p.lead = p.lead[:0]
	for i := range p.entries {
		if weight := blend.Dot(&p.entries[i].weights); weight > 0 {
			p.lead = append(p.lead, Term{p.entries[i].id, weight})
		}
	}
	slices.SortFunc(p.lead, func(a, b Term) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), int(a.ID-b.ID)) })
	lead := p.lead[:min(len(p.lead), leadingTerms*(1+budget/1024))]
	p.found = p.found[:0]
	for i, term := range lead {
		recent, holders := x.postings[term.ID], x.holders[role][x.firsts[role][term.ID]:x.firsts[role][term.ID+1]]
		limit := max(0, budget-len(p.found)) / min(3, len(lead)-i) // the weightier terms get more
		p.found = append(append(p.found, recent[max(0, len(recent)-limit):]...), holders[:min(len(holders), limit)]...)
	}
	for _, node := range graph.Distinct(p.found) {
		cosines := p.Compare(node)
		if score := blend.Dot(&cosines); score > 0 && best.Admits(score) && allows(node) {
			best.Add(node, score)
		}
	}
	return best.Sorted()
}
