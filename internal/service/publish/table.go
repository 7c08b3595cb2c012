package publish

import (
	"strings"

	"example.com/treeline/vectors"
)

// index numbers ids, so that what is known of millions of them lies in a few flat slices. It reuses free slots.
type index struct {
	slots map[string]int32
	ids   []string
	free  []int32
}

// slot returns an id's slot, which is new if it had none.
func (x *index) slot(id string) int32 {
	slot, found := x.slots[id]
	if found {
		return slot
	}
	id = strings.Clone(id) // it may be part of a larger string
	if last := len(x.free) - 1; last >= 0 {
		slot, x.free = x.free[last], x.free[:last]
		x.ids[slot] = id
	} else {
		slot = int32(len(x.ids))
		x.ids = append(x.ids, id)
	}
	if x.slots == nil {
		x.slots = map[string]int32{}
	}
	x.slots[id] = slot
	return slot
}

func (x *index) release(slot int32) {
	delete(x.slots, x.ids[slot])
	x.ids[slot] = ""
	x.free = append(x.free, slot)
}

// destinations is a set of the places where an entry is published.
type destinations uint8

const (
	toRedis destinations = 1 << iota
	toTopic
)

// priority is one of a table's queues.
type priority uint8

const (
	removals   priority = iota // first, because they make room
	urgent                     // before the next meta hash
	background                 // between windows
	idle                       // likewise, but no entry of background waits for these
	priorities
)

// table is the entries of one kind that ought to be published, and the queues of those that may not be.
type table struct {
	index
	rows    []row
	queues  [priorities][]int32
	count   int          // of the entries that are present
	targets destinations // where each goes
}

type row struct {
	present bool         // otherwise the entry is to be removed, or the slot is free
	due     destinations // where it has yet to be written
	queued  uint8        // a bit for each queue that holds the slot, so that none holds it twice
}

// change is an entry that is being written, with a copy of its content.
type change struct {
	slot    int32
	present bool
	due     destinations // where it has not arrived
	vectors.Vector
	list []vectors.Scored
}

// find returns the slot of an entry that is present.
func (t *table) find(id string) (int32, bool) {
	slot, found := t.slots[id]
	return slot, found && t.rows[slot].present
}

func (t *table) add(id string) int32 {
	slot := t.slot(id)
	if int(slot) == len(t.rows) {
		t.rows = append(t.rows, row{})
	}
	return slot
}

// put says that an entry has new content, which the caller keeps at the slot returned.
func (t *table) put(id string, p priority) int32 {
	slot := t.add(id)
	if !t.rows[slot].present {
		t.rows[slot].present = true
		t.count++
	}
	t.mark(slot, t.targets, p)
	return slot
}

// remove says that an id should have no entry, whether or not it is known to have one.
func (t *table) remove(id string) int32 {
	slot := t.add(id)
	if t.rows[slot].present {
		t.rows[slot].present = false
		t.count--
	}
	t.mark(slot, t.targets, removals)
	return slot
}

// mark has an entry written, or removed if it is not present.
func (t *table) mark(slot int32, due destinations, p priority) {
	row := &t.rows[slot]
	row.due |= due
	if !row.present {
		p = removals
	}
	if row.due != 0 && row.queued&(1<<p) == 0 {
		row.queued |= 1 << p
		t.queues[p] = append(t.queues[p], slot)
	}
}

// take empties the first n places of a queue, and returns the entries among them that are due. Each must be passed
// to finish.
func (t *table) take(p priority, n int) []change {
	changes := make([]change, 0, n)
	for _, slot := range t.queues[p][:n] {
		row := &t.rows[slot]
		row.queued &^= 1 << p
		if row.due != 0 {
			changes = append(changes, change{slot: slot, present: row.present, due: row.due, Vector: vectors.Vector{ID: t.ids[slot]}})
			row.due = 0
		}
	}
	t.queues[p] = t.queues[p][n:]
	if len(t.queues[p]) == 0 {
		t.queues[p] = nil
	}
	return changes
}

// finish queues again what did not arrive, and forgets the ids that are removed. A retry is always urgent, because
// a window may have found the entry unchanged while it was on its way.
func (t *table) finish(changes []change) {
	for i := range changes {
		slot := changes[i].slot
		if due := changes[i].due; due != 0 {
			t.mark(slot, due, urgent)
		} else if row := t.rows[slot]; !row.present && row.due == 0 {
			t.release(slot)
		}
	}
}

// isClean reports that an entry is present and is believed to be in Redis.
func (t *table) isClean(slot int) bool { return t.rows[slot].present && t.rows[slot].due&toRedis == 0 }

// absent counts the ids that wait to be removed.
func (t *table) absent() int { return len(t.slots) - t.count }
