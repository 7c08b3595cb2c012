package local_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/local"
	"example.com/treeline/vectors"
)

// mutate stages random inserts and deletes among 300 nodes. A third of them are at node 0.
func mutate(g *graph.Graph, rng *rand.Rand, count int, weight func() float64) {
	for range count {
		src, dst := rng.IntN(300), rng.IntN(300)
		if rng.IntN(3) == 0 {
			dst = 0
		}
		if rng.IntN(4) == 0 {
			g.Delete(fmt.Sprint(src), fmt.Sprint(dst), 0)
		} else {
			g.Insert(fmt.Sprint(src), fmt.Sprint(dst), weight(), 0)
		}
	}
}

var workers = pool.New(3)

func commit(g *graph.Graph, table *local.Table) {
	delta := g.Commit()
	table.Update(g.View, delta, workers)
}

func allNodes(g *graph.Graph) []graph.Node { return dense.Indexes(g.Len()) }

func blocks(g *graph.Graph, table *local.Table, dim int, quick bool) map[string][]float32 {
	all, s := map[string][]float32{}, table.Read(g.View)
	defer s.Close()
	for _, node := range allNodes(g) {
		if g.Has(node) {
			all[g.Name(node)] = make([]float32, dim)
			s.Block(all[g.Name(node)], node, 1, quick)
		}
	}
	return all
}

func exactBlocks(g *graph.Graph, dim int) map[string][]float32 {
	var edges []oracle.Edge
	for e := range g.Pairs() {
		edges = append(edges, oracle.Edge{Src: g.Name(e.Src), Dst: g.Name(e.Dst), Weight: e.Weight})
	}
	exact := map[string][]float32{}
	for id, block := range oracle.LocalBlocks(edges, dim) {
		for _, value := range block {
			exact[id] = append(exact[id], float32(value))
		}
	}
	return exact
}

func TestBlocksFollowTheDefinitionAsTheGraphChanges(t *testing.T) {
	for seed := range uint64(8) {
		rng, dim := rand.New(rand.NewPCG(seed, 1)), []int{40, 100}[seed/4]
		weight := func() float64 { return math.Exp(float64(seed/2%2) * rng.NormFloat64()) }
		g := graph.New(graph.Options{Directed: seed%2 == 0})
		mutate(g, rng, 2000, weight)
		g.Commit()
		table := local.New(g.View, local.Options{Dim: dim, HubDegree: 100}, workers)
		for window := range 30 {
			mutate(g, rng, 1+rng.IntN(12), weight)
			delta := g.Commit()
			table.Update(g.View, delta, workers)
			exact, quick := exactBlocks(g, dim), blocks(g, table, dim, true)
			for _, node := range delta.Nodes {
				if id := g.Name(node); g.Has(node) && vectors.Cosine(quick[id], exact[id]) < 0.9 {
					t.Fatalf("seed %d, window %d: touched node %s has a cosine of %g", seed, window, id, vectors.Cosine(quick[id], exact[id]))
				}
			}
			table.Renew(allNodes(g), workers)
			for id, block := range blocks(g, table, dim, false) {
				if cosine := vectors.Cosine(block, exact[id]); cosine < 0.999 {
					t.Fatalf("seed %d, window %d: node %s has a cosine of %g", seed, window, id, cosine)
				}
			}
		}
	}
}

func TestAHubsQuickBlockShowsEachOfItsEdges(t *testing.T) {
	for _, directed := range []bool{false, true} {
		rng, g := rand.New(rand.NewPCG(1, 4)), graph.New(graph.Options{Directed: directed})
		mutate(g, rng, 3000, func() float64 { return 1 })
		g.Commit()
		table := local.New(g.View, local.Options{Dim: 32, HubDegree: 100}, workers)
		ofHub := func(quick bool) []float32 { return blocks(g, table, 32, quick)["0"] }
		before := ofHub(true)
		g.Insert("new", "0", 3, 0)
		commit(g, table)
		if gained := ofHub(true); slices.Equal(gained, before) || vectors.Cosine(gained, ofHub(false)) < 1-1e-6 {
			t.Errorf("directed %t: a new edge turned %v into %v, want %v", directed, before, gained, ofHub(false))
		}
		g.Delete("new", "0", 0)
		commit(g, table)
		if cosine := vectors.Cosine(ofHub(true), before); cosine < 1-1e-6 {
			t.Errorf("directed %t: without that edge the cosine to the first block is %g", directed, cosine)
		}
	}
}

