package ppr

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// mirror rebuilds the matrix from the changes alone.
type mirror struct {
	t *testing.T
	sync.Mutex
	entries map[[2]int]float32
	calls   int
}

func (s *mirror) Change(row int, cols []int32, before, after []float32) {
	s.Lock()
	defer s.Unlock()
	s.calls++
	for i, col := range cols {
		key := [2]int{row, int(col)}
		if math.Abs(float64(s.entries[key]-before[i])) > 1e-4 {
			s.t.Errorf("entry %v was %v, but its change starts from %v", key, s.entries[key], before[i])
		}
		s.entries[key] = after[i]
	}
}

func (s *mirror) Clear(row int, cols []int32, before []float32) {
	s.Change(row, cols, before, make([]float32, len(cols)))
}

func (s *mirror) check(m *Matrix) {
	s.t.Helper()
	want := entries(m)
	for _, keys := range []map[[2]int]float32{want, s.entries} {
		for key := range keys {
			if math.Abs(float64(want[key]-s.entries[key])) > 1e-4 {
				s.t.Fatalf("entry %v is %v, but the changes add up to %v", key, want[key], s.entries[key])
			}
		}
	}
}

func newMatrix(g *graph.Graph, options Options) *Matrix {
	return NewMatrix(NewTransitions(g, options), pool.New(3))
}

func update(m *Matrix, delta *graph.Delta, sink Sink) {
	m.transitions.Update(delta)
	m.Update(sink, math.MaxInt)
}

// rebuild pushes every row's source from nothing.
func rebuild(m *Matrix) {
	var sources []graph.Node
	for _, r := range m.rows {
		sources = append(sources, r.source)
	}
	m.Keep(nil)
	m.Append(sources)
}

func entries(m *Matrix) map[[2]int]float32 {
	all := map[[2]int]float32{}
	for row := range m.rows {
		cols, values := m.AppendRow(row, nil, nil)
		for i, col := range cols {
			all[[2]int{row, int(col)}] += values[i]
		}
	}
	return all
}

func (w *walk) tables(nodes int) (p, r []float64) {
	p, r = make([]float64, nodes), make([]float64, nodes)
	for i, node := range w.nodes {
		if r[node] = float64(w.r[i]); i < len(w.p) {
			p[node] = float64(w.p[i])
		}
	}
	return p, r
}

// transitions returns the matrix whose entry (v, u) is the chance of a step from u to v.
func transitions(g *graph.Graph, way graph.Direction, bothWays bool) *mat.Dense {
	steps := mat.NewDense(g.Len(), g.Len(), nil)
	for u := range g.Len() {
		arcs, total := g.Arcs(way, graph.Node(u)), 0.0
		if in := g.Arcs(graph.In, graph.Node(u)); bothWays && len(in.Heads) > len(arcs.Heads) {
			arcs = in
		}
		for i := range arcs.Heads {
			total += arcs.Weight(i)
		}
		for i, v := range arcs.Heads {
			steps.Set(int(v), u, arcs.Weight(i)/total)
		}
	}
	return steps
}

func checkInvariant(t *testing.T, m *Matrix) {
	t.Helper()
	n, alpha := m.transitions.graph.Len(), float64(m.transitions.steps[0].alpha)
	for way, d := range m.transitions.steps {
		steps := transitions(m.transitions.graph, d.way, m.transitions.bothWays)
		for _, row := range m.rows {
			p, r := row.walks[way].tables(n)
			var inflow mat.VecDense
			inflow.MulVec(steps, mat.NewVecDense(n, p))
			for u := range n {
				want := (1 - alpha) * inflow.AtVec(u)
				if graph.Node(u) == row.source {
					want += alpha
				}
				if got := p[u] + alpha*r[u]; !(math.Abs(got-want) < 3e-6) {
					t.Fatalf("source %d, node %d: p + α·r is %g, want %g", row.source, u, got, want)
				}
				degree := d.degree(graph.Node(u))
				if math.Abs(r[u]) > 2*float64(m.transitions.steps[0].rmax)*float64(degree) {
					t.Fatalf("source %d, node %d of degree %d: residue %g is left", row.source, u, degree, r[u])
				}
			}
		}
	}
}

