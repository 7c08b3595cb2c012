package ppr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"example.com/treeline/graph"
)

// plainRow is the textbook's push, on maps.
func plainRow(w *Walks, source graph.Node) map[int32]float32 {
	row := map[int32]float32{}
	for _, d := range w.directions {
		r := map[graph.Node]float32{source: 1}
		for queue := []graph.Node{source}; len(queue) > 0; queue = queue[1:] {
			u := queue[0]
			mass, arcs := r[u], d.arcs(u)
			r[u], row[u] = 0, row[u]+mass
			for i, v := range arcs.Heads {
				amount := mass * (1 - d.alpha) / float32(len(arcs.Heads))
				if arcs.Weighted() {
					amount = mass * (1 - d.alpha) * float32(arcs.Total().Share(arcs.Weight(i)))
				}
				if limit := d.rmax * float32(max(1, len(d.arcs(v).Heads))); r[v] <= limit && r[v]+amount > limit {
					queue = append(queue, v)
				}
				r[v] += amount
			}
		}
		for v, residue := range r {
			row[v] += residue
		}
	}
	for v, mass := range row {
		row[v] = float32(math.Log1p(float64(w.scale * mass)))
	}
	return row
}

func TestRowsAreThoseOfAPlainPush(t *testing.T) {
	var pusher Pusher // one for all graphs
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(seed, 4))
		g := graph.New(graph.Options{Directed: seed%3 > 0})
		name := func() string { return fmt.Sprint(int([]float64{30_000, 120_000}[seed%2] * math.Pow(rng.Float64(), 3))) }
		for i := range 200_000 + 400_000*int(seed%2) {
			g.Insert(name(), name(), float64(1+oneIf(i%500 == 0)), 0)
		}
		g.Commit()
		w := NewWalks(g.View, Options{Alpha: []float64{0.5, 0.15}[seed/3], RMax: 2e-4}, seed%3 == 2)
		for i := range 100 {
			source := rng.Int32N(int32([]int{g.Len(), 50}[oneIf(i%10 == 0)])) // a hub makes the table grow
			want := plainRow(w, source)
			row := pusher.Push(w, source)
			if !reflect.DeepEqual(row, new(Pusher).Push(w, source)) {
				t.Fatalf("seed %d: the row of %d depends on earlier ones", seed, source)
			}
			for k, col := range row.Cols {
				if math.Abs(float64(row.Values[k]-want[col])) > 1e-4 || len(row.Cols) != len(want) {
					t.Fatalf("seed %d, source %d: entry %d of %d is %g, want %g of %d", seed, source, col, len(row.Cols), row.Values[k], want[col], len(want))
				}
			}
		}
	}
}

func TestAPusherKeepsNoTableOfAHubsSize(t *testing.T) {
	g := graph.New(graph.Options{})
	g.Insert("a", "b", 1, 0)
	for leaf := range 200_000 {
		g.Insert("hub", fmt.Sprint(leaf), 1, 0)
	}
	g.Commit()
	w, pusher := NewWalks(g.View, Options{Alpha: 0.5, RMax: 1e-4}, false), new(Pusher)
	hub, _ := g.Find("hub")
	a, _ := g.Find("a")
	if row := pusher.Push(w, hub); len(row.Cols) != 200_001 {
		t.Errorf("the hub has %d entries", len(row.Cols))
	}
	if row := pusher.Push(w, a); len(row.Cols) != 2 || cap(pusher.r) > keptPlaces {
		t.Errorf("a has %d entries, in a table of %d", len(row.Cols), cap(pusher.r))
	}
}
