package ppr

import (
	"math"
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
	// The marks of this many nodes do not stay in the cache, so they are fetched some fans ahead.
	manyMarks, fansAhead = 1 << 18, 2
)

// FanPusher computes a row as a [FanRow]. On a large sparse graph, nine in ten of a row's nodes are reached from one
// pushed node only, and are not pushed themselves. Such nodes share the state of that node's fan, and get a slot of
// their own only once another arc reaches them, or they are due to be pushed.
// Each goroutine needs its own, at 2 bytes for each node.
type FanPusher struct {
	transitions *Transitions
	scale       float32 // an entry is log(1 + scale·mass)

	// markOf has, by node, base plus its slot. A mark below base is an earlier row's, which spares clearing them.
	markOf            []uint16
	base              uint16
	slots             [mostSlots]slot
	nextNode, nextFan int
	// These two are by half of a node's slot, and hold for the present walk.
	limitOf [mostSlots / 2]float32
	fanOf   [mostSlots / 2]uint16 // its fan's slot, or 0

	given float32 // the sum of what fans give their heads

	queue    []uint16
	nodes    []graph.Node
	ahead    lookahead
	chunks   []chunk
	meetings []meeting
	partings []parting
	row      FanRow
}

// slot is the state of a node, or of each head of a fan that has no slot of its own.
type slot struct {
	id            int32   // a node or a fan
	residue, past float32 // their sum is all the mass that came
	fromFans      float32 // the part of the entry that fans account for
}

// NewFanPusher returns a pusher that follows the transitions as they change.
func (t *Transitions) NewFanPusher() *FanPusher { return &FanPusher{transitions: t, base: 2} }

// Push returns a source's row, which is valid until the next call. It returns nil where fans do not suit: the walk
// meets weights, or its arcs meet each other too often.
func (s *FanPusher) Push(source graph.Node) *FanRow {
	directions := s.transitions.directions
	s.reset(source)
	for way, d := range directions {
		for i := range s.usedSlots() {
			s.slots[i].take()
		}
		for i := range s.nextNode / 2 {
			s.limitOf[i] = d.limit[s.slots[2*i].id]
		}
		s.slots[0].residue = 1
		done := s.push(d, way)
		clear(s.fanOf[:s.nextNode/2])
		if !done {
			return nil
		}
	}
	return s.collect()
}

func (s *FanPusher) usedSlots() int { return max(s.nextNode, s.nextFan-1) }

func (s *FanPusher) reset(source graph.Node) {
	t := s.transitions
	if s.base += uint16(s.usedSlots()); s.base > math.MaxUint16-mostSlots {
		clear(s.markOf)
		s.base = 2
	}
	s.markOf, s.scale = resized(s.markOf, t.graph.Len()), 2*t.alpha/t.rmax/float32(len(t.directions))
	s.slots[0], s.markOf[source] = slot{id: source}, s.base
	s.nextNode, s.nextFan, s.given = 2, 1, 0
}

func (s *slot) take() (residue float32) {
	residue, s.residue, s.past = s.residue, 0, s.past+s.residue
	return residue
}

