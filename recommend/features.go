package recommend

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// The features of a candidate. None depends on the candidate's own links, which anyone can make.
// Those before logged are taken as log(1 + x). A change here needs a new rankerVersion.
const (
	featureSignals     = 0 // four for each level, over the best among the candidates
	featureChance      = 16
	featureDegree      = 17
	featureRecent      = 18 // one for each horizon
	featureOwnerDegree = 21
	featureBestSecond  = 22
	featureBestThird   = 23
	featureOwnerIdle   = 24 // the age of its newest edge
	featureAgeGap      = 25 // between the times when the two were active
	featureIdleGap     = 26 // between the candidate's, and the owner's newest edge
	logged             = 27
	featureAge         = 27
	featureAgeSpread   = 28
	featureOwnerAge    = 29
	featureOwnerTaste  = 30 // for popular nodes
	featureOne         = 31
	features           = 32
)

// These scales put the knee of log(1 + x) where a value stops telling much.
const (
	signalScale = 30
	chanceScale = 1e5
	idleScale   = 200
	leastSpread = 0.002 // added to the variance of ages
)

// describe fills in the features of the candidates.
func (p *proposer) describe(s *View, owner graph.Node) {
	var scales [levels]signal
	for k, best := range p.best {
		scales[k] = signal{scaleOf(best.chance), scaleOf(best.broad), scaleOf(best.sharp), scaleOf(best.fresh)}
	}
	shared, ownSpread := p.describeOwner(s, owner)
	ownAge, idle := shared[featureOwnerAge], shared[featureOwnerIdle]/idleScale

	p.rows.Reset(len(p.candidates), features)
	p.spans = p.spans[:0]
	for i, node := range p.candidates {
		row, signals, a := p.rows.Row(i), &p.signals[i], s.activity(node)
		copy(row, shared[:])
		for k := range levels {
			x, scale, out := &signals[k], &scales[k], row[featureSignals+4*k:]
			out[0], out[1], out[2], out[3] = x.chance*scale.chance, x.broad*scale.broad, x.sharp*scale.sharp, x.fresh*scale.fresh
		}
		row[featureChance] = chanceScale * (signals[second].chance + signals[third].chance/2 + signals[far].chance/4 + signals[fifth].chance/8)
		row[featureDegree] = a.degree
		for k, recent := range a.recent {
			row[featureRecent+k] = 2 * recent
		}
		mean, spread := a.span()
		row[featureAgeGap] = (mean - ownAge) * (mean - ownAge) / (spread*spread + ownSpread*ownSpread + leastSpread)
		row[featureIdleGap] = (mean - idle) * (mean - idle) / (spread*spread + leastSpread)
		p.spans = append(p.spans, [2]float32{mean, spread})
	}
	kernel.Log1p(p.rows.Data, 1) // all at once is the fastest, although some must then be put back
	for i, span := range p.spans {
		row := p.rows.Row(i)
		copy(row[logged:], shared[logged:])
		row[featureAge], row[featureAgeSpread] = span[0], span[1]
	}
}

// describeOwner returns the features that all candidates share, and the standard deviation of the ages of its edges.
func (p *proposer) describeOwner(s *View, owner graph.Node) (shared [features]float32, spread float32) {
	var own activity
	var taste float32
	for i, arc := range p.own {
		edgeAge := s.census.clock.age(arc.time)
		if i == 0 {
			shared[featureOwnerIdle] = idleScale * edgeAge.least
		}
		own.add(1, &edgeAge)
		taste += sqrt(sqrt(float32(len(s.graph.Arcs(graph.In, arc.head).Heads))))
	}
	shared[featureOwnerAge], spread = own.span()
	shared[featureOwnerTaste] = taste / max(1, own.degree)
	shared[featureOwnerDegree] = float32(len(s.graph.Arcs(graph.Out, owner).Heads))
	shared[featureBestSecond] = chanceScale / 10 * p.best[second].chance
	shared[featureBestThird] = chanceScale / 10 * p.best[third].chance
	shared[featureOne] = 1
	return shared, spread
}

func scaleOf(best float32) float32 { return signalScale * inverse(best) }

// inverse is 1/x, or 0 for an x that is about 0.
func inverse(x float32) float32 {
	if x < 1e-30 {
		return 0
	}
	return 1 / x
}
