package space

import (
	"slices"
	"strings"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
)

// Next returns the space that later embeddings are aligned to, without a basis. Nodes that have really moved are
// recorded anew, and new ones are added. Where nodes have left, the frame is turned back to the origin.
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
			r = Reference{ID: r.ID, Vector: slices.Clone(p.vector), Edges: e.Edges, Later: true}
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
	next := &Space{ID: s.ID, Settings: s.Settings, BothWays: e.BothWays, Used: len(references), Ranker: s.Ranker, Attributes: s.Attributes}
	references = append(references, idle...)
	next.References = references[:min(len(references), 2*wantedReferences)]
	next.Origin, next.LocalRotation = s.Origin, s.LocalRotation
	switch {
	case a.needsNewOrigin():
		next.Origin = newOrigin(pool.New(e.Workers), a.sample, e.Edges)
		for i := range next.References {
			next.References[i].Later = false
		}
	case a.Turnover > 0 && a.originApplies():
		a.turnToOrigin(next)
	}
	return next
}

// turnToOrigin turns the frame of a new space back towards its origin.
func (a *Alignment) turnToOrigin(next *Space) {
	workers := pool.New(a.embedding.Workers)
	first := map[string][]float32{}
	var later []int
	var vectors [][]float32
	for i, r := range next.References {
		if r.Later {
			later, vectors = append(later, i), append(vectors, r.Vector)
		} else {
			first[r.ID] = r.Vector
		}
	}
	// A node that was there at the origin belongs at its reference, and its local block needed no rotation.
	homes := make([][]float32, len(a.sampled))
	for row, i := range a.sampled {
		if reference := first[a.embedding.IDs[i]]; reference != nil {
			homes[row] = slices.Concat(reference, a.embedding.localBlock(i))
		}
	}
	global, local := next.Origin.pull(workers, a.sample, homes, next.Settings, a.Turnover)
	for k, vector := range a.rotateBy(global, vectors) {
		next.References[later[k]].Vector = slices.Clone(vector)
	}
	if next.LocalRotation != nil {
		// Taking the nearest rotation keeps round-off from adding up.
		product := rotated(workers, dense.FromRows(next.LocalRotation, next.Settings.LocalDim), local)
		local = Rotation(identity(product.Cols), dense.Rows(product), product.Cols, a.embedding.Workers)
	}
	next.LocalRotation = local
}

func identity(size int) [][]float32 {
	rows := make([][]float32, size)
	for i := range rows {
		rows[i] = make([]float32, size)
		rows[i][i] = 1
	}
	return rows
}

func (a *Alignment) newReferences(taken map[string]bool) (references []Reference) {
	e := a.embedding
	var vectors [][]float32
	for i, id := range e.IDs {
		if a.atHand+len(references) < wantedReferences && !taken[id] && dense.Norm(e.Vectors[i]) >= a.minNorm {
			// The id is copied, or it would keep a block of the graph's ids for as long as the reference lasts.
			references, vectors = append(references, Reference{ID: strings.Clone(id), Edges: e.Edges, Later: true}), append(vectors, e.Vectors[i])
		}
	}
	for i, vector := range a.rotate(vectors) {
		references[i].Vector = slices.Clone(vector) // or one that stays would keep all the others in memory
	}
	return references
}
