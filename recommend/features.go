package recommend

import (
	"example.com/treeline/internal/compute/kernel"
)

// The features of a candidate. None depends on the candidate's own links, which anyone can make.
// Those before logged are taken as log(1 + x). A change here needs a new rankerVersion.
const (
	featureSignals = 0 // four for each level, over the best among the candidates

	featureChance  = 4*levels + iota - 1
	featureFriends // that link to it
	featurePeers   // likewise
	featureNext    // the share of the last seed's sources that went on to it directly
	featureAfter   // or soon, from the last few seeds
	featureNear    // how many linked to it near the last seed
	featureDegree
	featureRecent // one for each horizon
	_
	_
	featureReturning
	featureAgeGap  // between the times when it and the owner were active
	featureIdleGap // between its own, and the owner's newest edge

	// These are 0 unless the owner links to it.
	featureInserts
	featureInsertShare
	featureFaded
	featureRecency
	featureSince // seconds from the owner's last insert of it to its last of any
	featureWeight

	// These are the same for all of a list's candidates.
	featureOwnerDegree
	featureOwnerRepeats  // inserts for each edge
	featureOwnerIdle     // the age of its newest edge
	featureOwnerPause    // seconds before that edge
	featureOwnerSessions // runs of edges with no long pause
	featureOwnerSession  // the length of the last
	featureLastDegree    // of the last seed
	featureBestSecond
	featureBestThird
	featureBestAfter
	featureOwnerSpread // of its edges' ages

	featureAge
	featureAgeSpread
	featureOwnerAge
	featureOwnerTaste   // for popular nodes
	featureOwnerNovelty // how much earlier than others it links to a node
	featureOne
	features
	logged = featureAge
)

// Rows have no padding, so the features must fill whole blocks.
var _ = [1]struct{}{}[features%kernel.Block]

// These scales put the knee of log(1 + x) where a value stops telling much.
const (
	signalScale = 30
	chanceScale = 1e5
	shareScale  = 300
	idleScale   = 200
	leastSpread = 0.002 // added to the variance of ages
)

// sessionPause, in milliseconds, is the half hour that web analytics ends a session after.
const sessionPause = 30 * 60 * 1000

// describe fills in the features of the candidates.
func (p *proposer) describe(s *View, history []insert) {
	var scales [levels]signal
	for k, best := range p.best {
		scales[k] = signal{scaleOf(best.chance), scaleOf(best.broad), scaleOf(best.sharp), scaleOf(best.fresh)}
	}
	shared := p.describeOwner(s, history)
	ownAge, ownSpread, idle := shared[featureOwnerAge], shared[featureOwnerSpread]/idleScale, shared[featureOwnerIdle]/idleScale

	p.rows.Reset(len(p.candidates.nodes), s.width())
	p.spans = p.spans[:0]
	for i, node := range p.candidates.nodes {
		row, signals, a := (*[features]float32)(p.rows.Row(i)), &p.signals[i], s.stats.activity(node, p.degrees[i], &s.now)
		*(*[features - featureOwnerDegree]float32)(row[featureOwnerDegree:]) = [features - featureOwnerDegree]float32(shared[featureOwnerDegree:])
		for k := range levels {
			x, scale, out := &signals[k], &scales[k], row[featureSignals+4*k:]
			out[0], out[1], out[2], out[3] = x.chance*scale.chance, x.broad*scale.broad, x.sharp*scale.sharp, x.fresh*scale.fresh
		}
		row[featureChance] = chanceScale * (signals[second].chance + signals[third].chance/2 + signals[far].chance/4 + signals[fifth].chance/8)
		row[featureFriends], row[featurePeers] = signals[second].sharp, signals[third].broad
		row[featureNext], row[featureAfter] = shareScale*signals[afterLast].broad, shareScale*signals[afterRecent].chance
		row[featureNear] = signals[afterLast].fresh
		row[featureDegree], row[featureReturning] = a.degree, 2*a.returning
		for k, recent := range a.recent {
			row[featureRecent+k] = 2 * recent
		}
		mean, spread := a.span()
		row[featureAgeGap] = (mean - ownAge) * (mean - ownAge) / (spread*spread + ownSpread*ownSpread + leastSpread)
		row[featureIdleGap] = (mean - idle) * (mean - idle) / (spread*spread + leastSpread)
		p.spans = append(p.spans, [2]float32{mean, spread})
	}
	if p.query.Repeats {
		p.describeRepeats()
	}
	if p.isProfiled {
		p.describeAlike(s)
	}
	kernel.Log1p(p.rows.Data, 1) // all at once is the fastest, although some must then be put back
	for i, span := range p.spans {
		row := p.rows.Row(i)
		*(*[features - logged]float32)(row[logged:]) = [features - logged]float32(shared[logged:])
		row[featureAge], row[featureAgeSpread] = span[0], span[1]
	}
}

