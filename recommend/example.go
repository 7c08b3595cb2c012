package recommend

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// example is a sample of one list's candidates. The first few are edges that were held out.
type example struct {
	owner graph.Node
	rows  []uint16 // the upper halves of the features, rounded
	// offsets has the logarithm of how many candidates each row stands for, as in a sampled softmax.
	offsets []float32
	found   int
	worth   float32 // of each of those
}

// sampled is about how many of the candidates that were not held out an example keeps.
const sampled = 64

// ask makes an example of a query whose answers, which are sorted, were held out. The more speaks for another
// candidate, the likelier it is kept. The example has no rows if no answer is a candidate.
func (p *proposer) ask(s *View, q Query, history []insert, answers []graph.Node, worth float32) example {
	p.propose(s, q, history, nil)
	e := example{owner: q.Owner, worth: worth}
	keep := func(i int, chance float32) {
		e.offsets = append(e.offsets, kernel.Log1pOf(1/chance-1))
		p.indexes = append(p.indexes, int32(i))
	}
	p.indexes, p.scores = p.indexes[:0], p.scores[:0]
	var total float32
	for i, node := range p.candidates.nodes {
		var strength float32
		if _, isAnswer := slices.BinarySearch(answers, node); isAnswer {
			keep(i, 1)
		} else {
			strength = p.strength(s, i)
		}
		p.scores, total = append(p.scores, strength), total+strength
	}
	e.found = len(e.offsets)
	if e.found == 0 {
		return e
	}
	for i, strength := range p.scores {
		draw := mix(uint64(p.owner)<<32 ^ uint64(len(p.seeds))<<20 ^ uint64(p.candidates.nodes[i]))
		if chance := min(1, sampled*strength*inverse(total)); float32(draw>>40)/(1<<24) < chance {
			keep(i, chance)
		}
	}
	e.rows = make([]uint16, 0, len(p.indexes)*s.width())
	for _, i := range p.indexes {
		for _, x := range p.rows.Row(int(i)) {
			e.rows = append(e.rows, kernel.ToBFloat16(x))
		}
	}
	return e
}

// strength is a rough guess, from 0.1 up, at how high any ranker would put a candidate.
func (p *proposer) strength(s *View, i int) float32 {
	a := s.activity(p.candidates.nodes[i])
	var most float32
	for _, first := range s.leaders(1) {
		most = min(1, s.stats.popularity(&a)*inverse(first.Score))
	}
	for k, best := range p.best {
		most = max(most, p.signals[i][k].chance*inverse(best.chance))
	}
	if p.isProfiled {
		row := p.rows.Row(i)
		most = max(most, row[featureLikeRelative+ofRecent]/4, row[featureNewcomer]/2)
	}
	return 0.1 + most + p.rows.Row(i)[featureRecency]
}

func (e *example) width() int { return len(e.rows) / len(e.offsets) }

// unpack puts the features into rows, and returns those.
func (e *example) unpack(rows *kernel.Matrix) kernel.Matrix {
	rows.Reset(len(e.offsets), e.width())
	for i, x := range e.rows {
		rows.Data[i] = kernel.FromBFloat16(x)
	}
	return *rows
}

// shares turns the rows' scores into the shares of all candidates that they stand for.
func (e *example) shares(scores []float32) []float32 {
	for i, offset := range e.offsets {
		scores[i] += offset
	}
	softmax(scores)
	return scores
}