func TestARenewedTableHasTheBitsOfANewOne(t *testing.T) {
	rng, g := rand.New(rand.NewPCG(1, 2)), graph.New(graph.Options{Directed: true})
	mutate(g, rng, 3000, rng.ExpFloat64)
	g.Commit()
	options := local.Options{Dim: 20, HubDegree: 1000}
	table := local.New(g.View, options, workers)
	mutate(g, rng, 100, rng.ExpFloat64)
	commit(g, table)
	want := blocks(g, local.New(g.View, options, workers), 20, false)
	for _, node := range allNodes(g) {
		table.RenewAround([]graph.Node{node}, workers)
		got := make([]float32, 20)
		r := table.Read(g.View)
		r.Block(got, node, 1, true)
		r.Close()
		if g.Has(node) && !slices.Equal(got, want[g.Name(node)]) {
			t.Fatalf("node %s has %v, want %v", g.Name(node), got, want[g.Name(node)])
		}
	}
}

func TestOnlyTheRatiosOfWeightsCount(t *testing.T) {
	var want map[string][]float32
	for _, unit := range []float64{1, 0x1p-1060, 0x1p1020} {
		rng, g := rand.New(rand.NewPCG(1, 3)), graph.New(graph.Options{})
		mutate(g, rng, 2000, func() float64 { return unit * float64(1+rng.IntN(4)) })
		g.Commit()
		got := blocks(g, local.New(g.View, local.Options{Dim: 16, HubDegree: 100}, workers), 16, true)
		if want == nil {
			want = got
		}
		for id := range want {
			if !slices.Equal(got[id], want[id]) {
				t.Fatalf("weights of %g give node %s %v, want %v", unit, id, got[id], want[id])
			}
		}
	}
}

func TestAHubRecoversFromAWeightThatDwarfsItsOthers(t *testing.T) {
	g := graph.New(graph.Options{})
	for i := range 500 {
		g.Insert("hub", fmt.Sprint(i), 1, 0)
	}
	g.Commit()
	table := local.New(g.View, local.Options{Dim: 16, HubDegree: 100}, workers)
	want := blocks(g, table, 16, true)
	for _, weight := range []float64{1e300, 1} {
		g.Insert("hub", "7", weight, 0)
		commit(g, table)
	}
	if got := blocks(g, table, 16, true); !slices.Equal(got["hub"], want["hub"]) {
		t.Errorf("the hub has %v, want %v", got["hub"], want["hub"])
	}
}

func TestABlockOfOneValueIsNeverZero(t *testing.T) {
	rng, g := rand.New(rand.NewPCG(1, 4)), graph.New(graph.Options{})
	mutate(g, rng, 400, func() float64 { return 1 })
	g.Commit()
	for id, block := range blocks(g, local.New(g.View, local.Options{Dim: 1, HubDegree: 100}, workers), 1, true) {
		if math.Abs(dense.Norm(block)-1) > 1e-6 {
			t.Fatalf("node %s has %v", id, block)
		}
	}
}

func TestAnOldViewCanBeReadBesideUpdates(t *testing.T) {
	rng, g := rand.New(rand.NewPCG(1, 5)), graph.New(graph.Options{})
	mutate(g, rng, 3000, rng.ExpFloat64)
	g.Commit()
	view, options := g.View, local.Options{Dim: 16, HubDegree: 100}
	table := local.New(view, options, workers)
	var others sync.WaitGroup
	others.Go(func() {
		block := make([]float32, 16)
		for i := range graph.Node(5000) {
			r := table.Read(view)
			r.Block(block, i%300, 1, i%7 > 0)
			r.Close()
			if math.Abs(dense.Norm(block)-1) > 1e-5 {
				t.Errorf("node %d has %v", i%300, block)
			}
		}
	})
	others.Go(func() {
		for range 20 {
			table.Renew(dense.Indexes(300), workers)
		}
	})
	for i := range 100 {
		mutate(g, rng, 10, rng.ExpFloat64)
		g.Insert(fmt.Sprint("new", i), "0", 1, 0)
		commit(g, table)
	}
	others.Wait()
}
