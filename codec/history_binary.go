package codec

import (
	"encoding/binary"
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/treeline/event"
)

// AppendBinary appends the recent events in the form that checkpoints store, which docs/formats.md describes.
func (h *History) AppendBinary(b []byte) ([]byte, error) {
	b = binary.AppendUvarint(b, uint64(len(h.kinds)))
	for _, kind := range h.kinds {
		for _, name := range []string{kind.Input(), kind.Action()} {
			b = append(binary.AppendUvarint(b, uint64(len(name))), name...)
		}
	}
	var last entry
	for n := h.first; n < h.next; n++ {
		e := h.entry(n)
		if h.isVoid(&e) {
			e.op, e.ends = event.Void, [2]uint64{} // a short id can be worked out from its hash
		}
		flags := int64(e.op) << 1
		if e.leads {
			flags |= 1
		}
		b = binary.LittleEndian.AppendUint64(b, e.hash)
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(e.weight))
		b = binary.LittleEndian.AppendUint32(b, e.lane)
		for _, number := range [...]int64{
			flags, int64(e.kind), e.at.time - last.at.time, e.at.stamp - last.at.stamp,
			e.latest.time - e.at.time, e.latest.stamp - e.at.stamp, e.time - e.at.time,
			e.stamp - e.at.stamp, e.changed - last.changed,
		} {
			b = binary.AppendVarint(b, number)
		}
		if e.op == event.Insert {
			b = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, e.ends[0]), e.ends[1])
		}
		last = e
	}
	return b, nil
}

// ParseHistory reads what AppendBinary wrote, in a checkpoint of the given format.
func ParseHistory(data []byte, format int, erased Erased) (History, error) {
	h, in := History{erased: erased, first: 1, next: 1}, cursor{rest: data}
	for count := in.uvarint(); count > 0 && !in.failed && len(h.kinds) <= math.MaxUint16; count-- {
		h.kinds = append(h.kinds, event.NewKind(in.text(), in.text()))
	}
	var e entry
	for len(in.rest) > 0 && !in.failed {
		e = in.entry(format, &e)
		isValid := e.op == event.Insert && event.CheckWeight(e.weight) == nil || e.op.RemovesEdge() || e.op == event.Void
		switch {
		case e.op == event.DeleteNode: // only format 2 has them here
			h.erased = h.erased.with(newErasure(e.hash, e.origin()))
		case isValid && int(e.kind) < len(h.kinds):
			h.push(e)
		default:
			in.failed = true
		}
	}
	if in.failed || len(h.kinds) > math.MaxUint16 {
		return h, errors.New("the recent events make no sense")
	}
	return h, nil
}

func (in *cursor) entry(format int, last *entry) (e entry) {
	e.hash, e.weight, e.lane = in.fixed(8), math.Float64frombits(in.fixed(8)), uint32(in.fixed(4))
	flags := in.varint()
	e.op, e.leads, e.kind = event.Op(flags>>1), flags&1 == 1, uint16(in.varint())
	e.at = position{last.at.time + in.varint(), last.at.stamp + in.varint()}
	e.latest = position{e.at.time + in.varint(), e.at.stamp + in.varint()}
	e.time, e.stamp = e.at.time+in.varint(), e.at.stamp
	if format == 2 {
		return e
	}
	e.stamp, e.changed = e.stamp+in.varint(), last.changed+in.varint()
	if e.op == event.Insert {
		e.ends = [2]uint64{in.fixed(8), in.fixed(8)}
	}
	return e
}

// cursor reads values one after another. Past the end it gives zeros, and has failed.
type cursor struct {
	rest   []byte
	failed bool
}

func (in *cursor) take(size uint64) (taken []byte) {
	if in.failed = in.failed || size > uint64(len(in.rest)); !in.failed {
		taken, in.rest = in.rest[:size], in.rest[size:]
	}
	return taken
}

func (in *cursor) fixed(size uint64) uint64 {
	var number [8]byte
	copy(number[:], in.take(size))
	return binary.LittleEndian.Uint64(number[:])
}

func (in *cursor) uvarint() uint64 {
	number, size := binary.Uvarint(in.rest)
	in.failed = in.failed || size <= 0
	in.take(uint64(size))
	return number
}

func (in *cursor) varint() int64 { return protowire.DecodeZigZag(in.uvarint()) }
func (in *cursor) text() string  { return string(in.take(in.uvarint())) }
