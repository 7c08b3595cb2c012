package graph

import (
	"slices"
	"unsafe"

	"example.com/treeline/internal/compute/hugepage"
)

// The arcs of pageNodes nodes in a row lie together in a page, as in a compressed sparse row matrix. Pages and the
// chunks that hold them never change: a commit makes new ones for the nodes that it touches, and shares the rest.
const (
	pageNodes  = 8 // so that a page is one line of the cache
	chunkPages = 8 // Go puts a header before a larger object, and every page would then lie across two lines
	chunkNodes = pageNodes * chunkPages
)

type page struct {
	heads []Node
	// ends has where each node's arcs end, and weightedBit if any of them has a weight other than 1.
	ends    [pageNodes]uint32
	columns *columns // nil where there are neither times nor weights
}

const weightedBit = 1 << 31

type columns struct {
	times   times
	weights *weights
}

type weights struct {
	each   []float64
	totals [pageNodes]Total
}

type chunk [chunkPages]page

// side is the arcs of one direction.
type side struct {
	chunks []*chunk
	arcs   int
	timed  bool
}

var emptyChunk = new(chunk)

func (s *side) page(node Node) *page {
	// Indexing the array would check it for nil by a load, and so miss the cache twice.
	offset := uintptr(uint32(node)/pageNodes%chunkPages) * unsafe.Sizeof(page{})
	return (*page)(unsafe.Add(unsafe.Pointer(s.chunks[uint32(node)/chunkNodes]), offset))
}

func (p *page) arcs(node Node) Arcs {
	slot := uint32(node) % pageNodes
	first, end := p.ends[(slot-1)%pageNodes]&^weightedBit, p.ends[slot]
	if slot == 0 {
		first = 0
	}
	return Arcs{p.heads[first : end&^weightedBit], p.columns, first, uint8(slot), end >= weightedBit}
}

// forWriting returns a side of that many nodes whose chunks may be replaced.
func (s side) forWriting(nodes int) side {
	count := (nodes + chunkNodes - 1) / chunkNodes
	s.chunks = append(make([]*chunk, 0, count), s.chunks...)
	for len(s.chunks) < count {
		s.chunks = append(s.chunks, emptyChunk)
	}
	return s
}

// edit is the new state of one arc. It goes before, or in place of, position at of its page.
type edit struct {
	tail, head     Node
	at             int
	before, weight float64 // 0 for an absent arc
	time           int64
}

func (e *edit) growth() int {
	switch {
	case e.before == 0:
		return 1
	case e.weight == 0:
		return -1
	}
	return 0
}

// edited returns the chunk with edits made, which are sorted by tail and head, and by how many arcs it has grown.
func (c *chunk) edited(edits []edit, timed bool) (_ *chunk, growth int) {
	next := &hugepage.Make[chunk](1)[0]
	*next = *c
	for len(edits) > 0 {
		number, count := edits[0].tail/pageNodes, 1
		for count < len(edits) && edits[count].tail/pageNodes == number {
			count++
		}
		p := &next[number%chunkPages]
		growth -= len(p.heads)
		*p = p.edited(edits[:count], timed)
		growth += len(p.heads)
		edits = edits[count:]
	}
	return next, growth
}

func (p *page) edited(edits []edit, timed bool) (next page) {
	var old columns
	if p.columns != nil {
		old = *p.columns
	}
	var growth [pageNodes]int
	var isEdited [pageNodes]bool
	resized, weighted := false, old.weights != nil
	for i := range edits {
		e := &edits[i]
		growth[e.tail%pageNodes] += e.growth()
		isEdited[e.tail%pageNodes] = true
		resized = resized || e.growth() != 0
		weighted = weighted || e.weight != 0 && e.weight != 1
	}
	shift := 0
	for slot, end := range p.ends {
		shift += growth[slot]
		next.ends[slot] = uint32(int(end) + shift)
	}
	size := len(p.heads) + shift
	if size == 0 {
		return page{}
	}
	next.heads = p.heads
	if resized {
		next.heads = splice(p.heads, edits, size, func(e *edit) Node { return e.head })
	}
	var made columns
	if timed {
		made.times = old.times.edited(edits, len(p.heads), size)
	}
	if weighted {
		var w weights
		if old.weights != nil {
			w = *old.weights
		} else {
			w.each = slices.Repeat([]float64{1}, len(p.heads))
		}
		w.each = splice(w.each, edits, size, func(e *edit) float64 { return e.weight })
		made.weights = next.weigh(&w, isEdited)
	}
	if !made.times.isZero() || made.weights != nil {
		next.columns = new(made)
	}
	return next
}

// weigh sums the weights of some nodes anew, since a running sum would keep the round-off of large weights that have
// left. It returns nil if all of the page's weights are 1.
func (p *page) weigh(w *weights, isEdited [pageNodes]bool) *weights {
	var kept *weights
	for slot := range Node(pageNodes) {
		if isEdited[slot] {
			arcs := p.arcs(slot)
			each := w.each[arcs.first:][:len(arcs.Heads)]
			p.ends[slot] &^= weightedBit
			if slices.ContainsFunc(each, func(weight float64) bool { return weight != 1 }) {
				w.totals[slot] = totalOf(each)
				p.ends[slot] |= weightedBit
			}
		}
		if p.ends[slot] >= weightedBit {
			kept = w
		}
	}
	return kept
}

// splice returns one column of a page with the edits made. The runs between edits move by copy, so an edit to a hub
// costs a memmove and no more. A nil column stands for zeros.
func splice[T any](old []T, edits []edit, size int, value func(*edit) T) []T {
	list, from, to := hugepage.Make[T](size), 0, 0
	for i := range edits {
		e := &edits[i]
		if old != nil {
			copy(list[to:], old[from:e.at])
		}
		from, to = e.at, to+e.at-from
		if e.before != 0 {
			from++
		}
		if e.weight != 0 {
			list[to] = value(e)
			to++
		}
	}
	if old != nil {
		copy(list[to:], old[from:])
	}
	return list
}
