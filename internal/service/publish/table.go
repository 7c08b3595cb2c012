package publish

import (
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// queue is one of a table's, in which an entry waits for its turn.
type queue uint8

const (
	removals   queue = iota // first, because they make room
	urgent                  // a window's
	background              // between windows
	idle                    // likewise, but no entry of background waits for these
	queues
)

// row is all that a table keeps of an entry.
type row uint16

const (
	present row = 1 << iota // it ought to exist
	dirty                   // it waits to be written or removed
	news                    // the engine named it, so it takes a new version
	touched                 // an edge of its node has changed
	forced                  // the topic may differ from Redis, so it is written whatever Redis has
	seen                    // the term has found out whether Redis has it
	unread                  // it is a list of an earlier term's, which the engine has not been shown
	empty                   // it is a list with no item, which has no key
	owed                    // this bit and the next: the progress of an even or an odd round waits for it
	_
	queued // this bit and those after it: a queue holds the slot, so that none holds it twice

	inUse = present | dirty
)

func (r row) has(bits row) bool { return r&bits != 0 }

// table is the entries of one kind of key, by the slots of the term's index.
type table struct {
	key     func(id string) string
	rows    []row
	content map[int32]*change // of dirty entries; the source has that of the others
	queues  [queues][]int32
	count   int    // of the entries that are present
	owed    [2]int // likewise, of those that each round waits for
	probed  int32  // the next slot that a heartbeat looks at
}

// change is an entry's new content, or its removal.
type change struct {
	vectors.Vector // its Version is 0 until its record is in the topic
	list           []pipeline.Scored
	loaded         bool
	sum            uint64 // of the vector

	slot int32
	row  row // as it was when the change was taken
}

func (c *change) isPresent() bool { return c.row.has(present) }

func idsOf(changes []*change) []string {
	ids := make([]string, len(changes))
	for i, c := range changes {
		ids[i] = c.ID
	}
	return ids
}

func (t *table) row(slot int32) *row { return at(&t.rows, slot) }

// has is safe for a slot that only other tables use.
func (t *table) has(slot int32, bits row) bool {
	return int(slot) < len(t.rows) && t.rows[slot].has(bits)
}

// set says whether an entry is present and dirty, and drops any content that it had.
func (t *table) set(slot int32, state row) {
	r := t.row(slot)
	t.count += int(state&present) - int(*r&present)
	*r = *r&^(inUse|unread|empty) | state
	delete(t.content, slot)
}

// put has an entry written, with what the source has by then.
func (t *table) put(slot int32, q queue) {
	t.set(slot, present|dirty)
	t.enqueue(slot, q)
}

// remove says that an id should have no entry, whether or not it is known to have one.
func (t *table) remove(slot int32, round int) {
	t.set(slot, dirty)
	t.enqueue(slot, removals)
	t.owe(slot, round)
}

// rewrite has an entry written again, or removed if it is not present, before a round's progress.
func (t *table) rewrite(slot int32, round int) {
	*t.row(slot) |= forced
	if !t.has(slot, present) {
		t.remove(slot, round)
		return
	}
	*t.row(slot) |= dirty
	t.enqueue(slot, urgent)
	t.owe(slot, round)
}

func (t *table) enqueue(slot int32, q queue) {
	if r := t.row(slot); !r.has(queued << q) {
		*r |= queued << q
		t.queues[q] = append(t.queues[q], slot)
	}
}

// owe has a round's progress wait until an entry is next written.
func (t *table) owe(slot int32, round int) {
	if r := t.row(slot); !r.has(owed << (round % 2)) {
		*r |= owed << (round % 2)
		t.owed[round%2]++
	}
}

// take returns the changes in the first n places of a queue. It counts them as written, until putBack says otherwise.
func (t *table) take(q queue, n int, ids *index) (changes []*change) {
	for _, slot := range t.queues[q][:n] {
		r := &t.rows[slot]
		if *r &^= queued << q; !r.has(dirty) {
			continue
		}
		c := t.content[slot]
		if c == nil {
			c = new(change)
		}
		c.ID, c.slot, c.row = ids.ids[slot], slot, *r
		changes = append(changes, c)
		for round := range t.owed {
			if r.has(owed << round) {
				t.owed[round]--
			}
		}
		*r &^= dirty | news | touched | forced | owed | owed<<1
		delete(t.content, slot)
	}
	t.queues[q] = t.queues[q][n:]
	if len(t.queues[q]) == 0 {
		t.queues[q] = nil
	}
	return changes
}

// putBack has a change tried again before a round's progress, unless a newer one has come.
func (t *table) putBack(c *change, round int) {
	if !t.has(c.slot, dirty) && t.has(c.slot, present) == c.isPresent() {
		t.content[c.slot] = c
	}
	*t.row(c.slot) |= c.row & news
	t.rewrite(c.slot, round)
}

// clear forgets a slot that is given up, which a queue may still hold.
func (t *table) clear(slot int32) {
	if int(slot) < len(t.rows) {
		t.rows[slot] &^= queued - 1
	}
}
