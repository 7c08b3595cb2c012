package ppr

import (
	"math"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

const (
	// GroupSize is the most sources that a [GroupPusher] takes at once.
	GroupSize = kernel.Block
	// A group that reaches more nodes than this would outgrow the cache.
	mostPlaces = 1 << 15
)

// GroupPusher pushes several sources at once, each in one lane of a vector register. Where they reach much the same
// nodes, that is several times faster than a [Pusher]. It pushes in rounds: all residues that are over their limits
// at the start of one. So but for round-off, a source's row does not depend on the others in its group.
// Each goroutine needs its own, at 4 bytes for each node and a few MB.
type GroupPusher struct {
	transitions *Transitions
	placeOf     []int32 // by node: one more than its place, or 0

	// These are by place. The matrices have a column for each source, and zeros past the last place.
	nodes            []graph.Node
	limits           []float32
	arcs             []span // none until the node is first pushed
	residues, masses kernel.Matrix

	heads  []int32 // places
	shares []float32
	due    []int32
	taken  kernel.Matrix
	unread []int32
	ahead  lookahead
}

// span is a run of heads and shares.
type span struct{ from, to int32 }

// NewGroupPusher returns a pusher that follows the transitions as they change.
func (t *Transitions) NewGroupPusher() *GroupPusher { return &GroupPusher{transitions: t} }

// Push computes the sources' rows. It reports false, and has none, if together they reach too many nodes.
func (s *GroupPusher) Push(sources []graph.Node) bool {
	s.reset()
	t := s.transitions
	for _, d := range t.directions {
		if !s.push(d, sources) {
			return false
		}
	}
	kernel.Log1p(s.masses.Data[:len(s.nodes)*GroupSize], 2*t.alpha/t.rmax/float32(len(t.directions)))
	return true
}

// Reached returns the number of nodes that are in any of the rows.
func (s *GroupPusher) Reached() int { return len(s.nodes) }

// Entries returns the number of entries in all the rows.
func (s *GroupPusher) Entries() (entries int) {
	for _, value := range s.masses.Slice(0, len(s.nodes)).Data {
		entries += oneIf(value != 0)
	}
	return entries
}

// AppendRow appends the entries of the row of source i, in no order.
func (s *GroupPusher) AppendRow(i int, cols []int32, values []float32) ([]int32, []float32) {
	n, most := len(cols), len(cols)+len(s.nodes)
	cols, values = slices.Grow(cols, len(s.nodes))[:most], slices.Grow(values, len(s.nodes))[:most]
	lane := s.masses.Data[i:]
	for place, node := range s.nodes {
		value := lane[place*GroupSize]
		cols[n], values[n] = node, value
		n += oneIf(math.Float32bits(value) != 0)
	}
	return cols[:n], values[:n]
}

func (s *GroupPusher) reset() {
	if s.due == nil {
		s.residues = kernel.NewMatrix(mostPlaces, GroupSize)
		s.masses = kernel.NewMatrix(mostPlaces, GroupSize)
		s.taken = kernel.NewMatrix(mostPlaces, GroupSize)
		s.due = make([]int32, mostPlaces)
	}
	for _, node := range s.nodes {
		s.placeOf[node] = 0
	}
	clear(s.residues.Slice(0, len(s.nodes)).Data)
	clear(s.masses.Slice(0, len(s.nodes)).Data)
	s.nodes = s.nodes[:0]
	s.placeOf = resized(s.placeOf, s.transitions.graph.Len())
}

// push adds the walks of one direction to the masses. A source is pushed whatever its degree.
func (s *GroupPusher) push(d *direction, sources []graph.Node) bool {
	s.limits, s.arcs, s.heads, s.shares = s.limits[:0], s.arcs[:0], s.heads[:0], s.shares[:0]
	due := s.appendPlaces(s.due[:0], sources)
	clear(s.taken.Slice(0, len(due)).Data)
	for lane, place := range due {
		s.taken.Row(lane)[lane] = 1
		s.masses.Row(int(place))[lane]++
	}
	for len(due) > 0 {
		s.describePlaces(d)
		if !s.readArcs(d, due) {
			return false
		}
		for i, place := range due {
			arcs := s.arcs[place]
			kernel.Scatter(s.residues, s.taken.Row(i), s.heads[arcs.from:arcs.to], s.shares[arcs.from:arcs.to])
		}
		s.describePlaces(d)
		due = kernel.Drain(s.residues, s.masses, s.taken, s.limits, s.due)
	}
	clear(s.limits)
	kernel.Drain(s.residues, s.masses, s.taken, s.limits, s.due)
	return true
}

// describePlaces catches up with the nodes that have been given a place.
func (s *GroupPusher) describePlaces(d *direction) {
	for _, node := range s.nodes[len(s.limits):] {
		s.limits, s.arcs = append(s.limits, d.limit[node]), append(s.arcs, span{from: -1})
	}
}

// readArcs gives the heads of some nodes their places, once for all the times that they are pushed.
func (s *GroupPusher) readArcs(d *direction, places []int32) bool {
	unread, n := slices.Grow(s.unread[:0], len(places))[:len(places)], 0
	for _, place := range places {
		unread[n] = s.nodes[place]
		n += oneIf(s.arcs[place].from < 0)
	}
	s.unread = unread
	for run := range slices.Chunk(unread[:n], len(s.ahead.arcs)) {
		for i, arcs := range s.ahead.read(d, run) {
			if len(s.nodes)+len(arcs.Heads) > mostPlaces {
				return false
			}
			from := len(s.heads)
			s.heads = s.appendPlaces(s.heads, arcs.Heads)
			s.shares = appendShares(s.shares, arcs, 1-d.alpha)
			s.arcs[s.placeOf[run[i]]-1] = span{int32(from), int32(len(s.heads))}
		}
	}
	return true
}

// appendShares appends each arc's part of a mass.
func appendShares(shares []float32, arcs graph.Arcs, mass float32) []float32 {
	if arcs.Weighted() {
		for i := range arcs.Heads {
			shares = append(shares, mass*float32(arcs.Total().Share(arcs.Weight(i))))
		}
		return shares
	}
	share := mass / float32(len(arcs.Heads))
	for range arcs.Heads {
		shares = append(shares, share)
	}
	return shares
}

// appendPlaces appends each node's place. Which of them are new cannot be predicted, so a new place is written
// ahead, and then taken or not.
func (s *GroupPusher) appendPlaces(places []int32, nodes []graph.Node) []int32 {
	first, known := len(places), int32(len(s.nodes))
	places = slices.Grow(places, len(nodes))[:first+len(nodes)]
	list, placeOf, out := slices.Grow(s.nodes, len(nodes))[:len(s.nodes)+len(nodes)], s.placeOf, places[first:]
	for i, node := range nodes {
		place := placeOf[node]
		isNew := int32(uint32(place-1) >> 31)
		list[known] = node
		known += isNew
		place += isNew * known
		placeOf[node], out[i] = place, place-1
	}
	s.nodes = list[:known]
	return places
}
