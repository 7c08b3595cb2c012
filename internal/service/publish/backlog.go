package publish

// maxBacklog is how many vectors and lists may wait between windows before a term is busy: enough to keep it writing.
const maxBacklog = 4 * backgroundBatch

// Written fires after something was written, which may have turned Behind or Busy false.
func (t *Term) Written() <-chan struct{} { return t.written }

// Begun reports whether the term has had its first window.
func (t *Term) Begun() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.submitted > 0
}

// Behind reports whether a submitted window has yet to be written.
func (t *Term) Behind() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.published != t.submitted
}

// Busy reports that further vectors of the sweep, or lists, would only wait.
func (t *Term) Busy() bool {
	sweep, lists := t.Backlog()
	return sweep+lists >= maxBacklog
}

// Backlog counts the vectors of the sweep, and the lists, that wait to be written between windows.
func (t *Term) Backlog() (sweep, lists int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.vectors.queues[background]) + len(t.targets.queues[background]), len(t.lists.queues[background])
}
