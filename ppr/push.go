package ppr

import (
	"math"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// Pusher runs forward push (Andersen, Chung and Lang) from nothing. It writes only to tables of its own, which take
// 8 bytes for each node, so each goroutine needs one.
type Pusher struct {
	transitions *Transitions
	r, p        []float32 // by node; zero between pushes
	limit       []float32

	reached, pushed, queue []graph.Node
	visits                 []visit
	walks                  [2]walk
	masses                 []float32
	ahead                  lookahead
}

// NewPusher returns a pusher that follows the transitions as they change.
func (t *Transitions) NewPusher() *Pusher { return &Pusher{transitions: t} }

// AppendRow appends the entries of a source's row, in no order.
func (s *Pusher) AppendRow(source graph.Node, cols []int32, values []float32) ([]int32, []float32) {
	if !s.transitions.HasReverse() {
		return s.appendOnlyWalk(source, cols, values)
	}
	for way := range s.transitions.directions {
		s.walk(way, source)
	}
	return s.appendRow(&s.walks, cols, values)
}

// appendOnlyWalk takes a row straight from the tables.
func (s *Pusher) appendOnlyWalk(source graph.Node, cols []int32, values []float32) ([]int32, []float32) {
	t := s.transitions
	s.resize()
	s.push(t.directions[0], source)
	table, overAlpha := s.r, 1/t.alpha
	for _, u := range s.pushed {
		table[u], s.p[u] = table[u]+overAlpha*s.p[u], 0
	}
	values = slices.Grow(values, len(s.reached))
	masses := values[len(values):][:len(s.reached)]
	for i, v := range s.reached {
		masses[i], table[v] = table[v], 0
	}
	kernel.Log1p(masses, 2*t.alpha/t.rmax)
	return append(cols, s.reached...), values[:len(values)+len(masses)]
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
		s.listVisits()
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
	for i, u := range run {
		arcs[i] = d.arcs(u)
	}
	var fetched graph.Node
	for i := range arcs {
		if heads := arcs[i].Heads; len(heads) > 0 {
			fetched += heads[0] + heads[len(heads)/2] + heads[len(heads)-1]
		}
	}
	l.fetched = fetched
	return arcs
}

// visit is what an addition found at a node.
type visit struct {
	node           graph.Node
	isNew, crossed uint16
}

// add gives amount to the residue of each head, and notes the visits.
func (s *Pusher) add(heads []graph.Node, amount float32) {
	if amount == 0 {
		return
	}
	first := len(s.visits)
	s.visits = slices.Grow(s.visits, len(heads))[:first+len(heads)]
	visits, r, limits := s.visits[first:], s.r, s.limit[:len(s.r)]
	for i, v := range heads {
		before, limit := r[v], limits[v]
		r[v] = before + amount
		visits[i] = visit{v, uint16(oneIf(math.Float32bits(before) == 0)), uint16(oneIf(before+amount > limit) - oneIf(before > limit))}
	}
}

// listVisits lists the nodes that are new, and queues those that crossed their limit. Neither can be predicted, so
// both lists are written ahead and then advanced or not. That is not done in add, where a store whose address waits
// for a cache miss can hold up all later loads.
func (s *Pusher) listVisits() {
	reached, queued, more := len(s.reached), len(s.queue), len(s.visits)
	list, queue := slices.Grow(s.reached, more)[:reached+more], slices.Grow(s.queue, more)[:queued+more]
	for _, v := range s.visits {
		list[reached], queue[queued] = v.node, v.node
		reached, queued = reached+int(v.isNew), queued+int(v.crossed)
	}
	s.reached, s.queue, s.visits = list[:reached], queue[:queued], s.visits[:0]
}

// oneIf compiles to no branch, for conditions that a processor cannot predict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// collect moves the result from the tables into a walk. That has room for it and for one more node, which lets the
// last loop write ahead.
func (s *Pusher) collect(out *walk) {
	nodes, r, p := out.nodes[:len(s.reached)+1], out.r[:len(s.reached)+1], out.p[:len(s.pushed)]
	for i, u := range s.pushed {
		nodes[i], r[i], p[i] = u, s.r[u], s.p[u]
		s.r[u], s.p[u] = 0, 0
	}
	s.masses = slices.Grow(s.masses[:0], len(s.reached))
	residues, table := s.masses[:len(s.reached)], s.r
	for i, v := range s.reached {
		residues[i], table[v] = table[v], 0
	}
	n := len(p)
	for i, v := range s.reached {
		nodes[n], r[n] = v, residues[i]
		n += oneIf(math.Float32bits(residues[i]) != 0)
	}
	*out = walk{nodes: nodes[:n], r: r[:n], p: p, freshSize: n}
}
