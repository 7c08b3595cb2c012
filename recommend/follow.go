package recommend

import "example.com/treeline/graph"

// The successors of this many seeds are followed, and then those of the strongest few among them.
const (
	followedSeeds  = 24
	followedOnward = 32
)

// share turns a node's counts into shares of its sources. The few that are added keep one source from being certain.
func share(sources float32) float32 { return 1 / (sources + 4) }

// follow makes the levels of what comes after the seeds.
func (w *walker) follow(table *successors) {
	seeds := w.seeds[:min(len(w.seeds), followedSeeds)]
	if len(seeds) > 0 {
		list, sources := table.of(seeds[0].head)
		each := share(sources)
		for _, e := range list {
			w.visit(0, e.node, signal{each * counts[e.after], each * counts[e.next], each * counts[e.before], counts[e.near]})
		}
	}
	w.sum(nil, &w.levels[afterLast])

	for i, s := range seeds {
		list, sources := table.of(s.head)
		fast, slow := share(sources)/(1+s.rank*s.rank/2), share(sources)/(1+s.rank/8)
		for _, e := range list[:min(len(list), 32+2*mostSuccessors/(2+i))] {
			after, before := counts[e.after], counts[e.before]
			w.visit(int32(i), e.node, signal{fast * (after + before/4), slow * after, (fast + slow/4) * before, sqrt(slow * (after + before))})
		}
	}
	from := &w.levels[afterRecent]
	w.sum(nil, from)

	w.indexes = from.likeliest(w.indexes[:0], followedOnward)
	for _, i := range w.indexes {
		list, sources := table.of(from.nodes[i])
		fast, slow := share(sources)*from.signals[i].chance, share(sources)*from.signals[i].fresh
		for _, e := range list[:min(len(list), 32)] {
			after, before := counts[e.after], counts[e.before]
			w.visit(i, e.node, signal{fast * (after + before/2), fast * counts[e.next], slow * (after + before), 1})
		}
	}
	w.sum(from, &w.levels[onward])
}

// visit notes an amount for a node, from a seed or from a node of the level before.
func (w *walker) visit(origin int32, node graph.Node, amount signal) {
	w.origins, w.visits, w.amounts = append(w.origins, origin), append(w.visits, node), append(w.amounts, amount)
}

// sum makes a level of the visits and their amounts.
func (w *walker) sum(from, to *level) {
	to.reset(w.visits)
	for i, index := range w.visits {
		to.signals[index].add(w.amounts[i])
	}
	if w.explains {
		to.from = from
		for i, index := range w.visits {
			to.flows = append(to.flows, flow{w.origins[i], index, w.amounts[i].chance})
		}
	}
	w.origins, w.visits, w.amounts = w.origins[:0], w.visits[:0], w.amounts[:0]
}
