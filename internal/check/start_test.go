package check

import (
	"testing"

	"example.com/treeline/pipeline"
)

func TestGrowthIsExtrapolatedByItsExponent(t *testing.T) {
	size := func(nodes, edges, served int) pipeline.Size {
		return pipeline.Size{Nodes: nodes, Edges: edges, Served: served, Tracked: 2 * nodes, AttributeBytes: 3 * edges}
	}
	// Nodes grow as the root of the records, edges in step with them, and the served nodes no more.
	g := growth{first: size(5, 7, 0), read: 400, unread: 39600, points: []point{{0, size(5, 7, 0)}, {100, size(15, 107, 3)}, {400, size(25, 407, 3)}}}
	if got, want := g.extrapolate(), size(205, 40007, 3); got != want {
		t.Errorf("the size is %+v, want %+v", got, want)
	}
}
