package recommend

import (
	"iter"
	"math/rand/v2"
	"slices"

	"example.com/treeline/content"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// A list answers three questions, and a ranker learns each from edges that are hidden from it: what its owner will
// link to when it comes back, what it will link to next, and what is missing.
const (
	laterExamples, nextExamples, missingExamples = 3000, 4500, 2000
	wantedExamples                               = 7500 // the third kind makes up for what the others lack

	// The first question is worth as much as the other two together, and up to twice that where fewOwners or fewer come
	// back. Its examples are then used several times, and each counts for no more than mostWorth in all.
	fewOwners, mostCopies, mostWorth = 250, 5, 16

	randomShare, randomRounds = 0.15, 4
	mostTakenBack             = 8 // of one owner's inserts
	// An insert that only goes on with a run of one target teaches nothing about the second place in a list. Its example
	// asks for this many inserts, and so for what the owner comes back to when the run ends.
	afterRun = 5
)

// newestShares are hidden in turn, for as long as examples are wanted. Only a graph with few owners needs several.
var newestShares = [...]float32{0.1, 0.05, 0.15, 0.025, 0.2, 0.075, 0.125, 0.25, 0.175, 0.3}

// smallGraph is the most edges that further rounds may read in all.
const smallGraph = 4 << 20

// makeExamples also says, from 0 to 1, how far the first question rests on so few owners that a fit may learn them by heart.
func makeExamples(setting *View, ordered bool, workers pool.Pool) (examples []example, scarcity float32) {
	h := &holdout{full: setting.graph, setting: setting, ordered: ordered, workers: workers, random: rand.New(rand.NewPCG(1, 2))}
	rounds := 1 + smallGraph/max(1, h.full.Edges())
	var later, others []example
	if !isSorted(h.full, setting.stats.clock) {
		for _, share := range newestShares[:min(rounds, len(newestShares))] {
			later = append(later, h.hideNewest(laterExamples-len(later), share)...)
		}
	}
	if ordered || setting.repeats {
		others = h.takeBack(nextExamples * (1 + oneIf(setting.repeats)))
	}
	wanted := max(len(others)+missingExamples, wantedExamples-len(later))
	for range min(rounds, randomRounds) {
		others = append(others, h.hideRandom(wanted-len(others))...)
	}
	if len(later) == 0 || len(others) == 0 {
		return append(others, later...), 0
	}
	var owners graph.Set
	for _, e := range later {
		owners.Add(e.owner)
	}
	scarcity = min(1, fewOwners/float32(owners.Count()))
	for i := range later { // among few, an owner with a single new edge must not outweigh the rest
		even := 4 * scarcity
		later[i].worth = (1 + even) / (1/later[i].worth + even)
	}
	worth, copies := 1+scarcity, min(mostCopies, max(1, laterExamples/len(later)))
	if setting.repeats { // it passes over repeats, which may be most of what comes
		worth /= 4
	}
	scale := min(mostWorth, worth*worthOf(others)/worthOf(later)) / float32(copies)
	for i := range later {
		later[i].worth *= scale
	}
	return append(others, slices.Repeat(later, copies)...), scarcity
}

func worthOf(examples []example) (sum float32) {
	for _, e := range examples {
		sum += e.worth * float32(e.found)
	}
	return sum
}

type holdout struct {
	full    *graph.View
	setting *View
	ordered bool
	workers pool.Pool
	random  *rand.Rand
}

// hideNewest asks for a share of the edges by time, from those before. Each owner has the same worth in all, as in recall.
func (h *holdout) hideNewest(wanted int, share float32) []example {
	times := h.setting.stats.clock
	from := slices.IndexFunc(times, func(time int64) bool { return times.age(time).mean < share })
	if wanted <= 0 || from <= 0 {
		return nil
	}
	s := h.without(func(e graph.Edge) bool { return e.Time > times[from-1] })
	owners := h.sample(2*wanted, func(node graph.Node) bool {
		kept := len(s.graph.Arcs(graph.Out, node).Heads)
		return kept > 0 && kept < len(h.full.Arcs(graph.Out, node).Heads)
	})
	return h.collect(owners, wanted, func(p *proposer, owner graph.Node) []example {
		lost, first := h.lost(s, owner)
		history := p.readHistory(s, Query{Owner: owner})
		// An owner that is in the middle of a session gets a new list with its next edge.
		if h.ordered && first.Time-history[0].time < sessionPause {
			lost = []graph.Node{first.Dst}
		}
		return []example{p.ask(s, Query{Owner: owner}, history, lost, 1/float32(len(lost)))}
	})
}

// hideRandom asks for edges that are drawn at random. Only the owners who are asked lose any, so the rest of a large
// graph is as lists will find it.
func (h *holdout) hideRandom(wanted int) []example {
	if wanted <= 0 {
		return nil
	}
	owners := h.sample(2*wanted, func(node graph.Node) bool { return len(h.full.Arcs(graph.Out, node).Heads) > 1 })
	var asked graph.Set
	for _, node := range owners {
		asked.Add(node)
	}
	s := h.without(func(e graph.Edge) bool {
		isAsked := asked.Has(e.Src) || !h.full.Directed() && asked.Has(e.Dst)
		return isAsked && h.random.Float32() < randomShare || h.isOnTrial(e.Dst) || !h.full.Directed() && h.isOnTrial(e.Src)
	})
	return h.collect(owners, wanted, func(p *proposer, owner graph.Node) []example {
		lost, _ := h.lost(s, owner)
		lost = slices.DeleteFunc(lost, func(node graph.Node) bool { // those lost all of their edges, and must not be asked for more often
			return h.isOnTrial(node) && float32(mix(uint64(owner)<<32^uint64(node))>>40)/(1<<24) >= randomShare
		})
		history := p.readHistory(s, Query{Owner: owner})
		if len(lost) == 0 || len(history) == 0 {
			return nil
		}
		return []example{p.ask(s, Query{Owner: owner}, history, lost, 1/float32(len(lost)))}
	})
}

// isOnTrial reports whether a fit hides all edges to a node, to learn how far attributes alone speak for one.
func (h *holdout) isOnTrial(node graph.Node) bool {
	return h.setting.index != nil && content.OnTrial(node) && len(h.setting.index.Terms(node)) > 0 && h.setting.isNewcomer(node)
}

// lost returns the targets that an owner lacks in a view, in order, and the earliest of those edges.
func (h *holdout) lost(s *View, owner graph.Node) (targets []graph.Node, first graph.Edge) {
	all, kept := h.full.Arcs(graph.Out, owner), s.graph.Arcs(graph.Out, owner)
	for i, head := range all.Heads {
		if kept.Has(head) {
			continue
		}
		if len(targets) == 0 || all.Time(i) < first.Time {
			first = graph.Edge{Src: owner, Dst: head, Time: all.Time(i)}
		}
		targets = append(targets, head)
	}
	return targets, first
}

// takeBack undoes some owners' last few inserts, and asks for each from those before it. Only here may the
// answer be a repeat, so the other questions are asked of new targets alone.
func (h *holdout) takeBack(wanted int) []example {
	owners := h.sample(wanted*3/2, func(node graph.Node) bool {
		heads := h.full.Arcs(graph.Out, node).Heads
		return len(heads) > 1 || len(heads) == 1 && len(h.full.Earlier(node, heads[0])) > 0
	})
	most := min(mostTakenBack, 1+wanted/max(1, len(owners)))
	if h.setting.repeats {
		most = graph.KeptEarlier + 1 - usedVisits
	}
	// How many are undone must not depend on what they are.
	undone := func(history []insert) int { return min(most, max(1, len(history)/4)) }
	s := h.edited(func(yield func(graph.Edge) bool) {
		var sorter sorter
		var history []insert
		for _, owner := range owners {
			history = sorter.appendHistory(history[:0], h.full, owner, most+usedVisits)
			rest := history[undone(history):]
			for _, e := range history[:undone(history)] {
				before := graph.Edge{Src: owner, Dst: e.head}
				if i := slices.IndexFunc(rest, func(other insert) bool { return other.head == e.head }); i >= 0 {
					before.Weight, before.Time = rest[i].weight, rest[i].time
				}
				if !yield(before) {
					return
				}
			}
		}
		for node := range h.full.Described().All() {
			for _, source := range h.full.Arcs(graph.In, node).Heads {
				if h.isOnTrial(node) && !yield(graph.Edge{Src: source, Dst: node}) {
					return
				}
			}
		}
	})
	return h.collect(owners, wanted, func(p *proposer, owner graph.Node) (examples []example) {
		history := p.sorter.appendHistory(nil, h.full, owner, most+usedVisits)
		q := Query{Owner: owner, Repeats: h.setting.repeats}
		for i, next := range slices.Backward(history[:undone(history)]) {
			// Some histories are cut down to a visit, or a log of regulars would teach nothing about a visitor.
			const visit, cutEvery = 4, 6
			asked, before := q, history[i+1:]
			if draw := mix(uint64(owner)<<8 + uint64(i)); len(before) > visit && !q.Repeats && draw%cutEvery == 0 {
				asked, before = Query{Owner: NoOwner}, before[:1+draw>>32%visit]
				for _, e := range before {
					asked.Session = append(asked.Session, e.head)
				}
			}
			answers := []graph.Node{next.head}
			if len(before) > 0 && before[0].head == next.head {
				answers = headsOf(history[max(0, i+1-afterRun) : i+1])
			}
			e := p.ask(s, asked, before, answers, 1/float32(len(answers)))
			e.owner = owner
			examples = append(examples, e)
			q.Session = append(q.Session, next.head)
		}
		return examples
	})
}

// headsOf returns those of some inserts, sorted and each once.
func headsOf(inserts []insert) (heads []graph.Node) {
	for _, e := range inserts {
		heads = append(heads, e.head)
	}
	return graph.Distinct(heads)
}

// sample returns up to n of the nodes that pass a test, in random order.
func (h *holdout) sample(n int, passes func(graph.Node) bool) (nodes []graph.Node) {
	for node := range graph.Node(h.full.Len()) {
		if passes(node) {
			nodes = append(nodes, node)
		}
	}
	h.random.Shuffle(len(nodes), func(a, b int) { nodes[a], nodes[b] = nodes[b], nodes[a] })
	return nodes[:min(n, len(nodes))]
}

func (h *holdout) without(hide func(graph.Edge) bool) *View {
	return h.edited(func(yield func(graph.Edge) bool) {
		turn, seen := h.workers.Begin(), 0
		for e := range h.full.Pairs() {
			if seen++; seen%4096 == 0 {
				turn.GiveWay()
			}
			if hide(e) && !yield(graph.Edge{Src: e.Src, Dst: e.Dst}) {
				return
			}
		}
	})
}

func (h *holdout) edited(edges iter.Seq[graph.Edge]) *View {
	s := h.setting.of(h.full.Edited(edges, h.workers), h.workers)
	if h.ordered {
		s.stats.successors = countSuccessors(s.graph, s.stats, h.workers)
	}
	return s
}

// collect returns the examples of some owners in which something can be found, until there are as many as wanted.
func (h *holdout) collect(owners []graph.Node, wanted int, examplesOf func(*proposer, graph.Node) []example) (all []example) {
	for batch := range slices.Chunk(owners, 64) {
		if len(all) >= wanted {
			break
		}
		examples := make([][]example, len(batch))
		h.workers.For(len(batch), func(_, i int) {
			p := proposers.Get().(*proposer)
			defer p.release()
			examples[i] = examplesOf(p, batch[i])
		})
		all = append(all, slices.DeleteFunc(slices.Concat(examples...), func(e example) bool { return e.found == 0 })...)
	}
	return all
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
