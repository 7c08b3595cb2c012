package ppr

import (
	"fmt"
	"slices"
	"testing"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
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
	var order []graph.Node
	for _, i := range ByLocality(g.View, leaves, pool.New(2)) {
		order = append(order, leaves[i])
	}
	var hubs []graph.Node
	for _, leaf := range order {
		hubs = append(hubs, g.Arcs(graph.Out, leaf).Heads[0])
	}
	if len(slices.Compact(hubs)) != 6 || !slices.Equal(slices.Sorted(slices.Values(order)), leaves) {
		t.Errorf("the order is %v", order)
	}
}
