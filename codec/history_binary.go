package codec

import (
	"encoding/binary"
	"errors"
	"math"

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

var errBadHistory = errors.New("the recent events make no sense")

// ParseHistory reads what AppendBinary wrote, in a checkpoint of the given format.
func ParseHistory(data []byte, format int, erased Erased) (History, error) {
	h := History{erased: erased, first: 1, next: 1}
	data, err := h.readKinds(data)
	var e entry
	for len(data) > 0 && err == nil {
		e, data, err = readEntry(data, format, e)
		switch {
		case int(e.kind) >= len(h.kinds):
			err = errBadHistory
		case e.op == event.DeleteNode: // only format 2 has them here
			h.erased = h.erased.with(newErasure(e.hash, e.origin()))
		default:
			h.push(e)
		}
	}
	return h, err
}

func (h *History) readKinds(data []byte) (rest []byte, err error) {
	count, n := binary.Uvarint(data)
	if n <= 0 || count > math.MaxUint16 {
		return nil, errBadHistory
	}
	data = data[n:]
	for range count {
		var names [2]string
		for i := range names {
			size, n := binary.Uvarint(data)
			if n <= 0 || size > uint64(len(data)-n) {
				return nil, errBadHistory
			}
			names[i], data = string(data[n:][:size]), data[n:][size:]
		}
		h.kinds = append(h.kinds, event.NewKind(names[0], names[1]))
	}
	return data, nil
}

func readEntry(data []byte, format int, last entry) (e entry, rest []byte, err error) {
	const fixedBytes = 20
	if len(data) < fixedBytes {
		return e, nil, errBadHistory
	}
	e.hash = binary.LittleEndian.Uint64(data)
	e.weight = math.Float64frombits(binary.LittleEndian.Uint64(data[8:]))
	e.lane = binary.LittleEndian.Uint32(data[16:])
	data = data[fixedBytes:]
	var numbers [9]int64
	count := len(numbers)
	if format == 2 {
		count -= 2
	}
	for i := range count {
		number, n := binary.Varint(data)
		if n <= 0 {
			return e, nil, errBadHistory
		}
		numbers[i], data = number, data[n:]
	}
	e.op, e.leads, e.kind = event.Op(numbers[0]>>1), numbers[0]&1 == 1, uint16(numbers[1])
	e.at = position{last.at.time + numbers[2], last.at.stamp + numbers[3]}
	e.latest = position{e.at.time + numbers[4], e.at.stamp + numbers[5]}
	e.time, e.stamp, e.changed = e.at.time+numbers[6], e.at.stamp+numbers[7], last.changed+numbers[8]
	switch {
	case e.op.RemovesEdge(), e.op == event.Void, e.op == event.DeleteNode:
		return e, data, nil
	case e.op != event.Insert || event.CheckWeight(e.weight) != nil:
		return e, nil, errBadHistory
	case format == 2:
		return e, data, nil
	case len(data) < 16:
		return e, nil, errBadHistory
	}
	e.ends = [2]uint64{binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])}
	return e, data[16:], nil
}
