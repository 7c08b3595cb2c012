package graph_test

import (
	"fmt"

	"example.com/treeline/graph"
)

func Example() {
	g := graph.New(graph.Options{Directed: true})
	g.Insert("ada", "bob", 1, 0)
	g.Insert("ada", "cyd", 3, 0)
	g.Insert("bob", "dee", 1, 0)
	g.Delete("bob", "dee", 0)
	g.Commit()

	ada, _ := g.Find("ada")
	arcs := g.Arcs(graph.Out, ada)
	for i, head := range arcs.Heads {
		fmt.Println(g.Name(head), arcs.Total().Share(arcs.Weight(i)))
	}
	fmt.Println(g.Nodes(), "nodes,", g.Edges(), "edges")
	// Output:
	// bob 0.25
	// cyd 0.75
	// 3 nodes, 2 edges
}
