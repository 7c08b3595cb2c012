package ppr

import (
	"math"
	"math/bits"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/hugepage"
)

// follow brings one row up to date by dynamic forward push, and tells the sink.
func (m *Matrix) follow(w *worker, i int, sink Sink) {
	r, updaters := &m.rows[i], w.updaters[:len(m.trackers)]
	affected := false
	for way, t := range m.trackers {
		u, walk := &updaters[way], &r.walks[way]
		if !u.findHits(t, walk, i) {
			continue
		}
		if walk.needsRecompute() || 2*len(u.hits) > len(walk.p)+16 {
			m.replace(w, i, sink)
			return
		}
		affected = true
	}
	if !affected {
		return
	}
	for way, t := range m.trackers {
		updaters[way].open(t, &r.walks[way])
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
	tracker *tracker
	limit   []float32
	alpha   float32
	walk    *walk
	// position finds a node in the open walk. It is never cleared: an item counts only if the walk agrees.
	position []int32
	// These three are by position. Where changed, the walk's own p stays as it was until close. rBefore holds only where changed.
	p, rBefore []float32
	changed    []uint64 // a bit for each

	hits     []int32 // the positions of nodes whose arcs changed
	queue    []int32
	promoted []int32 // positions past the front that were pushed
}

// findHits reports whether the window affects the walk at all.
func (u *updater) findHits(t *tracker, w *walk, row int) bool {
	u.hits = u.hits[:0]
	if (t.mayBeHit|t.mayBeOverdue)&rowBit(row) == 0 {
		return false
	}
	for i, node := range w.pushed() {
		if t.repairOf[node] != 0 {
			u.hits = append(u.hits, int32(i))
		}
	}
	if t.mayBeOverdue&rowBit(row) != 0 {
		for i := len(w.p); i < len(w.nodes); i++ {
			if over(w.r[i], t.steps.limit[w.nodes[i]]) && t.repairOf[w.nodes[i]] != 0 {
				u.hits = append(u.hits, int32(i))
			}
		}
	}
	return len(u.hits) > 0
}

func over(residue, limit float32) bool {
	// The bits of floats without their signs compare as the magnitudes do.
	return math.Float32bits(residue)<<1 > math.Float32bits(limit)<<1
}

// open reads the walk's nodes once. An index of its own would make every walk larger and slower to compute.
func (u *updater) open(t *tracker, w *walk) {
	u.tracker, u.walk = t, w
	u.limit, u.alpha = t.steps.limit, t.steps.alpha
	position := u.position
	for i, node := range w.nodes {
		position[node] = int32(i)
	}
	u.rBefore = slices.Grow(u.rBefore[:0], len(w.nodes))[:len(w.nodes)]
	if 256*len(u.hits) > len(w.nodes) {
		copy(u.rBefore, w.r) // only to bring r into the cache, since much of it will change
	}
	u.p = resized(append(u.p[:0], w.p...), len(w.nodes))
	u.changed = resized(u.changed[:0], len(w.nodes)/64+1)
}

func (u *updater) find(node graph.Node) (int, bool) {
	i := int(u.position[node])
	return i, i < len(u.walk.nodes) && u.walk.nodes[i] == node
}

func (u *updater) insert(node graph.Node) int {
	w, i := u.walk, len(u.walk.nodes)
	w.nodes, w.r = extended(w.nodes, node), extended(w.r, 0)
	u.p, u.rBefore, u.position[node] = append(u.p, 0), append(u.rBefore, 0), int32(i)
	if i/64 == len(u.changed) {
		u.changed = append(u.changed, 0)
	}
	return i
}

func extended[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = hugepage.Fit(list, len(list)+1)[:len(list)]
	}
	return append(list, item)
}

// note marks a position as changed, and keeps its residue if this is the first time.
func (u *updater) note(i int, residue float32) {
	if word, bit := &u.changed[uint(i)/64], uint64(1)<<(uint(i)%64); *word&bit == 0 {
		*word, u.rBefore[i] = *word|bit, residue
	}
}

