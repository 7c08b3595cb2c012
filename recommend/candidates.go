package recommend

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/topk"
)

// proposer finds a query's candidates, and ranks them. Each goroutine needs one, whose size follows the walk's.
type proposer struct {
	walker
	query      Query
	history    []insert
	excluded   exclusions
	followers  sieve
	candidates nodeIndex
	chosen     int              // of those. The others were only asked about.
	signals    [][levels]signal // of each
	spans      [][2]float32     // the mean and the spread of the ages of each one's edges
	rows       kernel.Matrix    // the features of each
	best       [levels]signal   // among the chosen

	scores []float32
	work   kernel.Matrix
}

// How many candidates each level gives, and the popular nodes. A long list takes more of each.
var quotas = [levels]int{second: 48, third: 64, far: 16, fifth: 16, afterLast: 16, afterRecent: 48, onward: 16}

const popularQuota = 96

// rank returns a query's list. The scores are shares of 1 among the candidates.
func (p *proposer) rank(s *View, q Query) []item {
	softmax(p.score(s, q, nil))
	best := topk.New[graph.Node, float32](q.Length)
	for i, node := range p.candidates.nodes {
		best.Add(node, p.scores[i])
	}
	return best.Sorted()
}

// score finds the candidates, with any further nodes after them, and returns the logarithms of their scores.
func (p *proposer) score(s *View, q Query, further []graph.Node) []float32 {
	if len(q.Session) == 0 && q.Owner != NoOwner && s.isItem(q.Owner) {
		p.relate(s, q, further)
	} else {
		p.propose(s, q, p.readHistory(s, q), further)
		r := s.ranker
		if len(p.seeds) == 0 || len(s.stats.clock) == 0 {
			r = defaultRanker // a fit sees no such owner, and no graph without statistics
		}
		p.scores = r.score(p.scores[:0], p.rows, &p.work)
	}
	p.demoteUnproven(s)
	return p.scores
}

// propose finds and describes the candidates: the nodes that the walk and the successors speak for most, the most
// popular ones, and for repeats the owner's own.
func (p *proposer) propose(s *View, q Query, history []insert, further []graph.Node) {
	p.graph, p.owner = s.graph, q.Owner
	p.readSeeds(history)
	p.walk(s.isOrdered())
	p.follow(&s.stats.successors)
	if s.graph.Directed() && q.Owner != NoOwner {
		p.discountFollowers(s.graph.Arcs(graph.In, q.Owner))
	}
	popular := (1 + q.Length/50) * popularQuota
	// Few have a chance where nothing is trending, or where edges are so sparse that the walk went all the way.
	if !s.isOrdered() || len(p.levels[fifth].nodes) > 0 {
		popular /= 2
	}
	p.choose(s, q, popular, further)
	p.describe(s, history)
}

// discountFollowers forgets what others' edges say of those who link to the owner, unless its own edges lead to them
// too. Otherwise two accounts that follow each other could enter a list by following its owner's friends.
func (p *proposer) discountFollowers(followers graph.Arcs) {
	if len(followers.Heads) == 0 {
		return
	}
	p.followers.reset(followers.Heads)
	reached := &p.candidates
	reached.reset()
	for _, k := range [...]int{second, far} {
		for _, node := range p.levels[k].nodes {
			if p.followers.mayHave(node) {
				reached.add(node)
			}
		}
	}
	for _, k := range [...]int{third, fifth, afterLast, afterRecent, onward} {
		for i, node := range p.levels[k].nodes {
			if p.followers.mayHave(node) && reached.find(node) < 0 && followers.Has(node) {
				p.levels[k].signals[i] = signal{}
			}
		}
	}
}

// choose takes the best of each level that the list may hold, and so many popular nodes, and gathers their signals.
func (p *proposer) choose(s *View, q Query, popular int, further []graph.Node) {
	p.query = q
	p.excluded.reset(s.graph, q)
	p.candidates.reset()
	if q.Repeats {
		for _, seed := range p.seeds[:min(len(p.seeds), repeatArcs)] {
			p.add(s, seed.head)
		}
	}
	scale := 1 + q.Length/50
	for k := range p.levels {
		l := &p.levels[k]
		for i, node := range l.nodes {
			if s.barred.Has(node) || p.excluded.has(node) || q.Allows != nil && !q.Allows(node) {
				l.signals[i] = signal{}
			}
		}
		p.indexes = l.likeliest(p.indexes[:0], scale*quotas[k])
		for _, i := range p.indexes {
			if l.signals[i].chance > 0 {
				p.add(s, l.nodes[i])
			}
		}
	}
	for i := 0; i < len(s.popular) && popular > 0; i++ {
		popular -= oneIf(p.add(s, s.popular[i].Key))
	}
	p.chosen = len(p.candidates.nodes)
	for _, node := range further {
		p.add(s, node)
	}
	p.gather()
}

// add makes a node a candidate if the list may hold it, and reports whether it is one.
func (p *proposer) add(s *View, node graph.Node) bool {
	if p.candidates.find(node) >= 0 {
		return true
	}
	if p.excluded.has(node) || !s.mayList(node) || p.query.Allows != nil && !p.query.Allows(node) {
		return false
	}
	p.candidates.add(node)
	return true
}

// gather copies each candidate's signals from the levels, and notes the best.
func (p *proposer) gather() {
	p.signals = append(p.signals[:0], make([][levels]signal, len(p.candidates.nodes))...)
	for k, l := range p.levels {
		var best signal
		for i, node := range l.nodes {
			place := p.candidates.find(node)
			if place < 0 {
				continue
			}
			p.signals[place][k] = l.signals[i]
			if place < p.chosen {
				best.raise(l.signals[i])
			}
		}
		p.best[k] = best
	}
}