// push runs one walk. The source is pushed whatever its degree.
func (s *FanPusher) push(d *direction, way int) bool {
	s.queue = append(s.queue[:0], 0)
	for next := 0; next < len(s.queue); {
		run := s.queue[next:min(len(s.queue), next+len(s.ahead.arcs))]
		next += len(run)
		if s.nextFan+2*len(run) > mostSlots {
			return false
		}
		s.nodes, s.chunks = s.nodes[:0], s.chunks[:0]
		for _, at := range run {
			s.nodes = append(s.nodes, s.slots[at].id)
		}
		met, ahead := 0, s.ahead.read(d, s.nodes)
		for i, arcs := range ahead {
			if arcs.Weighted() {
				return false
			}
			if len(s.markOf) >= manyMarks && i+fansAhead < len(ahead) {
				later := ahead[i+fansAhead].Heads
				kernel.Prefetch(s.markOf, later[:min(2*chunkHeads, len(later))])
			}
			if mass := s.slots[run[i]].take(); len(arcs.Heads) > 0 {
				met += s.spread(d, way, run[i], arcs.Heads, mass*(1-d.alpha)/float32(len(arcs.Heads)))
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
func (s *FanPusher) fanSlot(at uint16, way int) uint16 {
	if s.fanOf[at/2] == 0 {
		first, _ := s.transitions.FansOf(s.slots[at].id)
		s.fanOf[at/2], s.slots[s.nextFan] = uint16(s.nextFan), slot{id: first + Fan(way)}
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
	dueFlags           = 0xAAAAAAAAAAAAAAAA
)

// gift is what one push adds to the residue of each head, and to the fan's value.
type gift struct{ residue, value float32 }

// spread gives an amount to each head of the node in a slot, and returns how many of them need that done in a slot of their own.
func (s *FanPusher) spread(d *direction, way int, from uint16, heads []graph.Node, amount float32) (met int) {
	at := s.fanSlot(from, way)
	fan := &s.slots[at]
	fan.residue += amount
	value := kernel.Log1pOf(s.scale*fan.residue) - fan.fromFans
	fan.fromFans += value
	s.given += value * float32(len(heads))
	base, mark, dueDegree := uint32(s.base), uint32(s.base+at), uint32(min(mostSmallDegree, fan.residue/d.rmax))
	for len(heads) > 0 {
		s.chunks = append(s.chunks, chunk{})
		c := &s.chunks[len(s.chunks)-1]
		c.heads, c.gifts[0].residue, c.gifts[0].value = heads[:min(chunkHeads, len(heads))], amount, value
		heads = heads[len(c.heads):]
		if dueDegree == 0 {
			c.flags = claim(s.markOf, c.heads, base, mark)
		} else {
			c.flags = claimAndCompare(s.markOf, c.heads, base, mark, d.smallDegree, dueDegree)
		}
		met += bits.OnesCount64(c.flags)
	}
	return met
}

// claim marks the heads that are new, and flags those that have another mark.
//
//go:noinline
func claim(markOf []uint16, heads []graph.Node, base, mark uint32) (flags uint64) {
	for _, head := range heads {
		found := uint32(markOf[head])
		if found < base {
			found = mark
		}
		markOf[head] = uint16(found)
		flags = 4*flags + otherFlag*uint64(oneIf(found != mark))
	}
	return flags
}

// claimAndCompare is claim, and flags as due those of the fan's own heads whose degree is at most dueDegree.
//
//go:noinline
func claimAndCompare(markOf []uint16, heads []graph.Node, base, mark uint32, degrees []uint8, dueDegree uint32) (flags uint64) {
	degrees = degrees[:len(markOf)]
	for _, head := range heads {
		found, degree := uint32(markOf[head]), uint32(degrees[head])
		if found < base {
			found = mark
		}
		markOf[head] = uint16(found)
		flags = 4*flags + otherFlag*uint64(oneIf(found != mark)) + dueFlag*uint64(oneIf(degree <= dueDegree))
	}
	return flags &^ (flags << 1 & dueFlags)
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
	markOf, base, next := s.markOf, uint32(s.base), uint32(s.nextNode)
	for i := range meetings {
		node := meetings[i].at
		from := uint32(markOf[node]) - base
		isFan := from % 2
		to := from ^ (from^(next+2*parted))&-isFan
		meetings[i].at, markOf[node] = to, uint16(base+to)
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
		limits[i] = d.limit[p.node]
	}
	for i, p := range s.partings {
		to := &s.slots[s.nextNode]
		*to = s.slots[p.from]
		to.id, queue[queued] = p.node, uint16(s.nextNode)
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

func (s *FanPusher) collect() *FanRow {
	r := &s.row
	r.Cols, r.Values, r.Fans, r.FanValues = r.Cols[:0], r.Values[:0], r.Fans[:0], r.FanValues[:0]
	for i := 0; i < s.nextNode; i += 2 {
		r.Cols, r.Values = append(r.Cols, s.slots[i].id), append(r.Values, s.slots[i].past+s.slots[i].residue)
	}
	kernel.Log1p(r.Values, s.scale)
	total := s.given
	for i := range r.Values {
		r.Values[i] -= s.slots[2*i].fromFans
		total += r.Values[i]
	}
	for i := 1; i < s.nextFan; i += 2 {
		r.Fans, r.FanValues = append(r.Fans, s.slots[i].id), append(r.FanValues, s.slots[i].fromFans)
	}
	if s.given > mostExcess*total {
		return nil
	}
	return r
}
