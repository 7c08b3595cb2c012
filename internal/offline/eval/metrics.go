package eval

import (
	"cmp"
	"maps"
	"slices"
)

// linkScores returns the share of edges among the best-scored pairs, taking as many as there are edges, and the
// chance that an edge outscores a non-edge. Equal scores count as if in random order, so the pairs' order is no help.
func linkScores(pairs []Pair, scores []float64) (precision, auc float64) {
	order, edges := make([]int, len(pairs)), 0.0
	for i, pair := range pairs {
		order[i] = i
		if pair.IsEdge {
			edges++
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	var above, edgesAbove float64
	for len(order) > 0 {
		var tied, tiedEdges float64
		for score := scores[order[0]]; len(order) > 0 && cmp.Compare(scores[order[0]], score) == 0; order = order[1:] {
			tied++
			if pairs[order[0]].IsEdge {
				tiedEdges++
			}
		}
		precision += tiedEdges / tied * min(tied, max(0, edges-above))
		auc += (tied - tiedEdges) * (edgesAbove + tiedEdges/2)
		above, edgesAbove = above+tied, edgesAbove+tiedEdges
	}
	return precision / edges, auc / edges / (above - edges)
}

// recall is the share of a source's relevant targets that its list holds, averaged over the sources.
func recall(relevant, lists map[string][]string) float64 {
	var sum float64
	for _, src := range slices.Sorted(maps.Keys(relevant)) {
		for _, id := range lists[src] {
			if _, found := slices.BinarySearch(relevant[src], id); found {
				sum += 1 / float64(len(relevant[src]))
			}
		}
	}
	return sum / float64(len(relevant))
}
