package recommend

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
)

// popularNodes are scored for every list, besides the nodes near its owner. A node that is neither has
// next to no chance of a place, and scoring all nodes for all lists would not scale.
const popularNodes = 1024

// candidates is the nodes that may enter one list.
type candidates struct {
	nodes  []graph.Node
	scores []float32
	seen   []bool // by node; false between lists
}

// score gathers the nodes near an owner and some others, without repeats, the owner and its present neighbours.
func (c *candidates) score(g *graph.Graph, model Model, worker int, owner graph.Node, others []graph.Node) {
	c.seen = graph.GrowTable(c.seen, g)
	c.nodes, c.scores = model.AppendNear(worker, owner, c.nodes[:0], c.scores[:0])
	c.nodes, c.scores = append(c.nodes, others...), append(c.scores, make([]float32, len(others))...)

	neighbours := g.Arcs(graph.Out, owner).Heads
	c.mark(neighbours, true)
	c.seen[owner] = true
	kept := 0
	for i, node := range c.nodes {
		if !c.seen[node] {
			c.seen[node], c.nodes[kept], c.scores[kept] = true, node, c.scores[i]
			kept++
		}
	}
	c.nodes, c.scores = c.nodes[:kept], c.scores[:kept]
	c.mark(neighbours, false)
	c.mark(c.nodes, false)
	c.seen[owner] = false
	model.AddEstimates(c.scores, owner, c.nodes)
}

func (c *candidates) mark(nodes []graph.Node, seen bool) {
	for _, node := range nodes {
		c.seen[node] = seen
	}
}

// rank returns the best candidates of each owner.
func (l *Lists) rank(model Model, owners []graph.Node) [][]item {
	if l.popular == nil {
		l.popular = l.findPopular()
	}
	lists := make([][]item, len(owners))
	l.pool.For(len(owners), func(worker, i int) {
		c, best := &l.scratch[worker], topk.New[graph.Node, float32](l.options.Length)
		c.score(l.graph, model, worker, owners[i], l.popular)
		for k, node := range c.nodes {
			if score := c.scores[k]; score > 0 && best.Admits(score) && l.mayList(node) {
				best.Add(node, score)
			}
		}
		lists[i] = l.fill(owners[i], slices.Clone(best.Sorted()))
	})
	return lists
}

func (l *Lists) findPopular() []graph.Node {
	best := topk.New[graph.Node, int](popularNodes + l.options.Length)
	for node := range graph.Node(l.graph.Len()) {
		if degree := len(l.graph.Arcs(graph.In, node).Heads); best.Admits(degree) && l.mayList(node) {
			best.Add(node, degree)
		}
	}
	return best.Keys()
}

// fill completes a short list with the most popular nodes, scored −1, −2 and so on.
func (l *Lists) fill(owner graph.Node, items []item) []item {
	scored, neighbours := len(items), l.graph.Arcs(graph.Out, owner)
	for _, node := range l.popular {
		if len(items) == l.options.Length {
			break
		}
		listed := slices.ContainsFunc(items[:scored], func(it item) bool { return it.Key == node })
		if !listed && node != owner && !neighbours.Has(node) && l.mayList(node) {
			items = append(items, item{Key: node, Score: float32(scored - len(items) - 1)})
		}
	}
	return items
}

// mayList leaves out nodes that nobody links to: all that could speak for them is their own links.
func (l *Lists) mayList(node graph.Node) bool {
	return len(l.graph.Arcs(graph.In, node).Heads) > 0 && l.options.Match.Match(l.graph.Name(node))
}

// Scores returns the score that an owner's list gives to each of the targets, whether or not it would earn a place.
// The score is 0 for the owner itself, a present neighbour or an unknown id.
func (l *Lists) Scores(model Model, owner graph.Node, targets []string) []float32 {
	var nodes []graph.Node
	places := map[graph.Node][]int{}
	for i, target := range targets {
		if node, found := l.graph.Find(target); found {
			nodes, places[node] = append(nodes, node), append(places[node], i)
		}
	}
	c, scores := &l.scratch[0], make([]float32, len(targets))
	c.score(l.graph, model, 0, owner, nodes)
	for k, node := range c.nodes {
		for _, i := range places[node] {
			scores[i] = c.scores[k]
		}
	}
	return scores
}
