package ppr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"example.com/treeline/graph"
)

func groupRows(t *testing.T, pusher *GroupPusher, sources []graph.Node) (rows []map[int32]float32) {
	t.Helper()
	if !pusher.Push(sources) {
		t.Fatal("the group is too large")
	}
	for lane := range sources {
		rows = append(rows, byColumn(pusher.AppendRow(lane, nil, nil)))
	}
	return rows
}

func TestARowDoesNotDependOnItsGroup(t *testing.T) {
	for seed := range uint64(2 * bothWaysFrom) {
		var pusher *GroupPusher
		churn(t, seed, Options{Alpha: 0.5, RMax: 1.1e-3}, func(m *Matrix, _ *mirror) {
			if pusher == nil {
				pusher = m.transitions.NewGroupPusher()
			}
			sources := []graph.Node{15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}
			together, alone := groupRows(t, pusher, sources)[9], groupRows(t, pusher, sources[9:10])[0]
			if !maps.EqualFunc(together, alone, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }) {
				t.Fatalf("seed %d: the row is %v in a group, and %v alone", seed, together, alone)
			}
		})
	}
}

func TestAGroupThatReachesTooFarIsRefusedAndLeavesNoTrace(t *testing.T) {
	g := graph.New(graph.Options{})
	g.Insert("a", "b", 1, 0)
	for leaf := range mostPlaces {
		g.Insert("hub", fmt.Sprint(leaf), 1, 0)
	}
	g.Commit()
	pusher := NewTransitions(g, Options{Alpha: 0.5, RMax: 1e-4}).NewGroupPusher()
	before := groupRows(t, pusher, []graph.Node{0})[0]
	if hub, _ := g.Find("hub"); pusher.Push([]graph.Node{0, hub}) {
		t.Error("the hub's group was pushed")
	}
	if after := groupRows(t, pusher, []graph.Node{0})[0]; len(after) != 2 || !maps.Equal(before, after) {
		t.Errorf("the row was %v, and is %v", before, after)
	}
}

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
