package graph_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

func TestEditedEqualsDeletingAndInserting(t *testing.T) {
	for _, directed := range []bool{false, true} {
		random, g := rand.New(rand.NewPCG(1, 1)), graph.New(graph.Options{Directed: directed, KeepTimes: true})
		for i := range 400 {
			g.Insert(fmt.Sprint(random.IntN(40)), fmt.Sprint(random.IntN(40)), float64(1+random.IntN(3)), int64(1+i))
		}
		g.Commit()
		full := g.View
		before := slices.Collect(full.Pairs())
		var edits []graph.Edge
		for _, e := range before {
			if random.IntN(3) == 0 || e.Src == 5 {
				edit := graph.Edge{Src: e.Src, Dst: e.Dst, Weight: float64(random.IntN(2) * 7), Time: 3}
				edits = append(edits, edit)
				if g.Delete(g.Name(e.Src), g.Name(e.Dst), 0); edit.Weight > 0 {
					g.Insert(g.Name(e.Src), g.Name(e.Dst), edit.Weight, edit.Time)
				}
			}
		}
		g.Commit()
		rest := full.Edited(slices.Values(edits), pool.New(2))
		if !slices.Equal(slices.Collect(rest.Pairs()), slices.Collect(g.Pairs())) || !slices.Equal(slices.Collect(full.Pairs()), before) {
			t.Fatalf("directed %t: the edges differ", directed)
		}
		for node := range graph.Node(g.Len()) {
			got, want := rest.Arcs(graph.In, node), g.Arcs(graph.In, node)
			if !slices.Equal(got.Heads, want.Heads) || got.Total() != want.Total() {
				t.Fatalf("directed %t: the edges into %d differ", directed, node)
			}
		}
	}
}