func (p *proposer) describeRepeats() {
	inserts := p.inserts()
	for rank, seed := range p.seeds {
		i := p.candidates.find(seed.head)
		if i < 0 {
			continue
		}
		row := p.rows.Row(i)
		row[featureInserts], row[featureInsertShare] = 4*float32(seed.inserts), signalScale*float32(seed.inserts)/inserts
		row[featureFaded], row[featureRecency] = signalScale*seed.faded, signalScale/float32(1+rank)
		row[featureSince], row[featureWeight] = float32(p.seeds[0].time-seed.time)/1000, seed.relative
	}
}

// inserts counts the owner's.
func (p *proposer) inserts() (sum float32) {
	for i := range p.seeds {
		sum += float32(p.seeds[i].inserts)
	}
	return sum
}

// describedSeeds, spread over the owner's, are enough to tell its habits by.
const describedSeeds = 48

// describeOwner returns the features that all candidates share.
func (p *proposer) describeOwner(s *View, history []insert) (shared [features]float32) {
	shared[featureOne] = 1
	if len(p.seeds) == 0 {
		return shared
	}
	var own activity
	for i := 0; i < len(p.seeds); i += 1 + len(p.seeds)/describedSeeds {
		edgeAge, target := s.stats.clock.age(p.seeds[i].time), s.activity(p.seeds[i].head)
		if i == 0 {
			shared[featureOwnerIdle], shared[featureLastDegree] = idleScale*edgeAge.least, target.degree
		}
		own.add(1, &edgeAge)
		targetAge, _ := target.span()
		shared[featureOwnerTaste] += sqrt(sqrt(target.degree))
		shared[featureOwnerNovelty] += edgeAge.mean - targetAge
	}
	shared[featureOwnerTaste] /= own.degree
	shared[featureOwnerNovelty] /= own.degree
	mean, spread := own.span()
	shared[featureOwnerAge], shared[featureOwnerSpread] = mean, idleScale*spread

	for i := 1; i < len(p.seeds); i++ {
		shared[featureOwnerSessions] += float32(oneIf(p.seeds[i-1].time-p.seeds[i].time > sessionPause))
		shared[featureOwnerSession] += float32(oneIf(shared[featureOwnerSessions] == 0))
	}
	if len(history) > 1 {
		shared[featureOwnerPause] = float32(history[0].time-history[1].time) / 1000
	}
	shared[featureOwnerDegree] = float32(len(p.seeds))
	shared[featureOwnerRepeats] = 4 * (p.inserts()/float32(len(p.seeds)) - 1)
	shared[featureBestSecond] = chanceScale / 10 * p.best[second].chance
	shared[featureBestThird] = chanceScale / 10 * p.best[third].chance
	shared[featureBestAfter] = shareScale * p.best[afterRecent].chance
	return shared
}

func scaleOf(best float32) float32 { return signalScale * inverse(best) }

// inverse is 1/x, or 0 for an x that is about 0.
func inverse(x float32) float32 {
	if x < 1e-30 {
		return 0
	}
	return 1 / x
}
