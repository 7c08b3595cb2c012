package ppr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"example.com/treeline/graph"
	"example.com/treeline/internal/testbed"
)

func TestALayoutChangesNoBitOfARow(t *testing.T) {
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(seed, 5))
		g := graph.New(graph.Options{Directed: seed%3 > 0})
		name := func() string { return fmt.Sprint(int(3000 * math.Pow(rng.Float64(), 3))) }
		for range 6000 * (1 + 2*(seed/3)) {
			g.Insert(name(), name(), 1, 0)
			g.Delete(name(), name(), 0)
		}
		g.Insert("2999", "heavy", 2, 0)
		g.Commit()
		steps := NewTransitions(g, Options{Alpha: 0.5, RMax: 1e-4})
		steps.SetBothWays(seed%3 == 2)
		plain, laidOut, rows := steps.NewFanPusher(), steps.NewFanPusher(), 0
		laidOut.UseLayout(steps.NewLayout(2))
		for source := range graph.Node(g.Len()) {
			want := plain.Push(source)
			if got := laidOut.Push(source); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d: the row of %d is %v, want %v", seed, source, got, want)
			}
			rows += oneIf(want != nil)
		}
		if rows < g.Len()/2 || rows == g.Len() {
			t.Errorf("seed %d: %d rows of %d had fans, want most but not those near the weight", seed, rows, g.Len())
		}

		g.Insert("0", "new", 1, 0)
		steps.Update(g.Commit())
		laidOut.UseLayout(nil)
		if last := graph.Node(g.Len() - 1); !reflect.DeepEqual(laidOut.Push(last), plain.Push(last)) {
			t.Errorf("seed %d: without its layout, the pusher does not follow the graph", seed)
		}
	}
}

func TestALayoutPutsCommunitiesTogether(t *testing.T) {
	const nodes, size = 10000, 100
	g := graph.New(graph.Options{})
	for _, edge := range testbed.NewCommunities(nodes).Edges(10 * nodes) {
		g.Insert(edge.Src, edge.Dst, 1, 0)
	}
	g.Commit()
	all, communityOf := make([]graph.Node, nodes), make([]int, nodes)
	for i := range all {
		all[i], _ = g.Find(strconv.Itoa(i))
		communityOf[all[i]] = i / size
	}
	slices.Sort(all)
	order, changes := NewTransitions(g, Options{Alpha: 0.5, RMax: 1e-4}).NewLayout(1).ByCommunity(all), 0
	for i := range order[1:] {
		changes += oneIf(communityOf[order[i]] != communityOf[order[i+1]])
	}
	if changes > nodes/10 || !slices.Equal(slices.Sorted(slices.Values(order)), all) {
		t.Errorf("the community changes %d times in an order of %d nodes, which must have each of %d once", changes, len(order), nodes)
	}
}
