package registry

import (
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	"example.com/treeline/codec"
)

// standardTypes are the messages that stand for one value.
var standardTypes = map[string]func(*writer, []byte) error{
	"google.protobuf.DoubleValue": wrapper(protoreflect.DoubleKind),
	"google.protobuf.FloatValue":  wrapper(protoreflect.FloatKind),
	"google.protobuf.Int64Value":  wrapper(protoreflect.Int64Kind),
	"google.protobuf.UInt64Value": wrapper(protoreflect.Uint64Kind),
	"google.protobuf.Int32Value":  wrapper(protoreflect.Int32Kind),
	"google.protobuf.UInt32Value": wrapper(protoreflect.Uint32Kind),
	"google.protobuf.BoolValue":   wrapper(protoreflect.BoolKind),
	"google.protobuf.StringValue": wrapper(protoreflect.StringKind),
	"google.protobuf.BytesValue":  wrapper(protoreflect.BytesKind),
	"google.type.Decimal":         wrapper(protoreflect.StringKind),
	"google.protobuf.Struct":      writeStruct,
	"google.protobuf.Timestamp": fromFields(func(w *writer, f *[4]occurrence) error {
		w.timestamp(int64(f[1].number), int64(int32(f[2].number)))
		return nil
	}),
	"google.type.Date": fromFields(func(w *writer, f *[4]occurrence) error {
		w.json = fmt.Appendf(w.json, `"%04d-%02d-%02d"`, int32(f[1].number), int32(f[2].number), int32(f[3].number))
		return nil
	}),
	"confluent.type.Decimal": fromFields(func(w *writer, f *[4]occurrence) error {
		return w.decimal(f[1].bytes, int(int32(f[3].number)))
	}),
}

// fromFields gives write the last values of the fields 1 to 3, by their numbers.
func fromFields(write func(*writer, *[4]occurrence) error) func(*writer, []byte) error {
	return func(w *writer, data []byte) error {
		w.fields = [4]occurrence{}
		for len(data) > 0 {
			number, o, rest, err := nextField(data)
			if err != nil {
				return err
			}
			if int(number) < len(w.fields) {
				w.fields[number] = o
			}
			data = rest
		}
		return write(w, &w.fields)
	}
}

func wrapper(kind protoreflect.Kind) func(*writer, []byte) error {
	field := &protoField{kind: kind}
	return fromFields(func(w *writer, f *[4]occurrence) error {
		field.writeScalar(w, f[1])
		return nil
	})
}

func writeStruct(w *writer, data []byte) error {
	var value structpb.Struct
	if err := (proto.UnmarshalOptions{RecursionLimit: 3 * codec.MaxDepth}).Unmarshal(data, &value); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	text, err := json.Marshal(value.AsMap())
	w.json = append(w.json, text...)
	return err
}
