package registry

import (
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// occurrence is a field's value on the wire: a number of any width, or bytes.
type occurrence struct {
	field    int
	wireType protowire.Type
	number   uint64
	bytes    []byte
}

// nextField reads a tag and its value.
func nextField(data []byte) (number protowire.Number, o occurrence, rest []byte, err error) {
	number, wireType, n := protowire.ConsumeTag(data)
	if n < 0 {
		return 0, o, nil, errDamaged
	}
	o, rest, err = nextValue(data[n:], number, wireType)
	return number, o, rest, err
}

func nextValue(data []byte, number protowire.Number, wireType protowire.Type) (o occurrence, rest []byte, err error) {
	n := -1
	switch wireType {
	case protowire.VarintType:
		o.number, n = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		o.number, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var narrow uint32
		narrow, n = protowire.ConsumeFixed32(data)
		o.number = uint64(narrow)
	case protowire.BytesType:
		o.bytes, n = protowire.ConsumeBytes(data)
	case protowire.StartGroupType:
		o.bytes, n = protowire.ConsumeGroup(number, data)
	}
	if n < 0 {
		return o, nil, errDamaged
	}
	o.wireType = wireType
	return o, data[n:], nil
}

// write writes every field of the message, in the schema's order. On the wire they may come in any, and repeat.
func (m *protoMessage) write(w *writer, data []byte) error {
	if m.standard != nil {
		return m.standard(w, data)
	}
	if err := w.open('{'); err != nil {
		return err
	}
	base := len(w.occurrences)
	found, err := m.collect(w, data)
	if err != nil {
		return err
	}
	for i := range m.fields {
		count := 0
		for count < len(found) && found[count].field == i {
			count++
		}
		w.raw(m.fields[i].member)
		err := m.fields[i].write(w, found[:count])
		if err == nil {
			err = w.comma()
		}
		if err != nil {
			return err
		}
		found = found[count:]
	}
	w.occurrences = w.occurrences[:base]
	w.close('}')
	return nil
}

// collect pushes the known fields' values on the writer's stack, and returns them in the order of the fields.
func (m *protoMessage) collect(w *writer, data []byte) ([]occurrence, error) {
	base, sorted := len(w.occurrences), true
	for len(data) > 0 {
		number, o, rest, err := nextField(data)
		if err != nil {
			return nil, err
		}
		data = rest
		index := int(number) - 1
		if index >= len(m.fields) || m.fields[index].number != number {
			var known bool
			index, known = m.indexOf[number]
			if !known {
				continue
			}
		}
		if !m.fields[index].accepts(o.wireType) {
			return nil, errDamaged
		}
		o.field = index
		sorted = sorted && (len(w.occurrences) == base || w.occurrences[len(w.occurrences)-1].field <= index)
		w.occurrences = append(w.occurrences, o)
	}
	found := w.occurrences[base:]
	if m.hasOneof {
		found = m.lastOfEachOneof(found)
	}
	if !sorted {
		slices.SortStableFunc(found, func(a, b occurrence) int { return a.field - b.field })
	}
	return found, nil
}

// lastOfEachOneof drops the values that a later member of the same oneof replaced.
func (m *protoMessage) lastOfEachOneof(found []occurrence) []occurrence {
	const replaced = -1
	last := map[int]int{} // by oneof: the field that stands, until another is met
	for i := len(found) - 1; i >= 0; i-- {
		oneof := m.fields[found[i].field].oneof
		switch field, seen := last[oneof]; {
		case oneof == 0:
		case !seen:
			last[oneof] = found[i].field
		case field != found[i].field:
			last[oneof], found[i].field = replaced, replaced
		}
	}
	return slices.DeleteFunc(found, func(o occurrence) bool { return o.field == replaced })
}

func (f *protoField) write(w *writer, found []occurrence) error {
	switch {
	case f.isMap:
		return f.writeMap(w, found)
	case f.repeated:
		return f.writeList(w, found)
	case len(found) == 0:
		w.raw(f.unset)
		return nil
	}
	last := found[len(found)-1]
	if f.message != nil && len(found) > 1 { // the parts of a message are merged
		last.bytes = nil
		for _, o := range found {
			last.bytes = append(last.bytes, o.bytes...)
		}
	}
	return f.writeValue(w, last)
}

func (f *protoField) writeList(w *writer, found []occurrence) error {
	if err := w.open('['); err != nil {
		return err
	}
	item := func(o occurrence) error {
		if err := f.writeValue(w, o); err != nil {
			return err
		}
		return w.comma()
	}
	wireType := wireTypeOf(f.kind)
	for _, o := range found {
		if o.wireType != protowire.BytesType || wireType == protowire.BytesType {
			if err := item(o); err != nil {
				return err
			}
			continue
		}
		for packed := o.bytes; len(packed) > 0; {
			value, rest, err := nextValue(packed, 0, wireType)
			if err == nil {
				err = item(value)
			}
			if err != nil {
				return err
			}
			packed = rest
		}
	}
	w.close(']')
	return nil
}

// writeMap leaves a repeated key as it is: the last counts, in Protobuf as in codec.
func (f *protoField) writeMap(w *writer, entries []occurrence) error {
	if err := w.open('{'); err != nil {
		return err
	}
	key, value := &f.message.fields[0], &f.message.fields[1]
	quote := `"`
	if key.kind == protoreflect.StringKind {
		quote = "" // it has its own
	}
	for _, entry := range entries {
		base := len(w.occurrences)
		found, err := f.message.collect(w, entry.bytes)
		if err != nil {
			return err
		}
		keys := 0
		for keys < len(found) && found[keys].field == 0 {
			keys++
		}
		values := found[keys:]
		if len(values) == 0 && value.message != nil { // an empty message may be left out
			values = []occurrence{{wireType: protowire.BytesType}}
		}
		w.raw(quote)
		err = key.write(w, found[:keys])
		w.raw(quote + ":")
		if err == nil {
			err = value.write(w, values)
		}
		if err == nil {
			err = w.comma()
		}
		if err != nil {
			return err
		}
		w.occurrences = w.occurrences[:base]
	}
	w.close('}')
	return nil
}

func (f *protoField) writeValue(w *writer, o occurrence) error {
	switch {
	case f.kind == 0 && o.wireType == protowire.VarintType: // an enum of an import that the registry has built in
		w.integer(int64(o.number))
	case f.message != nil:
		return f.message.write(w, o.bytes)
	default:
		f.writeScalar(w, o)
	}
	return nil
}

// accepts reports whether the field can have been written with that wire type.
func (f *protoField) accepts(wireType protowire.Type) bool {
	switch {
	case wireType == protowire.StartGroupType:
		return f.kind == protoreflect.GroupKind
	case wireType == protowire.BytesType && f.repeated, wireType == protowire.VarintType && f.kind == 0:
		return true
	}
	return wireType == wireTypeOf(f.kind)
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind, protoreflect.GroupKind, 0:
		return protowire.BytesType
	}
	return protowire.VarintType
}

func (f *protoField) writeScalar(w *writer, o occurrence) {
	switch f.kind {
	case protoreflect.StringKind:
		w.text(o.bytes)
	case protoreflect.BytesKind:
		w.bytes(o.bytes)
	case protoreflect.BoolKind:
		w.boolean(o.number != 0)
	case protoreflect.DoubleKind:
		w.float(math.Float64frombits(o.number), 64)
	case protoreflect.FloatKind:
		w.float(float64(math.Float32frombits(uint32(o.number))), 32)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		w.integer(int64(int32(o.number)))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		w.integer(int64(uint32(o.number)))
	case protoreflect.Sint32Kind:
		w.integer(protowire.DecodeZigZag(o.number & math.MaxUint32))
	case protoreflect.Sint64Kind:
		w.integer(protowire.DecodeZigZag(o.number))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		w.json = strconv.AppendUint(w.json, o.number, 10)
	case protoreflect.EnumKind:
		if symbol, known := f.symbols[int32(o.number)]; known {
			w.raw(symbol)
		} else {
			w.integer(int64(int32(o.number)))
		}
	default:
		w.integer(int64(o.number))
	}
}
