package recommend

import (
	"math"

	"example.com/treeline/graph"
)

// signal is what the paths of one length say of a node, weighed in four ways.
type signal struct {
	chance float32 // of a random walk
	// After two steps, these count the paths with the square root of the middle node's degree taken out, and as they
	// are. After more, they count the nodes that the last step came from, and stress the likeliest of those.
	broad, sharp float32
	fresh        float32 // by way of the owner's newest edges
}

func (s *signal) add(x signal) {
	s.chance, s.broad, s.sharp, s.fresh = s.chance+x.chance, s.broad+x.broad, s.sharp+x.sharp, s.fresh+x.fresh
}

func (s *signal) raise(x signal) {
	s.chance, s.broad, s.sharp, s.fresh = larger(s.chance, x.chance), larger(s.broad, x.broad), larger(s.sharp, x.sharp), larger(s.fresh, x.fresh)
}

// The levels of a walk, by the steps that lead to them from the owner: F goes along an edge, and B against one.
const (
	second = iota // FF
	third         // FBF: what the owner's peers link to
	far           // FFF; where edges have no direction, FBFB
	fifth         // FBFBF
	// These go by successors, and follow gives their signals other meanings.
	afterLast   // of the newest seed
	afterRecent // of the newest few
	onward      // of those
	levels
)

// budgets are the most arcs that the steps of a walk follow. They bound the cost of a list, whatever the degrees.
type budgets struct {
	near  int // the second step, and on an undirected graph the third
	peers int // the third step on a directed graph, which is what counts there
	far   int // each later step
}

var (
	fullBudgets = budgets{6000, 9000, 2000}
	// Among users and items one kind of path says it all, and more arcs found no more held-out edges.
	itemBudgets = budgets{3500, 5000, 1200}
	// Successors share the work.
	orderedBudgets = budgets{2500, 2500, 800}
)

// walker finds the nodes within a few steps of an owner. Each goroutine needs one.
type walker struct {
	graph *graph.View
	owner graph.Node

	seeds  []seed
	levels [levels]level
	// On a directed graph, these are where the two steps back have led.
	peers, farPeers level
	explains        bool // the levels keep their flows

	sorter    sorter
	numbering numbering // of the seeds
	frontier  []branch
	indexes   []int32
	pushes    []push
	visits    []int32 // the heads of all pushes, and then their indexes in the level
	amounts   []signal
	origins   []int32 // of the amounts
}

// branch is a node that the walk may go on from.
type branch struct {
	arcs     graph.Arcs
	index    int32
	priority uint32
}

// walk forgets the last walk, and takes one from the seeds.
func (w *walker) walk(s *View) {
	to, arcs := &w.levels, fullBudgets
	w.secondStep(graph.Out, &to[second], arcs.near)
	if !w.graph.Directed() {
		w.laterStep(&to[second], graph.Out, &to[third], arcs.near)
		w.laterStep(&to[third], graph.Out, &to[far], arcs.far)
		w.laterStep(&to[far], graph.Out, &to[fifth], arcs.far)
		return
	}
	w.laterStep(&to[second], graph.Out, &to[far], arcs.far)
	if s.isOrdered() {
		arcs = orderedBudgets
	} else if s.bothWays {
		arcs = itemBudgets
	}
	w.secondStep(graph.In, &w.peers, arcs.near)
	// Where the peers are many, they say all that further steps could.
	if w.laterStep(&w.peers, graph.Out, &to[third], arcs.peers) > arcs.peers*3/4 {
		to[fifth].clear()
		w.farPeers.clear()
		return
	}
	w.laterStep(&to[third], graph.In, &w.farPeers, arcs.far)
	w.laterStep(&w.farPeers, graph.Out, &to[fifth], arcs.far)
}

// leastWeight keeps products of weights clear of subnormal numbers.
const leastWeight = 1e-4

func relative(weight, mean float64) float32 { return larger(leastWeight, float32(weight/mean)) }

// secondStep goes on from all of the owner's neighbours. If their arcs are too many, the hubs' are cut short.
func (w *walker) secondStep(direction graph.Direction, to *level, budget int) {
	w.frontier = w.frontier[:0]
	for i := range w.seeds {
		w.frontier = append(w.frontier, branch{arcs: w.graph.Arcs(direction, w.seeds[i].head)})
	}
	limit := fairShare(w.frontier, budget)
	for i := range w.seeds {
		seed, arcs := &w.seeds[i], w.frontier[i].arcs
		degree := float32(len(arcs.Heads))
		damped := seed.relative / sqrt(degree)
		w.push(int32(i), arcs, limit, signal{seed.relative / degree / float32(len(w.seeds)), damped, seed.relative, damped / (1 + seed.rank/2)})
	}
	w.spread(nil, to)
}

// fairShare returns about the highest limit on each degree that keeps their sum within the budget.
func fairShare(branches []branch, budget int) int {
	limit := budget / max(1, len(branches))
	for range 4 {
		left, cut := budget, 0
		for _, b := range branches {
			if len(b.arcs.Heads) > limit {
				cut++
			} else {
				left -= len(b.arcs.Heads)
			}
		}
		if cut == 0 {
			break
		}
		limit = left / cut
	}
	return limit
}

// laterStep goes on from the nodes of a level that have the most to give for each arc, as forward push does.
// It returns how many arcs it followed.
func (w *walker) laterStep(from *level, direction graph.Direction, to *level, budget int) (followed int) {
	var arcsByPriority histogram
	limit := budget / 8
	// Looking a degree up misses the cache, so only the likeliest nodes are considered, all in one loop.
	w.frontier = w.frontier[:0]
	w.indexes = from.likeliest(w.indexes[:0], budget/16)
	for _, i := range w.indexes {
		w.frontier = append(w.frontier, branch{arcs: w.graph.Arcs(direction, from.nodes[i]), index: i})
	}
	for i := range w.frontier {
		b := &w.frontier[i]
		degree := float32(max(1, len(b.arcs.Heads)))
		b.priority = bucketOf(from.signals[b.index].chance / degree)
		arcsByPriority[b.priority] = uint16(min(math.MaxUint16, int(arcsByPriority[b.priority])+min(len(b.arcs.Heads), limit)))
	}
	bar, left := arcsByPriority.bar(budget)
	for _, b := range w.frontier {
		if b.priority < bar || b.priority == bar && left <= 0 || from.nodes[b.index] == w.owner {
			continue
		}
		if b.priority == bar {
			left -= min(len(b.arcs.Heads), limit)
		}
		s, degree := &from.signals[b.index], float32(len(b.arcs.Heads))
		chance := s.chance / degree
		w.push(b.index, b.arcs, limit, signal{chance, 1, chance * s.sharp, s.fresh / sqrt(degree)})
		followed += min(len(b.arcs.Heads), limit)
	}
	w.spread(from, to)
	return followed
}
