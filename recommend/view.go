package recommend

import (
	"iter"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
)

// scene is what all lists of one graph are made from.
type scene struct {
	view      view
	directed  bool
	bothWays  bool   // edges only run from one kind of node to another
	length    int    // of a list
	barred    []bool // by node: it is hidden, or fits no pattern
	anyBarred bool   // one has been

	census  *census
	now     age    // of an edge that came after the census
	popular []item // the best first
}

// popularNodes are kept at hand, so that an owner who links to hundreds of them is still offered others.
const popularNodes = 1024

// of returns the scene with another graph in it, and a census of that.
func (s scene) of(v view) *scene {
	s.view, s.census, s.now = v, takeCensus(v), age{}
	s.popular = s.mostPopular(func(yield func(graph.Node) bool) {
		for node := range graph.Node(v.Len()) {
			if !yield(node) {
				return
			}
		}
	})
	return &s
}

func (s *scene) mostPopular(nodes iter.Seq[graph.Node]) []item {
	best := topk.New[graph.Node, float32](popularNodes + s.length)
	for node := range nodes {
		if s.mayList(node) {
			a := s.activity(node)
			best.Add(node, s.census.popularity(&a))
		}
	}
	return best.Sorted()
}

// mayList leaves out nodes that nobody links to: all that could speak for them is their own links.
// A commit that changed no edge can add nodes that no Update has seen.
func (s *scene) mayList(node graph.Node) bool {
	return node >= 0 && int(node) < len(s.barred) && !s.barred[node] && len(s.view.Arcs(graph.In, node).Heads) > 0
}

// isItem reports whether a node is of the kind that is only linked to.
func (s *scene) isItem(node graph.Node) bool {
	return s.bothWays && len(s.view.Arcs(graph.Out, node).Heads) == 0
}

func (s *scene) activity(node graph.Node) activity {
	return s.census.activity(node, len(s.view.Arcs(graph.In, node).Heads), &s.now)
}
