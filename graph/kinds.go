package graph

import (
	"cmp"
	"math"
	"slices"

	"example.com/treeline/event"
)

// kindID numbers the kinds in order of their first insert.
type kindID uint16

// kinds holds what a pair's weight is the sum of. A pair that has only the first kind is described by its arc
// alone, so a graph of one kind stores nothing here.
type kinds struct {
	list []event.Kind // only ever appended to
	// parts holds, by node, the parts of all other pairs that the node is the holder of. They are sorted by head
	// and then by kind. A list is never written to, but replaced.
	parts [][]part
	extra int // how many more parts there are than pairs
}

// part is a pair's edge of one kind.
type part struct {
	head   Node
	kind   kindID
	weight float64
	time   int64
}

func (k *kinds) intern(kind event.Kind) kindID {
	id := slices.Index(k.list, kind)
	if id < 0 {
		id = len(k.list)
		k.list = append(k.list, kind)
	}
	return kindID(id)
}

func (k *kinds) several() bool { return len(k.list) > 1 }

func (k *kinds) of(holder Node) []part {
	if int(holder) < len(k.parts) {
		return k.parts[holder]
	}
	return nil
}

// cutParts splits a node's parts into those before, at and after one head.
func cutParts(parts []part, head Node) (before, at, after []part) {
	from, _ := slices.BinarySearchFunc(parts, head, func(p part, head Node) int { return cmp.Compare(p.head, head) })
	to := from
	for to < len(parts) && parts[to].head == head {
		to++
	}
	return parts[:from], parts[from:to], parts[to:]
}

// compare orders kinds by name, so that a sum of parts does not depend on which kind came first.
func (k *kinds) compare(a, b part) int {
	x, y := k.list[a.kind], k.list[b.kind]
	return cmp.Or(cmp.Compare(x.Input(), y.Input()), cmp.Compare(x.Action(), y.Action()))
}

func (k *kinds) renumber(renumbered []Node, nodes int) {
	if k.parts == nil {
		return
	}
	parts := make([][]part, nodes)
	for old, list := range k.parts {
		if len(list) == 0 {
			continue
		}
		list = slices.Clone(list)
		for i := range list {
			list[i].head = renumbered[list[i].head]
		}
		parts[renumbered[old]] = list
	}
	k.parts = parts
}

// sumKinds plays the staged changes on the parts, and returns a batch that gives each pair its new weight and time.
func (g *Graph) sumKinds() (sums batch) {
	out := g.sides[Out]
	out.grow(len(g.names.list))
	if g.kinds.several() {
		g.kinds.parts = append(g.kinds.parts, make([][]part, len(out.lists)-len(g.kinds.parts))...)
	}
	var pair, kept []part
	g.staged.byTail(len(out.lists), []int{0}, func(holder Node, changes []change) {
		rest := g.kinds.of(holder)
		kept = kept[:0]
		for len(changes) > 0 {
			head := changes[0].head()
			var before, stored []part
			before, stored, rest = cutParts(rest, head)
			kept = append(kept, before...)
			pair = appendParts(pair[:0], stored, out.lists[holder], head)

			g.kinds.extra -= max(len(pair)-1, 0)
			for ; len(changes) > 0 && changes[0].head() == head; changes = changes[1:] {
				pair = g.playOnParts(pair, head, changes[0].index())
			}
			pair = slices.DeleteFunc(pair, func(p part) bool { return p.weight == 0 || g.lapse(holder, p) })
			slices.SortFunc(pair, g.kinds.compare)
			g.kinds.extra += max(len(pair)-1, 0)

			sums.add(holder, head, 0, sumOf(pair))
			if len(pair) != 1 || pair[0].kind != 0 {
				kept = append(kept, pair...)
			}
		}
		if g.kinds.several() {
			g.kinds.parts[holder] = slices.Concat(kept, rest)
		}
	})
	return sums
}

// appendParts appends a pair's stored parts, or else the one part that its arc stands for, if it has an arc.
func appendParts(pair, stored []part, arcs Arcs, head Node) []part {
	if len(stored) > 0 {
		return append(pair, stored...)
	}
	if i, found := slices.BinarySearch(arcs.Heads, head); found {
		return append(pair, part{head: head, weight: arcs.Weight(i), time: arcs.time(i)})
	}
	return pair
}

// playOnParts makes one staged change. A part that goes is left with the weight 0.
func (g *Graph) playOnParts(pair []part, head Node, index uint32) []part {
	d, kind := g.staged.detail(index), g.staged.kind(index)
	if d.weight > 0 && !slices.ContainsFunc(pair, func(p part) bool { return p.kind == kind }) {
		pair = append(pair, part{head: head, kind: kind})
	}
	for i := range pair {
		p := &pair[i]
		sameInput := d.weight == deleteInput && g.kinds.list[p.kind].Input() == g.kinds.list[kind].Input()
		if p.kind == kind || sameInput || d.weight == deleteAll {
			p.weight, p.time = g.play(p.weight, p.time, d)
		}
	}
	return pair
}

// sumOf returns a pair's weight, which is 0 where it has no part, and the time of its last insert.
func sumOf(pair []part) (sum detail) {
	for i, p := range pair {
		sum.weight = min(sum.weight+p.weight, math.MaxFloat64)
		if i == 0 || p.time > sum.time {
			sum.time = p.time
		}
	}
	return sum
}
