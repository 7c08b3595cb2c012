package ppr

import (
	"math"
	"slices"

	"example.com/treeline/graph"
)

// pusher runs forward push (Andersen, Chung and Lang) from nothing, on tables by node.
// Between runs the tables hold zeros.
type pusher struct {
	r, p, limit            []float32
	reached, pushed, queue []graph.Node
}

// spent is the residue of a node that was just pushed: it adds like 0, but its bits tell that the node was reached.
var spent = float32(math.Copysign(0, -1))

func (s *pusher) resize(nodes int) {
	s.r, s.p = resized(s.r, nodes), resized(s.p, nodes)
}

// push computes a source's walk. The source is pushed whatever its degree, so that a hub gets a row too.
func (s *pusher) push(d *direction, source graph.Node, out *walk) {
	s.limit, s.r[source] = d.limit, 1
	s.reached, s.pushed, s.queue = append(s.reached[:0], source), s.pushed[:0], append(s.queue[:0], source)
	for next := 0; next < len(s.queue); next++ { //nolint:intrange // the queue grows
		u := s.queue[next]
		mass := s.r[u]
		if s.p[u] == 0 {
			s.pushed = append(s.pushed, u)
		}
		s.r[u] = spent
		s.p[u] += d.alpha * mass
		d.share(u, mass, s.add)
	}
	s.collect(out)
}

// share splits what goes on of a pushed mass over a node's arcs. It calls add for runs of heads that get the same.
func (d *direction) share(node graph.Node, mass float32, add func(heads []graph.Node, amount float32)) {
	arcs := d.graph.Arcs(d.way, node)
	if mass *= 1 - d.alpha; !arcs.Weighted() {
		add(arcs.Heads, mass/float32(len(arcs.Heads)))
		return
	}
	total := arcs.Total()
	for i := range arcs.Heads {
		add(arcs.Heads[i:i+1], mass*float32(total.Share(arcs.Weight(i))))
	}
}

// add gives amount to the residue of each head, and queues those that cross their limit. Which of them are
// new and which cross cannot be predicted, so both lists are written ahead and then advanced or not.
func (s *pusher) add(heads []graph.Node, amount float32) {
	if amount == 0 {
		return
	}
	reached, queued := len(s.reached), len(s.queue)
	list, queue := slices.Grow(s.reached, len(heads)), slices.Grow(s.queue, len(heads))
	list, queue = list[:cap(list)], queue[:cap(queue)]
	r, limit := s.r, s.limit[:len(s.r)]
	for _, v := range heads {
		before := r[v]
		r[v], list[reached], queue[queued] = before+amount, v, v
		reached += oneIf(math.Float32bits(before) == 0)
		queued += oneIf(before+amount > limit[v]) - oneIf(before > limit[v])
	}
	s.reached, s.queue = list[:reached], queue[:queued]
}

// oneIf compiles to no branch, for conditions that a processor cannot predict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// collect moves the result from the tables into a walk.
func (s *pusher) collect(out *walk) {
	// One spare place lets the second loop write ahead.
	nodes, r := fitted(out.nodes[:0], len(s.reached)+1), fitted(out.r[:0], len(s.reached)+1)
	p := fitted(out.p[:0], len(s.pushed))
	for i, u := range s.pushed {
		nodes[i], r[i], p[i] = u, s.r[u], s.p[u]
		s.r[u], s.p[u] = 0, 0
	}
	n := len(p)
	for _, v := range s.reached {
		residue := s.r[v]
		nodes[n], r[n], s.r[v] = v, residue, 0
		n += oneIf(math.Float32bits(residue) != 0)
	}
	*out = walk{nodes: nodes[:n], r: r[:n], p: p, derived: n}
}
