package ppr

import (
	"math"
	"slices"

	"example.com/treeline/graph"
)

// Pusher runs forward push (Andersen, Chung and Lang) from nothing. It writes only to tables of its own, which take
// 8 bytes for each node, so each goroutine needs one.
type Pusher struct {
	transitions *Transitions
	r, p        []float32 // by node; zero between pushes
	limit       []float32

	reached, pushed, queue []graph.Node
	walks                  [2]walk
	masses                 []float32
	ahead                  lookahead
}

// NewPusher returns a pusher that follows the transitions as they change.
func (t *Transitions) NewPusher() *Pusher { return &Pusher{transitions: t} }

// AppendRow appends the entries of a source's row, in no order.
func (s *Pusher) AppendRow(source graph.Node, cols []int32, values []float32) ([]int32, []float32) {
	for way := range s.transitions.directions {
		s.walk(way, source)
	}
	return s.appendRow(&s.walks, cols, values)
}

func (s *Pusher) walk(way int, source graph.Node) *walk {
	s.resize()
	s.push(s.transitions.directions[way], source)
	w := &s.walks[way]
	w.nodes = slices.Grow(w.nodes[:0], len(s.reached)+1)
	w.r = slices.Grow(w.r[:0], len(s.reached)+1)
	w.p = slices.Grow(w.p[:0], len(s.pushed))
	s.collect(w)
	return w
}

// spent is the residue of a node that was just pushed: it adds like 0, but its bits tell that the node was reached.
var spent = float32(math.Copysign(0, -1))

func (s *Pusher) resize() {
	nodes := s.transitions.graph.Len()
	s.r, s.p = resized(s.r, nodes), resized(s.p, nodes)
}

// push leaves a source's walk in the tables. The source is pushed whatever its degree, so that a hub gets a row too.
func (s *Pusher) push(d *direction, source graph.Node) {
	s.limit, s.r[source] = d.limit, 1
	s.reached, s.pushed, s.queue = append(s.reached[:0], source), s.pushed[:0], append(s.queue[:0], source)
	for next := 0; next < len(s.queue); {
		run := s.queue[next:min(len(s.queue), next+len(s.ahead.arcs))]
		next += len(run)
		ahead := s.ahead.read(d, run)
		for i, u := range run {
			mass := s.r[u]
			if s.p[u] == 0 {
				s.pushed = append(s.pushed, u)
			}
			s.r[u] = spent
			s.p[u] += d.alpha * mass
			if arcs := &ahead[i]; arcs.Weighted() {
				d.share(u, mass, s.add)
			} else {
				s.add(arcs.Heads, mass*(1-d.alpha)/float32(len(arcs.Heads)))
			}
		}
	}
}

// lookahead reads the arcs of a run of nodes. Its loads do not wait for each other, so on a large graph their cache
// misses overlap.
type lookahead struct {
	arcs    [32]graph.Arcs
	fetched graph.Node // only keeps the compiler from dropping a load
}

func (l *lookahead) read(d *direction, run []graph.Node) []graph.Arcs {
	arcs := l.arcs[:len(run)]
	if d.against == nil {
		lists := d.graph.Lists(d.way)
		for i, u := range run {
			arcs[i] = lists[u]
		}
	} else {
		for i, u := range run {
			arcs[i] = d.arcs(u)
		}
	}
	var fetched graph.Node
	for i := range arcs {
		if heads := arcs[i].Heads; len(heads) > 0 {
			fetched += heads[0]
		}
	}
	l.fetched = fetched
	return arcs
}

// add gives amount to the residue of each head, and queues those that cross their limit. Which of them are
// new and which cross cannot be predicted, so both lists are written ahead and then advanced or not.
func (s *Pusher) add(heads []graph.Node, amount float32) {
	if amount == 0 {
		return
	}
	reached, queued := len(s.reached), len(s.queue)
	if len(heads) > min(cap(s.reached)-reached, cap(s.queue)-queued) {
		s.reached, s.queue = slices.Grow(s.reached, len(heads)), slices.Grow(s.queue, len(heads))
	}
	reached, queued = spread(heads, amount, s.r, s.limit, s.reached[:cap(s.reached)], s.queue[:cap(s.queue)], reached, queued)
	s.reached, s.queue = s.reached[:reached], s.queue[:queued]
}

// spread is the loop of add. It is a function of its own, since its variables then stay in registers.
//
//go:noinline
func spread(heads []graph.Node, amount float32, r, limit []float32, list, queue []graph.Node, reached, queued int) (int, int) {
	limit = limit[:len(r)]
	for _, v := range heads {
		before := r[v]
		r[v], list[reached], queue[queued] = before+amount, v, v
		reached += oneIf(math.Float32bits(before) == 0)
		queued += oneIf(before+amount > limit[v]) - oneIf(before > limit[v])
	}
	return reached, queued
}

// oneIf compiles to no branch, for conditions that a processor cannot predict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// collect moves the result from the tables into a walk. That has room for it and for one more node, which lets the
// second loop write ahead.
func (s *Pusher) collect(out *walk) {
	nodes, r, p := out.nodes[:len(s.reached)+1], out.r[:len(s.reached)+1], out.p[:len(s.pushed)]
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
	*out = walk{nodes: nodes[:n], r: r[:n], p: p, freshSize: n}
}
