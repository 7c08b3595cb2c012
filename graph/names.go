package graph

import (
	"hash/maphash"
	"math/bits"
	"strings"

	"example.com/treeline/internal/compute/hugepage"
)

// names numbers strings in order of arrival. Looking ids up is most of the cost of loading a graph, so
// the table holds a short id in its slot: one cache miss, where a built-in map takes three.
type names struct {
	list    []string // only ever appended to, so that snapshots can share it
	slots   []slot
	seed    maphash.Seed
	mixer   uint64
	fetched uint64 // only keeps the compiler from dropping the loads of prefetch
}

type slot struct {
	key  uint64 // 0 when free
	node Node
}

const longestInline = 7

func newNames() names {
	seed := maphash.MakeSeed()
	return names{slots: make([]slot, 16), seed: seed, mixer: maphash.String(seed, "") | 1}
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
func (n *names) prefetch(name string) {
	n.fetched = n.slots[n.home(n.key(name))&uint64(len(n.slots)-1)].key
}

// probe returns the slot that holds name, or the free one where it belongs.
func (n *names) probe(key uint64, name string) *slot {
	mask := uint64(len(n.slots) - 1)
	for i := n.home(key); ; i++ {
		s := &n.slots[i&mask]
		if s.key == 0 || s.key == key && (len(name) <= longestInline || n.list[s.node] == name) {
			return s
		}
	}
}

func (n *names) find(name string) (Node, bool) {
	s := n.probe(n.key(name), name)
	return s.node, s.key != 0
}

// skip uses up a number.
func (n *names) skip() { n.list = append(n.list, "") }

func (n *names) intern(name string) Node {
	key := n.key(name)
	s := n.probe(key, name)
	if s.key != 0 {
		return s.node
	}
	node := Node(len(n.list))
	*s = slot{key, node}
	n.list = append(n.list, strings.Clone(name))
	if 8*len(n.list) > 5*len(n.slots) {
		old := n.slots
		n.slots = hugepage.Make[slot](2 * len(old))
		for _, s := range old {
			if s.key != 0 {
				*n.probe(s.key, n.list[s.node]) = s
			}
		}
	}
	return node
}
