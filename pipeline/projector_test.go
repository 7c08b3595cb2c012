package pipeline

import (
	"math"
	"slices"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/testbed"
)

// sparseEngine has built a graph on which fans pay, and followed it through windows that add nodes and remove edges.
func sparseEngine(t *testing.T, directed bool, workers int) (*treeMethod, []graph.Node) {
	cfg := config.Default()
	cfg.Dim, cfg.LocalDim, cfg.RMax, cfg.Directed, cfg.Workers, cfg.RecommendK = 24, 0, 2e-4, directed, workers, 0
	e, edges := New(OptionsOf(cfg, nil)), testbed.NewPowerLaw(8000).Edges(80000)
	e.Apply(edges)
	e.SetShare(func(string) bool { return false }) // as a shard's member starts
	e.Step()
	e.SetShare(nil)
	e.Step()
	m := e.method.(*treeMethod)
	if m.projector.fans == nil {
		t.Fatal("fans do not pay")
	}
	var touched []graph.Node
	for _, window := range [][]event.Event{testbed.NewPowerLaw(8400).Edges(300), edges[:300]} {
		e.Apply(window)
		touched = touched[:0]
		for _, v := range e.Step().Vectors {
			if node, _ := e.graph.Find(v.ID); !m.landmarks.alive.has(node) {
				touched = append(touched, node)
			}
		}
		for i := range edges[:300] {
			edges[i].Op = event.Delete
		}
	}
	return m, touched
}

func TestFansGiveTheVectorsOfWholeRowsAsTheGraphChanges(t *testing.T) {
	for _, directed := range []bool{false, true} {
		m, nodes := sparseEngine(t, directed, 1)
		other, _ := sparseEngine(t, directed, 4)
		other.projector.fans.useBasis(other.projector.basis)
		other.projector.fill(&other.vectors, nodes)
		var off []float64
		for i, whole := range m.project(nodes) {
			got := m.vector(nodes[i])
			if !slices.Equal(got, other.vector(nodes[i])) {
				t.Fatalf("the vector of node %d differs from one with new sums and more workers", nodes[i])
			}
			off = append(off, shareOff(got, whole))
		}
		// The two push in different orders, and so now and then leave different residues.
		slices.Sort(off)
		if median := off[len(off)/2]; len(off) < 200 || median > 0.003 || off[len(off)-1] > 0.03 {
			t.Errorf("%d vectors are a median of %.4f off, and up to %.4f", len(off), median, off[len(off)-1])
		}
	}
}

func shareOff(got, want []float32) (distance float64) {
	for j := range want {
		distance = math.Hypot(distance, float64(got[j]-want[j]))
	}
	return distance / dense.Norm(want)
}
