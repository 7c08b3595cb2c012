package codec

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/event"
)

// Kafka keeps order only within a partition, and records with no key land in any. So that every member ends up with
// the same graph, an event that comes late is followed by the events that it would otherwise undo.

// isOrdered reports whether the record is one of a topic, which other partitions may overtake.
func (d *Decoder) isOrdered() bool { return d.record.Topic != "" }

func (d *Decoder) lane() uint32 { return d.topic.hash + uint32(d.record.Partition) }

func (d *Decoder) observe(time int64) {
	d.partition.Newest = max(d.partition.Newest, time)
	d.newest = max(d.newest, time)
}

func (d *Decoder) origin(time int64) origin { return origin{time, d.stamp.time, d.lane()} }

// hasOnePartition reports whether the record's input has no other.
func (d *Decoder) hasOnePartition() bool {
	return d.in.oneTopic && d.topic.partitions == 1 && len(d.topic.Partitions) == 1
}

// isErased reports whether an insert of the record at hand belongs before the erasure of one of its ends.
func (d *Decoder) isErased(time int64, ends [2]uint64) bool {
	erased := d.isOrdered() && time != 0 && d.history.erased.covers(d.origin(time), ends[:]...)
	if erased {
		d.counts.Erased++
	}
	return erased
}

func hashEnds(e *event.Event) [2]uint64 { return [2]uint64{event.HashID(e.Src), event.HashID(e.Dst)} }

// sequence appends what makes the graph as it would be had the edge's events come in order. The event counts as of
// the time given, which for a table's row is not its own.
func (d *Decoder) sequence(events []event.Event, e event.Event, time int64) []event.Event {
	return d.sequenceHashed(events, e, hashEnds(&e), time)
}

func (d *Decoder) sequenceHashed(events []event.Event, e event.Event, ends [2]uint64, time int64) []event.Event {
	e.Time = d.stamp.limit(e.Time)
	if !d.isOrdered() || e.Time == 0 {
		return append(events, e)
	}
	d.observe(e.Time)
	h, at := d.history, position{time, d.stamp.time}
	own := entry{stored{ends: ends, weight: e.Weight, time: e.Time, stamp: d.stamp.time, lane: d.lane(), op: e.Op, leads: true}, places{at, at, d.changed}}
	if e.Op == event.Insert && d.isErased(e.Time, own.ends) {
		e, own.op = event.Event{Time: e.Time, Kind: e.Kind, Op: event.Void}, event.Void
	}
	if d.hasOnePartition() && d.options.inputs() == 1 {
		return append(events, e)
	}
	own.hash = event.HashPair(own.ends[0], own.ends[1], d.options.Directed) + d.in.hash
	own.kind = uint16(h.kinds.Number(e.Kind))

	// A removal spares a newer insert that is forgotten, unless that must have been in the same partition.
	e.Bounded = e.Op.RemovesEdge() && !d.keepsEdgeInPartition(&e)
	last := h.newest(own.hash)
	if last != 0 && e.Bounded && h.stored(last).stamp < own.stamp-OrderHorizon.Milliseconds() {
		last = 0 // other members have forgotten it
	}
	if last != 0 && h.entry(last).latest.compare(at) >= 0 {
		before := h.entry(last)
		own.latest = before.latest
		if before.lane != own.lane || !before.leads {
			return d.sequenceLate(events, e, own, last)
		}
		own.at = before.at
	}
	h.add(own)
	if e.Bounded {
		e.Time = d.boundOf(&own)
	}
	if last == 0 && e.Op == event.Insert && at.time < h.forgotRemoval && !d.keepsEdgeInPartition(&e) {
		d.counts.PastHorizon++
	}
	return append(events, e)
}

// boundOf returns a time that no remembered insert of an entry's edge is after, and that does not move the clock.
func (d *Decoder) boundOf(newest *entry) int64 { return min(newest.latest.time, d.newest) }

// keepsEdgeInPartition reports whether the edge's forgotten records were in this record's partition.
func (d *Decoder) keepsEdgeInPartition(e *event.Event) bool {
	return d.isRow || d.hasOnePartition() || d.keyDecidesPartition(e)
}

// keyDecidesPartition reports whether the record's key holds an end of the edge, so that its forgotten records
// had that key too. An undirected edge's key must hold both, in sorted order.
func (d *Decoder) keyDecidesPartition(e *event.Event) bool {
	key := d.record.Key
	if len(key) == 0 {
		return false
	}
	src, dst := e.Src[len(d.in.SrcPrefix):], e.Dst[len(d.in.DstPrefix):]
	if d.options.Directed || !d.in.canMirror() {
		return indexOfWord(key, src) >= 0 || indexOfWord(key, dst) >= 0
	}
	first := indexOfWord(key, min(src, dst))
	return first >= 0 && indexOfWord(key[first+1:], max(src, dst)) >= 0
}

