package factor_test

import (
	"fmt"
	"math"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/ppr"
)

// A window passes through the three packages: the graph's delta goes to the push, and its changes to the tree.
func Example() {
	g := graph.New(graph.Options{})
	for i := range 40 {
		g.Insert(fmt.Sprint("node", i), fmt.Sprint("hub", i%2), 1, 0)
	}
	g.Commit()

	transitions := ppr.NewTransitions(g, ppr.Options{Alpha: 0.5, RMax: 1e-5})
	proximity := ppr.NewMatrix(transitions, pool.New(0))
	for row := range 40 {
		node, _ := g.Find(fmt.Sprint("node", row))
		proximity.Append([]graph.Node{node})
	}
	tree := factor.New(proximity, factor.Options{Dim: 2, Leaves: 64, Fanout: 8, Drift: 0.3})
	tree.Use(tree.NewJob().Fit())

	alike := func(a, b int) bool {
		x, y := tree.Vector(a), tree.Vector(b)
		return x[0]*y[0]+x[1]*y[1] > 1
	}
	fmt.Println("node0 is like node1:", alike(0, 1))

	g.Delete("node0", "hub0", 0)
	g.Insert("node0", "hub1", 1, 0)
	transitions.Update(g.Commit())
	tree.Begin()
	proximity.Update(tree, math.MaxInt)
	tree.Commit()
	if tree.Due() {
		tree.Use(tree.NewJob().Fit())
	}
	fmt.Println("node0 is like node1:", alike(0, 1))
	// Output:
	// node0 is like node1: false
	// node0 is like node1: true
}
