package checkpoint

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"

	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/pipeline"
)

// repeatsSection holds the earlier states of the pairs that were inserted again. It is absent if there are none.
const repeatsSection = "repeats"

func encodeRepeats(repeats iter.Seq[graph.Repeat]) (b []byte) {
	if repeats == nil {
		return nil
	}
	var last graph.Repeat
	for r := range repeats {
		if r.Src != last.Src {
			last.Dst = 0
		}
		b = binary.AppendUvarint(b, uint64(r.Src-last.Src))
		b = binary.AppendUvarint(b, uint64(r.Dst-last.Dst))
		b = binary.AppendUvarint(b, uint64(r.Inserts))
		b = binary.AppendVarint(appendWeight(b, r.Weight), r.Time-last.Time)
		last = r
	}
	return b
}

// decodeRepeats checks a section, and returns what reads it again each time.
func decodeRepeats(section []byte, state *pipeline.State) (iter.Seq[graph.Repeat], error) {
	nodes := uint64(len(state.Names))
	isNode := func(node uint64) bool { return node < nodes && state.Names[node] != "" }
	read := func(yield func(graph.Repeat) bool) (whole bool) {
		var src, dst uint64
		var time int64
		for d := (decoder{rest: section}); len(d.rest) > 0; {
			if step := d.uvarint(); step > 0 {
				src, dst = src+min(step, nodes), 0
			}
			dst += min(d.uvarint(), nodes)
			inserts, weight := d.uvarint(), d.weight()
			time += d.varint()
			if d.failed || !isNode(src) || !isNode(dst) || inserts >= math.MaxUint32 || event.CheckWeight(weight) != nil {
				return false
			}
			if !yield(graph.Repeat{Src: graph.Node(src), Dst: graph.Node(dst), Earlier: graph.Earlier{Inserts: uint32(inserts), Weight: weight, Time: time}}) {
				break
			}
		}
		return true
	}
	if !read(func(graph.Repeat) bool { return true }) {
		return nil, errors.New("its repeats make no sense")
	}
	return func(yield func(graph.Repeat) bool) { read(yield) }, nil
}
