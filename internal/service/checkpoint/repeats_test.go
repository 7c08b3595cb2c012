package checkpoint

import (
	"slices"
	"testing"

	"example.com/treeline/graph"
)

func TestRepeatsAndSignedWeightsComeBack(t *testing.T) {
	c := sample()
	edges := slices.Collect(c.Graph.Edges)
	edges[0].Weight, edges[1].Weight = -2, 0
	repeats := []graph.Repeat{
		{Src: 0, Dst: 3, Earlier: graph.Earlier{Inserts: 8, Weight: -1, Time: 1772366100000}},
		{Src: 0, Dst: 3, Earlier: graph.Earlier{Inserts: 9, Weight: 2.5, Time: 1772366200000}},
		{Src: 3, Dst: 0, Earlier: graph.Earlier{Inserts: 1, Weight: 1}},
	}
	c.Graph.Edges, c.Graph.Repeats = slices.Values(edges), slices.Values(repeats)
	got, err := Decode(encoded(t, c))
	if err != nil || !slices.Equal(slices.Collect(got.Graph.Edges), edges) || !slices.Equal(slices.Collect(got.Graph.Repeats), repeats) || len(got.Sections) > 0 {
		t.Fatalf("the checkpoint is %+v, %v", got, err)
	}
	repeats[2].Dst = 2 // it has no edge
	if _, err := Decode(encoded(t, c)); err == nil {
		t.Error("a repeat of an unknown node was read")
	}
}
