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

// Vectors yields every Vector, in no order. Values is valid only until the next. It holds no lock while it yields.
func (ts Terms) Vectors() iter.Seq[vectors.Vector] {
	return func(yield func(vectors.Vector) bool) {
		copies := make([]vectors.Vector, slotsPerPage)
		for _, t := range ts {
			for first, more := 0, true; more; first += slotsPerPage {
				var n int
				n, more = t.copyVectors(copies, first)
				for _, one := range copies[:n] {
					if !yield(one) {
						return
					}
				}
			}
		}
	}
}

// copyVectors fills copies from as many slots, and says how many were in use and whether more follow.
func (t *Term) copyVectors(copies []vectors.Vector, first int) (n int, more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := min(first+len(copies), len(t.vectors.rows))
	for slot := first; slot < end; slot++ {
		if t.vectors.rows[slot].present {
			buffer := copies[n].Values[:0]
			copies[n] = t.vectors.view(int32(slot))
			copies[n].Values = append(buffer, copies[n].Values...)
			n++
		}
	}
	return n, end < len(t.vectors.rows)
}
