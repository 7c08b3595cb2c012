package recommend

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/topk"
)

// proposer finds an owner's candidates, and ranks them. Each goroutine needs one, at 4 bytes for each node of the graph.
type proposer struct {
	walker
	places     []int32 // by node; 0 between lists
	sieve      sieve   // of the excluded nodes, and then of the candidates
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

// While candidates are chosen, a node's place is one more than its index among them, or one of these.
const (
	excluded = -1
	follower = -2
)

// rank returns an owner's list. The scores are shares of 1 among the candidates.
func (p *proposer) rank(s *scene, r *Ranker, owner graph.Node) []item {
	p.propose(s, owner, nil)
	softmax(p.score(s, r, owner))
	best := topk.New[graph.Node, float32](s.length)
	for i, node := range p.candidates {
		best.Add(node, p.scores[i])
	}
	return best.Sorted()
}

func (p *proposer) score(s *scene, r *Ranker, owner graph.Node) []float32 {
	if len(s.view.Arcs(graph.Out, owner).Heads) == 0 || len(s.census.clock) == 0 {
		r = defaultRanker // a fit sees no such owner, and no graph without a census
	}
	p.scores = r.score(p.scores[:0], p.rows, &p.work)
	return p.scores
}

// propose finds and describes the candidates: the nodes that the walk speaks for most, and the most popular ones.
// Further nodes may be asked about. Those that are no candidates follow the others, whose number it returns.
func (p *proposer) propose(s *scene, owner graph.Node, further []graph.Node) (chosen int) {
	p.places = append(p.places, make([]int32, max(0, s.view.Len()-len(p.places)))...)
	p.walk(s, owner)
	if s.directed && !s.isItem(owner) {
		p.discountFollowers(s.view.Arcs(graph.In, owner).Heads)
	}
	neighbours := s.view.Arcs(graph.Out, owner).Heads
	p.mark(neighbours, excluded)
	p.places[owner] = excluded
	p.sieve.reset(neighbours)
	p.sieve.add(owner)

	p.choose(s)
	chosen = len(p.candidates)
	for _, node := range further {
		p.add(s, node)
	}
	p.gather(chosen)

	p.mark(neighbours, 0)
	p.mark(p.candidates, 0)
	p.places[owner] = 0
	p.describe(s, owner)
	return chosen
}

func (p *proposer) mark(nodes []graph.Node, place int32) {
	for _, node := range nodes {
		p.places[node] = place
	}
}

// discountFollowers forgets what steps against an edge say of those who link to the owner, unless its own edges lead
// to them too. Otherwise two accounts that follow each other could enter a list by following its owner's friends.
func (p *proposer) discountFollowers(followers []graph.Node) {
	if len(followers) == 0 {
		return
	}
	p.mark(followers, follower)
	p.mark(p.levels[second].nodes, 0)
	p.mark(p.levels[far].nodes, 0)
	p.silence(&p.levels[third], follower)
	p.silence(&p.levels[fifth], follower)
	p.mark(followers, 0)
}

// silence clears the signals of the nodes with that mark.
func (p *proposer) silence(l *level, mark int32) {
	for i, node := range l.nodes {
		if p.places[node] == mark {
			l.signals[i] = signal{}
		}
	}
}

func (p *proposer) choose(s *scene) {
	p.candidates = p.candidates[:0]
	scale := 1 + s.length/50
	for k := range p.levels {
		l := &p.levels[k]
		for i, node := range l.nodes {
			if p.sieve.mayHave(node) && p.places[node] == excluded || s.anyBarred && s.barred[node] {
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
		if p.places[popular.Key] != excluded {
			wanted--
			p.add(s, popular.Key)
		}
	}
}

func (p *proposer) add(s *scene, node graph.Node) {
	if p.places[node] == 0 && s.mayList(node) {
		p.candidates = append(p.candidates, node)
		p.places[node] = int32(len(p.candidates))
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
			place := int(p.places[node])
			if place <= 0 {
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
