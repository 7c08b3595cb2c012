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

	"example.com/treeline/graph"
)

const (
	magic         = "TREELINE"
	formatVersion = 2
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// storedHeader adds the small parts of the engine's state.
type storedHeader struct {
	Header
	EventTime int64           `json:"event_time"`
	Overrides map[string]bool `json:"overrides"`
	Matched   []string        `json:"matched"`
}

// Encode writes a checkpoint in the present format.
func Encode(w io.Writer, c *Checkpoint) error {
	header, err := json.Marshal(storedHeader{c.Header, c.Graph.EventTime, c.Graph.Overrides, c.Graph.Matched})
	if err != nil {
		return err
	}
	sum := crc32.New(castagnoli)
	out := encoder{bufio.NewWriterSize(io.MultiWriter(w, sum), 256<<10)}
	out.put(binary.LittleEndian.AppendUint32([]byte(magic), formatVersion))
	out.text(string(header))
	out.count(len(c.Graph.Names))
	for _, name := range c.Graph.Names {
		out.text(name)
	}
	edges := out.edges(c)
	out.count(len(c.Graph.Lapsed))
	for _, edge := range c.Graph.Lapsed {
		out.namedEdge(edge.Src, edge.Dst, edge.Weight, edge.Time)
	}
	rows := out.rows(c)
	out.count(len(c.Sections))
	for _, name := range slices.Sorted(maps.Keys(c.Sections)) {
		out.text(name)
		out.count(len(c.Sections[name]))
		out.put(c.Sections[name])
	}
	if edges != c.Graph.EdgeCount || rows != c.RowCount {
		return fmt.Errorf("the state has %d edges and %d rows, but counts %d and %d", edges, rows, c.Graph.EdgeCount, c.RowCount)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

// encoder leaves errors to Flush, which returns the first.
type encoder struct{ *bufio.Writer }

func (e encoder) put(b []byte) { _, _ = e.Write(b) }
func (e encoder) count(n int)  { e.put(binary.AppendUvarint(e.AvailableBuffer(), uint64(n))) }

func (e encoder) text(s string) {
	e.count(len(s))
	_, _ = e.WriteString(s)
}

func (e encoder) edges(c *Checkpoint) (written int) {
	e.count(c.Graph.EdgeCount)
	var last graph.Edge
	for edge := range c.Graph.Edges {
		b := binary.AppendUvarint(e.AvailableBuffer(), uint64(edge.Src-last.Src))
		if edge.Src != last.Src {
			last.Dst = 0
		}
		b = binary.AppendUvarint(b, uint64(edge.Dst-last.Dst))
		e.put(binary.AppendVarint(appendWeight(b, edge.Weight), edge.Time-last.Time))
		last = edge
		written++
	}
	return written
}

func (e encoder) rows(c *Checkpoint) (written int) {
	e.count(c.RowCount)
	for row := range c.Rows {
		e.text(row.Key)
		e.namedEdge(row.Src, row.Dst, row.Weight, row.Time)
		written++
	}
	return written
}

func (e encoder) namedEdge(src, dst string, weight float64, time int64) {
	e.text(src)
	e.text(dst)
	e.put(binary.AppendVarint(appendWeight(e.AvailableBuffer(), weight), time))
}

// appendWeight reverses the bytes, so that a round number, whose low bytes are zero, is short.
func appendWeight(b []byte, weight float64) []byte {
	return binary.AppendUvarint(b, bits.ReverseBytes64(math.Float64bits(weight)))
}
