package pipeline

import (
	"example.com/treeline/graph"
	"example.com/treeline/pattern"
)

// patternUse counts the nodes that each pattern fits, since one that fits none is most likely a mistake.
type patternUse struct {
	patterns pattern.List
	counts   []int
}

func newPatternUse(patterns pattern.List) patternUse {
	return patternUse{patterns, make([]int, len(patterns))}
}

func (p *patternUse) follow(g *graph.Graph, change subsetChange) {
	for i, one := range p.patterns {
		p.counts[i] += countMatches(g, one, change.arrived) - countMatches(g, one, change.departed)
	}
}

func countMatches(g *graph.Graph, one string, nodes []graph.Node) (matches int) {
	if one == "*" {
		return len(nodes)
	}
	for _, node := range nodes {
		if pattern.Match(one, g.Name(node)) {
			matches++
		}
	}
	return matches
}

// unused returns nothing for an empty graph.
func (p *patternUse) unused(g *graph.Graph) (patterns []string) {
	for i, one := range p.patterns {
		if p.counts[i] == 0 && g.Nodes() > 0 {
			patterns = append(patterns, one)
		}
	}
	return patterns
}
