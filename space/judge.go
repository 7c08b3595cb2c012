package space

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"example.com/treeline/internal/compute/pool"
)

const (
	// A change of BothWays changes what vectors mean, so that a graph of more than youngEdges must fit closely.
	youngEdges, closeCosine = 1000, 0.9
	// A graph is another one if its fit is less than this share of the way from chance to 1.
	leastAboveChance = 0.15
)

// judge sets Fit and Lost.
func (a *Alignment) judge() {
	a.Fit, _ = a.medianCosine(func(Reference) bool { return true })
	if a.Lost = a.checkReferences(); a.Lost != nil || !a.originApplies() {
		return
	}
	// References are recorded anew as they move, so only the origin shows a slow change.
	fit := a.space.Origin.fit(pool.New(a.embedding.Workers), a.sample)
	a.Fit = min(a.Fit, fit)
	if fit < leastCosine {
		a.Lost = fmt.Errorf("the graph has moved away from what it was when space %s began: the fit is %.2f, and it takes %.2f", a.space.ID, fit, leastCosine)
	}
}

func (a *Alignment) checkReferences() error {
	s, e := a.space, a.embedding
	if needed := max(1, min(s.Settings.GlobalDim(), s.Used/4)); len(a.pairs) < needed {
		return fmt.Errorf("only %d of the %d reference nodes of space %s have a vector, and it takes %d", len(a.pairs), len(s.References), s.ID, needed)
	}
	// Nodes are expected to move while the graph doubles, so references from before that need not fit so well.
	fit, count := a.medianCosine(func(r Reference) bool { return r.Edges == 0 || e.Edges <= 2*r.Edges })
	least := leastCosine
	if s.BothWays != e.BothWays && e.Edges > youngEdges {
		least = closeCosine
	}
	if fit < least && 4*count > len(a.pairs) {
		return fmt.Errorf("the median cosine to the reference vectors of space %s is %.2f, and it takes %.2f", s.ID, fit, least)
	}
	// They still fit better than chance, unless their graph had too few edges to have a shape.
	shaped := a.mostPairs(func(r Reference) bool { return r.Edges > max(youngEdges, 2*s.Used) })
	if shaped && a.Fit < closeCosine {
		if chance := a.chance(); a.Fit < chance+leastAboveChance*(1-chance) {
			return fmt.Errorf("the median cosine to the reference vectors of space %s is %.2f, and an unrelated graph reaches %.2f", s.ID, a.Fit, chance)
		}
	}
	return nil
}

// chance returns the median cosine that a rotation reaches when the references are dealt to the nodes at random.
func (a *Alignment) chance() float64 {
	var from, onto [][]float32
	for i, other := range rand.New(rand.NewPCG(1, 1)).Perm(len(a.pairs)) {
		from, onto = append(from, a.pairs[other].vector), append(onto, a.space.References[a.pairs[i].reference].Vector)
	}
	rotation := Rotation(from, onto, a.space.Settings.GlobalDim(), a.embedding.Workers)
	var cosines []float64
	for i, vector := range a.rotateBy(rotation, from) {
		cosines = append(cosines, cosine(vector, onto[i]))
	}
	return median(cosines)
}

// needsNewOrigin reports whether the graph or the sample has doubled since the origin, so that nodes are expected to
// have moved, or the sample is of other nodes although the references are still there.
func (a *Alignment) needsNewOrigin() bool {
	o := a.space.Origin
	return o == nil || a.sample.global.Rows > 2*o.Nodes || a.embedding.Edges > 2*o.Edges || 2*a.atHand < len(a.pairs)
}

// originApplies reports whether the sample should lie where the origin's did. A graph that has just lost most of its
// edges need not, since they may be reloaded.
func (a *Alignment) originApplies() bool {
	drained := a.mostPairs(func(r Reference) bool { return 2*a.embedding.Edges < r.Edges })
	return !a.needsNewOrigin() && !drained && a.sample.global.Rows >= leastCentroids*nodesPerCentroid
}

func (a *Alignment) mostPairs(are func(Reference) bool) bool {
	_, count := a.medianCosine(are)
	return 2*count > len(a.pairs)
}

func (a *Alignment) medianCosine(counts func(Reference) bool) (fit float64, count int) {
	var cosines []float64
	for _, p := range a.pairs {
		if counts(a.space.References[p.reference]) {
			cosines = append(cosines, p.cosine)
		}
	}
	return median(cosines), len(cosines)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
