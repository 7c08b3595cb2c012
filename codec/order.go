package codec

import (
	"bytes"
	"cmp"
	"math/bits"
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

// sequence appends what makes the graph as it would be had the edge's events come in order.
func (d *Decoder) sequence(events []event.Event, e event.Event) []event.Event {
	at := position{e.Time, d.stamp.time}
	e.Time = d.stamp.limit(e.Time)
	if !d.isOrdered() || e.Time == 0 {
		return append(events, e)
	}
	d.observe(e.Time)
	h := d.history
	if e.Op == event.Insert && h.isOfDeletedNode(&e, d.lane(), h.next) {
		d.counts.Reordered++
		return events
	}
	if d.in.oneTopic && d.topic.partitions == 1 && len(d.topic.Partitions) == 1 {
		return append(events, e)
	}
	hash := d.edgeHash(&e)
	last := h.newest(hash)
	own := entry{hash: hash, at: at, latest: at, time: e.Time, weight: e.Weight, lane: d.lane(), kind: h.kindNumber(e.Kind), op: e.Op, leads: true}
	if last != 0 && h.entry(last).latest.compare(at) >= 0 {
		before := h.entry(last)
		own.latest = before.latest
		if before.lane != own.lane || !before.leads {
			return d.sequenceLate(events, e, own, last)
		}
		own.at = before.at
	}
	h.add(own)
	switch {
	case last != 0:
	case e.Op == event.Insert:
		if at.time < h.forgotRemoval && !d.keyDecidesPartition(&e) {
			d.counts.PastHorizon++
		}
	case d.newest > d.partition.Newest && !d.keyDecidesPartition(&e):
		e.Time, e.Bounded = d.partition.Newest, true // a newer insert that is forgotten shows by the edge's time
	}
	return append(events, e)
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

// edgeHash stands for a pair within an input. Checkpoints store it, so it must not change.
func (d *Decoder) edgeHash(e *event.Event) uint64 {
	src, dst := xxhash.Sum64String(e.Src), xxhash.Sum64String(e.Dst)
	if !d.options.Directed && dst < src {
		src, dst = dst, src
	}
	hash := src*0x9E3779B97F4A7C15 + bits.RotateLeft64(dst, 31)
	if d.in != d.plain {
		hash += uint64(d.topic.hash)
	}
	return hash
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
	if later[len(later)-1].number != number {
		d.counts.Reordered++
	}

	var removed []uint16
	removedAll := false
	for _, p := range d.decisive(later) {
		again := event.Event{Src: e.Src, Dst: e.Dst, Weight: p.weight, Time: p.time, Kind: h.kinds[p.kind], Op: p.op}
		switch {
		case p.op == event.Delete:
			removedAll = true
		case p.op == event.Undo:
			removed = append(removed, p.kind)
		case p.number == number:
		case d.options.Sum && !removedAll && !slices.Contains(removed, p.kind):
			continue // it is still in the sum
		case h.isOfDeletedNode(&again, p.lane, p.number):
			continue
		}
		events = append(events, again)
	}
	h.add(own)
	return events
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
		found = append(found, placed{entry: *e, number: n})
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
		p.lastIsRemoval = p.op != event.Insert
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

// decisive drops from sorted entries those whose effect a later one wipes out.
func (d *Decoder) decisive(entries []placed) (kept []placed) {
	var settled []uint16
	for _, p := range slices.Backward(entries) {
		if p.op == event.Delete {
			kept = append(kept, p)
			break
		}
		if slices.Contains(settled, p.kind) {
			continue
		}
		kept = append(kept, p)
		if p.op == event.Undo || !d.options.Sum {
			settled = append(settled, p.kind)
		}
	}
	slices.Reverse(kept)
	return kept
}
