package content

import (
	"strings"
	"unicode"

	"example.com/treeline/graph"
)

// sides tells a new item from a new user, where edges only run from one kind of node to another. It goes by how the
// ids of each kind begin, and where that does not decide, by the names of their attributes.
type sides struct {
	stems, names map[string][2]int // how many sources and targets have each; nil where there is one kind
}

func newSides(g *graph.View, bothWays bool) sides {
	const sampled = 1 << 14
	if !bothWays {
		return sides{}
	}
	s := sides{map[string][2]int{}, map[string][2]int{}}
	count := func(table map[string][2]int, key string, node graph.Node) {
		counts := table[key]
		if len(g.Arcs(graph.Out, node).Heads) > 0 {
			counts[0]++
		} else if g.Has(node) {
			counts[1]++
		}
		table[strings.Clone(key)] = counts
	}
	for node := 0; node < g.Len(); node += 1 + g.Len()/sampled {
		count(s.stems, stemOf(g.Name(graph.Node(node))), graph.Node(node))
	}
	for _, node := range sampleOf(g, sampled) {
		for name := range g.Attributes(node).All {
			count(s.names, name, node)
		}
	}
	return s
}

// stemOf returns what stands before an id's first colon, or else before its first character that is no letter.
func stemOf(id string) string {
	if stem, _, found := strings.Cut(id, ":"); found {
		return stem
	}
	return id[:len(id)-len(strings.TrimLeftFunc(id, unicode.IsLetter))]
}

func (s sides) isTarget(g *graph.View, node graph.Node) bool {
	const decisive = 20 // times as many on one side
	switch stem := s.stems[stemOf(g.Name(node))]; {
	case s.stems == nil:
		return true
	case g.Stores(node):
		return len(g.Arcs(graph.Out, node).Heads)+len(g.Unwalked(graph.Out, node).Heads) == 0
	case stem[0] > decisive*stem[1] || stem[1] > decisive*stem[0]:
		return stem[1] > stem[0]
	}
	lean := 0.0
	for name := range g.Attributes(node).All {
		counts := s.names[name]
		lean += float64(counts[1]-counts[0]) / float64(1+counts[1]+counts[0])
	}
	return lean > 0
}
