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
func checkFanRow(t *testing.T, steps *Transitions, source graph.Node, row *FanRow) {
	t.Helper()
	n, ways, alpha := steps.graph.Len(), len(steps.directions), float64(steps.alpha)
	scale := 2 * alpha / float64(steps.rmax) / float64(ways)
	entries, came, sent := make([]float64, n), make([]float64, n*ways), make([]float64, n*ways)
	for i, col := range row.Cols {
		entries[col] += float64(row.Values[i])
	}
	for i, fan := range row.Fans {
		amount := math.Expm1(float64(row.FanValues[i])) / scale
		for _, head := range steps.Heads(fan) {
			entries[head] += float64(row.FanValues[i])
			came[int(head)*ways+int(fan)%ways] += amount
			sent[fan] += amount / (1 - alpha)
		}
	}
	for node := range graph.Node(n) {
		var mass float64
		for fan, end := steps.FansOf(node); fan < end; fan++ {
			came[fan] += float64(oneIf(node == source))
			mass += came[fan]
			degree, slack := len(steps.Heads(fan)), 1e-4*came[fan]
			if left := came[fan] - sent[fan]; left < -slack || degree > 0 && left > float64(steps.rmax)*float64(degree)+slack {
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
		pusher, rows := steps.NewFanPusher(), 0
		for window := range 10 {
			for range 50 + 5000*oneIf(window == 0) {
				g.Insert(name(), name(), 1, 0)
				g.Delete(name(), name(), 0)
			}
			steps.Update(g.Commit())
			for range 20 { // enough in all for the marks to wrap around
				source := rng.Int32N(int32(g.Len()))
				row := pusher.Push(source)
				if fresh := steps.NewFanPusher().Push(source); (row == nil) != (fresh == nil) ||
					row != nil && len(row.Fans) > 0 && !reflect.DeepEqual(row, fresh) {
					t.Fatalf("seed %d: the row of %d depends on earlier ones", seed, source)
				}
				if row != nil {
					checkFanRow(t, steps, source, row)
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
	for i := range 100 {
		for j := range i {
			g.Insert(fmt.Sprint("clique ", i), fmt.Sprint("clique ", j), 1, 0)
		}
	}
	g.Commit()
	steps := NewTransitions(g, Options{Alpha: 0.5, RMax: 1e-5})
	pusher := steps.NewFanPusher()
	for _, id := range []string{"near a weight", "hub", "clique 0"} {
		if source, _ := g.Find(id); pusher.Push(source) != nil {
			t.Errorf("%q got a row", id)
		}
		checkFanRow(t, steps, 0, pusher.Push(0))
	}
}
