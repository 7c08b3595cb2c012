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
	"slices"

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
	c, err := (&decoder{rest: body[versionEnd:], version: version, kinds: []event.Kind{{}}}).checkpoint()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return c, nil
}

// decoder returns zeros once it has failed.
type decoder struct {
	rest      []byte
	version   uint32
	writtenAt int64
	kinds     []event.Kind // those read so far
	failed    bool
}

// bookmark returns a decoder that reads on from here, by itself.
func (d *decoder) bookmark() *decoder {
	other := *d
	other.kinds = slices.Clone(d.kinds)
	return &other
}

func (d *decoder) checkpoint() (*Checkpoint, error) {
	var header storedHeader
	if err := json.Unmarshal([]byte(d.text()), &header); err != nil {
		return nil, err
	}
	d.writtenAt = header.WrittenAt.UnixMilli()
	names, err := d.names()
	if err != nil {
		return nil, err
	}
	state := &pipeline.State{Names: names, EventTime: d.repaired(header.EventTime), Overrides: header.Overrides, Matched: header.Matched}
	state.Hidden = header.Hidden
	c := &Checkpoint{Header: header.Header, Graph: state, Decoder: codec.State{Topics: header.Topics, Commands: slices.Values(header.Commands)}}

	state.EdgeCount = d.count()
	atEdges := d.bookmark()
	state.Edges = func(yield func(graph.Edge) bool) { atEdges.bookmark().edges(state, yield) }
	d.edges(state, func(graph.Edge) bool { return true })
	state.Lapsed = d.lapsed()

	rowCount := d.count()
	atRows := d.bookmark()
	c.Decoder.RowCount = rowCount
	c.Decoder.Rows = func(yield func(codec.Row) bool) { atRows.bookmark().rows(rowCount, yield) }
	d.rows(rowCount, func(codec.Row) bool { return true })

	if d.version >= 2 {
		c.Decoder.History, err = d.history()
		if err != nil {
			return nil, err
		}
		c.Sections = d.sections()
	}
	if d.failed || len(d.rest) > 0 {
		return nil, errors.New("its contents make no sense")
	}
	if section, found := c.Sections[attributesSection]; found {
		delete(c.Sections, attributesSection)
		if state.Attributes, err = decodeAttributes(section, names); err != nil {
			return nil, err
		}
	}
	if section, found := c.Sections[repeatsSection]; found {
		delete(c.Sections, repeatsSection)
		if state.Repeats, err = decodeRepeats(section, state); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (d *decoder) history() (codec.History, error) {
	var erased codec.Erased
	if d.version >= 3 {
		if err := erased.UnmarshalBinary(d.bytes()); err != nil {
			return codec.History{}, err
		}
	}
	return codec.ParseHistory(d.bytes(), int(d.version), erased)
}

// repaired undoes the harm of a record whose timestamp was in microseconds or far ahead, which format 1 stored as it was.
func (d *decoder) repaired(time int64) int64 {
	if d.version >= 2 {
		return time
	}
	return event.RepairTime(time, d.writtenAt)
}

func (d *decoder) names() ([]string, error) {
	names := make([]string, d.count())
	seen := make(map[string]bool, len(names))
	for i := range names {
		names[i] = d.text()
		if names[i] != "" && seen[names[i]] {
			return nil, errors.New("two nodes have one name")
		}
		seen[names[i]] = true
	}
	return names, nil
}

func (d *decoder) kind() event.Kind {
	const mostKinds = math.MaxUint16
	if d.version < 2 {
		return event.Kind{}
	}
	number := d.uvarint()
	if number == uint64(len(d.kinds)) && number < mostKinds {
		input := d.text()
		d.kinds = append(d.kinds, event.NewKind(input, d.text()))
	}
	if number >= uint64(len(d.kinds)) {
		d.failed = true
		return event.Kind{}
	}
	return d.kinds[number]
}

func (d *decoder) edges(state *pipeline.State, yield func(graph.Edge) bool) {
	nodes := uint64(len(state.Names))
	var named graph.Set // which fits the cache, as the names do not
	for node, name := range state.Names {
		named.Put(graph.Node(node), name != "")
	}
	isNode := func(node uint64) bool { return node < nodes && named.Has(graph.Node(node)) }
	var src, dst uint64
	var time int64
	var kind event.Kind
	var kindsOfPair []event.Kind
	for range state.EdgeCount {
		srcStep := d.uvarint()
		hasKind := false
		if d.version >= 2 {
			hasKind = srcStep&1 == 1
			srcStep >>= 1
		}
		dstStep := d.uvarint()
		if srcStep > 0 {
			dst = 0
		}
		if srcStep > 0 || dstStep > 0 {
			kindsOfPair = kindsOfPair[:0]
		}
		src += min(srcStep, nodes)
		dst += min(dstStep, nodes)
		weight := d.weight()
		time += d.varint()
		if hasKind {
			kind = d.kind()
		}
		if d.failed || src == dst || !isNode(src) || !isNode(dst) || event.CheckWeight(weight) != nil || slices.Contains(kindsOfPair, kind) {
			d.failed = true
			return
		}
		kindsOfPair = append(kindsOfPair, kind)
		if !yield(graph.Edge{Src: graph.Node(src), Dst: graph.Node(dst), Weight: weight, Time: d.repaired(time), Kind: kind}) {
			return
		}
	}
}

func (d *decoder) namedEdge() graph.Lapsed {
	return graph.Lapsed{Src: d.text(), Dst: d.text(), Weight: d.weight(), Time: d.repaired(d.varint()), Kind: d.kind()}
}

func (d *decoder) lapsed() (edges []graph.Lapsed) {
	for n := d.count(); n > 0 && !d.failed; n-- {
		edge := d.namedEdge()
		d.failed = d.failed || event.CheckWeight(edge.Weight) != nil
		edges = append(edges, edge)
	}
	return edges
}

func (d *decoder) rows(count int, yield func(codec.Row) bool) {
	for range count {
		key := d.text()
		edge := d.namedEdge()
		row := codec.Row{Key: key, Src: edge.Src, Dst: edge.Dst, Kind: edge.Kind, Weight: edge.Weight, Time: edge.Time}
		if d.version >= 2 {
			row.Changed = row.Time + d.varint()
			row.Snapshot = uint32(d.varint())
		}
		if d.version >= 3 {
			row.Stamp = row.Changed + d.varint()
			row.Lane = uint32(d.varint())
		}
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

// bytes returns a part of the file.
func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) text() string { return string(d.bytes()) }
