package ppr

import (
	"math/bits"
	"slices"

	"example.com/treeline/graph"
)

// hash spreads nodes over a table whose size is a power of two, for open addressing.
type hash struct{ shift, mask uint32 }

// hashFor returns one for a table that so many nodes fill to a quarter at most.
func hashFor(count int) hash {
	width := bits.Len(uint(4*count - 1))
	return hash{uint32(32 - width), 1<<width - 1}
}

func (h hash) size() int { return int(h.mask) + 1 }

func (h hash) holds(count int) bool { return 3*count <= h.size() }

func (h hash) first(node graph.Node) uint32 { return scramble(node) >> (h.shift & 31) }

// find returns the place of a node among keys, or the empty one that it would take. A key is one more than its node.
func (h hash) find(keys []uint32, node graph.Node) int32 {
	at, key := h.first(node), uint32(node)+1
	// Whether a place is empty or the node's cannot be predicted, so one branch asks both.
	for uint64(keys[at])*uint64(keys[at]^key) != 0 {
		at = (at + 1) & h.mask
	}
	return int32(at)
}

// keptPlaces is the size of the largest table that is kept from one walk to the next. One at a hub may need more.
const keptPlaces = 1 << 17

// isSmall reports whether a place for every node takes about as little memory as a hash table, which is slower.
func isSmall(graphLen int, h hash) bool { return graphLen <= max(h.size(), keptPlaces/2) }

// zeros returns a table of that size. It takes one that is zero up to its capacity, and keeps it if that suits.
func zeros[T any](table []T, size int) []T {
	if cap(table) < size || cap(table) > max(size, keptPlaces) {
		return make([]T, size)
	}
	return table[:size]
}

// table gives each node that a push reaches a place for its state. It is all zeros between pushes.
type table struct {
	// direct says that a node's place is its number, as on a small graph. There are no keys then.
	direct  bool
	hash    hash
	keys    []uint32
	r, p    []float32
	reached []int32 // the places in use, in order of arrival
	places  []int32 // scratch
}

// reset readies an empty table for about so many nodes.
func (t *table) reset(count, graphLen int) {
	t.hash = hashFor(count)
	size := t.hash.size()
	t.direct = isSmall(graphLen, t.hash)
	if t.direct {
		size = graphLen
	} else {
		t.keys = zeros(t.keys, size)
	}
	t.r, t.p = zeros(t.r, size), zeros(t.p, size)
}

// toNodes replaces places with their nodes.
func (t *table) toNodes(places []int32) {
	if t.direct {
		return
	}
	for i, place := range places {
		places[i] = graph.Node(t.keys[place] - 1)
	}
}

// placeOf gives a node a place if it has none. There must be room, and the caller must list it as reached.
func (t *table) placeOf(node graph.Node) int32 {
	if t.direct {
		return node
	}
	place := t.hash.find(t.keys, node)
	t.keys[place] = uint32(node) + 1
	return place
}

// placesOf is placeOf for many. The result is valid until the next call.
func (t *table) placesOf(nodes []graph.Node) []int32 {
	if t.direct {
		return nodes
	}
	t.places = slices.Grow(t.places[:0], len(nodes))
	places, hash, keys := t.places[:len(nodes)], t.hash, t.keys
	for i, node := range nodes {
		place := hash.find(keys, node)
		places[i], keys[place] = place, uint32(node)+1
	}
	return places
}

// reserve makes room for so many more nodes. That may change every place.
func (t *table) reserve(more, graphLen int) {
	if t.direct || t.hash.holds(len(t.reached)+more) {
		return
	}
	type state struct {
		node graph.Node
		r, p float32
	}
	states := make([]state, len(t.reached))
	for i, place := range t.reached {
		states[i], t.p[place] = state{graph.Node(t.keys[place] - 1), t.r[place], t.p[place]}, 0
	}
	t.empty()
	t.reset(len(states)+more, graphLen)
	for _, s := range states {
		place := t.placeOf(s.node)
		t.r[place], t.p[place], t.reached = s.r, s.p, append(t.reached, place)
	}
}

// empty ends a push. The caller clears p, which few places have.
func (t *table) empty() {
	r := t.r
	for _, place := range t.reached {
		r[place] = 0
	}
	if keys := t.keys; !t.direct {
		for _, place := range t.reached {
			keys[place] = 0
		}
	}
	t.reached = t.reached[:0]
}

// positions finds nodes in a list of them.
type positions struct {
	// On a small graph at is by node, and there are no keys. It is never cleared: an item counts only if the list agrees.
	direct bool
	hash   hash
	keys   []uint32
	at     []int32
}

// index forgets the last list, and takes this one, with room for so many more nodes.
func (p *positions) index(nodes []graph.Node, more, graphLen int) {
	p.hash = hashFor(len(nodes) + more + 1)
	p.direct = isSmall(graphLen, p.hash)
	if p.direct {
		p.at = zeros(p.at, graphLen)
		for i, node := range nodes {
			p.at[node] = int32(i)
		}
		return
	}
	clear(p.keys)
	p.keys, p.at = zeros(p.keys, p.hash.size()), zeros(p.at, p.hash.size())
	hash, keys, at := p.hash, p.keys, p.at
	for i, node := range nodes {
		place := hash.find(keys, node)
		keys[place], at[place] = uint32(node)+1, int32(i)
	}
}

func (p *positions) holds(count int) bool { return p.direct || p.hash.holds(count) }

// set needs room for a node that is new.
func (p *positions) set(node graph.Node, position int) {
	place := node
	if !p.direct {
		place = p.hash.find(p.keys, node)
		p.keys[place] = uint32(node) + 1
	}
	p.at[place] = int32(position)
}

// of returns the position of a node that is in the list, and anything for another.
func (p *positions) of(node graph.Node) int {
	if !p.direct {
		node = p.hash.find(p.keys, node)
	}
	return int(p.at[node])
}

// isAt tells whether the position that of has returned is the node's.
func isAt(list []graph.Node, position int, node graph.Node) bool {
	return position < len(list) && list[position] == node
}
