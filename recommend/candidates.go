package recommend

import (
	"sync"

	"example.com/treeline/content"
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
	degrees    []int            // the in-degree of each
	signals    [][levels]signal // likewise
	spans      [][2]float32     // the mean and the spread of the ages of each one's edges
	rows       kernel.Matrix    // the features of each
	best       [levels]signal   // among the chosen

	profile    content.Profile
	kin        level // what the sources that are like the owner link to
	isProfiled bool

	scores []float32
	work   kernel.Matrix
}

var proposers = sync.Pool{New: func() any { return new(proposer) }}

// release gives the proposer back, without the graph that it would keep in memory.
func (p *proposer) release() {
	p.graph, p.query = nil, Query{}
	p.profile.Reset(nil)
	proposers.Put(p)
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
	if p.isProfiled = false; s.relates(q) {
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
	if p.isProfiled {
		p.admitNewcomers(s)
	}
	return p.scores
}

// propose finds and describes the candidates: the nodes that the walk and the successors speak for most, the most
// popular ones, and for repeats the owner's own.
func (p *proposer) propose(s *View, q Query, history []insert, further []graph.Node) {
	p.graph, p.owner, p.explains = s.graph, q.Owner, q.Explain
	p.readSeeds(history)
	p.walk(s)
	p.follow(&s.stats.successors)
	if s.graph.Directed() && q.Owner != NoOwner {
		p.discountFollowers(s.graph.Arcs(graph.In, q.Owner))
	}
	if p.isProfiled = s.index != nil; p.isProfiled {
		p.readProfile(s)
	}
	popular := (1 + q.Length/50) * popularQuota
	// Few have a chance where nothing is trending, or where edges are so sparse that the walk went all the way.
	if !s.isOrdered() || len(p.levels[fifth].nodes) > 0 {
		popular /= 2
	}
	p.choose(s, q, popular, further)
	if p.isProfiled {
		p.forgetUnproven(s)
	}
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
	p.begin(s, q)
	if q.Repeats {
		for _, seed := range p.seeds[:min(len(p.seeds), repeatArcs)] {
			p.offer(s, seed.head)
		}
	}
	for k := range p.levels {
		l := &p.levels[k]
		nodes := p.bestAllowed(s, l, (1+q.Length/50)*quotas[k])
		for j, i := range nodes {
			nodes[j] = l.nodes[i]
		}
		s.prefetch(nodes)
		for _, node := range nodes {
			p.add(s, node)
		}
	}
	if p.isProfiled {
		p.chooseAlike(s)
	}
	p.addPopular(s, max(popular, q.Length))
	p.chosen = len(p.candidates.nodes)
	for _, node := range further {
		p.offer(s, node)
	}
	p.gather()
}

// begin leaves no candidate.
func (p *proposer) begin(s *View, q Query) {
	p.query, p.degrees = q, p.degrees[:0]
	p.excluded.reset(s.graph, q)
	p.candidates.reset()
}

// bestAllowed returns the indexes of the n likeliest nodes of a level that the list may hold. Most lists may hold all
// but the owner's own, so it first tests only the top.
func (p *proposer) bestAllowed(s *View, l *level, n int) []int32 {
	tested := n + n/4 + len(p.excluded.linked.Heads) + len(p.excluded.named)
	if p.query.Allows != nil {
		tested = len(l.nodes)
	}
	return p.likeliestAllowed(l, n, tested, func(node graph.Node) bool { return p.allows(s, node) })
}

// likeliestAllowed looks among so many of the likeliest, and if that gives fewer than n, among all.
func (w *walker) likeliestAllowed(l *level, n, tested int, allows func(graph.Node) bool) []int32 {
	for {
		w.indexes = l.likeliest(w.indexes, tested)
		allowed := w.indexes[:0]
		for _, i := range w.indexes {
			if l.signals[i].chance > 0 && allows(l.nodes[i]) {
				allowed = append(allowed, i)
			}
		}
		if len(allowed) >= n || tested >= len(l.nodes) {
			return l.bestOf(allowed, n)
		}
		tested = len(l.nodes)
	}
}

// addPopular takes so many of the most popular nodes. If a filter leaves too few of those that are at hand, it goes
// down the ranking of all nodes until they alone would fill the list.
func (p *proposer) addPopular(s *View, wanted int) {
	found := 0
	for i := 0; i < len(s.popular) && found < wanted; i++ {
		found += oneIf(p.offer(s, s.popular[i].Key))
	}
	if found >= p.query.Length || !s.overflowed && s.index == nil {
		return
	}
	found = 0
	for node := range s.byPopularity {
		if found += oneIf(p.offer(s, node)); found >= p.query.Length {
			return
		}
	}
}

func (p *proposer) allows(s *View, node graph.Node) bool {
	if p.query.Allows != nil && !p.query.Allows(node) {
		return false
	}
	return !s.barred.Has(node) && !p.excluded.has(node)
}

// offer makes a node a candidate if the list may hold it, and reports whether it is one.
func (p *proposer) offer(s *View, node graph.Node) bool {
	return node >= 0 && p.allows(s, node) && p.add(s, node)
}

// add is offer for a node that is allowed. It still leaves out one that [View.mayList] does.
func (p *proposer) add(s *View, node graph.Node) bool {
	if p.candidates.find(node) >= 0 {
		return true
	}
	degree := len(s.graph.Arcs(graph.In, node).Heads)
	mayList := degree > 0 || s.isNewcomer(node)
	if mayList {
		p.candidates.add(node)
		p.degrees = append(p.degrees, degree)
	}
	return mayList
}

// gather copies each candidate's signals from the levels, and notes the best.
func (p *proposer) gather() {
	p.signals = append(p.signals[:0], make([][levels]signal, len(p.candidates.nodes))...)
	for k := range p.levels {
		l := &p.levels[k]
		p.best[k] = signal{}
		if len(l.nodes) == 0 {
			continue
		}
		for place, node := range p.candidates.nodes {
			if i := l.find(node); i >= 0 {
				p.signals[place][k] = l.signals[i]
			}
		}
		var best signal
		for place := range p.chosen {
			best.raise(p.signals[place][k])
		}
		p.best[k] = best
	}
}
