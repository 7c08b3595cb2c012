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
	heads []Node // with weights, their shares fill the rest of its capacity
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

func (s *side) arcsOf(node Node) Arcs {
	p := s.page(node)
	first, end, weighted := p.span(node)
	return Arcs{p.heads[first:end], p.columns, first, uint8(node) % pageNodes, weighted}
}

// span returns the places of a node's arcs.
func (p *page) span(node Node) (first, end uint32, weighted bool) {
	slot := uint32(node) % pageNodes
	first, end = p.ends[(slot-1)%pageNodes], p.ends[slot]
	if slot == 0 {
		first = 0
	}
	return first &^ weightedBit, end &^ weightedBit, end >= weightedBit
}

// shares returns each weighted arc's part of its tail's weight. They lie behind the heads, since the weights are three
// loads further, and a walk waits for each. The page must have weights.
func (p *page) shares() []float32 {
	behind := p.heads[len(p.heads):cap(p.heads)]
	return unsafe.Slice((*float32)(unsafe.Pointer(&behind[0])), len(behind))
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
	switch head := func(e *edit) Node { return e.head }; {
	case weighted:
		next.heads = splice(hugepage.Make[Node](2 * size)[:size], p.heads, edits, head)
	case resized:
		next.heads = splice(hugepage.Make[Node](size), p.heads, edits, head)
	default:
		next.heads = p.heads
	}
	var made columns
	if timed {
		made.times = old.times.edited(edits, len(p.heads), size)
	}
	if weighted {
		var w weights
		if old.weights != nil {
			w = *old.weights
			splice(next.shares(), p.shares(), edits, func(*edit) float32 { return 0 })
		} else {
			w.each = slices.Repeat([]float64{1}, len(p.heads))
		}
		w.each = splice(hugepage.Make[float64](size), w.each, edits, func(e *edit) float64 { return e.weight })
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
			first, end, _ := p.span(slot)
			each, shares := w.each[first:end], p.shares()[first:end]
			p.ends[slot] &^= weightedBit
			if slices.ContainsFunc(each, func(weight float64) bool { return weight != 1 }) {
				w.totals[slot] = totalOf(each)
				p.ends[slot] |= weightedBit
				for i, weight := range each {
					shares[i] = float32(w.totals[slot].Share(weight))
				}
			}
		}
		if p.ends[slot] >= weightedBit {
			kept = w
		}
	}
	return kept
}

// splice fills list with one column of a page, with the edits made. The runs between edits move by copy, so an edit to a hub
// costs a memmove and no more. A nil column stands for zeros.
func splice[T any](list, old []T, edits []edit, value func(*edit) T) []T {
	from, to := 0, 0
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
