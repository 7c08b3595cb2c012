package ppr

import (
	"fmt"
	"slices"
	"testing"

	"example.com/treeline/graph"
)

func TestLocalityPutsTheLeavesOfAHubTogether(t *testing.T) {
	g := graph.New(graph.Options{Directed: true})
	var leaves []graph.Node
	for leaf := range 60 {
		g.Insert(fmt.Sprint(leaf), fmt.Sprint("hub", leaf%6), 1, 0)
	}
	g.Commit()
	for leaf := range 60 {
		node, _ := g.Find(fmt.Sprint(leaf))
		leaves = append(leaves, node)
	}
	order := NewTransitions(g, Options{Alpha: 0.5, RMax: 1e-4}).ByLocality(leaves, 2)
	var hubs []graph.Node
	for _, leaf := range order {
		hubs = append(hubs, g.Arcs(graph.Out, leaf).Heads[0])
	}
	if len(slices.Compact(hubs)) != 6 || !slices.Equal(slices.Sorted(slices.Values(order)), leaves) {
		t.Errorf("the order is %v", order)
	}
}
