package pipeline

import (
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/ppr"
)

// Two views, of which the second has gained nodes and lost edges, share one cache of sums.
func TestFansGiveTheVectorsOfWholeRowsOnAnyView(t *testing.T) {
	for _, directed := range []bool{false, true} {
		cfg := config.Default()
		cfg.Dim, cfg.LocalDim, cfg.RMax, cfg.Directed, cfg.RecommendK = 24, 0, 2e-4, directed, 0
		e, edges := New(OptionsOf(cfg, nil)), testbed.NewPowerLaw(8000).Edges(80000)
		e.SetShare(func(string) bool { return false })
		e.Apply(edges)
		e.Step()
		m := e.method.(*treeMethod)
		before := m.present()
		if before.fans == nil {
			t.Fatal("fans do not pay")
		}
		for i := range edges[:500] {
			edges[i].Op = event.Delete
		}
		e.Apply(append(edges[:500], testbed.NewPowerLaw(8400).Edges(1000)[500:]...))
		e.Step()

		nodes := dense.Indexes(1500)
		var both sync.WaitGroup
		for _, p := range []*projection{before, m.present()} {
			both.Go(func() {
				got, again, fresh := newVectors(len(nodes), 24), newVectors(len(nodes), 24), *p
				p.fill(pool.New(3), nodes, got, nil, false)
				fresh.fans = newFanSums(p.fans.basis, 24, p.walks.View())
				fresh.fans.tags = fresh.fans.tags[:100] // so that fans take each other's places
				if fresh.fill(pool.New(1), nodes, again, nil, false); !reflect.DeepEqual(got, again) {
					t.Error("the vectors differ from those with a small cache and one worker")
				}
				checkAgainstWholeRows(t, p, nodes, got)
			})
		}
		both.Wait()
	}
}

func checkAgainstWholeRows(t *testing.T, p *projection, nodes []graph.Node, got [][]float32) {
	var pusher ppr.Pusher
	var off []float64
	for i, node := range nodes {
		row, whole, distance := pusher.Push(p.walks, node), make([]float32, p.global), 0.0
		p.fans.basis.Project(whole, row.Cols, row.Values)
		for j := range whole {
			distance = math.Hypot(distance, float64(got[i][j]-whole[j]))
		}
		off = append(off, distance/max(1e-2, dense.Norm(whole)))
	}
	slices.Sort(off)
	// The two push in different orders, and so now and then leave different residues.
	if median := off[len(off)/2]; median > 0.003 || off[len(off)-1] > 0.03 {
		t.Errorf("the vectors are a median of %.4f off, and up to %.4f", median, off[len(off)-1])
	}
}
