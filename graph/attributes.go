package graph

import (
	"iter"
	"math/bits"
	"slices"

	"example.com/treeline/attribute"
)

// attributeTable holds the nodes' attributes. Like a page, a chunk of it never changes once a view has it.
type attributeTable struct {
	chunks       []*attributeChunk // nil where no node has any
	nodes        Set               // that have some
	count, bytes int
	revision     uint64
}

// describedNodes of a chunk are few enough to copy for each change, and many enough for a commit to copy the list of chunks.
const describedNodes = 256

type attributeChunk struct {
	signatures [describedNodes]attribute.Signature
	sets       [describedNodes]attribute.Set
}

func (t *attributeTable) chunk(node Node) *attributeChunk {
	if i := uint(node) / describedNodes; i < uint(len(t.chunks)) {
		return t.chunks[i]
	}
	return nil
}

func (t *attributeTable) of(node Node) attribute.Set {
	if c := t.chunk(node); c != nil {
		return c.sets[uint(node)%describedNodes]
	}
	return ""
}

// put changes a table that was made from old, and shares with that what it does not touch.
func (t *attributeTable) put(old *attributeTable, node Node, set attribute.Set) {
	if t.revision == old.revision {
		t.chunks, t.nodes, t.revision = slices.Clone(t.chunks), slices.Clone(t.nodes), t.revision+1
	}
	for int(node/describedNodes) >= len(t.chunks) {
		t.chunks = append(t.chunks, nil)
	}
	c := &t.chunks[node/describedNodes]
	if *c == nil {
		*c = new(attributeChunk)
	} else if *c == old.chunk(node) {
		*c = new(**c)
	}
	if t.nodes.Has(node) {
		t.count--
	}
	if set != "" {
		t.count++
	}
	t.nodes.Put(node, set != "")
	t.bytes += len(set) - len(t.of(node))
	(*c).sets[node%describedNodes], (*c).signatures[node%describedNodes] = set, set.Signature()
}

func (t *attributeTable) renumbered(renumbered Renumbering) attributeTable {
	none := attributeTable{revision: t.revision}
	next := none
	for node := range t.nodes.All() {
		next.put(&none, renumbered[node], t.of(node))
	}
	return next
}

// SetAttributes stages all of a node's attributes. It keeps no reference to its arguments.
func (g *Graph) SetAttributes(id string, set attribute.Set) {
	if _, known := g.known.find(id); known || set != "" {
		g.describe(g.known.intern(id), set)
	}
}

func (g *Graph) describe(node Node, set attribute.Set) {
	before := g.nextAttributes.of(node)
	if set = set.Over(before); set != before {
		g.nextAttributes.put(&g.attributes, node, set)
		g.redescribed = append(g.redescribed, node)
	}
}

// RestoreAttributes stages what [View.AllAttributes] gave, which may be nil.
func (g *Graph) RestoreAttributes(all iter.Seq2[Node, attribute.Set]) {
	if all == nil {
		return
	}
	for node, set := range all {
		g.describe(node, set)
	}
}

// commitAttributes returns the nodes whose attributes differ in the next view.
func (g *Graph) commitAttributes(next *View) []Node {
	changed := g.redescribed
	next.attributes, g.redescribed = g.nextAttributes, nil
	slices.Sort(changed)
	return slices.DeleteFunc(slices.Compact(changed), func(node Node) bool { return next.Attributes(node) == g.Attributes(node) })
}

// Attributes returns a node's.
func (v *View) Attributes(node Node) attribute.Set { return v.attributes.of(node) }

// Described returns the nodes that have attributes. It is read-only.
func (v *View) Described() Set { return v.attributes.nodes }

// AttributeSize returns the number of those nodes, and the bytes of their sets.
func (v *View) AttributeSize() (nodes, bytes int) { return v.attributes.count, v.attributes.bytes }

// AttributeRevision is the same for two views of a graph only if their attributes are.
func (v *View) AttributeRevision() uint64 { return v.attributes.revision }

// AllAttributes yields the nodes that have attributes, in order.
func (v *View) AllAttributes() iter.Seq2[Node, attribute.Set] {
	return func(yield func(Node, attribute.Set) bool) {
		for node := range v.attributes.nodes.All() {
			if !yield(node, v.Attributes(node)) {
				return
			}
		}
	}
}

// Fits reports whether a node has attributes that fit a filter.
func (v *View) Fits(node Node, filter *attribute.Filter) bool {
	c, i := v.attributes.chunk(node), uint(node)%describedNodes
	return c != nil && filter.MayFit(c.signatures[i]) && filter.Fits(c.sets[i])
}

// Knows reports whether a node has a pair or attributes.
func (v *View) Knows(node Node) bool { return v.Stores(node) || v.attributes.nodes.Has(node) }

// FindKnown is like Find, for any such node.
func (v *View) FindKnown(name string) (Node, bool) {
	node, known := v.names.find(name)
	return node, known && v.Knows(node)
}

// Known returns the number of such nodes.
func (v *View) Known() int {
	nodes, _ := v.Stored()
	for i, word := range v.attributes.nodes {
		if i < len(v.present) {
			word &^= v.present[i]
		}
		if v.unwalked != nil && i < len(v.unwalked.present) {
			word &^= v.unwalked.present[i]
		}
		nodes += bits.OnesCount64(word)
	}
	return nodes
}
