package graph

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/pool"
)

type pair [2]string

type state struct {
	weight float64
	time   int64
}

// model is the plainest graph there is: a map that keeps expired edges, and hides them when it is read.
type model struct {
	Options
	all   map[pair]state
	edges map[pair]state
	now   int64
}

func (m *model) key(src, dst string) pair {
	if !m.Directed && src > dst {
		return pair{dst, src}
	}
	return pair{src, dst}
}

func (m *model) change(src, dst string, weight float64, time int64) {
	m.now = max(m.now, time)
	switch old := m.all[m.key(src, dst)]; {
	case src == dst:
	case weight == 0:
		delete(m.all, m.key(src, dst))
	case m.Sum && (m.TTL == 0 || time < old.time+m.TTL):
		m.all[m.key(src, dst)] = state{old.weight + weight, max(old.time, time)}
	default:
		m.all[m.key(src, dst)] = state{weight, max(old.time, time)}
	}
}

func (m *model) expire() {
	m.edges = maps.Clone(m.all)
	maps.DeleteFunc(m.edges, func(_ pair, s state) bool { return m.TTL > 0 && s.time+m.TTL <= m.now })
}

func (m *model) read(s *View) map[pair]state {
	edges := map[pair]state{}
	for e := range s.Pairs() {
		edges[m.key(s.Names()[e.Src], s.Names()[e.Dst])] = state{e.Weight, e.Time}
	}
	return edges
}

func arcWeights(g *Graph, direction Direction) map[pair]float64 {
	weights := map[pair]float64{}
	for node := range Node(g.Len()) {
		arcs := g.Arcs(direction, node)
		for i, head := range arcs.Heads {
			weights[pair{g.Name(node), g.Name(head)}] = arcs.Weight(i)
		}
	}
	return weights
}

// commitAndCheckDelta requires that the delta leads from the old arcs to the new, and that In mirrors Out.
func commitAndCheckDelta(t *testing.T, g *Graph) {
	t.Helper()
	before := []map[pair]float64{arcWeights(g, Out), arcWeights(g, In)}
	delta := g.Commit()
	in, out := arcWeights(g, In), arcWeights(g, Out)
	for p, weight := range out {
		if in[pair{p[1], p[0]}] != weight || len(in) != len(out) {
			t.Fatalf("the reverse of %v differs", p)
		}
	}
	if delta.IsEmpty() != maps.Equal(before[Out], out) {
		t.Fatalf("IsEmpty is %v", delta.IsEmpty())
	}
	if delta.NeedsRebuild {
		return
	}
	for direction, tails := range delta.Tails {
		weights := before[direction]
		for _, tail := range tails {
			for _, c := range tail.Arcs {
				p := pair{g.Name(tail.Node), g.Name(c.Head)}
				if weights[p] != c.Before || c.Before == c.After {
					t.Fatalf("change %+v of an arc of weight %v", c, weights[p])
				}
				if weights[p] = c.After; c.After == 0 {
					delete(weights, p)
				}
			}
		}
		if !maps.Equal(weights, arcWeights(g, Direction(direction))) {
			t.Fatal("the delta does not lead to the new graph")
		}
	}
}

// A quarter of the changes are late, by up to the TTL.
func TestRandomChangesMatchAModel(t *testing.T) {
	for seed := range uint64(48) {
		rng := rand.New(rand.NewPCG(seed, 1))
		options := Options{Directed: seed&1 > 0, Sum: seed&2 > 0, TTL: int64(seed&4) * 100, KeepTimes: true}
		g, m := New(options), &model{Options: options, all: map[pair]state{}}
		nodes := []int{6, 30, 400}[seed%3]
		name := func() string {
			return fmt.Sprintf([]string{"%d", "a long id %d"}[rng.IntN(2)], rng.IntN(1+rng.IntN(nodes)))
		}
		snapshot, thenEdges := g.View, map[pair]state{}
		for range 60 {
			for range rng.IntN(1 + rng.IntN(80)) {
				src, dst, weight := name(), name(), []float64{0, 1, 1, 2.5}[rng.IntN(4)]
				time := max(1, m.now+rng.Int64N(6)-rng.Int64N(400)*int64(rng.IntN(4)/3))
				if m.change(src, dst, weight, time); weight == 0 {
					g.Delete(src, dst, time)
				} else {
					g.Insert(src, dst, weight, time)
				}
			}
			commitAndCheckDelta(t, g)
			switch rng.IntN(12) {
			case 0:
				g.Compact()
			case 1:
				s := g.View
				g = Restore(options, s.Names(), s.Pairs(), g.Lapsed(), g.Time())
				g.Commit()
			}
			if !maps.Equal(m.read(snapshot), thenEdges) {
				t.Fatalf("seed %d: a snapshot changed", seed)
			}
			if rng.IntN(4) > 0 {
				continue // let some views grow old
			}
			m.expire()
			snapshot, thenEdges = g.View, m.edges
			present := map[string]bool{}
			for p := range m.edges {
				present[p[0]], present[p[1]] = true, true
			}
			if got := m.read(snapshot); !maps.Equal(got, m.edges) || g.Edges() != len(m.edges) || g.Nodes() != len(present) {
				t.Fatalf("seed %d: %d nodes and %d edges, want %d and %d with the same weights and times", seed, g.Nodes(), g.Edges(), len(present), len(m.edges))
			}
		}
	}
}

