package projection

import (
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/ppr"
	"example.com/treeline/space"
)

const dim = 24

// bench is the least of an engine that a projection needs.
type bench struct {
	graph       *graph.Graph
	transitions *ppr.Transitions
}

func newBench(directed bool) *bench {
	g := graph.New(graph.Options{Directed: directed})
	return &bench{g, ppr.NewTransitions(g, ppr.Options{Alpha: 0.5, RMax: 2e-4})}
}

func (b *bench) commit(events []event.Event) *graph.Delta {
	for i := range events {
		b.graph.Apply(&events[i])
	}
	delta := b.graph.Commit()
	b.transitions.Update(delta)
	return delta
}

// fit takes one node in five as a landmark.
func (b *bench) fit(hubDegree int, last *Projection) *Projection {
	o := Options{Dim: dim, HubDegree: hubDegree, Tracked: b.graph.Nodes()}
	for node := range graph.Node(b.graph.Len()) {
		if space.Rank(b.graph.Name(node)) < math.MaxUint64/5 {
			o.Landmarks = append(o.Landmarks, node)
		}
	}
	matrix := ppr.NewMatrix(b.transitions, pool.Pool{})
	matrix.Append(o.Landmarks)
	fit := factor.New(matrix, factor.Options{Dim: dim, Leaves: 8, Fanout: 4}).NewJob().Fit()
	for row := range o.Landmarks {
		o.Blocks = append(o.Blocks, fit.Vector(row))
	}
	o.Basis = fit.Basis()
	return New(b.transitions.Walks(), o, last)
}

// Two views, of which the second has gained nodes and lost edges, and two bases share one cache of sums.
func TestFansGiveTheVectorsOfWholeRowsOnAnyView(t *testing.T) {
	for _, directed := range []bool{false, true} {
		b, edges := newBench(directed), testbed.NewPowerLaw(8000).Edges(80000)
		b.commit(edges)
		before := b.fit(0, nil).On(b.transitions.Walks(), nil)
		if before.fans == nil {
			t.Fatal("fans do not pay")
		}
		for i := range edges[:500] {
			edges[i].Op = event.Delete
		}
		b.commit(append(edges[:500], testbed.NewPowerLaw(8400).Edges(1000)[500:]...))

		nodes := dense.Indexes(1500)
		var both sync.WaitGroup
		for _, p := range []*Projection{before, before.On(b.transitions.Walks(), nil), b.fit(0, before).On(b.transitions.Walks(), nil)} {
			both.Go(func() {
				got, fresh := p.Vectors(pool.New(3), nodes, nil, false), *p
				fresh.fans = newFanSums(p.fans.basis, dim, p.walks.View(), nil)
				fresh.fans.tags = fresh.fans.tags[:100] // so that fans take each other's places
				if again := fresh.Vectors(pool.New(1), nodes, nil, false); !reflect.DeepEqual(got, again) {
					t.Error("the vectors differ from those with a small cache and one worker")
				}
				checkAgainstWholeRows(t, p, nodes, got)
			})
		}
		both.Wait()
	}
}

func checkAgainstWholeRows(t *testing.T, p *Projection, nodes []graph.Node, got [][]float32) {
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
