package registry

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// protoMessage is how to write one type of message.
type protoMessage struct {
	name     string
	fields   []protoField
	indexOf  map[protowire.Number]int
	hasOneof bool
	standard func(*writer, []byte) error // in place of the fields, for a type like Timestamp
}

type protoField struct {
	member   string // `"name":`
	number   protowire.Number
	kind     protoreflect.Kind // 0 if its type is in an import that the registry left out
	repeated bool
	isMap    bool
	oneof    int    // from 1, or 0
	unset    string // the JSON of a field that is not on the wire
	message  *protoMessage
	symbols  map[int32]string
}

// protoTypes holds the messages that records have needed so far.
type protoTypes struct {
	messages    map[protoreflect.MessageDescriptor]*protoMessage
	enums       map[protoreflect.EnumDescriptor]map[int32]string
	zeroIsUnset []string
}

func compileProtobuf(files []file, zeroIsUnset []string) (format, error) {
	var root protoreflect.FileDescriptor
	imports := new(protoregistry.Files)
	for _, f := range files {
		descriptor, err := parseProto(f)
		if err != nil {
			return nil, err
		}
		// A registry leaves out the imports that it has built in. Those that matter are known by name: see standardTypes.
		root, err = protodesc.FileOptions{AllowUnresolvable: true}.New(descriptor, imports)
		if err == nil {
			err = imports.RegisterFile(root)
		}
		if err != nil {
			return nil, err
		}
	}
	types := &protoTypes{map[protoreflect.MessageDescriptor]*protoMessage{}, map[protoreflect.EnumDescriptor]map[int32]string{}, zeroIsUnset}
	var compiling sync.Mutex // a message is compiled when a record first needs it, by any goroutine
	return func(w *writer, data []byte) (string, error) {
		descriptor, data := messageAt(root.Messages(), data)
		if descriptor == nil {
			return "", errDamaged
		}
		compiling.Lock()
		message := types.message(descriptor)
		compiling.Unlock()
		return message.name, message.write(w, data)
	}, nil
}

// parseProto takes the text of a .proto file, or its descriptor in base64, which some clients register.
func parseProto(f file) (*descriptorpb.FileDescriptorProto, error) {
	descriptor := new(descriptorpb.FileDescriptorProto)
	if serialized, err := base64.StdEncoding.DecodeString(f.text); err == nil {
		if err := proto.Unmarshal(serialized, descriptor); err != nil {
			return nil, err
		}
	} else {
		faults := reporter.NewHandler(nil)
		tree, err := parser.Parse(f.name, strings.NewReader(f.text), faults)
		if err != nil {
			return nil, err
		}
		parsed, err := parser.ResultFromAST(tree, false, faults)
		if err != nil {
			return nil, err
		}
		if _, err := options.InterpretUnlinkedOptions(parsed); err != nil {
			return nil, err
		}
		descriptor = parsed.FileDescriptorProto()
	}
	descriptor.Name = new(f.name)
	if f.name == "" {
		descriptor.Name = new("<schema>")
	}
	return descriptor, nil
}

// messageAt reads which of a file's messages a record is: a count and a path of indexes, or 0 for the first message.
func messageAt(messages protoreflect.MessageDescriptors, data []byte) (found protoreflect.MessageDescriptor, rest []byte) {
	count, n := binary.Varint(data)
	if n <= 0 || count < 0 || messages.Len() == 0 {
		return nil, nil
	}
	found, data = messages.Get(0), data[n:]
	for range count {
		index, n := binary.Varint(data)
		if n <= 0 || index < 0 || index >= int64(messages.Len()) || messages.Get(int(index)).IsMapEntry() {
			return nil, nil
		}
		found, data = messages.Get(int(index)), data[n:]
		messages = found.Messages()
	}
	return found, data
}

func (t *protoTypes) message(descriptor protoreflect.MessageDescriptor) *protoMessage {
	if known := t.messages[descriptor]; known != nil {
		return known
	}
	name := strings.TrimPrefix(string(descriptor.FullName()), "*.") // as an unresolved name starts
	m := &protoMessage{name: name, indexOf: map[protowire.Number]int{}, standard: standardTypes[name]}
	t.messages[descriptor] = m
	for i := range descriptor.Fields().Len() {
		field := descriptor.Fields().Get(i)
		m.indexOf[field.Number()] = i
		m.fields = append(m.fields, t.field(field))
		m.hasOneof = m.hasOneof || m.fields[i].oneof != 0
	}
	return m
}

func (t *protoTypes) field(descriptor protoreflect.FieldDescriptor) protoField {
	f := protoField{
		member: quoted(string(descriptor.Name())) + ":", number: descriptor.Number(), kind: descriptor.Kind(),
		repeated: descriptor.Cardinality() == protoreflect.Repeated, isMap: descriptor.IsMap(), unset: "null",
	}
	if oneof := descriptor.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.oneof = oneof.Index() + 1
	}
	if descriptor.Message() != nil {
		f.message = t.message(descriptor.Message())
		return f
	}
	if descriptor.Enum() != nil {
		f.symbols = t.symbols(descriptor.Enum())
	}
	// In Debezium's row, which is named Value, a column that can be null is declared so, and a weight of 0 is meant.
	meansUnset := slices.Contains(t.zeroIsUnset, string(descriptor.Name())) && descriptor.Parent().Name() != "Value"
	var w writer
	switch value := descriptor.Default(); {
	case f.repeated:
	case descriptor.HasDefault() && f.oneof == 0:
		f.unset = f.defaultJSON(value)
	case !descriptor.HasPresence() && !meansUnset || descriptor.ContainingMessage().IsMapEntry():
		f.writeScalar(&w, occurrence{})
		f.unset = string(w.json)
	}
	return f
}

func (f *protoField) defaultJSON(value protoreflect.Value) string {
	var w writer
	switch x := value.Interface().(type) {
	case string:
		w.text([]byte(x))
	case []byte:
		w.bytes(x)
	case float32, float64:
		w.float(value.Float(), 64)
	case protoreflect.EnumNumber:
		f.writeScalar(&w, occurrence{number: uint64(x)})
	default:
		return value.String()
	}
	return string(w.json)
}

// symbols gives null for the zero that by convention means "not set", such as OP_UNSPECIFIED.
func (t *protoTypes) symbols(enum protoreflect.EnumDescriptor) map[int32]string {
	if t.enums[enum] == nil {
		t.enums[enum] = map[int32]string{}
		for i := enum.Values().Len() - 1; i >= 0; i-- { // of two names for a number, the first counts
			value := enum.Values().Get(i)
			t.enums[enum][int32(value.Number())] = quoted(string(value.Name()))
			if value.Number() == 0 && strings.HasSuffix(string(value.Name()), "UNSPECIFIED") {
				t.enums[enum][0] = "null"
			}
		}
	}
	return t.enums[enum]
}
