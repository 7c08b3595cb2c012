package ppr

import (
	"math/bits"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

const (
	// A row may use this many slots: the even ones for nodes, and the odd ones for fans.
	mostSlots = 1 << 14
	// Fans may add up to this many times the row. Past that, the round-off in their sums would show.
	mostExcess = 4
)

// Fan is the heads of one node's arcs.
type Fan struct {
	Tail  graph.Node
	Way   graph.Direction
	Heads []graph.Node
}

// Prefetcher hears of each fan before the push has its heads.
type Prefetcher interface{ Prefetch(Fan) }

// FanPusher computes a row with fans. On a large sparse graph, nine in ten of a row's nodes are reached from one
// pushed node only, and are not pushed themselves. Such nodes share the state of that node's fan, and get a slot of
// their own only once another arc reaches them, or they are due to be pushed.
// Each goroutine needs its own, whose size does not depend on the graph's. The zero FanPusher is ready for any [Walks].
type FanPusher struct {
	scale      float32 // an entry is log(1 + scale·mass)
	prefetcher Prefetcher

	marks             marks
	arcs              int // that the row has marked, each once
	slots             [mostSlots]slot
	nextNode, nextFan int
	// These two are by half of a node's slot, and hold for the present walk.
	limitOf [mostSlots / 2]float32
	fanOf   [mostSlots / 2]uint16 // its fan's slot, or 0

	given float32 // the sum of what fans give their heads

	queue    []uint16
	nodes    []graph.Node
	ahead    graph.Lookahead
	chunks   []chunk
	meetings []meeting
	partings []parting
	row      Row
}

// slot is the state of a node, or of each head of a fan that has no slot of its own.
type slot struct {
	node          graph.Node // unless it is a fan's
	residue, past float32    // their sum is all the mass that came
	fromFans      float32    // the part of the entry that fans account for
}

// Push returns a source's row, which is valid until the next call. It returns nil where fans do not suit: the walk
// meets weights, is very long, or its arcs meet each other too often. The prefetcher may be nil.
func (s *FanPusher) Push(w *Walks, source graph.Node, prefetcher Prefetcher) *Row {
	s.prefetcher = prefetcher
	defer func() { s.prefetcher = nil }()
	for room := int(min(0.2/w.directions[0].rmax, keptPlaces/4)) + 1; ; room = min(2*s.arcs, keptPlaces/4) {
		s.reset(w, source, room)
		if s.pushWalks(w) {
			return s.collect()
		}
		if s.marks.hash.holds(s.arcs) || s.marks.hash.size() == keptPlaces {
			return nil
		}
	}
}

func (s *FanPusher) reset(w *Walks, source graph.Node, room int) {
	s.marks.reset(room)
	s.marks.set(source, 0)
	s.slots[0], s.scale = slot{node: source}, w.scale
	s.nextNode, s.nextFan, s.given, s.arcs = 2, 1, 0, 1
	s.row.Fans = s.row.Fans[:0]
}

func (s *FanPusher) pushWalks(w *Walks) bool {
	for way := range w.directions {
		d := &w.directions[way]
		for i := range max(s.nextNode, s.nextFan-1) {
			s.slots[i].take()
		}
		for i := range s.nextNode / 2 {
			s.limitOf[i] = d.limit(s.slots[2*i].node)
		}
		s.slots[0].residue = 1
		done := s.push(d)
		clear(s.fanOf[:s.nextNode/2])
		if !done {
			return false
		}
	}
	return true
}

func (s *slot) take() (residue float32) {
	residue, s.residue, s.past = s.residue, 0, s.past+s.residue
	return residue
}

// push runs one walk. The source is pushed whatever its degree.
func (s *FanPusher) push(d *direction) bool {
	s.queue = append(s.queue[:0], 0)
	for next := 0; next < len(s.queue); {
		run := s.queue[next:min(len(s.queue), next+graph.RunNodes)]
		next += len(run)
		if s.nextFan+2*len(run) > mostSlots {
			return false
		}
		s.nodes, s.chunks = s.nodes[:0], s.chunks[:0]
		for _, at := range run {
			s.nodes = append(s.nodes, s.slots[at].node)
		}
		met, ahead := 0, d.read(&s.ahead, s.nodes)
		if s.prefetcher != nil {
			for _, node := range s.nodes { // in a loop of their own, so that the waits for their pages' addresses overlap
				s.prefetcher.Prefetch(Fan{Tail: node, Way: d.wayOf(node)})
			}
		}
		for i := range ahead {
			heads := ahead[i].Heads
			if s.fanOf[run[i]/2] == 0 {
				s.arcs += len(heads)
			}
			if ahead[i].Shares != nil || !s.marks.hash.holds(s.arcs) {
				return false
			}
			if mass := s.slots[run[i]].take(); len(heads) > 0 {
				met += s.spread(d, run[i], heads, d.share(mass, heads))
			}
		}
		if s.nextNode+2*met > mostSlots {
			return false
		}
		s.listMeetings(met)
		s.settleMeetings(d)
	}
	return true
}

// fanSlot returns the slot of the fan of the node in a slot.
func (s *FanPusher) fanSlot(d *direction, at uint16, heads []graph.Node) uint16 {
	if s.fanOf[at/2] == 0 {
		tail := s.slots[at].node
		s.row.Fans = append(s.row.Fans, Fan{tail, d.wayOf(tail), heads})
		s.fanOf[at/2], s.slots[s.nextFan] = uint16(s.nextFan), slot{}
		s.nextFan += 2
	}
	return s.fanOf[at/2]
}

// chunk is a run of a fan's heads, with two flags for each. The last head's are the lowest.
type chunk struct {
	heads []graph.Node
	flags uint64
	gifts [2]gift // by flag: a head that is only due has had its gift through the fan's slot
}

const (
	chunkHeads = 32
	// The flags say that a head has another slot than the fan's, and that the fan's residue is over the head's limit.
	otherFlag, dueFlag = 1, 2
)

// gift is what one push adds to the residue of each head, and to the fan's value.
type gift struct{ residue, value float32 }

// spread gives an amount to each head of the node in a slot, and returns how many of them need that done in a slot of their own.
func (s *FanPusher) spread(d *direction, from uint16, heads []graph.Node, amount float32) (met int) {
	at := s.fanSlot(d, from, heads)
	fan := &s.slots[at]
	fan.residue += amount
	value := kernel.Log1pOf(s.scale*fan.residue) - fan.fromFans
	fan.fromFans += value
	s.given += value * float32(len(heads))
	dueDegree := uint32(min(mostDegree, fan.residue/d.rmax))
	for len(heads) > 0 {
		s.chunks = append(s.chunks, chunk{})
		c := &s.chunks[len(s.chunks)-1]
		c.heads, c.gifts[0].residue, c.gifts[0].value = heads[:min(chunkHeads, len(heads))], amount, value
		heads = heads[len(c.heads):]
		c.flags = s.marks.claim(c.heads, at)
		if dueDegree > 0 {
			c.flags |= d.due(c.heads, dueDegree) &^ (c.flags << 1)
		}
		met += bits.OnesCount64(c.flags)
	}
	return met
}

// due flags the heads whose degree is at most dueDegree.
//
//go:noinline
func (d *direction) due(heads []graph.Node, dueDegree uint32) (flags uint64) {
	degrees, nibbles := d.degrees, d.nibbles
	if dueDegree < mostNibble {
		for _, head := range heads {
			flags = 4*flags + dueFlag*uint64(oneIf(uint32(nibbles[uint32(head)/2])>>(uint32(head)%2*4)&mostNibble <= dueDegree))
		}
		return flags
	}
	for _, head := range heads {
		flags = 4*flags + dueFlag*uint64(oneIf(uint32(degrees[head]) <= dueDegree))
	}
	return flags
}

// meeting is a gift to a node in a slot of its own.
type meeting struct {
	at   uint32
	gift gift
}

// parting is a node that leaves its fan's slot.
type parting struct {
	node graph.Node
	from uint32
}

// listMeetings finds the slot of each flagged head, and lists those that need a new one. That cannot be predicted,
// so a parting is written ahead, and then taken or not.
func (s *FanPusher) listMeetings(count int) {
	meetings, partings := slices.Grow(s.meetings[:0], count)[:count], slices.Grow(s.partings[:0], count)[:count]
	met, parted := 0, uint32(0)
	for i := range s.chunks {
		c := &s.chunks[i]
		for flags := c.flags; flags != 0; flags &= flags - 1 {
			bit := uint(bits.TrailingZeros64(flags))
			meetings[met].at, meetings[met].gift = uint32(c.heads[len(c.heads)-1-int(bit/2)]), c.gifts[bit%2]
			met++
		}
	}
	marks, next := s.marks, uint32(s.nextNode)
	for i := range meetings {
		node := meetings[i].at
		mark := marks.find(graph.Node(node))
		from := mark.slot - marks.base
		isFan := from % 2
		to := from ^ (from^(next+2*parted))&-isFan
		meetings[i].at, mark.slot = to, marks.base+to
		partings[parted].node, partings[parted].from = graph.Node(node), from
		parted += isFan
	}
	s.meetings, s.partings = meetings, partings[:parted]
}

// settleMeetings fills the new slots, adds the gifts, and queues the nodes that go over their limits.
func (s *FanPusher) settleMeetings(d *direction) {
	queued, more := len(s.queue), len(s.partings)+len(s.meetings)
	queue, limits := slices.Grow(s.queue, more)[:queued+more], s.limitOf[s.nextNode/2:]
	for i, p := range s.partings {
		limits[i] = d.limit(p.node)
	}
	for i, p := range s.partings {
		to := &s.slots[s.nextNode]
		*to = s.slots[p.from]
		to.node, queue[queued] = p.node, uint16(s.nextNode)
		queued += oneIf(to.residue > limits[i])
		s.nextNode += 2
	}
	for _, m := range s.meetings {
		at := m.at % mostSlots
		to, limit := &s.slots[at], s.limitOf[at/2]
		before := to.residue
		to.residue, to.fromFans = before+m.gift.residue, to.fromFans+m.gift.value
		queue[queued] = uint16(at)
		queued += oneIf(before+m.gift.residue > limit) - oneIf(before > limit)
	}
	s.queue = queue[:queued]
}

func (s *FanPusher) collect() *Row {
	r := &s.row
	r.Cols, r.Values, r.FanValues = r.Cols[:0], r.Values[:0], r.FanValues[:0]
	for i := 0; i < s.nextNode; i += 2 {
		r.Cols, r.Values = append(r.Cols, s.slots[i].node), append(r.Values, s.slots[i].past+s.slots[i].residue)
	}
	kernel.Log1p(r.Values, s.scale)
	total := s.given
	for i := range r.Values {
		r.Values[i] -= s.slots[2*i].fromFans
		total += r.Values[i]
	}
	for i := 1; i < s.nextFan; i += 2 {
		r.FanValues = append(r.FanValues, s.slots[i].fromFans)
	}
	if s.given > mostExcess*total {
		return nil
	}
	return r
}