// From this seed on, walks on directed graphs go both ways.
const bothWaysFrom = 24

// churn makes random windows of changes, and calls check after each.
func churn(t *testing.T, seed uint64, options Options, check func(*Matrix, *mirror)) {
	rng := rand.New(rand.NewPCG(seed, 2))
	g := graph.New(graph.Options{Directed: seed%2 == 0})
	m, sink := newMatrix(g, options), &mirror{t: t}
	m.transitions.SetBothWays(seed >= bothWaysFrom)
	name := func() string { return fmt.Sprint(rng.IntN(1 + rng.IntN(60))) }
	for window := range 50 {
		deleting := window/10%2 == 1
		for range 1 + rng.IntN(6) + 300*oneIf(window == 0) {
			weight := []float64{1, 1 + rng.Float64(), math.Pow(10, 18*rng.Float64()-9)}[seed/2%3]
			src := name()
			node, found := g.Find(src)
			if !deleting || !found {
				g.Insert(src, name(), weight, 0)
				continue
			}
			for _, head := range g.Arcs(graph.Out, node).Heads {
				if rng.IntN(3) > 0 {
					g.Delete(src, g.Name(head), 0)
				}
			}
		}
		delta := g.Commit()
		for range 1 + 12*oneIf(window == 0) {
			m.SetSource(rng.IntN(8)*19, rng.Int32N(int32(g.Len()+1))-1)
		}
		if delta.NeedsRebuild {
			m.transitions.Update(delta)
			rebuild(m)
			sink.entries = entries(m)
		} else {
			update(m, delta, sink)
		}
		check(m, sink)
	}
}

func TestUpdatesKeepTheInvariantAndReportEveryChange(t *testing.T) {
	for seed := range uint64(2 * bothWaysFrom) {
		options := Options{Alpha: []float64{0.5, 0.15}[seed/6%2], RMax: []float64{1e-5, 1e-3}[seed/12%2]}
		churn(t, seed, options, func(m *Matrix, sink *mirror) {
			checkInvariant(t, m)
			sink.check(m)
		})
	}
}

func TestProximityMatchesADenseSolve(t *testing.T) {
	const alpha, rmax = 0.3, 1e-8
	for seed := range uint64(6) {
		churn(t, seed, Options{Alpha: alpha, RMax: rmax}, func(m *Matrix, _ *mirror) {
			n := m.transitions.graph.Len()
			exact := mat.NewDense(n, n, nil)
			for _, way := range []graph.Direction{graph.Out, graph.In} {
				system := transitions(m.transitions.graph, way, false)
				system.Apply(func(i, j int, step float64) float64 { return (float64(oneIf(i == j)) - (1-alpha)*step) / alpha }, system)
				if err := system.Inverse(system); err != nil {
					t.Fatal(err)
				}
				exact.Add(exact, system)
			}
			check := func(source graph.Node, entry func(v int) float32) {
				for v := range n {
					want := exact.At(v, int(source))
					if e := rmax * math.Expm1(float64(entry(v))); math.Abs(e-want) > 2e-5 {
						t.Fatalf("seed %d: PageRank from %d to %d is %g, want %g", seed, source, v, e, want)
					}
				}
			}
			got := entries(m)
			for i, row := range m.rows {
				if row.source != NoSource {
					check(row.source, func(v int) float32 { return got[[2]int{i, v}] })
				}
			}
		})
	}
}

func byColumn(cols []int32, values []float32) map[int32]float32 {
	row := map[int32]float32{}
	for i, col := range cols {
		row[col] += values[i]
	}
	return row
}

