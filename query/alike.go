package query

import (
	"example.com/treeline/attribute"
	"example.com/treeline/content"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/pipeline"
)

// Attributes returns a node's, which are none if it is not known.
func Attributes(view *pipeline.View, id string) attribute.Set {
	g := view.Facts().Graph
	if node, found := g.FindKnown(id); found {
		return g.Attributes(node)
	}
	return ""
}

// alike returns up to n nodes that are allowed and share most attributes with those given, with the cosine of each.
func (s *search) alike(n int) []topk.Item[graph.Node, float32] {
	const leastBudget = 1024
	if s.Index == nil || len(s.from) == 0 {
		return nil
	}
	var profile content.Profile
	profile.Reset(s.Index)
	for _, node := range s.from {
		profile.Add(node, content.Likeness{1})
	}
	profile.Finish()
	var seen []graph.Node
	best := topk.New[graph.Node, float32](n)
	for _, role := range [...]content.Role{content.Targets, content.Newcomers, content.Sources} {
		allows := func(node graph.Node) bool { return s.Graph.Knows(node) && s.allows(node) && !has(seen, node) }
		for _, item := range profile.Search(content.Likeness{1}, role, n, max(leastBudget, 4*n), allows) {
			best.Add(item.Key, min(1, item.Score))
			seen = append(seen, item.Key)
		}
		seen = graph.Distinct(seen)
	}
	// A filter may leave few of those that were read. It is quick to ask, so all others are then tried, up to a number.
	if len(seen) < n && s.filter != nil {
		tried := 0
		for node := range s.Graph.Described().All() {
			if s.allows(node) && !has(seen, node) {
				best.Add(node, min(1, profile.Compare(node)[0]))
				if tried++; tried == max(leastBudget, n) {
					break
				}
			}
		}
	}
	return best.Sorted()
}
