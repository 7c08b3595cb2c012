package eval

import (
	"math"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/compute/topk"
)

// knnNeighbours is how many of the most similar targets each one keeps.
const knnNeighbours = 100

// tally adds up values by node, and knows which it has.
type tally struct {
	values []float32
	nodes  []graph.Node
}

func (t *tally) add(node graph.Node, value float32) {
	if t.values[node] == 0 {
		t.nodes = append(t.nodes, node)
	}
	t.values[node] += value
}

func (t *tally) clear() {
	for _, node := range t.nodes {
		t.values[node] = 0
	}
	t.nodes = t.nodes[:0]
}

// itemKNN is item-based collaborative filtering. Two targets are as similar as the cosine of the sets that link to
// them, and a link scores the sum of its target's similarities to the source's present ones.
func (ev *evaluation) itemKNN() model {
	g, similar, mayList := ev.graph, ev.similarTargets(), ev.mayList()
	sums := tally{values: make([]float32, g.Len())}
	scoreAll := func(id string) {
		sums.clear()
		source, found := g.Find(id)
		if !found {
			return
		}
		for _, target := range g.Arcs(graph.Out, source).Heads {
			for _, other := range similar[target] {
				sums.add(other.Key, other.Score)
			}
		}
	}
	scores := bySource(pool.Alone(), func(src string, targets []string) []float32 {
		scoreAll(src)
		scores := make([]float32, len(targets))
		for i, id := range targets {
			node, found := g.Find(id)
			if found {
				scores[i] = sums.values[node]
			}
		}
		return scores
	})
	return model{scores: scores, lists: func() map[string][]string {
		lists := map[string][]string{}
		for _, src := range ev.asked() {
			scoreAll(src)
			best := ev.newTopList(src)
			for _, node := range sums.nodes {
				if mayList[node] {
					best.offer(node, sums.values[node])
				}
			}
			lists[src] = best.ids()
		}
		return lists
	}}
}

// similarTargets returns, by node, the nearest neighbours of those that a tracked node links to.
func (ev *evaluation) similarTargets() [][]topk.Item[graph.Node, float32] {
	g := ev.graph
	needed := tally{values: make([]float32, g.Len())}
	for _, source := range ev.nodesOf(ev.tracked) {
		for _, target := range g.Arcs(graph.Out, source).Heads {
			needed.add(target, 1)
		}
	}
	similar, tallies := make([][]topk.Item[graph.Node, float32], g.Len()), make([]tally, ev.pool.Size())
	ev.pool.For(len(needed.nodes), func(worker, i int) {
		target, shared := needed.nodes[i], &tallies[worker]
		shared.values = graph.GrowTable(shared.values, g)
		shared.clear()
		sources := g.Arcs(graph.In, target).Heads
		for _, source := range sources {
			for _, other := range g.Arcs(graph.Out, source).Heads {
				shared.add(other, 1)
			}
		}
		best := topk.New[graph.Node, float32](knnNeighbours)
		for _, other := range shared.nodes {
			if other != target {
				sizes := float64(len(sources)) * float64(len(g.Arcs(graph.In, other).Heads))
				best.Add(other, shared.values[other]/float32(math.Sqrt(sizes)))
			}
		}
		similar[target] = best.Sorted()
	})
	return similar
}