func TestPushersOnTheirOwnGoroutinesGiveTheRowsOfARebuild(t *testing.T) {
	for seed := range uint64(6) {
		churn(t, seed, Options{Alpha: 0.5, RMax: 1e-4}, func(m *Matrix, _ *mirror) {
			rebuilt := newMatrix(m.transitions.graph, Options{Alpha: 0.5, RMax: 1e-4})
			for source := range 4 {
				rebuilt.SetSource(source, graph.Node(source))
			}
			rebuild(rebuilt)
			var pushers sync.WaitGroup
			for source := range 4 {
				pushers.Go(func() {
					row := new(Pusher).Push(m.transitions.Walks(), graph.Node(source))
					got := byColumn(row.Cols, row.Values)
					want := byColumn(rebuilt.AppendRow(source, nil, nil))
					if !maps.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
						t.Errorf("seed %d, source %d: the rows are %v, want %v", seed, source, got, want)
					}
				})
			}
			pushers.Wait()
		})
	}
}

func TestSmallChangesToLongWalksAreReported(t *testing.T) {
	for seed := range uint64(4) {
		rng := rand.New(rand.NewPCG(seed, 3))
		g := graph.New(graph.Options{Directed: seed%2 == 0})
		insert := func(edges int) *graph.Delta {
			for range edges {
				g.Insert(fmt.Sprint(rng.IntN(1500)), fmt.Sprint(rng.IntN(1500)), 1, 0)
			}
			return g.Commit()
		}
		insert(9000)
		m := newMatrix(g, Options{Alpha: 0.5, RMax: 1e-5})
		for row := range 6 {
			m.SetSource(row, graph.Node(row))
		}
		rebuild(m)
		sink := &mirror{t: t, entries: entries(m)}
		for range 300 {
			update(m, insert(1+rng.IntN(8)), sink)
		}
		checkInvariant(t, m)
		sink.check(m)
	}
}

func TestAHubIsPushedAndAFarChangeCostsNothing(t *testing.T) {
	g := graph.New(graph.Options{})
	for i := range 500 {
		g.Insert("hub", fmt.Sprint(i), 1, 0)
	}
	g.Commit()
	m := newMatrix(g, Options{Alpha: 0.5, RMax: 0.01})
	m.SetSource(0, 0)
	rebuild(m)
	g.Insert("far", "away", 1, 0)
	sink := &mirror{t: t}
	update(m, g.Commit(), sink)
	if m.Entries() != 501 || sink.calls != 0 {
		t.Errorf("%d entries and %d changed rows, want 501 and 0", m.Entries(), sink.calls)
	}
}

func TestAnUpdateGivesUpWhereRowsWouldOutgrowTheirRoom(t *testing.T) {
	for room, want := range map[int]bool{99: false, 100: true} {
		g := graph.New(graph.Options{})
		for i := range 2000 {
			g.Insert(fmt.Sprint("a", i), fmt.Sprint("b", i), 1, 0)
		}
		g.Commit()
		m := newMatrix(g, Options{Alpha: 0.5, RMax: 1e-5})
		m.Append([]graph.Node{0, 1})
		for i := range 50 {
			g.Insert("a0", fmt.Sprint(i), 1, 0)
		}
		m.transitions.Update(g.Commit())
		if got := m.Update(&mirror{t: t, entries: entries(m)}, room); got != want {
			t.Errorf("with room for %d entries: %v", room, got)
		}
	}
}

func TestARowSeesEdgesIntoTheSource(t *testing.T) {
	g := graph.New(graph.Options{Directed: true})
	g.Insert("source", "friend", 1, 0)
	g.Insert("fan", "source", 1, 0)
	g.Commit()
	m := newMatrix(g, Options{Alpha: 0.5, RMax: 1e-5})
	m.SetSource(0, 0)
	rebuild(m)
	both, _ := m.AppendRow(0, nil, nil)
	if fmt.Sprint(both) != "[0 1 2]" {
		t.Errorf("columns %v", both)
	}
}
