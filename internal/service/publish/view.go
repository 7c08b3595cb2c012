package publish

import (
	"iter"
	"slices"

	"example.com/treeline/vectors"
)

// Terms shows the vectors and lists of the shards that a member publishes. Any goroutine may use it. It copies
// a few entries at a time, so however slow its caller is, no window waits for long.
type Terms []*Term

// Vector returns a node's vector as it is published. Its Version is 0 if its write has yet to begin.
func (ts Terms) Vector(id string) (vector vectors.Vector, found bool) {
	for _, t := range ts {
		t.mu.Lock()
		if slot, ok := t.vectors.find(id); ok {
			vector, found = t.vectors.view(slot), true
			vector.Values = slices.Clone(vector.Values)
		}
		t.mu.Unlock()
	}
	return vector, found
}

// List returns a node's recommendations, the best first.
func (ts Terms) List(id string) (list []vectors.Scored) {
	for _, t := range ts {
		t.mu.Lock()
		if slot, ok := t.lists.find(id); ok {
			list = t.lists.read(slot)
		}
		t.mu.Unlock()
	}
	return list
}

// IDs yields the id of every Vector, in no order.
func (ts Terms) IDs() iter.Seq[string] {
	return each(ts, func(table *vectorTable, slot int32, into *string) { *into = table.ids[slot] })
}

// Vectors yields every Vector, in no order. Values is valid only until the next.
func (ts Terms) Vectors() iter.Seq[vectors.Vector] {
	return each(ts, func(table *vectorTable, slot int32, into *vectors.Vector) {
		buffer := into.Values[:0]
		*into = table.view(slot)
		into.Values = append(buffer, into.Values...)
	})
}

// each yields what read copies from each vector, and holds no lock while it yields.
func each[T any](ts Terms, read func(table *vectorTable, slot int32, into *T)) iter.Seq[T] {
	return func(yield func(T) bool) {
		copies := make([]T, slotsPerPage)
		for _, t := range ts {
			for slot, more := 0, true; more; {
				n := 0
				t.mu.Lock()
				for end := min(slot+slotsPerPage, len(t.vectors.rows)); slot < end; slot++ {
					if t.vectors.rows[slot].present {
						read(&t.vectors, int32(slot), &copies[n])
						n++
					}
				}
				more = slot < len(t.vectors.rows)
				t.mu.Unlock()
				for _, one := range copies[:n] {
					if !yield(one) {
						return
					}
				}
			}
		}
	}
}
