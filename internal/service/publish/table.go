package publish

// table is what one kind of key ought to hold, and the ids whose keys may hold something else.
type table[T any] struct {
	entries map[string]*T
	dirty   map[string]struct{}
}

// change is an entry to write or, where that is nil, a key to remove.
type change[T any] struct {
	id    string
	entry *T
}

func newTable[T any]() table[T] {
	return table[T]{map[string]*T{}, map[string]struct{}{}}
}

func (t *table[T]) mark(id string) { t.dirty[id] = struct{}{} }

func (t *table[T]) put(id string, entry *T) {
	t.entries[id] = entry
	t.mark(id)
}

func (t *table[T]) remove(id string) {
	delete(t.entries, id)
	t.mark(id)
}

// take returns up to limit changes, which count as written unless they are given back.
func (t *table[T]) take(limit int) []change[T] {
	changes := make([]change[T], 0, min(limit, len(t.dirty)))
	for id := range t.dirty {
		if len(changes) == limit {
			return changes
		}
		changes = append(changes, change[T]{id, t.entries[id]})
		delete(t.dirty, id)
	}
	if len(changes) > 0 {
		t.dirty = map[string]struct{}{} // an emptied map is as slow to walk as a full one
	}
	return changes
}

func (t *table[T]) giveBack(changes []change[T]) {
	for _, c := range changes {
		t.mark(c.id)
	}
}

// clean returns an entry unless it is waiting to be written.
func (t *table[T]) clean(id string) *T {
	if _, dirty := t.dirty[id]; dirty {
		return nil
	}
	return t.entries[id]
}
