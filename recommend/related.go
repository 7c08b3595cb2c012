package recommend

import (
	"math"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

const (
	// popularityPower is 0.5 in a cosine. A little more keeps bestsellers off the shelves of other bestsellers.
	popularityPower = 0.6
	// These are added to a user's edges, to the users that two items share, and to an item's. What rests on few counts less.
	fewItems, fewUsers, fewLinks = 10, 2, 10
)

// relatedArcs are followed from relatedUsers.
const relatedArcs, relatedUsers = 3000, 128

var discounts = func() (table [1024]float32) {
	for degree := range table {
		table[degree] = float32(math.Pow(float64(degree+fewLinks), -popularityPower))
	}
	return table
}()

// discount is what an item's degree leaves of its score.
func discount(degree float32) float32 {
	if int(degree) < len(discounts) {
		return discounts[int(degree)]
	}
	return exp(-popularityPower * kernel.Log1pOf(degree+fewLinks-1))
}

// relate scores the items that go with an item. Nobody's choices could teach a ranker that, so it is a cosine between
// the sets of their users, shrunk where few are common to both. Those who took the two close together count again.
func (p *proposer) relate(s *View, q Query, further []graph.Node) {
	p.graph, p.owner, p.explains = s.graph, q.Owner, false
	p.readSeeds(nil)
	for k := range p.levels {
		p.levels[k].clear()
	}
	users := s.graph.Arcs(graph.In, q.Owner)
	p.frontier = p.frontier[:0]
	for i := max(0, len(users.Heads)-relatedUsers); i < len(users.Heads); i++ {
		p.frontier = append(p.frontier, branch{arcs: s.graph.Arcs(graph.Out, users.Heads[i]), index: int32(i)})
	}
	limit := fairShare(p.frontier, relatedArcs)
	for _, b := range p.frontier {
		// Each user gives another part of a long list, so that no item is favoured for its number.
		first := int(uint32(b.index) * 0x9E3779B1 >> 8 % uint32(max(1, len(b.arcs.Heads)-limit+1)))
		weight := relative(users.Weight(int(b.index)), users.Total().Mean(len(users.Heads))) / sqrt(float32(min(limit, len(b.arcs.Heads)))+fewItems)
		p.pushes = append(p.pushes, push{b.arcs, first, min(len(b.arcs.Heads), first+limit), b.index, signal{chance: weight, broad: 1}})
	}
	shared, near := &p.levels[third], &p.levels[afterRecent]
	p.spread(nil, shared)
	list, _ := s.stats.successors.of(q.Owner)
	for _, e := range list {
		p.visit(0, e.node, signal{chance: counts[e.after] + counts[e.before], broad: counts[e.near]})
	}
	p.sum(nil, near)
	for _, l := range [...]*level{shared, near} {
		for i, node := range l.nodes {
			x := &l.signals[i]
			// Shares below 1 fit the buckets of a histogram.
			x.chance = min(1, x.chance/256*x.broad/(x.broad+fewUsers)*discount(s.stats.degree(node)))
		}
	}

	p.choose(s, q, q.Length, further)
	p.scores = p.scores[:0]
	ofShared, ofNear := inverse(p.best[third].chance), inverse(p.best[afterRecent].chance)
	for i, degree := range p.degrees {
		related := ofShared*p.signals[i][third].chance + ofNear*p.signals[i][afterRecent].chance
		p.scores = append(p.scores, kernel.Log1pOf(1e6*related+kernel.Log1pOf(float32(degree))))
	}
}
