package pipeline

import (
	"cmp"
	"slices"

	"example.com/treeline/graph"
)

// popularNodes are scored for every list, besides the nodes near its owner. A node that is neither has
// next to no chance of a place, and scoring all nodes for all lists would not scale.
const popularNodes = 1024

type scoredNode struct {
	node  graph.Node
	score float32
}

// candidates is the nodes that may enter one list.
type candidates struct {
	nodes  []graph.Node
	scores []float32

	lists *lists
	owner graph.Node
	seen  []bool // by node; false between lists
}

// complete adds the popular nodes with a score of 0, and drops repeats, the owner and its present neighbours.
func (c *candidates) complete() {
	g := c.lists.graph
	neighbours := g.Arcs(graph.Out, c.owner).Heads
	mark := func(nodes []graph.Node, seen bool) {
		for _, node := range nodes {
			c.seen[node] = seen
		}
	}
	mark(neighbours, true)
	c.seen[c.owner] = true
	c.nodes = append(c.nodes, c.lists.popular...)
	c.scores = grown(c.scores, len(c.nodes))
	kept := 0
	for i, node := range c.nodes {
		if !c.seen[node] {
			c.seen[node], c.nodes[kept], c.scores[kept] = true, node, c.scores[i]
			kept++
		}
	}
	c.nodes, c.scores = c.nodes[:kept], c.scores[:kept]
	mark(neighbours, false)
	mark(c.nodes, false)
	c.seen[c.owner] = false
}

// compute returns the best candidates of each row.
func (l *lists) compute(rows []int) [][]scoredNode {
	if l.popular == nil {
		l.popular = topNodes(l.graph, popularNodes+l.cfg.RecommendK, func(node graph.Node) int {
			if !l.mayList(node) {
				return 0
			}
			return len(l.graph.Arcs(graph.In, node).Heads)
		})
	}
	score, best := l.method.scorer(), make([][]scoredNode, len(rows))
	l.pool.For(len(rows), func(worker, i int) {
		c := &l.scratch[worker]
		*c = candidates{c.nodes[:0], c.scores[:0], l, l.subset.nodes[rows[i]], grown(c.seen, l.graph.Len())}
		score(rows[i], c)
		top := ranking{size: l.cfg.RecommendK}
		for k, node := range c.nodes {
			if c.scores[k] > top.bar && l.mayList(node) {
				top.add(scoredNode{node, c.scores[k]})
			}
		}
		best[i] = l.fill(c.owner, slices.Clone(top.sorted()))
	})
	return best
}

// fill completes a short list with the most popular nodes, scored −1, −2 and so on.
func (l *lists) fill(owner graph.Node, items []scoredNode) []scoredNode {
	scored, neighbours := len(items), l.graph.Arcs(graph.Out, owner)
	for _, node := range l.popular {
		if len(items) == l.cfg.RecommendK {
			break
		}
		listed := slices.ContainsFunc(items[:scored], func(item scoredNode) bool { return item.node == node })
		if !listed && node != owner && !neighbours.Has(node) && l.mayList(node) {
			items = append(items, scoredNode{node, float32(scored - len(items) - 1)})
		}
	}
	return items
}

// mayList leaves out nodes that nobody links to: all that could speak for them is their own links.
func (l *lists) mayList(node graph.Node) bool {
	return len(l.graph.Arcs(graph.In, node).Heads) > 0 && l.cfg.RecommendMatch.Match(l.graph.Name(node))
}

// ranking keeps the best of the nodes added to it. Only a score above bar has a chance.
type ranking struct {
	size  int
	bar   float32
	items []scoredNode
}

func (r *ranking) add(item scoredNode) {
	if r.items = append(r.items, item); len(r.items) > 2*r.size {
		r.items = r.sorted()
		r.bar = r.items[len(r.items)-1].score
	}
}

func (r *ranking) sorted() []scoredNode {
	slices.SortFunc(r.items, func(a, b scoredNode) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.node, b.node)) })
	return r.items[:min(r.size, len(r.items))]
}

// topNodes returns up to n nodes with the highest measure above 0. Of equals, the older come first.
func topNodes(g *graph.Graph, n int, measure func(graph.Node) int) []graph.Node {
	top := ranking{size: n}
	for node := range graph.Node(g.Len()) {
		if score := float32(measure(node)); score > top.bar && n > 0 {
			top.add(scoredNode{node, score})
		}
	}
	nodes := []graph.Node{}
	for _, item := range top.sorted() {
		nodes = append(nodes, item.node)
	}
	return nodes
}
