package ppr_test

import (
	"fmt"

	"example.com/treeline/graph"
	"example.com/treeline/ppr"
)

func Example() {
	g := graph.New(graph.Options{Directed: true})
	g.Insert("ada", "bob", 1, 0)
	g.Insert("bob", "cyd", 1, 0)
	g.Commit()

	walks := ppr.NewWalks(g.View, ppr.Options{Alpha: 0.5, RMax: 1e-5}, false)
	ada, _ := g.Find("ada")
	row := new(ppr.Pusher).Push(walks, ada)
	for i, col := range row.Cols {
		fmt.Printf("%s %.2f\n", g.Name(col), row.Values[i])
	}
	// Output:
	// ada 11.51
	// bob 10.13
	// cyd 9.43
}
