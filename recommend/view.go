package recommend

import (
	"iter"
	"slices"

	"example.com/treeline/content"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/compute/topk"
)

// View is what all lists of one graph are made from. It never changes, so any goroutine may call it.
type View struct {
	graph    *graph.View
	ranker   *Ranker
	index    *content.Index // nil unless some node has attributes
	bothWays bool           // edges only run from one kind of node to another
	length   int            // of a list
	repeats  bool           // a list may hold what its owner links to
	barred   graph.Set      // the nodes that are hidden, or fit no pattern

	stats      *statistics
	now        age    // of an edge that came after the statistics
	popular    []item // the best first
	overflowed bool   // some node that a list may hold has been left out of those
}

// popularNodes are kept at hand, so that an owner who links to hundreds of them is still offered others.
const popularNodes = 1024

// IsCounted reports whether the view has statistics. Before the first are taken, its lists go by the walk alone.
func (s *View) IsCounted() bool { return s.stats.taken }

// Lists returns the lists of some nodes.
func (s *View) Lists(workers pool.Pool, owners []graph.Node) []List {
	lists := make([]List, len(owners))
	for i, items := range s.rank(workers, owners) {
		lists[i] = List{s.graph.Name(owners[i]), s.named(items)}
	}
	return lists
}

func (s *View) rank(workers pool.Pool, owners []graph.Node) [][]item {
	lists := make([][]item, len(owners))
	workers.For(len(owners), func(_, i int) {
		p := proposers.Get().(*proposer)
		defer p.release()
		lists[i] = p.rank(s, s.queryFor(owners[i]))
	})
	return lists
}

// Scores returns the score that an owner's list gives to each of the targets, whether or not it would earn a place.
// The score is 0 for a node that the list may not hold.
func (s *View) Scores(owner graph.Node, targets []string) []float32 {
	var nodes []graph.Node
	places := map[graph.Node][]int{}
	for i, target := range targets {
		node, found := s.graph.FindKnown(target)
		if found {
			nodes, places[node] = append(nodes, node), append(places[node], i)
		}
	}
	p := proposers.Get().(*proposer)
	defer p.release()
	p.score(s, s.queryFor(owner), nodes)
	offset := softmax(slices.Clone(p.scores[:p.chosen]))
	scores := make([]float32, len(targets))
	for k, node := range p.candidates.nodes {
		for _, i := range places[node] {
			scores[i] = exp(p.scores[k] - offset)
		}
	}
	return scores
}

func (s *View) named(items []item) []Scored {
	scored := make([]Scored, len(items))
	for i, it := range items {
		scored[i] = Scored{s.graph.Name(it.Key), it.Score}
	}
	return scored
}

// of returns the view with another graph in it, and the statistics of that, but for the successors.
func (s View) of(g *graph.View, workers pool.Pool) *View {
	s.graph, s.stats, s.now = g, takeStatistics(g, workers), age{}
	s.keepPopular(func(yield func(graph.Node) bool) {
		for node := range graph.Node(g.Len()) {
			if !yield(node) {
				return
			}
		}
	})
	return &s
}

// keepPopular is for a view that nobody reads yet.
func (s *View) keepPopular(nodes iter.Seq[graph.Node]) {
	best, offered := topk.New[graph.Node, float32](popularNodes+s.length), 0
	for node := range nodes {
		if s.isLinkedTo(node) && !s.barred.Has(node) {
			a := s.activity(node)
			best.Add(node, s.stats.popularity(&a))
			offered++
		}
	}
	s.popular = best.Sorted()
	s.overflowed = s.overflowed || offered > len(s.popular)
}

// byPopularity yields every node: those that were counted, the most popular first, and then those that came later.
func (s *View) byPopularity(yield func(graph.Node) bool) {
	for _, node := range s.stats.ranking {
		if !yield(node) {
			return
		}
	}
	for node := len(s.stats.ranking); node < s.graph.Len(); node++ {
		if !yield(graph.Node(node)) {
			return
		}
	}
}

// mayList leaves out nodes that have neither links to them nor attributes: all that could speak for them is their own links.
func (s *View) mayList(node graph.Node) bool {
	return !s.barred.Has(node) && (s.isLinkedTo(node) || s.isNewcomer(node))
}

func (s *View) isLinkedTo(node graph.Node) bool {
	return s.graph.Has(node) && (!s.graph.Directed() || len(s.graph.Arcs(graph.In, node).Heads) > 0)
}

// isBarredFor reports whether an owner's own pairs keep a node out of its list.
func (s *View) isBarredFor(owner, node graph.Node) bool {
	return s.graph.Unwalked(graph.Out, owner).Has(node) || !s.repeats && s.graph.Arcs(graph.Out, owner).Has(node)
}

// isOrdered reports whether lists go by successors.
func (s *View) isOrdered() bool { return s.stats.successors.blocks != nil }

// isItem reports whether a node is of the kind that is only linked to.
func (s *View) isItem(node graph.Node) bool {
	return s.bothWays && len(s.graph.Arcs(graph.Out, node).Heads) == 0
}

// prefetch starts to load what activity reads.
func (s *View) prefetch(nodes []graph.Node) {
	s.graph.PrefetchArcs(graph.In, nodes)
	for _, node := range nodes {
		if int(node) < len(s.stats.nodes) {
			kernel.Prefetch(s.stats.nodes[node : node+1])
		}
	}
}

func (s *View) activity(node graph.Node) activity {
	return s.stats.activity(node, len(s.graph.Arcs(graph.In, node).Heads), &s.now)
}
