package recommend

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
)

const (
	mostReasons = 3
	// A seed that sent less than this share of what the first did is no reason.
	leastReason = 0.1
)

// flow is the chance that one arc carried, between the indexes of its ends.
type flow struct {
	from, to int32
	amount   float32
}

// notePushes keeps the flows of a step, whose visits have been replaced with indexes.
func (l *level) notePushes(from *level, pushes []push, visits []int32) {
	l.from = from
	for _, p := range pushes {
		mean := p.arcs.Total().Mean(len(p.arcs.Heads))
		for i := p.first; i < p.end; i++ {
			l.flows = append(l.flows, flow{p.origin, visits[0], p.signal.chance * relative(p.arcs.Weight(i), mean)})
			visits = visits[1:]
		}
	}
}

// reasons returns the seeds that sent a candidate most, by following the walk's flows back from it. Each level counts
// by how the candidate stands among its best. A repeat is its own first reason.
func (p *proposer) reasons(node graph.Node) []graph.Node {
	to := &p.levels
	// Each comes before the one that it was made from.
	order := []*level{&to[onward], &to[afterRecent], &to[afterLast], &to[fifth], &to[far], &to[third], &to[second]}
	if p.graph.Directed() {
		order = []*level{&to[onward], &to[afterRecent], &to[afterLast], &to[fifth], &p.farPeers, &to[far], &to[third], &p.peers, &to[second]}
	}
	for _, l := range order {
		l.credits = append(l.credits[:0], make([]float32, len(l.nodes))...)
	}
	for k := range to {
		if i := to[k].find(node); i >= 0 && to[k].signals[i].chance > 0 {
			to[k].credits[i] = reasonWeights[k] * inverse(p.best[k].chance)
		}
	}
	sent := make([]float32, len(p.seeds))
	for _, l := range order {
		for _, f := range l.flows {
			switch credit := l.credits[f.to] * f.amount; {
			case credit == 0:
			case l.from == nil:
				sent[f.from] += credit
			default:
				l.from.credits[f.from] += credit * inverse(l.from.signals[f.from].chance)
			}
		}
	}
	if p.isProfiled && !slices.ContainsFunc(sent, func(amount float32) bool { return amount > 0 }) {
		p.creditAlike(node, sent)
	}
	return p.strongestSeeds(node, sent)
}

// reasonWeights favour the short paths, which a reader can see the sense of.
var reasonWeights = [levels]float32{second: 1, third: 0.5, far: 0.1, fifth: 0.05, afterLast: 0.5, afterRecent: 1, onward: 0.1}

func (p *proposer) strongestSeeds(node graph.Node, sent []float32) (seeds []graph.Node) {
	best := topk.New[graph.Node, float32](mostReasons)
	for i, seed := range p.seeds {
		if seed.head == node {
			seeds = append(seeds, node)
		} else if sent[i] > 0 {
			best.Add(seed.head, sent[i])
		}
	}
	strongest := best.Sorted()
	for _, it := range strongest {
		if len(seeds) < mostReasons && it.Score >= leastReason*strongest[0].Score {
			seeds = append(seeds, it.Key)
		}
	}
	return seeds
}