// The graph is large enough for many chunks, and for commits of several tasks.
func TestAViewStandsWhileOthersAreCommitted(t *testing.T) {
	var last []Edge
	for _, workers := range []int{1, 5} {
		rng, g := rand.New(rand.NewPCG(1, 2)), New(Options{Directed: true, KeepTimes: true, TTL: 30000, Workers: pool.New(workers)})
		var readers sync.WaitGroup
		for round := range 6 {
			for i := range 10000 {
				g.Apply(&event.Event{
					Src: fmt.Sprint("a long id ", rng.IntN(1000*(round+1))), Dst: fmt.Sprint(rng.IntN(1 + rng.IntN(900))), Weight: float64(1 + i%700/699),
					Time: int64(1 + 10000*round + i), Kind: event.NewKind("", []string{"", "like"}[i%50/49]),
				})
			}
			commitAndCheckDelta(t, g)
			view, edges := g.View, slices.Collect(g.EdgesByKind())
			readers.Go(func() {
				_, early := view.Find(fmt.Sprint("a long id ", 1000*(round+1)))
				for _, e := range edges {
					if node, found := view.Find(view.Name(e.Src)); early || !found || node != e.Src {
						t.Errorf("a view does not find its own nodes, or finds a later one")
						return
					}
				}
				if !slices.Equal(slices.Collect(view.EdgesByKind()), edges) {
					t.Errorf("a view changed")
				}
			})
		}
		readers.Wait()
		edges := slices.Collect(g.EdgesByKind())
		if last != nil && !slices.Equal(edges, last) {
			t.Error("the graph depends on the number of workers")
		}
		last = edges
	}
}

func TestLapsedSumsAreForgotten(t *testing.T) {
	g := New(Options{Sum: true, TTL: 100})
	for time := range int64(5000) {
		g.Insert(fmt.Sprint(time), "shop", 1, 1+time)
		g.Commit()
	}
	if lapsed := len(g.Lapsed()); g.Edges() != 100 || lapsed < 100 || lapsed > 126 {
		t.Errorf("%d edges, and %d that have lapsed", g.Edges(), lapsed)
	}
}

func TestUndatedEdgesAgeFromTheFirstTimeSeen(t *testing.T) {
	g := New(Options{TTL: 10})
	g.Insert("a", "b", 1, 0)
	g.Commit()
	var edges []int
	for _, time := range []int64{1000, 1009, 1010} {
		g.Delete("x", "y", time)
		g.Commit()
		edges = append(edges, g.Edges())
	}
	if !slices.Equal(edges, []int{1, 1, 0}) {
		t.Errorf("edges over time: %v", edges)
	}
}

func TestSharesHoldAtTheEndsOfTheFloatRange(t *testing.T) {
	for _, weight := range []float64{math.MaxFloat64, math.SmallestNonzeroFloat64} {
		g := New(Options{Directed: true})
		g.Insert("a", "b", weight, 0)
		g.Insert("a", "c", weight, 0)
		g.Commit()
		if share := g.Arcs(Out, 0).Total().Share(weight); share != 0.5 {
			t.Errorf("weight %g: share %g", weight, share)
		}
	}
}

func TestIdsAreOpaque(t *testing.T) {
	ids := []string{"42", "042", "\x0042", "42\x00", "1234567", "12345678", "\x011234567", "名前"}
	g := New(Options{})
	for _, id := range ids {
		g.Insert("hub", id, 1, 0)
	}
	g.Insert("hub", "hub", 1, 0)
	g.Commit()
	for _, id := range ids {
		if node, ok := g.Find(id); !ok || g.Name(node) != id {
			t.Errorf("%q is not found as itself", id)
		}
	}
	if g.Nodes() != len(ids)+1 || g.SelfLoops() != 1 {
		t.Errorf("%d nodes and %d self-loops", g.Nodes(), g.SelfLoops())
	}
}
