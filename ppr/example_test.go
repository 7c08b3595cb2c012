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

	pusher := ppr.NewTransitions(g, ppr.Options{Alpha: 0.5, RMax: 1e-5}).NewPusher()
	ada, _ := g.Find("ada")
	cols, values := pusher.AppendRow(ada, nil, nil)
	for i, col := range cols {
		fmt.Printf("%s %.2f\n", g.Name(col), values[i])
	}
	// Output:
	// ada 11.51
	// bob 10.13
	// cyd 9.43
}
