package graph

import (
	"hash/maphash"
	"math/bits"
	"strings"
	"sync/atomic"

	"example.com/treeline/internal/compute/hugepage"
)

// names is the ids of some nodes. Looking ids up is most of the cost of loading a graph, so the table holds a short
// id in its slot: one cache miss, where a built-in map takes three.
//
// A copy shares its memory with the namer, which only adds to it, and passes over the nodes that came later.
type names struct {
	list  []string
	slots []slot
	seed  maphash.Seed
	mixer uint64
}

type slot struct {
	key  atomic.Uint64 // 0 when free; set after node
	node Node
}

// namer numbers strings in order of arrival.
type namer struct {
	names
	text    *strings.Builder // holds the latest ids, which spares the collector an object for each
	fetched uint64           // only keeps the compiler from dropping the loads of prefetch
}

const textBytes = 16 << 10

const longestInline = 7

func newNamer() namer {
	seed := maphash.MakeSeed()
	return namer{names: names{slots: make([]slot, 16), seed: seed, mixer: maphash.String(seed, "") | 1}, text: new(strings.Builder)}
}

// key is the name itself behind a marker bit if it fits, and otherwise its hash with the top bit set.
func (n *names) key(name string) uint64 {
	if len(name) > longestInline {
		return maphash.String(n.seed, name) | 1<<63
	}
	key := uint64(1)
	for i := range len(name) {
		key = key<<8 | uint64(name[i])
	}
	return key
}

// home is where the search for a key starts, before it is cut to the size of the table.
func (n *names) home(key uint64) uint64 {
	high, low := bits.Mul64(key, n.mixer)
	return (high ^ low) * 0x9E3779B97F4A7C15 >> 32
}

// prefetch starts to load a name's slot. Nothing waits for the load, so many can be under way at once.
func (n *namer) prefetch(name string) {
	n.fetched = n.slots[n.home(n.key(name))&uint64(len(n.slots)-1)].key.Load()
}

// probe returns the slot that holds name, or the free one where it belongs.
func (n *names) probe(key uint64, name string) (_ *slot, found bool) {
	mask := uint64(len(n.slots) - 1)
	for i := n.home(key); ; i++ {
		s := &n.slots[i&mask]
		switch held := s.key.Load(); {
		case held == 0:
			return s, false
		case held != key || int(s.node) >= len(n.list):
		case len(name) <= longestInline || n.list[s.node] == name:
			return s, true
		}
	}
}

func (n *names) find(name string) (Node, bool) {
	if s, found := n.probe(n.key(name), name); found {
		return s.node, true
	}
	return 0, false
}

// skip uses up a number.
func (n *namer) skip() { n.list = append(n.list, "") }

func (n *namer) intern(name string) Node {
	key := n.key(name)
	s, found := n.probe(key, name)
	if found {
		return s.node
	}
	node := Node(len(n.list))
	s.node = node
	s.key.Store(key)
	n.list = append(n.list, n.keep(name))
	if 8*len(n.list) > 5*len(n.slots) {
		n.grow()
	}
	return node
}

func (n *namer) keep(name string) string {
	if n.text.Len()+len(name) > n.text.Cap() {
		n.text = new(strings.Builder)
		n.text.Grow(max(textBytes, len(name)))
	}
	n.text.WriteString(name)
	return n.text.String()[n.text.Len()-len(name):]
}

func (n *namer) grow() {
	old := n.slots
	n.slots = hugepage.Make[slot](2 * len(old))
	for i := range old {
		if key := old[i].key.Load(); key != 0 {
			s, _ := n.probe(key, n.list[old[i].node])
			s.node = old[i].node
			s.key.Store(key)
		}
	}
}
