package checkpoint

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"math/bits"
	"slices"

	"example.com/treeline/codec"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/pipeline"
)

const (
	magic         = "TREELINE"
	formatVersion = 3
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// storedHeader adds the small parts of the engine's and the decoder's state.
type storedHeader struct {
	Header
	EventTime int64                       `json:"event_time"`
	Overrides map[string]bool             `json:"overrides"`
	Matched   []string                    `json:"matched"`
	Hidden    []string                    `json:"hidden,omitempty"`
	Commands  []codec.Command             `json:"commands,omitempty"`
	Topics    map[string]codec.TopicState `json:"topics"`
}

// Encode writes a checkpoint in the present format.
func Encode(w io.Writer, c *Checkpoint) error {
	stored := storedHeader{
		Header: c.Header, EventTime: c.Graph.EventTime, Overrides: c.Graph.Overrides, Matched: c.Graph.Matched, Hidden: c.Graph.Hidden, Topics: c.Decoder.Topics,
	}
	if c.Decoder.Commands != nil {
		stored.Commands = slices.Collect(c.Decoder.Commands)
	}
	header, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	history, err := c.Decoder.History.AppendBinary(nil)
	if err != nil {
		return err
	}
	erased, err := c.Decoder.History.Erased().AppendBinary(nil)
	if err != nil {
		return err
	}
	sum := crc32.New(castagnoli)
	out := &encoder{Writer: bufio.NewWriterSize(io.MultiWriter(w, sum), 256<<10), kinds: []event.Kind{{}}}
	out.put(binary.LittleEndian.AppendUint32([]byte(magic), formatVersion))
	out.bytes(header)
	out.names(c.Graph)
	edges := out.edges(c.Graph)
	out.lapsed(c.Graph.Lapsed)
	rows := out.rows(&c.Decoder)
	out.bytes(erased)
	out.bytes(history)
	sections := map[string][]byte{}
	maps.Copy(sections, c.Sections)
	if repeats := encodeRepeats(c.Graph.Repeats); len(repeats) > 0 {
		sections[repeatsSection] = repeats
	}
	if attributes := encodeAttributes(c.Graph.Attributes); len(attributes) > 0 {
		sections[attributesSection] = attributes
	}
	out.sections(sections)
	if edges != c.Graph.EdgeCount || rows != c.Decoder.RowCount {
		return fmt.Errorf("the state has %d edges and %d rows, but counts %d and %d", edges, rows, c.Graph.EdgeCount, c.Decoder.RowCount)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

// encoder leaves errors to Flush, which returns the first.
type encoder struct {
	*bufio.Writer
	kinds []event.Kind // those written so far
}

func (e *encoder) put(b []byte)   { _, _ = e.Write(b) }
func (e *encoder) count(n int)    { e.put(binary.AppendUvarint(e.AvailableBuffer(), uint64(n))) }
func (e *encoder) varint(x int64) { e.put(binary.AppendVarint(e.AvailableBuffer(), x)) }

func (e *encoder) bytes(b []byte) {
	e.count(len(b))
	e.put(b)
}

func (e *encoder) text(s string) {
	e.count(len(s))
	_, _ = e.WriteString(s)
}

// kind writes a kind's number, and the first time its names.
func (e *encoder) kind(kind event.Kind) {
	if number := slices.Index(e.kinds, kind); number >= 0 {
		e.count(number)
		return
	}
	e.count(len(e.kinds))
	e.text(kind.Input())
	e.text(kind.Action())
	e.kinds = append(e.kinds, kind)
}

// names leaves out the id of a node that has neither an edge nor attributes, so that a deleted node leaves no trace.
func (e *encoder) names(state *pipeline.State) {
	isKnown := make([]bool, len(state.Names))
	for edge := range state.Edges {
		isKnown[edge.Src], isKnown[edge.Dst] = true, true
	}
	for node := range orNone(state.Attributes) {
		isKnown[node] = true
	}
	e.count(len(state.Names))
	for node, name := range state.Names {
		if !isKnown[node] {
			name = ""
		}
		e.text(name)
	}
}

func (e *encoder) edges(state *pipeline.State) (written int) {
	e.count(state.EdgeCount)
	var last graph.Edge
	for edge := range state.Edges {
		step := uint64(edge.Src-last.Src) << 1
		if edge.Kind != last.Kind {
			step |= 1
		}
		if edge.Src != last.Src {
			last.Dst = 0
		}
		b := binary.AppendUvarint(e.AvailableBuffer(), step)
		b = binary.AppendUvarint(b, uint64(edge.Dst-last.Dst))
		b = appendWeight(b, edge.Weight)
		e.put(binary.AppendVarint(b, edge.Time-last.Time))
		if edge.Kind != last.Kind {
			e.kind(edge.Kind)
		}
		last = edge
		written++
	}
	return written
}

func (e *encoder) lapsed(edges []graph.Lapsed) {
	e.count(len(edges))
	for _, edge := range edges {
		e.namedEdge(edge)
	}
}

func (e *encoder) rows(state *codec.State) (written int) {
	e.count(state.RowCount)
	if state.Rows == nil {
		return 0
	}
	for row := range state.Rows {
		e.text(row.Key)
		e.namedEdge(graph.Lapsed{Src: row.Src, Dst: row.Dst, Weight: row.Weight, Time: row.Time, Kind: row.Kind})
		e.varint(row.Changed - row.Time)
		e.varint(int64(row.Snapshot))
		e.varint(row.Stamp - row.Changed)
		e.varint(int64(row.Lane))
		written++
	}
	return written
}

func (e *encoder) namedEdge(edge graph.Lapsed) {
	e.text(edge.Src)
	e.text(edge.Dst)
	e.put(appendWeight(e.AvailableBuffer(), edge.Weight))
	e.varint(edge.Time)
	e.kind(edge.Kind)
}

func (e *encoder) sections(sections map[string][]byte) {
	e.count(len(sections))
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		e.text(name)
		e.bytes(sections[name])
	}
}

// appendWeight reverses the bytes, so that a round number, whose low bytes are zero, is short.
func appendWeight(b []byte, weight float64) []byte {
	return binary.AppendUvarint(b, bits.ReverseBytes64(math.Float64bits(weight)))
}
