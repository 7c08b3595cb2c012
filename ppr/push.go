package ppr

import (
	"math"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// Pusher runs forward push (Andersen, Chung and Lang) from nothing. It is scratch memory of about the size of a walk,
// whatever the graph's, so each goroutine needs one. The zero Pusher is ready for any [Walks].
type Pusher struct {
	table
	queue, pushed []graph.Node
	visits        []visit
	amounts       []float32
	ahead         graph.Lookahead
	row           Row
}

// Row is a row of the proximity matrix: the sum of its entries, which are in no order, and of its fans.
type Row struct {
	Cols   []int32
	Values []float32
	// All the heads of a fan have its value. Entries correct that, and so may then be negative.
	Fans      []Fan
	FanValues []float32
}

// Push returns a source's row, with no fans. It is valid until the next call.
func (s *Pusher) Push(w *Walks, source graph.Node) *Row {
	r := &s.row
	r.Values = r.Values[:0]
	s.begin(&w.directions[0], source)
	for i := range w.directions {
		d := &w.directions[i]
		s.push(d, source)
		r.Values = resized(r.Values, len(s.reached))
		s.takeMasses(r.Values, d.alpha)
	}
	r.Cols = append(r.Cols[:0], s.reached...)
	s.toNodes(r.Cols)
	s.empty()
	kernel.Log1p(r.Values, w.scale)
	return r
}

// takeMasses adds r + p/α of each reached node to masses, and readies the table for another walk.
func (s *Pusher) takeMasses(masses []float32, alpha float32) {
	r, overAlpha := s.r, 1/alpha
	for _, u := range s.pushed {
		place := s.placeOf(u)
		r[place], s.p[place] = r[place]+overAlpha*s.p[place], 0
	}
	for i, place := range s.reached {
		masses[i], r[place] = masses[i]+r[place], spent
	}
}

// spent is the residue of a node that was just pushed: it adds like 0, but its bits tell that the node was reached.
var spent = float32(math.Copysign(0, -1))

// begin sizes the table for a typical walk, and puts the source in.
func (s *Pusher) begin(d *direction, source graph.Node) {
	s.reset(int(min(0.1/d.rmax, keptPlaces/4))+1, d.view.Len())
	s.reached = append(s.reached, s.placeOf(source))
}

// push runs a source's walk in the table. The source is pushed whatever its degree, so that a hub gets a row too.
func (s *Pusher) push(d *direction, source graph.Node) {
	s.r[s.placeOf(source)] = 1
	s.pushed, s.queue = s.pushed[:0], append(s.queue[:0], source)
	for next := 0; next < len(s.queue); {
		run := s.queue[next:min(len(s.queue), next+graph.RunNodes)]
		next += len(run)
		ahead, count := d.read(&s.ahead, run), 0
		for i := range ahead {
			count += len(ahead[i].Heads)
		}
		s.reserve(count, d.view.Len())
		s.visits = slices.Grow(s.visits[:0], count)[:count]
		visits := s.visits
		for i, u := range run {
			heads, place := ahead[i].Heads, s.placeOf(u)
			mass := s.r[place]
			if s.p[place] == 0 {
				s.pushed = append(s.pushed, u)
			}
			s.r[place], s.p[place] = spent, s.p[place]+d.alpha*mass
			if ahead[i].Shares != nil {
				s.addWeighted(d, &ahead[i], mass, visits)
			} else {
				s.add(d, heads, d.share(mass, heads), visits)
			}
			visits = visits[len(heads):]
		}
		s.listVisits()
	}
}

// visit is what an addition found at a place.
type visit struct {
	place          int32
	isNew, crossed uint16
}

// give adds to the residue at a place.
func give(r []float32, place int32, amount, limit float32) visit {
	before := r[place]
	r[place] = before + amount
	return visit{place, uint16(oneIf(math.Float32bits(before) == 0)), uint16(oneIf(before+amount > limit) - oneIf(before > limit))}
}

// add gives each head the same amount, and notes the visits.
func (s *Pusher) add(d *direction, heads []graph.Node, amount float32, visits []visit) {
	r, degrees, rmax := s.r, d.degrees, d.rmax
	places, visits := s.placesOf(heads)[:len(heads)], visits[:len(heads)]
	for i, head := range heads {
		visits[i] = give(r, places[i], amount, rmax*float32(degrees[head]))
	}
}

func (s *Pusher) addWeighted(d *direction, steps *graph.Steps, mass float32, visits []visit) {
	r, degrees, rmax, heads, onward := s.r, d.degrees, d.rmax, steps.Heads, mass*(1-d.alpha)
	places, shares, visits := s.placesOf(heads)[:len(heads)], steps.Shares[:len(heads)], visits[:len(heads)]
	for i, head := range heads {
		visits[i] = give(r, places[i], weightedShare(onward, shares[i]), rmax*float32(degrees[head]))
	}
}

// listVisits lists the places that are new, and queues the nodes that crossed their limit. Neither can be predicted, so
// both lists are written ahead and then advanced or not. That is not done in add, where a store whose address waits
// for a cache miss can hold up all later loads.
func (s *Pusher) listVisits() {
	first, reached, queued, more := len(s.queue), len(s.reached), len(s.queue), len(s.visits)
	list, queue := slices.Grow(s.reached, more)[:reached+more], slices.Grow(s.queue, more)[:queued+more]
	for _, v := range s.visits {
		list[reached], queue[queued] = v.place, v.place
		reached, queued = reached+int(v.isNew), queued+int(v.crossed)
	}
	s.reached, s.queue = list[:reached], queue[:queued]
	s.toNodes(s.queue[first:])
}

// pushWalk replaces a walk with one from nothing.
func (s *Pusher) pushWalk(d *direction, source graph.Node, out *walk) {
	s.begin(d, source)
	s.push(d, source)
	out.fit(len(s.reached), len(s.pushed))
	nodes, r, p := out.nodes, out.r, out.p
	for i, u := range s.pushed {
		place := s.placeOf(u)
		nodes[i], r[i], p[i] = u, s.r[place], s.p[place]
		s.r[place], s.p[place] = 0, 0
	}
	s.amounts = s.amounts[:0]
	for _, place := range s.reached {
		s.amounts = append(s.amounts, s.r[place])
	}
	// The walk has room for one more node, which lets this write ahead.
	n := len(p)
	for i, place := range s.reached {
		nodes[n], r[n] = place, s.amounts[i]
		n += oneIf(math.Float32bits(s.amounts[i]) != 0)
	}
	s.toNodes(nodes[len(p):n])
	s.empty()
	*out = walk{nodes: nodes[:n], r: r[:n], p: p, freshSize: n}
}
