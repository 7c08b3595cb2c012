package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"

	"example.com/treeline/codec"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/pipeline"
)

// ErrDamaged marks a file that is not a whole checkpoint.
var ErrDamaged = errors.New("damaged")

// ErrTooNew marks a checkpoint of a later release.
var ErrTooNew = errors.New("too new")

// Decode checks a whole file, and returns a checkpoint whose edges and rows are read from data as they are yielded.
func Decode(data []byte) (*Checkpoint, error) {
	const versionEnd, sumSize = len(magic) + 4, 4
	if len(data) < versionEnd+sumSize || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, fmt.Errorf("%w: it does not start as a checkpoint does", ErrDamaged)
	}
	body, sum := data[:len(data)-sumSize], data[len(data)-sumSize:]
	if crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(sum) {
		return nil, fmt.Errorf("%w: its checksum is wrong, so it was cut short or changed", ErrDamaged)
	}
	version := binary.LittleEndian.Uint32(body[len(magic):])
	if version < 1 || version > formatVersion {
		return nil, fmt.Errorf("%w: it has format version %d, and this release reads up to %d. Run the release that wrote it, or a later one", ErrTooNew, version, formatVersion)
	}
	c, err := (&decoder{rest: body[versionEnd:]}).checkpoint(version)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return c, nil
}

// decoder returns zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) checkpoint(version uint32) (*Checkpoint, error) {
	var header storedHeader
	if err := json.Unmarshal([]byte(d.text()), &header); err != nil {
		return nil, err
	}
	state := &pipeline.State{Names: make([]string, d.count()), EventTime: header.EventTime, Overrides: header.Overrides, Matched: header.Matched}
	seen := make(map[string]struct{}, len(state.Names))
	for i := range state.Names {
		state.Names[i] = d.text()
		if _, twice := seen[state.Names[i]]; twice && state.Names[i] != "" {
			return nil, errors.New("two nodes have one name")
		}
		seen[state.Names[i]] = struct{}{}
	}
	c := &Checkpoint{Header: header.Header, Graph: state}

	state.EdgeCount = d.count()
	atEdges := *d
	state.Edges = func(yield func(graph.Edge) bool) { new(atEdges).edges(state, yield) }
	d.edges(state, func(graph.Edge) bool { return true })

	for n := d.count(); n > 0 && !d.failed; n-- {
		edge := graph.Lapsed{Src: d.text(), Dst: d.text(), Weight: d.weight(), Time: d.varint()}
		state.Lapsed, d.failed = append(state.Lapsed, edge), d.failed || event.CheckWeight(edge.Weight) != nil
	}

	c.RowCount = d.count()
	atRows := *d
	c.Rows = func(yield func(codec.Row) bool) { new(atRows).rows(c.RowCount, yield) }
	d.rows(c.RowCount, func(codec.Row) bool { return true })

	if version >= 2 {
		c.Sections = d.sections()
	}
	if d.failed || len(d.rest) > 0 {
		return nil, errors.New("its contents make no sense")
	}
	return c, nil
}

func (d *decoder) edges(state *pipeline.State, yield func(graph.Edge) bool) {
	nodes := uint64(len(state.Names))
	var src, dst uint64
	var time int64
	for i := range state.EdgeCount {
		down, across := min(d.uvarint(), nodes), min(d.uvarint(), nodes)
		if down > 0 {
			dst = 0
		}
		src, dst = src+down, dst+across
		weight := d.weight()
		time += d.varint()
		repeated := i > 0 && down+across == 0
		if d.failed || repeated || src == dst || src >= nodes || dst >= nodes || state.Names[src] == "" || state.Names[dst] == "" ||
			!(weight > 0) || math.IsInf(weight, 0) {
			d.failed = true
			return
		}
		if !yield(graph.Edge{Src: graph.Node(src), Dst: graph.Node(dst), Weight: weight, Time: time}) {
			return
		}
	}
}

func (d *decoder) rows(count int, yield func(codec.Row) bool) {
	for range count {
		row := codec.Row{Key: d.text(), Src: d.text(), Dst: d.text(), Weight: d.weight(), Time: d.varint()}
		if d.failed || !yield(row) {
			return
		}
	}
}

func (d *decoder) sections() map[string][]byte {
	sections := map[string][]byte{}
	for n := d.count(); n > 0 && !d.failed; n-- {
		name := d.text()
		sections[name] = []byte(d.text())
	}
	return sections
}

func (d *decoder) skip(n int) {
	if n <= 0 {
		d.rest, d.failed, n = nil, true, 0
	}
	d.rest = d.rest[n:]
}

func (d *decoder) uvarint() uint64 {
	x, n := binary.Uvarint(d.rest)
	d.skip(n)
	return x
}

func (d *decoder) varint() int64 {
	x, n := binary.Varint(d.rest)
	d.skip(n)
	return x
}

func (d *decoder) weight() float64 { return math.Float64frombits(bits.ReverseBytes64(d.uvarint())) }

// count reads the number of things that follow, each of which takes at least a byte.
func (d *decoder) count() int {
	n := d.uvarint()
	if n > uint64(len(d.rest)) {
		d.rest, d.failed = nil, true
		return 0
	}
	return int(n)
}

func (d *decoder) text() string {
	n := d.count()
	s := string(d.rest[:n])
	d.rest = d.rest[n:]
	return s
}
