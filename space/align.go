package space

import (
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
)

// Sampled is how many of an embedding's nodes are held against the origin.
const Sampled = wantedReferences

// Embedding is a new factorization, before its rotation.
type Embedding struct {
	// IDs and Vectors are some nodes whose vectors are at hand. The first make the best references.
	IDs     []string
	Vectors [][]float32
	// LocalBlocks are those of the first [Sampled] IDs, not rotated. They are needed if the space has such blocks.
	LocalBlocks [][]float32
	// Has reports whether any other node has an edge, and Compute returns the vectors of such nodes, at some cost.
	Has     func(id string) bool
	Compute func(ids []string) [][]float32

	Edges    int
	BothWays bool
	Workers  int
}

func (e *Embedding) localBlock(i int) []float32 {
	if e.LocalBlocks == nil {
		return nil
	}
	return e.LocalBlocks[i]
}

// Alignment is how an embedding lies in a space.
type Alignment struct {
	// Rotation is an orthogonal matrix, by rows, that the vectors are to be multiplied by. It is nil if no reference
	// has a vector.
	Rotation [][]float32
	// Fit is the median cosine between the rotated vectors and their references, or how near they lie to the origin if
	// that is less. It is 1 for a space with no references yet.
	Fit float64
	// Turnover is the share of the references that were in use, and whose nodes have lost their edges since.
	Turnover float64
	// Lost says why the rotated vectors cannot be compared with the space's earlier ones. It is nil if they can.
	Lost error

	space     *Space
	embedding *Embedding
	pairs     []pair
	atHand    int // so many of the pairs come first, and are of the embedding's IDs
	minNorm   float64
	sample    blocks // rotated, at length 1
	sampled   []int  // its places in the embedding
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
	if a.minNorm == 0 {
		return a
	}
	if len(s.References) == 0 {
		a.takeSample()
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
	a.takeSample()
	a.judge()
	return a
}

func (a *Alignment) takeSample() {
	s, e := a.space, a.embedding
	var globals, locals [][]float32
	for i, vector := range e.Vectors[:min(len(e.Vectors), Sampled)] {
		if dense.Norm(vector) < a.minNorm {
			continue
		}
		a.sampled = append(a.sampled, i)
		globals, locals = append(globals, vector), append(locals, e.localBlock(i))
	}
	workers := pool.New(e.Workers)
	a.sample.global = dense.NormalizeRows(rotated(workers, dense.FromRows(globals, s.Settings.GlobalDim()), a.Rotation))
	a.sample.local = dense.NormalizeRows(rotated(workers, dense.FromRows(locals, s.Settings.LocalDim), s.LocalRotation))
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
		} else if i < s.Used {
			a.Turnover += 1 / float64(s.Used)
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
	return a.rotateBy(a.Rotation, vectors)
}

func (a *Alignment) rotateBy(rotation, vectors [][]float32) [][]float32 {
	return dense.Rows(rotated(pool.New(a.embedding.Workers), dense.FromRows(vectors, a.space.Settings.GlobalDim()), rotation))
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
