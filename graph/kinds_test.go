package graph

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/treeline/event"
)

func TestOnlyPairsWithAnotherKindHaveParts(t *testing.T) {
	view, buy := event.NewKind("", "view"), event.NewKind("", "buy")
	g := New(Options{Directed: true, KeepTimes: true})
	stored := func() (count int) {
		g.Commit()
		for node := range Node(g.Len()) {
			count += len(g.kinds.parts.of(node))
		}
		return count
	}
	for i := range 100 {
		g.Apply(&event.Event{Src: "a", Dst: fmt.Sprint(i), Weight: 1, Kind: view})
	}
	g.Commit()
	if g.kinds.parts != nil || g.Arcs(Out, 0).Weighted() {
		t.Error("a graph of one kind has a table of parts, or weights")
	}
	g.Apply(&event.Event{Src: "a", Dst: "7", Weight: 10, Kind: buy})
	if count := stored(); count != 2 {
		t.Errorf("one pair of two kinds has %d parts", count)
	}
	before := g.View
	g.Apply(&event.Event{Src: "a", Dst: "7", Kind: buy, Op: event.Undo})
	if count := stored(); count != 0 || g.Arcs(Out, 0).Weighted() {
		t.Errorf("%d parts are left", count)
	}
	if count := len(slices.Collect(before.EdgesByKind())); count != 101 || before.CountByKind() != 101 {
		t.Errorf("a snapshot changed to %d edges", count)
	}
}

func TestTheClockWaitsForRealTime(t *testing.T) {
	now := time.UnixMilli(1000)
	g := New(Options{TTL: 100, Now: func() time.Time { return now }})
	g.Insert("a", "b", 1, 990)
	g.Insert("a", "c", 1, 1200)
	for _, want := range []struct{ real, clock, edges int64 }{{1000, 1000, 2}, {1100, 1100, 1}, {5000, 1200, 1}} {
		now = time.UnixMilli(want.real)
		g.Commit()
		if g.Time() != want.clock || int64(g.Edges()) != want.edges {
			t.Errorf("at %d the clock says %d, and there are %d edges", want.real, g.Time(), g.Edges())
		}
	}
}

// BenchmarkMemory reports what a service's graph of a million nodes and ten million edges keeps.
func BenchmarkMemory(b *testing.B) {
	const nodes, edges = 1_000_000, 10_000_000
	heap := func() float64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for name, otherShare := range map[string]int{"one kind": 0, "a fifth of another": 20} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				before := heap()
				g := New(Options{Directed: true, KeepTimes: true})
				random := rand.New(rand.NewPCG(1, 2))
				buy := event.NewKind("", "buy")
				for i := range edges {
					e := event.Event{Src: strconv.Itoa(random.IntN(nodes)), Dst: strconv.Itoa(random.IntN(nodes)), Weight: 1, Time: int64(1 + i)}
					if i%100 >= 100-otherShare {
						e.Kind, e.Weight = buy, 10
					}
					g.Apply(&e)
				}
				g.Commit()
				b.ReportMetric((heap()-before)/1e6, "MB")
				runtime.KeepAlive(g)
			}
		})
	}
}
