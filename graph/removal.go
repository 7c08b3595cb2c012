package graph

import (
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/treeline/event"
)

// unbounded is the bound of a deletion that spares no edge, however new.
const unbounded = math.MaxInt64

// removals are the staged changes that delete many edges at once: a node's, or an input's. Each has staged a
// deletion for every committed edge that it covers. The inserts staged before it are cancelled in one pass.
type removals struct {
	byNode  map[string][]removal
	byInput map[string][]removal
	count   int
}

type removal struct {
	before int   // the number of changes that were staged before it
	bound  int64 // it spares the edges that were inserted after this time
}

// boundOf returns the time of the last insert that an event undoes.
func boundOf(e *event.Event) int64 {
	if e.Bounded {
		return e.Time
	}
	return unbounded
}

// note adds a removal, and reports whether it may cover committed edges that the earlier ones of its name do not.
func (r *removals) note(table *map[string][]removal, name string, next removal) bool {
	if *table == nil {
		*table = map[string][]removal{}
	}
	earlier := (*table)[name]
	wider := !slices.ContainsFunc(earlier, func(e removal) bool { return e.bound >= next.bound })
	earlier = slices.DeleteFunc(earlier, func(e removal) bool { return e.bound <= next.bound })
	(*table)[name] = append(earlier, next)
	r.count++
	return wider
}

// covers reports whether a removal undoes an insert that was staged at the given place. That of a lapsed edge is -1.
func (r *removals) covers(src, dst string, kind event.Kind, place int, time int64) bool {
	covers := func(e removal) bool { return place < e.before && time <= e.bound }
	return r.count > 0 && (slices.ContainsFunc(r.byNode[src], covers) ||
		slices.ContainsFunc(r.byNode[dst], covers) ||
		slices.ContainsFunc(r.byInput[kind.Input()], covers))
}

func (g *Graph) deleteNode(id string, bound int64) {
	if _, known := g.known.find(id); !known && len(g.lapsed.edges) == 0 {
		return
	}
	wider := g.removals.note(&g.removals.byNode, strings.Clone(id), removal{len(g.staged.ends), bound})
	node, known := g.known.find(id)
	if !wider || !known || !g.Stores(node) {
		return
	}
	for _, direction := range g.Directions() {
		for _, head := range slices.Concat(g.Arcs(direction, node).Heads, g.Unwalked(direction, node).Heads) {
			src, dst := holderFirst(g.Directed(), node, head)
			if direction == In {
				src, dst = head, node
			}
			g.staged.addOp(src, dst, 0, deleteAll, bound)
		}
	}
}

func (g *Graph) truncate(kind event.Kind, bound int64) {
	wider := g.removals.note(&g.removals.byInput, kind.Input(), removal{len(g.staged.ends), bound})
	covered := slices.IndexFunc(g.kindList, func(other event.Kind) bool { return other.Input() == kind.Input() })
	if !wider || covered < 0 {
		return
	}
	for e := range g.storedPairs() {
		holder, other := holderFirst(g.Directed(), e.Src, e.Dst)
		g.staged.addOp(holder, other, kindID(covered), deleteInput, bound)
	}
}

// putBack gives the pairs that a DeleteNode or a Truncate reaches what remains of them.
func (g *Graph) putBack(wipe *event.Event) {
	if wipe.Remains == nil {
		return
	}
	done := map[uint64]bool{}
	visit := func(src, dst string) {
		pair := event.HashPair(event.HashID(src), event.HashID(dst), g.Directed())
		events := wipe.Remains.ByPair[pair]
		if len(events) == 0 || done[pair] {
			return
		}
		done[pair] = true
		for _, e := range events {
			e.Src, e.Dst = src, dst
			g.Apply(&e)
		}
	}
	// The wipe has staged a change for each committed pair that it reaches.
	node, known := g.known.find(wipe.Src)
	for _, ends := range g.staged.ends {
		if wipe.Op == event.Truncate || known && (ends[0] == node || ends[1] == node) {
			visit(g.known.list[ends[0]], g.known.list[ends[1]])
		}
	}
	for key := range g.lapsed.edges {
		if wipe.Op == event.Truncate || key.src == wipe.Src || key.dst == wipe.Src {
			visit(key.src, key.dst)
		}
	}
}

// finishRemovals cancels the staged inserts and the lapsed edges that the removals cover.
func (g *Graph) finishRemovals() {
	if g.removals.count == 0 {
		return
	}
	g.staged.ops = spelledOut(g.staged.ops, len(g.staged.ends), insert)
	for i, ends := range g.staged.ends {
		d := g.staged.detail(uint32(i))
		if !d.op.inserts() {
			continue
		}
		kind := g.kindList[g.staged.kind(uint32(i))]
		if g.removals.covers(g.known.list[ends[0]], g.known.list[ends[1]], kind, i, d.time) {
			g.staged.ops[i] = inspection
		}
	}
	maps.DeleteFunc(g.lapsed.edges, func(_ lapsedKey, e Lapsed) bool {
		return g.removals.covers(e.Src, e.Dst, e.Kind, -1, e.Time)
	})
	g.removals = removals{}
}
