package ppr

import (
	"math"

	"example.com/treeline/graph"
)

// marks gives the slot of each node that a [FanPusher] has reached, by open addressing.
type marks struct {
	hash  hash
	table []mark
	base  uint32
}

// mark has base plus a node's slot. One below base is an earlier row's, which spares clearing the table.
type mark struct {
	node graph.Node
	slot uint32
}

// reset forgets all marks, and makes room for so many.
func (m *marks) reset(room int) {
	if m.base += mostSlots; m.base > math.MaxInt32 {
		clear(m.table)
		m.base = mostSlots
	}
	m.hash = hashFor(room)
	if len(m.table) < m.hash.size() {
		m.table = make([]mark, m.hash.size())
	}
}

// find returns a node's mark, or the free one that it would take.
func (m marks) find(node graph.Node) *mark {
	for at := m.hash.first(node); ; at = (at + 1) & m.hash.mask {
		// Whether a mark is free or the node's cannot be predicted, so one branch asks both.
		if found := &m.table[at]; oneIf(found.slot >= m.base)&oneIf(found.node != node) == 0 {
			return found
		}
	}
}

func (m marks) set(node graph.Node, slot uint16) { *m.find(node) = mark{node, m.base + uint32(slot)} }

// claim gives a fan's slot to the heads that are new, and flags those that have another.
func (m *marks) claim(heads []graph.Node, slot uint16) (flags uint64) {
	table, hash, base := m.table, m.hash, m.base
	own := base + uint32(slot)
	for _, head := range heads {
		at := hash.first(head)
		for oneIf(table[at].slot >= base)&oneIf(table[at].node != head) != 0 {
			at = (at + 1) & hash.mask
		}
		found := table[at].slot
		if found < base {
			found = own
		}
		table[at] = mark{head, found}
		flags = 4*flags + otherFlag*uint64(oneIf(found != own))
	}
	return flags
}
