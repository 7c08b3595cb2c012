package ppr

import (
	"math"
	"math/bits"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/hugepage"
	"example.com/treeline/internal/compute/kernel"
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
		updaters[way].open(t, &r.walks[way], i)
		updaters[way].repair()
		updaters[way].push()
	}
	m.listChanges(w)
	if len(w.cols) > 0 {
		sink.Change(i, w.cols, w.before, w.after)
	}
}

// updater changes one walk in place.
type updater struct {
	tracker   *tracker
	alpha     float32
	walk      *walk
	row       int
	positions positions // of the nodes in the open walk
	// These three are by position, and as long as the walk's own.
	pBefore, rBefore []float32
	changed          []uint64 // a bit for each

	hits  []int32 // the positions of nodes whose arcs changed
	queue []graph.Node
	gifts []nodeGift
	ahead graph.Lookahead
}

// nodeGift is an addition to a node's residue.
type nodeGift struct {
	node   graph.Node
	amount float32
}

// findHits reports whether the window affects the walk at all.
func (u *updater) findHits(t *tracker, w *walk, row int) bool {
	u.hits = u.hits[:0]
	if (t.mayBeHit|t.mayBeOverdue)&rowBit(row) == 0 {
		return false
	}
	hits, n := slices.Grow(u.hits, len(w.p))[:len(w.p)], 0
	for i, node := range w.pushed() {
		hits[n] = int32(i)
		n += t.oneIfChanged(node)
	}
	u.hits = hits[:n]
	if t.mayBeOverdue&rowBit(row) != 0 {
		for i := len(w.p); i < len(w.nodes); i++ {
			if t.oneIfChanged(w.nodes[i]) != 0 && over(w.r[i], t.steps.limit(w.nodes[i])) {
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

// open reads the walk once. An index of its own would make every walk larger and slower to compute.
func (u *updater) open(t *tracker, w *walk, row int) {
	u.tracker, u.walk, u.row = t, w, row
	u.alpha = t.steps.alpha
	u.positions.index(w.nodes, 0, t.steps.view.Len())
	u.pBefore, u.rBefore = append(u.pBefore[:0], w.p...), append(u.rBefore[:0], w.r...)
	u.changed = resized(u.changed[:0], len(w.nodes)/64+1)
}

func (u *updater) find(node graph.Node) (int, bool) {
	i := u.positions.of(node)
	return i, isAt(u.walk.nodes, i, node)
}

func (u *updater) insert(node graph.Node) int {
	w, i := u.walk, len(u.walk.nodes)
	if !u.positions.holds(i + 1) {
		u.positions.index(w.nodes, i+1, u.tracker.steps.view.Len())
	}
	w.nodes, w.r = extended(w.nodes, node), extended(w.r, 0)
	u.rBefore = append(u.rBefore, 0)
	u.positions.set(node, i)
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

func (u *updater) note(i int) { u.changed[uint(i)/64] |= 1 << (uint(i) % 64) }

// give has what goes on of a node's residue added to its heads by addGifts.
func (u *updater) give(list *graph.Steps, residue float32) {
	steps, first := u.tracker.steps, len(u.gifts)
	u.gifts = slices.Grow(u.gifts, len(list.Heads))[:first+len(list.Heads)]
	gifts, amount := u.gifts[first:], steps.share(residue, list.Heads)
	for i, head := range list.Heads {
		gifts[i].node, gifts[i].amount = head, amount
	}
	for i, share := range list.Shares {
		gifts[i].amount = weightedShare(residue*(1-steps.alpha), share)
	}
}

// addGifts queues the nodes that cross their limits.
func (u *updater) addGifts() {
	degrees, rmax := u.tracker.steps.degrees, u.tracker.steps.rmax
	for _, g := range u.gifts {
		kernel.Prefetch(degrees[g.node:][:1])
	}
	queued, w := len(u.queue), u.walk
	queue := slices.Grow(u.queue, len(u.gifts))[:queued+len(u.gifts)]
	for _, g := range u.gifts {
		i := u.positions.of(g.node)
		if !isAt(w.nodes, i, g.node) {
			i = u.insert(g.node)
		}
		before, limit := w.r[i], rmax*float32(degrees[g.node])
		w.r[i], queue[queued] = before+g.amount, g.node
		queued += oneIf(over(before+g.amount, limit)) &^ oneIf(over(before, limit))
		u.note(i)
	}
	u.queue, u.gifts = queue[:queued], u.gifts[:0]
}

// repair restores the invariant at every node whose arcs changed.
func (u *updater) repair() {
	w, t := u.walk, u.tracker
	for _, i := range u.hits {
		u.queue = append(u.queue, w.nodes[i]) // its limit may have fallen
		if int(i) >= len(w.p) || w.p[i] == 0 {
			continue
		}
		p, r := w.p[i], &t.repairs[t.repairOf[w.nodes[i]]]
		// The residue gives what p gains, so the entry stays as it is, and need not be listed.
		w.p[i] *= r.scale
		w.r[i] += r.ownGain * p
		for _, gain := range t.gains[r.from:r.to] {
			u.gifts = append(u.gifts, nodeGift{gain.node, gain.amount * p})
		}
	}
	u.addGifts()
}

// push pushes residues of both signs until none is over its limit.
func (u *updater) push() {
	w, steps, pushedBefore := u.walk, u.tracker.steps, len(u.walk.p)
	for next := 0; next < len(u.queue); {
		run := u.queue[next:min(len(u.queue), next+graph.RunNodes)]
		next += len(run)
		due := 0
		for _, node := range run {
			run[due] = node
			due += oneIf(over(w.r[u.positions.of(node)], steps.limit(node)))
		}
		ahead := steps.read(&u.ahead, run[:due])
		for k, node := range run[:due] {
			i := u.positions.of(node)
			if i >= len(w.p) {
				i = u.promote(i)
			}
			residue := w.r[i]
			if residue == 0 {
				continue // it was queued twice
			}
			w.r[i] = 0
			w.p[i] += u.alpha * residue
			u.note(i)
			u.give(&ahead[k], residue)
		}
		u.addGifts()
	}
	u.queue = u.queue[:0]
	u.tracker.notePushed(u.row, w.pushed()[pushedBefore:])
}

// promote moves a node to the end of those that have been pushed, and returns that position.
func (u *updater) promote(i int) int {
	w, front := u.walk, len(u.walk.p)
	w.nodes[front], w.nodes[i], w.r[front], w.r[i] = w.nodes[i], w.nodes[front], w.r[i], w.r[front]
	u.rBefore[front], u.rBefore[i] = u.rBefore[i], u.rBefore[front]
	u.positions.set(w.nodes[front], front)
	u.positions.set(w.nodes[i], i)
	w.p, u.pBefore = extended(w.p, 0), append(u.pBefore, 0)
	u.note(i) // in case the other node had changed
	return front
}

// listChanges appends the nodes whose p or r may have changed to the worker's lists, with their masses.
func (u *updater) listChanges(w *worker) {
	n, more := len(w.cols), 0
	for _, word := range u.changed {
		more += bits.OnesCount64(word)
	}
	u.walk.churn += more
	cols, before, after := slices.Grow(w.cols, more)[:n+more], slices.Grow(w.before, more)[:n+more], slices.Grow(w.after, more)[:n+more]
	positions := cols[n:][:0]
	for word, rest := range u.changed {
		for ; rest != 0; rest &= rest - 1 {
			positions = append(positions, int32(64*word+bits.TrailingZeros64(rest)))
		}
	}
	nodes, r, rBefore, p, pBefore, overAlpha := u.walk.nodes, u.walk.r, u.rBefore, u.walk.p, u.pBefore, 1/u.alpha
	for k, i := range positions {
		cols[n+k], before[n+k], after[n+k] = nodes[i], mass(pBefore, rBefore, int(i), overAlpha), mass(p, r, int(i), overAlpha)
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
	u.changed[i/64] &^= 1 << (i % 64)
	return before + mass(u.pBefore, u.rBefore, i, 1/u.alpha), after + mass(u.walk.p, u.walk.r, i, 1/u.alpha)
}