// indexOfWord finds an id where it is not part of a longer run of letters and digits.
func indexOfWord(key []byte, id string) int {
	const mostTries = 8 // keeps the time in proportion to the key's length
	for from, tries := 0, 0; tries < mostTries; tries++ {
		i := bytes.Index(key[from:], []byte(id))
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(id)
		if (start == 0 || !isAlphanumeric(key[start-1])) && (end == len(key) || !isAlphanumeric(key[end])) {
			return start
		}
		from = start + 1
	}
	return -1
}

func isAlphanumeric(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' < 26 }

// inputHash is added to the hash of a pair, to stand for its edges of one input. It is 0 for the plain one.
func inputHash(name string) uint64 {
	if name == "" {
		return 0
	}
	return uint64(uint32(xxhash.Sum64String(name)))
}

// placed is an entry among the others of its edge.
type placed struct {
	entry
	number int64
	// lastIsRemoval says that a removal is the last of its partition's events at its position.
	lastIsRemoval bool
}

// sequenceLate handles an event that is not after all those of its edge in other partitions.
func (d *Decoder) sequenceLate(events []event.Event, e event.Event, own entry, last int64) []event.Event {
	h := d.history
	later := h.notBefore(&own, last)
	own.leads = !slices.ContainsFunc(later, func(p placed) bool { return p.lane != own.lane }) && own.at == own.latest
	number := h.next
	later = append(later, placed{entry: own, number: number})
	sortEntries(later)
	h.add(own)
	if own.op == event.Void {
		return append(events, e)
	}
	if later[len(later)-1].number != number {
		d.counts.Reordered++
	}

	var removed []uint16
	removedAll := false
	for _, p := range sinceLastDelete(later) {
		switch {
		case p.op == event.Delete:
			removedAll = true
		case p.op == event.Undo:
			removed = append(removed, p.kind)
		case p.number == number:
		case d.options.Sum && !removedAll && !slices.Contains(removed, p.kind):
			continue // it is still in the sum
		case h.isVoid(&p.entry):
			continue
		}
		again := h.eventOf(&p.entry)
		again.Src, again.Dst = e.Src, e.Dst
		if p.op.RemovesEdge() && (e.Bounded || p.number != number) {
			again.Time, again.Bounded = d.boundOf(&own), true
		}
		events = append(events, again)
	}
	return events
}

// entriesOf returns an edge's entries in their order.
func (h *history) entriesOf(hash uint64) []placed {
	found := h.notBefore(&entry{places: places{at: position{math.MinInt64, 0}}}, h.newest(hash))
	sortEntries(found)
	return found
}

// notBefore moves an entry behind those of its own partition, and returns the others of its edge that are then not
// before it, in order of arrival.
func (h *history) notBefore(own *entry, last int64) (found []placed) {
	for n := last; n >= h.first && len(found) < OrderEventsOfEdge; n = h.links(n).sameEdge {
		e := h.entry(n)
		if e.latest.compare(own.at) < 0 {
			break
		}
		if e.lane == own.lane && e.at.compare(own.at) > 0 {
			own.at = e.at
		}
		found = append(found, placed{entry: e, number: n})
	}
	slices.Reverse(found)
	return slices.DeleteFunc(found, func(p placed) bool { return p.at.compare(own.at) < 0 })
}

// sortEntries puts an edge's events in order. Nothing tells the order of two partitions' events at one position, so
// a removal wins: the partitions that end with one go last.
func sortEntries(entries []placed) {
	slices.SortFunc(entries, func(a, b placed) int {
		return cmp.Or(a.at.compare(b.at), cmp.Compare(a.lane, b.lane), cmp.Compare(a.number, b.number))
	})
	for i := len(entries) - 1; i >= 0; i-- {
		p := &entries[i]
		p.lastIsRemoval = p.op.RemovesEdge()
		if i+1 < len(entries) && entries[i+1].at == p.at && entries[i+1].lane == p.lane {
			p.lastIsRemoval = entries[i+1].lastIsRemoval
		}
	}
	rank := func(p placed) int {
		if p.lastIsRemoval {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(entries, func(a, b placed) int { return cmp.Or(a.at.compare(b.at), rank(a)-rank(b)) })
}

// sinceLastDelete drops from sorted entries those whose effect a later one wipes out.
func sinceLastDelete(entries []placed) []placed {
	for i, p := range slices.Backward(entries) {
		if p.op == event.Delete {
			return entries[i:]
		}
	}
	return entries
}
