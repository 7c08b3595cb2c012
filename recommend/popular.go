package recommend

import (
	"slices"

	"example.com/treeline/graph"
)

// popularList is the list for someone who has none.
type popularList struct {
	reported  []item
	atRenewal []item // the first few popular nodes, when every list was last renewed
	found     int    // popular nodes at the last count
}

// leaders returns the first few popular nodes.
func (s *View) leaders(n int) []item { return s.popular[:min(n, len(s.popular))] }

func (p *popularList) renewed(s *View) { p.atRenewal = slices.Clone(s.leaders(popularQuota)) }

// hasShifted reports whether, since every list was renewed, a node has risen to the very top from among those that
// were no candidates, or fallen as far. Where all are about as popular, that means nothing.
func (p *popularList) hasShifted(s *View) bool {
	const top, margin = 10, 1.5
	standsOut := func(first, from []item) bool {
		least := float32(0)
		if len(from) == popularQuota {
			least = from[len(from)-1].Score
		}
		return slices.ContainsFunc(first[:min(top, len(first))], func(it item) bool {
			return it.Score > margin*least && s.mayList(it.Key) && !holds(from, it.Key)
		})
	}
	return standsOut(s.popular, p.atRenewal) || standsOut(p.atRenewal, s.leaders(popularQuota))
}

// reviewPopular lets some nodes compete with the popular ones.
func (l *Lists) reviewPopular(nodes []graph.Node) {
	s := &l.view
	nodes = graph.Distinct(slices.Concat(nodes, keysOf(s.popular)))
	nodes = slices.DeleteFunc(nodes, func(node graph.Node) bool { return node < 0 })
	s.keepPopular(func(yield func(graph.Node) bool) {
		for run := range slices.Chunk(nodes, 32) {
			s.prefetch(run)
			for _, node := range run {
				if !yield(node) {
					return
				}
			}
		}
	})
	if l.popular.hasShifted(s) {
		l.markAll()
	}
	if len(s.popular) < l.popular.found/2 { // a count finds others
		l.analyzer.counted = false
	}
}

// Popular returns the list for someone who has none, and whether it has changed since the last call.
// A score is a node's in-degree, with recent edges counting most.
func (l *Lists) Popular() (list []Scored, changed bool) {
	leaders := l.view.leaders(l.options.Length)
	changed = !slices.EqualFunc(leaders, l.popular.reported, l.alike)
	if changed {
		l.popular.reported = slices.Clone(leaders)
	}
	return l.view.named(l.popular.reported), changed
}

func holds(items []item, node graph.Node) bool {
	return slices.ContainsFunc(items, func(it item) bool { return it.Key == node })
}

func keysOf(items []item) []graph.Node {
	nodes := make([]graph.Node, len(items))
	for i, it := range items {
		nodes[i] = it.Key
	}
	return nodes
}