// add gives amount to the residue of each head, and queues those that cross their limit.
func (u *updater) add(heads []graph.Node, amount float32) {
	for _, head := range heads {
		i, found := u.find(head)
		if !found {
			i = u.insert(head)
		}
		before, limit := u.walk.r[i], u.limit[head]
		u.note(i, before)
		u.walk.r[i] = before + amount
		if over(before+amount, limit) && !over(before, limit) {
			u.queue = append(u.queue, int32(i))
		}
	}
}

// repair restores the invariant at every node whose arcs changed.
func (u *updater) repair() {
	for _, i := range u.hits {
		u.queue = append(u.queue, i) // its limit may have fallen
		p := u.p[i]
		if p == 0 {
			continue
		}
		r := &u.tracker.repairs[u.tracker.repairOf[u.walk.nodes[i]]-1]
		// The residue gives what p gains, so the entry stays as it is, and need not be listed.
		u.p[i] *= r.scale
		u.walk.r[i] += r.ownGain * p
		if u.changed[i/64]&(1<<(i%64)) == 0 {
			u.walk.p[i] = u.p[i]
		}
		for k, gain := range r.gains {
			u.add(r.heads[k:k+1], gain*p)
		}
	}
}

// push pushes residues of both signs until none is over its limit.
func (u *updater) push() {
	for next := 0; next < len(u.queue); next++ { //nolint:intrange // the queue grows
		i := u.queue[next]
		node, residue := u.walk.nodes[i], u.walk.r[i]
		if !over(residue, u.limit[node]) {
			continue
		}
		if int(i) >= len(u.walk.p) {
			u.promoted = append(u.promoted, i)
		}
		u.note(int(i), residue)
		u.walk.r[i] = 0
		u.p[i] += u.alpha * residue
		u.tracker.steps.share(node, residue, u.add)
	}
	u.queue = u.queue[:0]
}

// listChanges appends the nodes whose p or r may have changed to the worker's lists, with their masses.
func (u *updater) listChanges(w *worker) {
	n, more := len(w.cols), 0
	for _, word := range u.changed {
		more += bits.OnesCount64(word)
	}
	u.walk.churn += more
	cols, before, after := slices.Grow(w.cols, more)[:n+more], slices.Grow(w.before, more)[:n+more], slices.Grow(w.after, more)[:n+more]
	nodes, r, rBefore, p, pBefore, overAlpha := u.walk.nodes, u.walk.r, u.rBefore, u.p, u.walk.p, 1/u.alpha
	for word, rest := range u.changed {
		for ; rest != 0; rest &= rest - 1 {
			i := 64*word + bits.TrailingZeros64(rest)
			cols[n], before[n], after[n] = nodes[i], mass(pBefore, rBefore, i, overAlpha), mass(p, r, i, overAlpha)
			n++
		}
	}
	w.cols, w.before, w.after = cols, before, after
}

// mass returns the estimate over α at a position.
func mass(p, r []float32, i int, overAlpha float32) float32 {
	if i < len(p) {
		return positive(r[i] + overAlpha*p[i])
	}
	return positive(r[i])
}

// addMasses adds the mass at a position, as it was at open and as it is. The position then counts as listed.
func (u *updater) addMasses(i int, before, after float32) (float32, float32) {
	u.note(i, u.walk.r[i])
	u.changed[i/64] &^= 1 << (i % 64)
	return before + mass(u.walk.p, u.rBefore, i, 1/u.alpha), after + mass(u.p, u.walk.r, i, 1/u.alpha)
}

// close stores p in the walk, moving the nodes that were pushed for the first time to the front.
func (u *updater) close(row int) {
	w := u.walk
	pushedBefore := copy(w.p, u.p)
	// In rising order, no swap disturbs a node that is still to move.
	slices.Sort(u.promoted)
	for _, i := range slices.Compact(u.promoted) {
		front := len(w.p)
		w.nodes[front], w.nodes[i], w.r[front], w.r[i] = w.nodes[i], w.nodes[front], w.r[i], w.r[front]
		w.p = extended(w.p, u.p[i])
	}
	u.promoted = u.promoted[:0]
	u.tracker.notePushed(row, w.pushed()[pushedBefore:])
}
