package space

import (
	"fmt"
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
)

const (
	// wantedReferences are kept for nodes that are there, and as many again for nodes that may come back.
	wantedReferences = 4096
	// A node has really moved if its cosine to its reference is below this, and a space is lost if most have.
	leastCosine = 0.5
	// enoughPerDim references for each dimension fix a rotation well.
	enoughPerDim = 8
	// A vector below this share of the mean length is mostly round-off, and has no direction to speak of.
	negligible = 1e-3
	// A change of BothWays changes what vectors mean, so that a graph of more than youngEdges must fit closely.
	youngEdges, closeCosine = 1000, 0.9
)

// Embedding is a new factorization, before its rotation.
type Embedding struct {
	// IDs and Vectors are some nodes whose vectors are at hand. The first make the best references.
	IDs     []string
	Vectors [][]float32
	// Has reports whether any other node has an edge, and Compute returns the vectors of such nodes, at some cost.
	Has     func(id string) bool
	Compute func(ids []string) [][]float32

	Edges    int
	BothWays bool
	Workers  int
}

// Alignment is how an embedding lies in a space.
type Alignment struct {
	// Rotation is an orthogonal matrix, by rows, that the vectors are to be multiplied by. It is nil if no reference
	// has a vector.
	Rotation [][]float32
	// Fit is the median cosine between the rotated vectors and their references, and 1 for a space with none yet.
	Fit float64
	// Lost says why the rotated vectors cannot be compared with the space's earlier ones. It is nil if they can.
	Lost error

	space     *Space
	embedding *Embedding
	pairs     []pair
	atHand    int // so many of the pairs come first, and are of the embedding's IDs
	minNorm   float64
}

// pair is a reference with its node's new vector.
type pair struct {
	reference int
	vector    []float32
	cosine    float64
}

// Align finds the rotation that brings an embedding closest to the references.
func (s *Space) Align(e *Embedding) *Alignment {
	a := &Alignment{Fit: 1, space: s, embedding: e, minNorm: negligible * meanNorm(e.Vectors)}
	if a.minNorm == 0 || len(s.References) == 0 {
		return a
	}
	a.findPairs()
	from, onto := make([][]float32, len(a.pairs)), make([][]float32, len(a.pairs))
	for i, p := range a.pairs {
		from[i], onto[i] = p.vector, s.References[p.reference].Vector
	}
	a.Rotation = Rotation(from, onto, s.Settings.GlobalDim(), e.Workers)
	for i, vector := range a.rotate(from) {
		a.pairs[i].vector, a.pairs[i].cosine = vector, cosine(vector, onto[i])
	}
	a.Fit, _ = a.medianCosine(func(Reference) bool { return true })
	a.Lost = a.judge()
	return a
}

// Rotation returns, by rows, the orthogonal matrix that brings vectors closest in angle to others (orthogonal
// Procrustes). It is nil if no vector is nonzero on both sides.
func Rotation(from, onto [][]float32, dim, workers int) [][]float32 {
	rotation, ok := dense.Procrustes(pool.New(workers), dense.FromRows(from, dim), dense.FromRows(onto, dim))
	if !ok {
		return nil
	}
	return dense.Rows(rotation)
}

func (a *Alignment) findPairs() {
	s, e := a.space, a.embedding
	atHand := make(map[string][]float32, len(e.IDs))
	for i, id := range e.IDs {
		atHand[id] = e.Vectors[i]
	}
	var others []int
	for i, r := range s.References {
		if vector, found := atHand[r.ID]; found {
			a.addPair(i, vector)
		} else if e.Has(r.ID) {
			others = append(others, i)
		}
	}
	a.atHand = len(a.pairs)
	if enough := enoughPerDim * s.Settings.GlobalDim(); a.atHand < enough {
		ids := make([]string, min(len(others), 3*enough))
		for k := range ids {
			ids[k] = s.References[others[k]].ID
		}
		for k, vector := range e.Compute(ids) {
			a.addPair(others[k], vector)
		}
	}
}

func (a *Alignment) addPair(reference int, vector []float32) {
	if dense.Norm(vector) >= a.minNorm {
		a.pairs = append(a.pairs, pair{reference: reference, vector: vector})
	}
}

