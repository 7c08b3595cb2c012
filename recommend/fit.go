package recommend

import (
	"math/rand/v2"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// A list answers two questions: what comes next, and what is missing. So a ranker learns to find the newest edges
// from the older ones, and edges drawn at random from the rest.
const (
	newestShare = 0.1
	randomShare = 0.15
	// An example of the first kind counts this many times as much.
	newestWorth = 2

	wantedExamples = 4400
	leastExamples  = 300
	// A small graph has few owners, and gives more examples when other edges are held out.
	randomRounds = 3
	// One in this many examples only tests the fit, which must beat chance by leastGain.
	testEvery = 11
	leastGain = 0.1
)

// fit returns a ranker for the graph. It has the default's weights if the graph teaches nothing.
// The same graph gives the same ranker, for any number of workers.
func fit(setting *View, workers pool.Pool) *Ranker {
	full := setting.graph
	f := &fitter{full: full, setting: setting, workers: workers}
	f.random = rand.New(rand.NewPCG(1, 2))
	times := setting.census.clock
	if !isSorted(full, times) {
		f.holdOut(wantedExamples/2, newestWorth, func(e graph.Edge) bool { return times.age(e.Time).mean < newestShare })
	}
	for round := 0; round < randomRounds && len(f.examples) < wantedExamples; round++ {
		f.holdOut(wantedExamples, 1, func(graph.Edge) bool { return f.random.Float32() < randomShare })
	}
	ranker := *defaultRanker
	if len(f.examples) >= leastExamples {
		f.random.Shuffle(len(f.examples), func(a, b int) { f.examples[a], f.examples[b] = f.examples[b], f.examples[a] })
		tests := len(f.examples) / testEvery
		turn := workers.Begin()
		fitted := train(f.examples[tests:], f.random, turn.GiveWay)
		if fitted.gain(f.examples[:tests]) > leastGain {
			ranker = *fitted
		}
	}
	ranker.edges = f.edges
	return &ranker
}

// isSorted reports whether the edges came node by node, as from a sorted dump. Nearly every edge then has an end that
// gains no later one, and the newest edges say nothing of what comes next.
func isSorted(full *graph.View, times clock) bool {
	const slack, share = 0.02, 0.98
	newest := slices.Repeat([]int64{-1 << 63}, full.Len())
	for e := range full.Pairs() {
		newest[e.Src], newest[e.Dst] = max(newest[e.Src], e.Time), max(newest[e.Dst], e.Time)
	}
	var edges, last float64
	stride, seen := 1+full.Len()/4096, 0
	for e := range full.Pairs() {
		seen++
		if seen%stride != 0 {
			continue
		}
		edges++
		// A node's edges may straddle two batches, each with one time.
		own, end := times.age(e.Time), times.age(min(newest[e.Src], newest[e.Dst]))
		if own.least-(2*end.mean-end.least) < slack {
			last++
		}
	}
	return last >= share*edges
}

type fitter struct {
	full    *graph.View
	setting *View
	workers pool.Pool
	random  *rand.Rand

	edges    int
	examples []example
}

// holdOut hides some edges, and adds examples from the owners that lost any, until there are as many as wanted.
func (f *fitter) holdOut(wanted int, worth float32, hide func(graph.Edge) bool) {
	var hidden [][2]graph.Node
	f.edges = 0
	turn := f.workers.Begin()
	for e := range f.full.Pairs() {
		if f.edges++; f.edges%4096 == 0 {
			turn.GiveWay()
		}
		if hide(e) {
			hidden = append(hidden, [2]graph.Node{e.Src, e.Dst})
		}
	}
	rest := f.full.Without(hidden, f.workers)
	var owners []graph.Node
	for node := range graph.Node(rest.Len()) {
		kept := len(rest.Arcs(graph.Out, node).Heads)
		if kept > 0 && kept < len(f.full.Arcs(graph.Out, node).Heads) {
			owners = append(owners, node)
		}
	}
	if len(owners) == 0 {
		return
	}
	f.random.Shuffle(len(owners), func(a, b int) { owners[a], owners[b] = owners[b], owners[a] })
	owners = owners[:min(len(owners), 2*(wanted-len(f.examples)))] // bounds the work where few edges can be found

	s := f.setting.of(rest, f.workers)
	s.length = 0 // the fewest candidates, whatever the lists' length
	for batch := range slices.Chunk(owners, 128) {
		if len(f.examples) >= wanted {
			return
		}
		examples := make([]example, len(batch))
		f.workers.For(len(batch), func(_, i int) { examples[i] = f.example(s, batch[i], worth) })
		f.examples = append(f.examples, slices.DeleteFunc(examples, func(e example) bool { return len(e.found) == 0 })...)
	}
}

// example gives each owner the same worth in all, as recall does.
func (f *fitter) example(s *View, owner graph.Node, worth float32) (e example) {
	p := proposers.Get().(*proposer)
	defer proposers.Put(p)
	all := f.full.Arcs(graph.Out, owner)
	p.propose(s, owner, nil)
	for i, node := range p.candidates {
		if all.Has(node) {
			e.found = append(e.found, i)
		}
	}
	if len(e.found) > 0 {
		e.worth = worth / float32(len(all.Heads)-len(s.graph.Arcs(graph.Out, owner).Heads))
		e.rows = p.rows
		e.rows.Data = slices.Clone(p.rows.Data)
	}
	return e
}
