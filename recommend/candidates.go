package recommend

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/topk"
)

// proposer finds an owner's candidates, and ranks them. Each goroutine needs one, whose size follows the walk's.
type proposer struct {
	walker
	neighbours graph.Arcs         // the owner's
	places     map[graph.Node]int // one more than each one's index among the candidates
	sieve      sieve              // of the excluded nodes, and then of the candidates
	candidates []graph.Node
	signals    [][levels]signal // of each
	spans      [][2]float32     // the mean and the spread of the ages of each one's edges
	rows       kernel.Matrix    // the features of each
	best       [levels]signal   // among them

	scores []float32
	work   kernel.Matrix
}

// How many candidates each level of the walk gives, and the popular nodes. A long list takes more of each.
var quotas = [levels]int{second: 64, third: 96, far: 24, fifth: 24}

const popularQuota = 96

// rank returns an owner's list. The scores are shares of 1 among the candidates.
func (p *proposer) rank(s *View, owner graph.Node) []item {
	p.propose(s, owner, nil)
	softmax(p.score(s, owner))
	best := topk.New[graph.Node, float32](s.length)
	for i, node := range p.candidates {
		best.Add(node, p.scores[i])
	}
	return best.Sorted()
}

func (p *proposer) score(s *View, owner graph.Node) []float32 {
	r := s.ranker
	if len(s.graph.Arcs(graph.Out, owner).Heads) == 0 || len(s.census.clock) == 0 {
		r = defaultRanker // a fit sees no such owner, and no graph without a census
	}
	p.scores = r.score(p.scores[:0], p.rows, &p.work)
	return p.scores
}

// propose finds and describes the candidates: the nodes that the walk speaks for most, and the most popular ones.
// Further nodes may be asked about. Those that are no candidates follow the others, whose number it returns.
func (p *proposer) propose(s *View, owner graph.Node, further []graph.Node) (chosen int) {
	if p.places == nil {
		p.places = map[graph.Node]int{}
	}
	p.walk(s, owner)
	if s.graph.Directed() && !s.isItem(owner) {
		p.discountFollowers(s.graph.Arcs(graph.In, owner))
	}
	p.neighbours = s.graph.Arcs(graph.Out, owner)
	p.sieve.reset(p.neighbours.Heads)
	p.sieve.add(owner)

	clear(p.places)
	p.choose(s)
	chosen = len(p.candidates)
	for _, node := range further {
		p.add(s, node)
	}
	p.gather(chosen)
	p.describe(s, owner)
	return chosen
}

// isExcluded holds until gather has begun.
func (p *proposer) isExcluded(node graph.Node) bool {
	return p.sieve.mayHave(node) && (node == p.owner || p.neighbours.Has(node))
}

// discountFollowers forgets what steps against an edge say of those who link to the owner, unless its own edges lead
// to them too. Otherwise two accounts that follow each other could enter a list by following its owner's friends.
func (p *proposer) discountFollowers(followers graph.Arcs) {
	if len(followers.Heads) == 0 {
		return
	}
	p.sieve.reset(followers.Heads)
	reached := p.places
	clear(reached)
	for _, k := range [...]int{second, far} {
		for _, node := range p.levels[k].nodes {
			if p.sieve.mayHave(node) {
				reached[node] = 1
			}
		}
	}
	for _, k := range [...]int{third, fifth} {
		for i, node := range p.levels[k].nodes {
			if p.sieve.mayHave(node) && reached[node] == 0 && followers.Has(node) {
				p.levels[k].signals[i] = signal{}
			}
		}
	}
}

func (p *proposer) choose(s *View) {
	p.candidates = p.candidates[:0]
	scale := 1 + s.length/50
	for k := range p.levels {
		l := &p.levels[k]
		for i, node := range l.nodes {
			if s.barred.Has(node) || p.sieve.mayHave(node) && p.isExcluded(node) {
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
	wanted := scale * popularQuota
	for _, popular := range s.popular {
		if wanted == 0 {
			break
		}
		if !p.isExcluded(popular.Key) {
			wanted--
			p.add(s, popular.Key)
		}
	}
}

func (p *proposer) add(s *View, node graph.Node) {
	if p.places[node] == 0 && !p.isExcluded(node) && s.mayList(node) {
		p.candidates = append(p.candidates, node)
		p.places[node] = len(p.candidates)
	}
}

// gather copies each candidate's signals from the levels, and notes the best among the first few.
func (p *proposer) gather(chosen int) {
	p.signals = append(p.signals[:0], make([][levels]signal, len(p.candidates))...)
	p.sieve.reset(p.candidates)
	for k, l := range p.levels {
		var best signal
		for i, node := range l.nodes {
			if !p.sieve.mayHave(node) {
				continue
			}
			place := p.places[node]
			if place == 0 {
				continue
			}
			own := l.signals[i]
			p.signals[place-1][k] = own
			if place <= chosen {
				best = signal{max(best.chance, own.chance), max(best.broad, own.broad), max(best.sharp, own.sharp), max(best.fresh, own.fresh)}
			}
		}
		p.best[k] = best
	}
}
