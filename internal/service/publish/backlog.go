package publish

// maxBacklog is how many vectors, or lists, may wait between windows before a term is busy: enough to keep it writing.
const maxBacklog = 4 * batchSize

// Written fires when TakeInheritedLists, Behind or Busy may have a new answer.
func (t *Term) Written() <-chan struct{} { return t.written }

// Begun reports whether the term has had its first window.
func (t *Term) Begun() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open.windows > 0
}

// Behind reports whether a submitted window has yet to be written.
func (t *Term) Behind() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.published.windows != t.open.windows
}

// Busy reports whether further vectors of the sweep would only wait, and whether lists would.
func (t *Term) Busy() (sweep, lists bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.vectors.queues[background])+len(t.targets.queues[background]) >= maxBacklog, len(t.lists.queues[background]) >= maxBacklog
}

// backlog counts the vectors, and the lists, that wait to be checked or written between windows.
func (t *Term) backlog() (vectors, lists int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	waiting := func(k *table) int { return len(k.queues[background]) + len(k.queues[idle]) }
	return waiting(&t.vectors) + waiting(&t.targets), waiting(&t.lists)
}

// idsWith returns the next few ids, from a slot on, whose entries have some bits.
func (t *Term) idsWith(k *table, bits row, slot int32) (ids []string, next int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; int(slot) < len(k.rows) && len(ids) < maxBacklog; slot++ {
		if k.has(slot, bits) {
			ids = append(ids, t.ids.ids[slot])
		}
	}
	return ids, slot
}
