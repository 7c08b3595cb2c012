package recommend

// A walk gives much of its mass to a peer with two edges, and a fit that has seen no such peer cannot learn to doubt
// one. So a fixed rule does: a node that hardly anyone links to goes after all others, unless one of those who do
// is close to the owner.
const (
	// A node needs two sources. Where evidence is plentiful an item needs more, up to mostNeeded: one for so many peers
	// that vouch for the best candidate, if the usual item also has so many users.
	peersForEach = 12
	usersForEach = 20
	mostNeeded   = 5
	demotion     = 25 // nats

	// A graph is young, and all its evidence counts, until so many nodes have two sources, and those nodes have this
	// share of the edges.
	leastProven = 20
	provenShare = 0.5
)

func (c *statistics) isYoung() bool {
	return c.proven < leastProven || float64(c.provenArcs) < provenShare*float64(c.arcs)
}

func (p *proposer) sourcesNeeded(s *View) int {
	const usually = 2
	switch {
	case s.stats.isYoung():
		return 1
	case s.bothWays:
		return min(mostNeeded, usually+int(p.best[third].broad/peersForEach), usually+s.stats.provenArcs/s.stats.proven/usersForEach)
	}
	return usually
}

func (p *proposer) isUnproven(s *View, candidate, needed int) bool {
	if p.degrees[candidate] >= needed || s.isVouchedFor(&p.signals[candidate]) {
		return false
	}
	return p.degrees[candidate] == 0 || !p.query.Repeats || p.numbering.find(p.candidates.nodes[candidate]) < 0
}

func (p *proposer) demoteUnproven(s *View) {
	needed := p.sourcesNeeded(s)
	for i := range p.candidates.nodes {
		if p.isUnproven(s, i, needed) {
			p.scores[i] -= demotion
		}
	}
}

// isVouchedFor reports whether a candidate's sources are no strangers: the owner's own edges lead to them, or they have
// several neighbours in common with it. Among users and items, any passer-by may have that.
func (s *View) isVouchedFor(signals *[levels]signal) bool {
	if s.bothWays {
		return false
	}
	isAhead := signals[second].chance > 0 || s.graph.Directed() && signals[far].chance > 0
	return isAhead || signals[third].sharp > 1.5*signals[third].chance
}
