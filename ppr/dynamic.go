package ppr

import (
	"slices"

	"example.com/treeline/graph"
)

// follow brings one row up to date by dynamic forward push, and tells the sink.
func (m *Matrix) follow(w *worker, i int, sink Sink) {
	r, updaters := &m.rows[i], w.updaters[:len(m.directions)]
	affected := false
	for way, d := range m.directions {
		u, walk := &updaters[way], &r.walks[way]
		if !u.findHits(d, walk, i) {
			continue
		}
		if walk.worn() || 2*len(u.hits) > len(walk.p) {
			m.replace(w, i, sink)
			return
		}
		affected = true
	}
	if !affected {
		return
	}
	for way, d := range m.directions {
		updaters[way].open(d, &r.walks[way])
		updaters[way].repair()
		updaters[way].push()
	}
	m.listChanges(w)
	for way := range updaters {
		updaters[way].close(i)
	}
	if len(w.cols) > 0 {
		sink.Change(i, w.cols, w.before, w.after)
	}
}

// updater changes one walk in place. Nodes keep their positions from open to close.
type updater struct {
	*direction
	walk *walk
	// position finds a node in the open walk. It is never cleared: an item counts only if the walk agrees.
	position []int32
	notes    []note  // by position; zero between walks
	hits     []int32 // the positions of nodes whose arcs changed
	changed  []int32
	queue    []int32
}

type note struct {
	p       float32
	before  float32 // the estimate at open, if changed
	changed bool
	queued  bool
}

// findHits reports whether the window affects the walk at all.
func (u *updater) findHits(d *direction, w *walk, row int) bool {
	u.hits = u.hits[:0]
	if (d.mayBeHit|d.mayBeOverdue)&rowBit(row) == 0 {
		return false
	}
	for i, node := range w.pushed() {
		if d.repairOf[node] != 0 {
			u.hits = append(u.hits, int32(i))
		}
	}
	if d.mayBeOverdue&rowBit(row) != 0 {
		for i := len(w.p); i < len(w.nodes); i++ {
			if over(w.r[i], d.limit[w.nodes[i]]) && d.repairOf[w.nodes[i]] != 0 {
				u.hits = append(u.hits, int32(i))
			}
		}
	}
	return len(u.hits) > 0
}

func over(residue, limit float32) bool { return residue > limit || residue < -limit }

func (u *updater) open(d *direction, w *walk) {
	u.direction, u.walk = d, w
	position := u.position
	for i, node := range w.nodes {
		position[node] = int32(i)
	}
	if len(u.notes) < len(w.nodes) {
		u.notes = resized(u.notes, len(w.nodes))
	}
	for i, p := range w.p {
		u.notes[i].p = p
	}
}

func (u *updater) find(node graph.Node) (int32, bool) {
	i := u.position[node]
	return i, int(i) < len(u.walk.nodes) && u.walk.nodes[i] == node
}

func (u *updater) insert(node graph.Node) int32 {
	w, i := u.walk, len(u.walk.nodes)
	w.nodes, w.r = extended(w.nodes, node), extended(w.r, 0)
	if i == len(u.notes) {
		u.notes = append(u.notes, note{})
	}
	u.position[node] = int32(i)
	return int32(i)
}

func extended[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = fitted(list, len(list)+1)[:len(list)]
	}
	return append(list, item)
}

// add changes a node's residue, and queues the node if it is then over its limit.
func (u *updater) add(node graph.Node, amount float32) {
	i, found := u.find(node)
	if !found {
		i = u.insert(node)
	}
	n, r := &u.notes[i], &u.walk.r[i]
	if !n.changed {
		n.changed, n.before = true, estimate(n.p, *r, u.alpha)
		u.changed = append(u.changed, i)
	}
	if *r += amount; over(*r, u.limit[node]) && !n.queued {
		n.queued = true
		u.queue = append(u.queue, i)
	}
}

// repair restores the invariant at every node whose arcs changed.
func (u *updater) repair() {
	for _, i := range u.hits {
		node, p := u.walk.nodes[i], u.notes[i].p
		u.add(node, 0) // its limit may have fallen, and its estimate is noted before p moves
		if p == 0 {
			continue
		}
		r := &u.repairs[u.repairOf[node]-1]
		u.notes[i].p *= r.scale
		for k, head := range r.heads {
			u.add(head, r.gains[k]*p)
		}
	}
}

// push pushes residues of both signs until none is over its limit.
func (u *updater) push() {
	for next := 0; next < len(u.queue); next++ {
		i := u.queue[next]
		node, mass := u.walk.nodes[i], u.walk.r[i]
		u.notes[i].queued = false
		if !over(mass, u.limit[node]) {
			continue
		}
		u.walk.r[i] = 0
		u.notes[i].p += u.alpha * mass
		mass *= 1 - u.alpha

		arcs := u.graph.Arcs(u.way, node)
		share, weighted, total := mass/float32(len(arcs.Heads)), arcs.Weighted(), arcs.Total()
		for k, head := range arcs.Heads {
			if weighted {
				share = mass * float32(total.Share(arcs.Weight(k)))
			}
			u.add(head, share)
		}
	}
	u.queue = u.queue[:0]
}

// estimates returns the estimate at a position as it was at open, and as it is.
func (u *updater) estimates(i int32) (before, after float32) {
	n := &u.notes[i]
	after = estimate(n.p, u.walk.r[i], u.alpha)
	if n.changed {
		return n.before, after
	}
	return after, after
}

// close stores p in the walk, moving the nodes that were pushed for the first time to the front.
func (u *updater) close(row int) {
	w, pushedBefore := u.walk, len(u.walk.p)
	first := u.queue
	for _, i := range u.changed {
		if p := u.notes[i].p; int(i) < pushedBefore {
			w.p[i] = p
		} else if p != 0 {
			first = append(first, i)
			continue
		}
		u.notes[i] = note{}
	}
	// In rising order, no swap disturbs a node that is still to move.
	slices.Sort(first)
	for _, i := range first {
		front := len(w.p)
		w.nodes[front], w.nodes[i], w.r[front], w.r[i] = w.nodes[i], w.nodes[front], w.r[i], w.r[front]
		w.p, u.notes[i] = extended(w.p, u.notes[i].p), note{}
	}
	u.notePushed(row, w.pushed()[pushedBefore:])
	clear(u.notes[:pushedBefore])
	w.churn += len(u.changed)
	u.changed, u.queue = u.changed[:0], first[:0]
}
