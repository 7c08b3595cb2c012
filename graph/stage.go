package graph

import "example.com/treeline/event"

// Apply stages what an event does to the edges and attributes, which for a control event is nothing.
func (g *Graph) Apply(e *event.Event) {
	switch e.Op {
	case event.Insert:
		g.insert(e.Src, e.Dst, e.Kind, e.Weight, e.Time)
	case event.Void:
		g.expiry.observe(e.Time)
	case event.Delete:
		g.expiry.observe(e.Time)
		g.delete(e.Src, e.Dst, e.Kind, deleteInput, boundOf(e))
	case event.Undo:
		g.expiry.observe(e.Time)
		g.delete(e.Src, e.Dst, e.Kind, deleteKind, boundOf(e))
	case event.DeleteNode:
		g.deleteNode(e.Src, boundOf(e))
		g.putBack(e)
		if !e.KeepsAttributes {
			g.SetAttributes(e.Src, "")
		}
	case event.SetNode:
		g.SetAttributes(e.Src, e.Attributes())
	case event.Truncate:
		g.truncate(e.Kind, boundOf(e))
		g.putBack(e)
	}
}

// Insert stages the edge src→dst, of the zero kind, with a finite weight. A time of 0 stands for the clock's.
func (g *Graph) Insert(src, dst string, weight float64, time int64) {
	g.insert(src, dst, event.Kind{}, weight, time)
}

// Delete stages the removal of the edge src→dst of the plain input, which need not exist.
func (g *Graph) Delete(src, dst string, time int64) {
	g.Apply(&event.Event{Src: src, Dst: dst, Time: time, Op: event.Delete})
}

func (g *Graph) insert(src, dst string, kind event.Kind, weight float64, time int64) {
	time = g.expiry.observe(time)
	if src == dst {
		g.selfLoops++
		return
	}
	if g.expiry.expired(time, g.expiry.horizon()) {
		g.expiredOnArrival++
	}
	u := g.known.intern(src)
	v := g.known.intern(dst)
	id := g.internKind(kind)
	if e, found := g.takeLapsed(src, dst, kind); found {
		g.stageInsert(u, v, id, detail{e.Weight, e.Time, g.restoring()})
	}
	g.stageInsert(u, v, id, detail{weight, time, insert})
}

func (g *Graph) stageInsert(src, dst Node, kind kindID, d detail) {
	if !g.sides[Out].timed {
		d.time = 0
	}
	src, dst = holderFirst(g.Directed(), src, dst)
	g.expiry.watch(src, d.time)
	g.staged.add(src, dst, kind, d)
}

// restoring returns the op that puts a stored edge back. Most graphs can do without a column of ops for that.
func (g *Graph) restoring() op {
	if g.options.KeepRepeats {
		return restore
	}
	return insert
}

// delete stages a change of the type deleteKind or deleteInput.
func (g *Graph) delete(src, dst string, kind event.Kind, scope op, bound int64) {
	if src == dst {
		g.selfLoops++
		return
	}
	// The change names a kind that it covers. With none, there is nothing to delete.
	covered := -1
	for id, other := range g.kindList {
		if other == kind || scope == deleteInput && other.Input() == kind.Input() {
			if e, found := g.takeLapsed(src, dst, other); found && e.Time > bound {
				g.rememberLapsed(e)
			}
			covered = id
		}
	}
	u, knowsSrc := g.known.find(src)
	v, knowsDst := g.known.find(dst)
	if knowsSrc && knowsDst && covered >= 0 {
		u, v = holderFirst(g.Directed(), u, v)
		g.staged.addOp(u, v, kindID(covered), scope, bound)
	}
}

// holderFirst orders a pair's ends so that the first is the one which holds its parts and watches its age. Of an
// undirected edge that is the newer node, which is the less likely to be a hub.
func holderFirst(directed bool, src, dst Node) (holder, other Node) {
	if !directed && src < dst {
		return dst, src
	}
	return src, dst
}

// Prefetch speeds up a change that names this id and follows soon. Call it for a few dozen changes at a time.
func (g *Graph) Prefetch(id string) { g.known.prefetch(id) }

// Staged returns the number of changes that wait for Commit.
func (g *Graph) Staged() int { return len(g.staged.ends) + g.removals.count + len(g.redescribed) }
