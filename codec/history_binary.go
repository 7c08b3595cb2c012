package codec

import (
	"encoding/binary"
	"errors"
	"math"

	"example.com/treeline/event"
)

// AppendBinary appends the form that checkpoints store, which docs/formats.md describes.
func (h *History) AppendBinary(b []byte) ([]byte, error) {
	b = binary.AppendUvarint(b, uint64(len(h.kinds)))
	for _, kind := range h.kinds {
		for _, name := range []string{kind.Input(), kind.Action()} {
			b = append(binary.AppendUvarint(b, uint64(len(name))), name...)
		}
	}
	var last position
	for n := h.first; n < h.next; n++ {
		e := h.entry(n)
		flags := int64(e.op) << 1
		if e.leads {
			flags |= 1
		}
		b = binary.LittleEndian.AppendUint64(b, e.hash)
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(e.weight))
		b = binary.LittleEndian.AppendUint32(b, e.lane)
		for _, number := range [...]int64{
			flags, int64(e.kind), e.at.time - last.time, e.at.stamp - last.stamp,
			e.latest.time - e.at.time, e.latest.stamp - e.at.stamp, e.time - e.at.time,
		} {
			b = binary.AppendVarint(b, number)
		}
		last = e.at
	}
	return b, nil
}

var errBadHistory = errors.New("the recent events make no sense")

// UnmarshalBinary reads what AppendBinary wrote.
func (h *History) UnmarshalBinary(data []byte) error {
	*h = History{first: 1, next: 1}
	data, err := h.readKinds(data)
	var last position
	for len(data) > 0 && err == nil {
		var e entry
		e, data, err = readEntry(data, last)
		if int(e.kind) >= len(h.kinds) {
			return errBadHistory
		}
		h.push(e)
		last = e.at
	}
	return err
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

func readEntry(data []byte, last position) (e entry, rest []byte, err error) {
	const fixedBytes = 20
	if len(data) < fixedBytes {
		return e, nil, errBadHistory
	}
	e.hash = binary.LittleEndian.Uint64(data)
	e.weight = math.Float64frombits(binary.LittleEndian.Uint64(data[8:]))
	e.lane = binary.LittleEndian.Uint32(data[16:])
	data = data[fixedBytes:]
	var numbers [7]int64
	for i := range numbers {
		number, n := binary.Varint(data)
		if n <= 0 {
			return e, nil, errBadHistory
		}
		numbers[i], data = number, data[n:]
	}
	e.op, e.leads, e.kind = event.Op(numbers[0]>>1), numbers[0]&1 == 1, uint16(numbers[1])
	e.at = position{last.time + numbers[2], last.stamp + numbers[3]}
	e.latest = position{e.at.time + numbers[4], e.at.stamp + numbers[5]}
	e.time = e.at.time + numbers[6]
	isRemoval := e.op == event.Delete || e.op == event.Undo || e.op == event.DeleteNode
	if !isRemoval && (e.op != event.Insert || event.CheckWeight(e.weight) != nil) {
		return e, nil, errBadHistory
	}
	return e, data, nil
}
