package query

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
	"example.com/treeline/vectors"
)

const (
	// countedItems of a request, the last, say what is wanted. Each costs a vector.
	countedItems = 32
	// A search computes the vectors of this many candidates beyond those that it returns, or of half as many again.
	spareCandidates = 20
)

// Similar needs no index: a short walk gives the candidates, and the cosines of their vectors the order. Where the walk
// finds too few, the oldest nodes that are allowed make up the number. The conditions are as for Recommend.
func (a *Answerer) Similar(view *pipeline.View, request *vectors.SimilarRequest, conditions Conditions) vectors.SimilarAnswer {
	facts := view.Facts()
	g, k := facts.Graph, lengthOf(&request.Selection)
	given := findAll(g, append(slices.Clip(request.Items), request.Node))
	from := graph.Distinct(slices.Clone(given[max(0, len(given)-countedItems):]))
	answer := vectors.SimilarAnswer{Items: []vectors.Scored{}}
	to := meanDirection(view.Project(from))

	s := search{Facts: facts, from: from, excluded: graph.Distinct(append(findAll(g, request.Exclude), given...))}
	s.filter = a.filter(g, conditions)
	if s.oneSide = facts.BothWays && len(conditions.match) == 0 && len(given) > 0; s.oneSide {
		s.wantsItems = s.isItem(given[len(given)-1])
	}
	if to == nil { // attributes may be all that is known
		for _, item := range s.alike(k) {
			answer.Items = append(answer.Items, vectors.Scored{ID: g.Name(item.Key), Score: float64(item.Score)})
		}
		return answer
	}
	candidates := s.candidates(k, a.hasBlock)
	best := topk.New[string, float64](k)
	for i, vector := range view.Project(candidates) {
		if vector == nil {
			continue
		}
		score := vectors.Cosine(to, vector)
		if s.isUnproven(candidates[i]) {
			score = min(score, vectors.UnprovenShare*score)
		}
		best.Add(g.Name(candidates[i]), score)
	}
	for _, item := range best.Sorted() {
		answer.Items = append(answer.Items, vectors.Scored{ID: item.Key, Score: item.Score})
	}
	return answer
}

// meanDirection sums vectors at length 1. It returns nil if all are.
func meanDirection(all [][]float32) (sum []float32) {
	for _, vector := range all {
		if sum == nil && vector != nil {
			sum = make([]float32, len(vector))
		}
		scale := float32(1 / max(1e-30, dense.Norm(vector)))
		for i, value := range vector {
			sum[i] += scale * value
		}
	}
	return sum
}

// search says which nodes may be similar to some others.
type search struct {
	pipeline.Facts
	from, excluded []graph.Node // both sorted
	filter         Filter
	// Among users and items, an answer keeps to the side of the request's node, or else of its last item.
	oneSide, wantsItems bool
}

// candidates returns some more than k nodes, or all that are allowed. Only if the walk finds fewer than k that are
// proven do others get a chance. Where vectors have an attribute block, some come by their attributes.
func (s *search) candidates(k int, hasBlock bool) []graph.Node {
	n := k + max(spareCandidates, k/2)
	nodes := recommend.Nearby(s.Graph, s.from, n, func(node graph.Node) bool { return s.allows(node) && !s.isUnproven(node) })
	if hasBlock {
		for _, item := range s.alike(max(n/4, 2*(n-len(nodes)))) {
			nodes = append(nodes, item.Key)
		}
		nodes = graph.Distinct(nodes)
	}
	if len(nodes) >= k {
		return nodes
	}
	nodes = append(nodes, recommend.Nearby(s.Graph, s.from, max(0, n-len(nodes)), func(node graph.Node) bool { return s.allows(node) && s.isUnproven(node) })...)
	nodes = graph.Distinct(nodes)
	near := slices.Clone(nodes)
	for node := graph.Node(0); len(nodes) < n && int(node) < s.Graph.Len(); node++ {
		if exists := s.Graph.Has(node) || hasBlock && s.Graph.Described().Has(node); exists && s.allows(node) && !has(near, node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s *search) allows(node graph.Node) bool {
	if s.filter != nil && !s.filter(node) || has(s.excluded, node) {
		return false
	}
	if s.oneSide && s.isItem(node) != s.wantsItems {
		return false
	}
	return len(s.Hidden) == 0 || !s.Hidden[s.Graph.Name(node)]
}

func (s *search) isItem(node graph.Node) bool {
	if !s.Graph.Has(node) {
		return s.Index.IsTarget(node)
	}
	return len(s.Graph.Arcs(graph.Out, node).Heads) == 0
}

// isUnproven reports whether a node's vector rests on the word of one stranger, as that of a stray click's target does.
func (s *search) isUnproven(node graph.Node) bool {
	g := s.Graph
	sources := g.Arcs(graph.In, node).Heads
	if len(sources) != 1 || g.Degree(node) != 1 || g.Edges() < vectors.YoungEdges {
		return false
	}
	return !has(s.from, sources[0])
}

func has(sorted []graph.Node, node graph.Node) bool {
	_, found := slices.BinarySearch(sorted, node)
	return found
}