func (a *Alignment) rotate(vectors [][]float32) [][]float32 {
	dim := a.space.Settings.GlobalDim()
	rotated := dense.FromRows(vectors, dim)
	if a.Rotation != nil {
		rotated = dense.Mul(pool.New(a.embedding.Workers), rotated, dense.FromRows(a.Rotation, dim))
	}
	return dense.Rows(rotated)
}

func (a *Alignment) medianCosine(counts func(Reference) bool) (median float64, count int) {
	var cosines []float64
	for _, p := range a.pairs {
		if counts(a.space.References[p.reference]) {
			cosines = append(cosines, p.cosine)
		}
	}
	if len(cosines) == 0 {
		return 0, 0
	}
	slices.Sort(cosines)
	return cosines[len(cosines)/2], len(cosines)
}

func (a *Alignment) judge() error {
	s, e := a.space, a.embedding
	if needed := max(1, min(s.Settings.GlobalDim(), s.Used/4)); len(a.pairs) < needed {
		return fmt.Errorf("only %d of the %d reference nodes of space %s have a vector, and it takes %d", len(a.pairs), len(s.References), s.ID, needed)
	}
	// Nodes are expected to move while the graph doubles, so references from before that prove nothing.
	fit, count := a.medianCosine(func(r Reference) bool { return r.Edges == 0 || e.Edges <= 2*r.Edges })
	least := leastCosine
	if s.BothWays != e.BothWays && e.Edges > youngEdges {
		least = closeCosine
	}
	if fit < least && 4*count > len(a.pairs) {
		return fmt.Errorf("the median cosine to the reference vectors of space %s is %.2f, and it takes %.2f", s.ID, fit, least)
	}
	return nil
}

// Next returns the space that later embeddings are aligned to, without a basis. Nodes that have really moved are
// recorded anew, and new ones are added.
func (a *Alignment) Next() *Space {
	s, e := a.space, a.embedding
	if a.minNorm == 0 {
		return s.WithBasis(nil)
	}
	// Those in use come first, so those that have been out of use for longest are the first to go.
	var references []Reference
	taken := make(map[string]bool, len(s.References))
	for i, p := range a.pairs {
		r := s.References[p.reference]
		if r.Edges == 0 {
			r.Edges = e.Edges
		}
		// In a graph that has lost most of its edges every node seems to have moved, and it may yet be reloaded.
		if p.cosine < leastCosine && i < a.atHand && 2*e.Edges >= r.Edges {
			r = Reference{r.ID, slices.Clone(p.vector), e.Edges}
		}
		references, taken[r.ID] = append(references, r), true
	}
	var idle []Reference
	for _, r := range s.References {
		if !taken[r.ID] {
			idle, taken[r.ID] = append(idle, r), true
		}
	}
	references = append(references, a.newReferences(taken)...)
	next := &Space{ID: s.ID, Settings: s.Settings, BothWays: e.BothWays, Used: len(references), Ranker: s.Ranker}
	references = append(references, idle...)
	next.References = references[:min(len(references), 2*wantedReferences)]
	return next
}

func (a *Alignment) newReferences(taken map[string]bool) (references []Reference) {
	e := a.embedding
	var vectors [][]float32
	for i, id := range e.IDs {
		if a.atHand+len(references) < wantedReferences && !taken[id] && dense.Norm(e.Vectors[i]) >= a.minNorm {
			references, vectors = append(references, Reference{ID: id, Edges: e.Edges}), append(vectors, e.Vectors[i])
		}
	}
	for i, vector := range a.rotate(vectors) {
		references[i].Vector = slices.Clone(vector) // or one that stays would keep all the others in memory
	}
	return references
}

func meanNorm(vectors [][]float32) float64 {
	var sum float64
	for _, vector := range vectors {
		sum += dense.Norm(vector)
	}
	return sum / float64(max(1, len(vectors)))
}

func cosine(a, b []float32) float64 {
	var dot float64
	for i := range a {
		dot += float64(a[i]) * float64(b[i])
	}
	return dot / max(1e-30, dense.Norm(a)*dense.Norm(b))
}
