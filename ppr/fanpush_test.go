package ppr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"example.com/treeline/graph"
)

// checkFanRow reads from the fans what each node sent on. The entries must be what that brings, and no residue may be over its limit.
func checkFanRow(t *testing.T, w *Walks, source graph.Node, row *Row) {
	t.Helper()
	n, ways, alpha, scale := w.view.Len(), len(w.directions), float64(w.directions[0].alpha), float64(w.scale)
	entries, came, sent := make([]float64, n), make([]float64, n*ways), make([]float64, n*ways)
	for i, col := range row.Cols {
		entries[col] += float64(row.Values[i])
	}
	for i, fan := range row.Fans {
		amount := math.Expm1(float64(row.FanValues[i])) / scale
		for _, head := range fan.Heads {
			entries[head] += float64(row.FanValues[i])
			came[int(head)*ways+int(fan.Way)%ways] += amount
			sent[int(fan.Tail)*ways+int(fan.Way)%ways] += amount / (1 - alpha)
		}
	}
	for node := range graph.Node(n) {
		var mass float64
		for way, d := range w.directions {
			fan := int(node)*ways + way
			came[fan] += float64(oneIf(node == source))
			mass += came[fan]
			degree, slack := len(d.arcs(node).Heads), 1e-4*came[fan]
			if left := came[fan] - sent[fan]; left < -slack || degree > 0 && left > float64(d.rmax)*float64(degree)+slack {
				t.Fatalf("source %d, node %d of degree %d: residue %g is left", source, node, degree, left)
			}
		}
		if want := math.Log1p(scale * mass); math.Abs(entries[node]-want) > 5e-3 {
			t.Fatalf("source %d: entry %d is %g, want %g", source, node, entries[node], want)
		}
	}
}

func TestFansAddUpToAPush(t *testing.T) {
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 4))
		g := graph.New(graph.Options{Directed: seed%3 > 0})
		name := func() string { return fmt.Sprint(int(1500 * math.Pow(rng.Float64(), 3))) }
		steps := NewTransitions(g, Options{Alpha: []float64{0.5, 0.15}[seed/3%2], RMax: []float64{2e-4, 4e-5}[seed/6]})
		steps.SetBothWays(seed%3 == 2)
		pusher, rows := new(FanPusher), 0
		pusher.marks.base = math.MaxInt32 - 50*mostSlots // so that the marks wrap around
		for window := range 10 {
			for range 50 + 5000*oneIf(window == 0) {
				g.Insert(name(), name(), 1, 0)
				g.Delete(name(), name(), 0)
			}
			steps.Update(g.Commit())
			for range 20 {
				source := rng.Int32N(int32(g.Len()))
				row := pusher.Push(steps.Walks(), source, nil)
				if fresh := new(FanPusher).Push(steps.Walks(), source, nil); (row == nil) != (fresh == nil) ||
					row != nil && len(row.Fans) > 0 && !reflect.DeepEqual(row, fresh) {
					t.Fatalf("seed %d: the row of %d depends on earlier ones", seed, source)
				}
				if row != nil {
					checkFanRow(t, steps.Walks(), source, row)
					rows++
				}
			}
		}
		if rows < 100 {
			t.Errorf("seed %d: only %d rows of 200 had fans", seed, rows)
		}
	}
}

func TestRowsThatFansDoNotSuitAreRefusedAndLeaveNoTrace(t *testing.T) {
	g := graph.New(graph.Options{})
	g.Insert("a", "b", 1, 0)
	g.Insert("near a weight", "c", 1, 0)
	g.Insert("c", "d", 2, 0)
	for leaf := range mostSlots {
		g.Insert("hub", fmt.Sprint(leaf), 1, 0)
	}
	for leaf := range keptPlaces {
		g.Insert("giant", fmt.Sprint("leaf ", leaf), 1, 0)
	}
	for i := range 100 {
		for j := range i {
			g.Insert(fmt.Sprint("clique ", i), fmt.Sprint("clique ", j), 1, 0)
		}
	}
	g.Commit()
	w, pusher := NewWalks(g.View, Options{Alpha: 0.5, RMax: 1e-5}, false), new(FanPusher)
	for _, id := range []string{"near a weight", "hub", "giant", "clique 0"} {
		if source, _ := g.Find(id); pusher.Push(w, source, nil) != nil {
			t.Errorf("%q got a row", id)
		}
		checkFanRow(t, w, 0, pusher.Push(w, 0, nil))
	}
}
