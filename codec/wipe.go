package codec

import (
	"slices"

	"example.com/treeline/event"
)

// A wipe is a record that removes many edges at once: a delete_node or a truncate. It lies in one partition, and the
// inserts that it bears on lie in all. One rule orders them, whichever is read first:
//
//   - Whether a wipe covers an insert depends on those two records alone.
//   - An insert that is covered is void. The graph is that of the other events, each edge's in their order.
//
// An insert that is read after the wipe is made void as it comes. For one that was read before, the wipe removes all
// that it reaches, and puts back what the history and the tables' rows show to be left.
type wipe struct {
	lane uint32
	// bound is a time past which no insert of another partition is covered. It decides for those that are forgotten.
	bound int64
	// covers is the rule for an insert of another partition, given when a database made it.
	covers func(at origin, changed int64) bool
}

// voids reports whether the wipe covers an insert that was read before it.
func (w *wipe) voids(at origin, changed int64) bool {
	return at.lane == w.lane || w.covers(at, changed)
}

// settle has a wipe's event spare what the wipe does not cover, given the inserts in the history that it reaches.
// It returns how many of those are left.
func (d *Decoder) settle(e *event.Event, w *wipe, reached []int64) (left int) {
	h := d.history
	var void []int64
	var edges []uint64
	for _, n := range reached {
		insert := h.entry(n)
		isVoid := w.voids(insert.origin(), insert.changed)
		if isVoid {
			void = append(void, n)
		} else if !h.isVoid(&insert) {
			left++
		}
		if !isVoid || insert.time > w.bound {
			edges = append(edges, insert.hash)
		}
	}
	h.markVoid(void)
	if len(edges) == 0 {
		return 0
	}
	e.Remains = &event.Remains{ByPair: map[uint64][]event.Event{}}
	slices.Sort(edges)
	for _, hash := range slices.Compact(edges) {
		entries := h.entriesOf(hash)
		input := h.kinds[entries[0].kind].Input()
		pair := hash - inputHash(input)
		events := e.Remains.ByPair[pair]
		events = append(events, event.Event{Kind: event.NewKind(input, ""), Op: event.Delete})
		for _, p := range sinceLastDelete(entries) {
			if !h.isVoid(&p.entry) {
				events = append(events, h.eventOf(&p.entry))
			}
		}
		e.Remains.ByPair[pair] = events
	}
	return left
}

// isOvertaken reports whether any other partition has had an event past a time.
func (d *Decoder) isOvertaken(time int64) bool {
	for _, t := range d.topics {
		if t.isOvertaken(d.partition, time) {
			return true
		}
	}
	return false
}

func (t *topic) isOvertaken(own *PartitionState, time int64) bool {
	for i := range t.Partitions {
		if p := &t.Partitions[i]; p != own && p.Newest > time {
			return true
		}
	}
	return false
}

// void stands in for an insert that a wipe covers. It moves the clock, as it does for a member that read it first.
func void(time int64) event.Event { return event.Event{Time: time, Op: event.Void} }
