package ppr

import (
	"math"

	"example.com/treeline/graph"
)

// pusher runs forward push (Andersen, Chung and Lang) from nothing, on tables by node.
// Between runs the tables hold zeros.
type pusher struct {
	r, p          []float32
	reached       []graph.Node // as long as the tables and one more, so that it can be written ahead
	pushed, queue []graph.Node
}

// spent is the residue of a node that was just pushed: it adds like 0, but its bits tell that the node was reached.
var spent = float32(math.Copysign(0, -1))

func (s *pusher) resize(nodes int) {
	s.r, s.p, s.reached = resized(s.r, nodes), resized(s.p, nodes), resized(s.reached, nodes+1)
}

// push computes a source's walk. The source is pushed whatever its degree, so that a hub gets a row too.
func (s *pusher) push(d *direction, source graph.Node, out *walk) {
	s.r[source], s.reached[0] = 1, source
	s.pushed, s.queue = s.pushed[:0], append(s.queue[:0], source)
	reached := 1
	for next := 0; next < len(s.queue); next++ {
		u := s.queue[next]
		mass := s.r[u]
		if s.p[u] == 0 {
			s.pushed = append(s.pushed, u)
		}
		s.r[u] = spent
		s.p[u] += d.alpha * mass
		mass *= 1 - d.alpha

		arcs := d.graph.Arcs(d.way, u)
		if !arcs.Weighted() {
			reached = s.spread(d.limit, arcs.Heads, mass/float32(len(arcs.Heads)), reached)
			continue
		}
		total := arcs.Total()
		for i := range arcs.Heads {
			reached = s.spread(d.limit, arcs.Heads[i:i+1], mass*float32(total.Share(arcs.Weight(i))), reached)
		}
	}
	s.collect(s.reached[:reached], out)
}

// spread adds share to the residue of each head, and queues those that cross their limit.
func (s *pusher) spread(limit []float32, heads []graph.Node, share float32, reached int) int {
	if share == 0 {
		return reached
	}
	r, list := s.r, s.reached
	limit = limit[:len(r)]
	for _, v := range heads {
		before := r[v]
		after := before + share
		r[v] = after
		list[reached] = v
		reached += oneIf(math.Float32bits(before) == 0)
		if most := limit[v]; after > most && before <= most {
			s.queue = append(s.queue, v)
		}
	}
	return reached
}

// oneIf compiles to no branch, for conditions that a processor cannot predict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// collect moves the result from the tables into a walk.
func (s *pusher) collect(reached []graph.Node, out *walk) {
	// One spare place lets the second loop write ahead.
	nodes, r := fitted(out.nodes[:0], len(reached)+1), fitted(out.r[:0], len(reached)+1)
	p := fitted(out.p[:0], len(s.pushed))
	for i, u := range s.pushed {
		nodes[i], r[i], p[i] = u, s.r[u], s.p[u]
		s.r[u], s.p[u] = 0, 0
	}
	n := len(p)
	for _, v := range reached {
		residue := s.r[v]
		nodes[n], r[n], s.r[v] = v, residue, 0
		n += oneIf(math.Float32bits(residue) != 0)
	}
	*out = walk{nodes: nodes[:n], r: r[:n], p: p, derived: n}
}
