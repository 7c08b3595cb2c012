package recommend

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
)

// signal is what the paths of one length say of a node, weighed in four ways.
type signal struct {
	chance float32 // of a random walk
	// After two steps, these count the paths with the square root of the middle node's degree taken out, and as they
	// are. After more, they count the nodes that the last step came from, and stress the likeliest of those.
	broad, sharp float32
	fresh        float32 // by way of the owner's newest edges
}

// The levels of a walk, by the steps that lead to them from the owner: F goes along an edge, and B against one.
const (
	second = iota // FF
	third         // FBF: what the owner's peers link to
	far           // FFF; where edges have no direction, FBFB
	fifth         // FBFBF
	levels
)

// The most arcs that each step follows. They bound the cost of a list, whatever the degrees.
const (
	ownArcs  = 512
	nearArcs = 6000 // the second step and the third
	farArcs  = 2000
)

// walker finds the nodes within a few steps of an owner. Each goroutine needs one.
type walker struct {
	graph *graph.View
	owner graph.Node

	own    []ownArc
	levels [levels]level
	peers  level // on a directed graph, where a step back has led

	numbering numbering
	frontier  []branch
	indexes   []int32
	sprays    []spray
	visits    []int32 // the heads of all sprays, and then their indexes in the level
	fetched   int32   // only keeps the compiler from dropping a load
}

// ownArc is one of the owner's edges.
type ownArc struct {
	head   graph.Node
	time   int64
	weight float32 // over the mean of the owner's weights
	fresh  float32 // 1 for the newest
}

// branch is a node that the walk may go on from.
type branch struct {
	arcs     graph.Arcs
	index    int32
	priority uint32
}

// walk forgets the last walk, and takes the owner's.
func (w *walker) walk(s *View, owner graph.Node) {
	w.graph, w.owner = s.graph, owner
	to := &w.levels
	if s.isItem(owner) {
		// It has no edge of its own to go by, so it gets what its users also link to.
		w.readOwn(w.graph.Arcs(graph.In, owner))
		w.secondStep(graph.Out, &to[second])
		to[third].clear()
		to[far].clear()
		to[fifth].clear()
		return
	}
	w.readOwn(w.graph.Arcs(graph.Out, owner))
	w.secondStep(graph.Out, &to[second])
	if !s.graph.Directed() {
		w.laterStep(&to[second], graph.Out, &to[third], nearArcs)
		w.laterStep(&to[third], graph.Out, &to[far], farArcs)
		w.laterStep(&to[far], graph.Out, &to[fifth], farArcs)
		return
	}
	w.laterStep(&to[second], graph.Out, &to[far], farArcs)
	w.secondStep(graph.In, &w.peers)
	w.laterStep(&w.peers, graph.Out, &to[third], nearArcs)
	w.laterStep(&to[third], graph.In, &w.peers, farArcs)
	w.laterStep(&w.peers, graph.Out, &to[fifth], farArcs)
}

// readOwn keeps the owner's newest edges, the newest first.
func (w *walker) readOwn(arcs graph.Arcs) {
	newest := topk.New[int, int64](ownArcs)
	for i := range arcs.Heads {
		newest.Add(i, arcs.Time(i))
	}
	w.own = w.own[:0]
	for _, arc := range newest.Sorted() {
		w.own = append(w.own, ownArc{head: arcs.Heads[arc.Key], time: arc.Score, weight: relativeWeight(arcs, arc.Key)})
	}
	for first := 0; first < len(w.own); {
		end := first + 1
		for end < len(w.own) && w.own[end].time == w.own[first].time {
			end++
		}
		rank := float32(first+end-1) / 2
		for ; first < end; first++ {
			w.own[first].fresh = 1 / (1 + rank/2)
		}
	}
}

// relativeWeight is an arc's weight over the mean of its list's. Its floor keeps products clear of subnormal numbers.
func relativeWeight(arcs graph.Arcs, i int) float32 {
	return float32(max(1e-4, arcs.Total().Share(arcs.Weight(i))*float64(len(arcs.Heads))))
}

// secondStep goes on from all of the owner's neighbours. If their arcs are too many, the hubs' are cut short.
func (w *walker) secondStep(direction graph.Direction, to *level) {
	w.frontier = w.frontier[:0]
	for _, arc := range w.own {
		w.frontier = append(w.frontier, branch{arcs: w.graph.Arcs(direction, arc.head)})
	}
	limit := fairShare(w.frontier, nearArcs)
	for i, arc := range w.own {
		arcs := w.frontier[i].arcs
		degree := float32(len(arcs.Heads))
		damped := arc.weight / sqrt(degree)
		w.spray(arcs, limit, signal{arc.weight / degree / float32(len(w.own)), damped, arc.weight, arc.fresh * damped})
	}
	w.spread(to)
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
func (w *walker) laterStep(from *level, direction graph.Direction, to *level, budget int) {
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
		arcsByPriority[b.priority] += int32(min(len(b.arcs.Heads), limit))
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
		w.spray(b.arcs, limit, signal{chance, 1, chance * s.sharp, s.fresh / sqrt(degree)})
	}
	w.spread(to)
}
