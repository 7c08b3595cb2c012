package recommend

import (
	"cmp"
	"slices"

	"example.com/treeline/content"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// The facets of an owner's profile, each a sum of some nodes' terms.
const (
	ofLast   = iota // seed
	ofBefore        // the seed before that
	ofRecent        // the seeds, fading quickly
	ofAll           // and slowly
	ofOwner
	ofLikely // the nodes that the walk and the successors speak for most
)

// These features follow the others in a row, but only where some node has attributes.
const (
	featureLike         = features                     // a cosine to each facet
	featureLikeRelative = featureLike + content.Facets // each over the best among the candidates
)

const (
	featureKin      = featureLikeRelative + content.Facets + iota // what the sources that are like the owner link to
	featureKinCount                                               // and how many do
	featureNewcomer
	featureTerms
	mostFeatures
)

var _ = [1]struct{}{}[mostFeatures%kernel.Block]

const (
	profiledSeeds, profiledLikely = 24, 12
	// So many candidates come by their attributes alone, after a look at so many nodes.
	alikeQuota, alikeBudget       = 32, 256
	newcomerQuota, newcomerBudget = 6, 128
	// So many sources that are like the owner give their last few targets. One with no edge has only those to go by.
	kinSources, kinArcs, kinQuota, kinTimes = 32, 16, 16, 12
	// One place of a list in so many may go to a newcomer.
	placesForEach = 10
	// A fit finds any one newcomer too unlikely to list, but one that is never shown gets no edge. So it counts this
	// many nats more.
	headStart = 3.5
)

// blend is what alike candidates are searched by.
var blend = content.Likeness{ofLast: 1, ofRecent: 1, ofAll: 0.5, ofOwner: 1, ofLikely: 1}

// width is the number of features in a row.
func (s *View) width() int { return features + (mostFeatures-features)*oneIf(s.index != nil) }

// isNewcomer reports whether a node's attributes let it be listed although nobody may link to it.
func (s *View) isNewcomer(node graph.Node) bool {
	isTarget := s.index.IsTarget(node) && s.graph.Described().Has(node)
	return isTarget && (!s.bothWays || len(s.graph.Arcs(graph.Out, node).Heads) == 0)
}

// readProfile sums up the attributes of the owner and of its seeds, after the walk.
func (p *proposer) readProfile(s *View) {
	p.profile.Reset(s.index)
	p.profile.Add(p.owner, content.Likeness{ofOwner: 1})
	for i, seed := range p.seeds[:min(len(p.seeds), profiledSeeds)] {
		p.profile.Add(seed.head, content.Likeness{
			ofLast: float32(oneIf(i == 0)), ofBefore: float32(oneIf(i == 1)),
			ofRecent: 1 / (1 + seed.rank*seed.rank/4), ofAll: seed.relative / (1 + seed.rank/16),
		})
	}
	for _, k := range [...]int{second, third, afterRecent} {
		l := &p.levels[k]
		p.indexes = l.likeliest(p.indexes, profiledLikely)
		var sum float32
		for _, i := range p.indexes {
			sum += l.signals[i].chance
		}
		for _, i := range p.indexes {
			p.profile.Add(l.nodes[i], content.Likeness{ofLikely: l.signals[i].chance * inverse(sum)})
		}
	}
	p.profile.Finish()
	p.findKin(s)
}

// findKin makes the level of what sources with the owner's attributes link to.
func (p *proposer) findKin(s *View) {
	if len(s.index.Terms(p.owner)) > 0 {
		sources := kinSources * (1 + (kinTimes-1)*oneIf(len(p.seeds) == 0))
		hasEdges := func(node graph.Node) bool { return node != p.owner && len(s.graph.Arcs(graph.Out, node).Heads) > 0 }
		for _, source := range p.profile.Search(content.Likeness{ofOwner: 1}, content.Sources, sources, 6*sources, hasEdges) {
			arcs, square := s.graph.Arcs(graph.Out, source.Key), source.Score*source.Score
			// Each gives another part of a long list, so that no node is favoured for its number.
			first := int(hash(source.Key) >> 8 % uint32(max(1, len(arcs.Heads)-kinArcs+1)))
			end := min(len(arcs.Heads), first+kinArcs)
			p.pushes = append(p.pushes, push{arcs, first, end, 0, signal{chance: square * square / float32(sources*(end-first+2)), broad: 1}})
		}
	}
	p.spread(nil, &p.kin)
}

// chooseAlike adds the candidates that attributes speak for, and those that a newcomer among them may be a copy of.
func (p *proposer) chooseAlike(s *View) {
	times := 1 + p.query.Length/50
	if len(p.seeds) == 0 {
		times *= 4
	}
	for _, i := range p.bestAllowed(s, &p.kin, times*kinQuota) {
		p.add(s, p.kin.nodes[i])
	}
	isNew := func(node graph.Node) bool { return len(s.graph.Arcs(graph.In, node).Heads) <= 1 }
	for _, it := range p.profile.Search(blend, content.Targets, times*alikeQuota, times*alikeBudget, func(node graph.Node) bool {
		return p.allows(s, node) && !isNew(node)
	}) {
		p.add(s, it.Key)
	}
	for _, it := range p.profile.Search(blend, content.Newcomers, times*newcomerQuota, times*newcomerBudget, func(node graph.Node) bool {
		return isNew(node) && p.allows(s, node) && s.isNewcomer(node)
	}) {
		p.add(s, it.Key)
		for _, original := range s.index.Originals(it.Key) {
			p.offer(s, original)
		}
	}
}

// forgetUnproven has a described candidate that hardly anyone links to count as a newcomer. So a stray click does
// nothing for it, and its first real one does not take it off the lists.
func (p *proposer) forgetUnproven(s *View) {
	needed := p.sourcesNeeded(s)
	for i, node := range p.candidates.nodes {
		if p.isUnproven(s, i, needed) && len(s.index.Terms(node)) > 0 {
			p.degrees[i], p.signals[i] = 0, [levels]signal{}
		}
	}
}

// describeAlike fills in the features that attributes give, before their logarithms are taken.
func (p *proposer) describeAlike(s *View) {
	var best content.Likeness
	var bestKin float32
	for i, node := range p.candidates.nodes {
		row := (*[mostFeatures]float32)(p.rows.Row(i))
		for k, cosine := range p.profile.Compare(node) {
			row[featureLike+k] = cosine * cosine
			best[k] = larger(best[k], float32(oneIf(i < p.chosen))*cosine*cosine)
		}
		if at := p.kin.find(node); at >= 0 && p.degrees[i] > 0 {
			row[featureKin], row[featureKinCount] = p.kin.signals[at].chance, p.kin.signals[at].broad
			bestKin = larger(bestKin, float32(oneIf(i < p.chosen))*row[featureKin])
		}
		row[featureNewcomer], row[featureTerms] = float32(oneIf(p.degrees[i] == 0)), float32(len(s.index.Terms(node)))
	}
	for k := range best {
		best[k] = 4 * inverse(best[k])
	}
	for i := range p.candidates.nodes {
		row := (*[mostFeatures]float32)(p.rows.Row(i))
		for k, scale := range best {
			square := row[featureLike+k]
			row[featureLike+k], row[featureLikeRelative+k] = signalScale*square, scale*square
		}
		row[featureKin] *= scaleOf(bestKin)
	}
}

// admitNewcomers lets the best few compete, after all have been demoted. Anyone can give a node any attributes, so of
// those with the same only one does, and it stays behind the popular nodes that have them too.
func (p *proposer) admitNewcomers(s *View) {
	p.indexes = p.indexes[:0]
	for i, node := range p.candidates.nodes {
		if p.degrees[i] > 0 || len(s.index.Terms(node)) == 0 {
			continue
		}
		if p.scores[i] += headStart; p.keepBehindOriginals(s, i) {
			p.indexes = append(p.indexes, int32(i))
		}
	}
	slices.SortStableFunc(p.indexes, func(a, b int32) int { return cmp.Compare(p.scores[b], p.scores[a]) })
	var admitted []uint64
	for _, i := range p.indexes {
		fingerprint := s.index.Fingerprint(p.candidates.nodes[i])
		if len(admitted) < max(1, p.query.Length/placesForEach) && !slices.Contains(admitted, fingerprint) {
			admitted = append(admitted, fingerprint)
			p.scores[i] += demotion
		}
	}
}

// keepBehindOriginals caps a newcomer's demoted score. It reports false if an original that the list may hold has none.
func (p *proposer) keepBehindOriginals(s *View, i int) bool {
	const margin = 0.1 // nats
	for _, original := range s.index.Originals(p.candidates.nodes[i]) {
		switch at := p.candidates.find(original); {
		case at < 0 && p.allows(s, original):
			return false
		case at >= 0 && p.degrees[at] > 0:
			p.scores[i] = min(p.scores[i], p.scores[at]-demotion-margin)
		}
	}
	return true
}

// welcome has the lists renewed that nodes which have just got attributes may enter.
func (l *Lists) welcome(arrived []graph.Node) {
	const bulkShare, mostWelcomed, alikeNodes, sourcesOfEach = 0.05, 256, 8, 32
	s := &l.view
	if s.index == nil || len(arrived) == 0 {
		return
	}
	if len(arrived) > mostWelcomed || float64(len(arrived)) > bulkShare*float64(s.index.Nodes()) {
		l.markAll()
		return
	}
	var profile content.Profile
	for _, node := range arrived {
		if s.graph.Has(node) || !s.isNewcomer(node) {
			continue
		}
		profile.Reset(s.index)
		profile.Add(node, content.Likeness{1})
		for _, alike := range profile.Search(content.Likeness{1}, content.Targets, alikeNodes, alikeBudget, s.graph.Has) {
			sources := s.graph.Arcs(graph.In, alike.Key).Heads
			for _, source := range sources[max(0, len(sources)-sourcesOfEach):] {
				if l.owners[source].state != notServed {
					l.schedule.mark(source)
				}
			}
		}
	}
}

// creditAlike gives a candidate that no walk has reached the seeds that are like it for its reasons.
func (p *proposer) creditAlike(node graph.Node, sent []float32) {
	const leastCosine = 0.25
	for i, seed := range p.seeds[:min(len(p.seeds), profiledSeeds)] {
		if cosine := p.profile.Cosine(node, seed.head); cosine >= leastCosine {
			sent[i] = cosine
		}
	}
}
