package checkpoint

import (
	"encoding/binary"
	"errors"
	"iter"

	"example.com/treeline/attribute"
	"example.com/treeline/graph"
)

// attributesSection holds the nodes' attributes. It is absent if there are none.
const attributesSection = "attributes"

func encodeAttributes(all iter.Seq2[graph.Node, attribute.Set]) (b []byte) {
	var last graph.Node
	for node, set := range orNone(all) {
		b = binary.AppendUvarint(b, uint64(node-last))
		b, last = append(binary.AppendUvarint(b, uint64(len(set))), set...), node
	}
	return b
}

func orNone(all iter.Seq2[graph.Node, attribute.Set]) iter.Seq2[graph.Node, attribute.Set] {
	if all == nil {
		return func(func(graph.Node, attribute.Set) bool) {}
	}
	return all
}

// decodeAttributes checks a section, and returns what reads it again each time.
func decodeAttributes(section []byte, names []string) (iter.Seq2[graph.Node, attribute.Set], error) {
	read := func(yield func(graph.Node, attribute.Set) bool) (whole bool) {
		var node uint64
		for d := (decoder{rest: section}); len(d.rest) > 0; {
			node += min(d.uvarint(), uint64(len(names)))
			set := attribute.Set(d.text())
			if d.failed || node >= uint64(len(names)) || names[node] == "" || !yield(graph.Node(node), set) {
				return false
			}
		}
		return true
	}
	if !read(func(_ graph.Node, set attribute.Set) bool { return set.IsValid() }) {
		return nil, errors.New("its attributes make no sense")
	}
	return func(yield func(graph.Node, attribute.Set) bool) { read(yield) }, nil
}
