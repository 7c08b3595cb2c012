package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/dynamicpb"
)

func toJSON(read format, data []byte) ([]byte, error) {
	var w writer
	_, err := read(&w, data)
	return w.json, err
}

func FuzzSchemas(f *testing.F) {
	f.Add(uint8(sr.TypeAvro), avroSample, []byte("\x02\x02a\x00\x00\x00\x00"))
	f.Add(uint8(sr.TypeAvro), `["null",{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":3,"scale":1},{"type":"int","logicalType":"date"}]`, []byte("\x02ab"))
	f.Add(uint8(sr.TypeProtobuf), protoSample, []byte("\x00\x08\x01"))
	f.Add(uint8(sr.TypeProtobuf), `message M { optional group G = 1 { optional bytes b = 2 [default = "x"]; } optional google.protobuf.Timestamp t = 3; }`, []byte("\x00\x0b\x0c"))
	f.Add(uint8(sr.TypeJSON), `{"properties":{"a":{"oneOf":[{"$ref":"#/definitions/a"}]}},"definitions":{"a":{"title":"io.debezium.time.Date"}}}`, []byte(`{"a":1}`))
	f.Fuzz(func(t *testing.T, kind uint8, text string, data []byte) {
		s := schema{kind: sr.SchemaType(kind % 3), files: []file{{text: text}}}
		read, err := compile(s, nil)
		if err != nil {
			return
		}
		if got, err := toJSON(read, data); err == nil && s.kind != sr.TypeJSON && !json.Valid(got) {
			t.Fatalf("not JSON: %s", got)
		}
	})
}

const avroSample = `{"type":"record","name":"R","fields":[
	{"name":"n","type":"long"},{"name":"s","type":"string"},{"name":"u","type":["null","R","boolean","double"]},
	{"name":"a","type":{"type":"array","items":"int"}},{"name":"m","type":{"type":"map","values":"bytes"}},
	{"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}}]}`

// FuzzAvro holds the reader to the library's.
func FuzzAvro(f *testing.F) {
	f.Add([]byte("\x02\x02a\x00\x00\x00\x00"))
	f.Add([]byte("\x81\x01\x04\"\n\x02\x00\x00\x06\x00\x00\x00\x00\x00\x00\x04\x40\x00\x00\x02\x04\x01\x03\x00\x02\x02k\x02\xff\x00\x02"))
	library := avro.MustParse(avroSample)
	read, err := compileAvro([]file{{text: avroSample}})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, gotErr := toJSON(read, data)
		var value any
		if rest, err := library.Decode(data, &value); err != nil || len(rest) > 0 || errors.Is(gotErr, errTooDeep) {
			return
		}
		want, err := json.Marshal(value)
		if err != nil || bytes.Contains(want, []byte(`\ufffd`)) { // NaN, or bytes that are not UTF-8
			return
		}
		var a, b any
		if err := errors.Join(gotErr, json.Unmarshal(got, &a), json.Unmarshal(want, &b)); err != nil || !reflect.DeepEqual(a, b) {
			t.Fatalf("got %s, want %s: %v", got, want, err)
		}
	})
}

const protoSample = `syntax = "proto3"; message M {
	int64 a = 1; string s = 2; M m = 3; repeated sint32 r = 4; map<int32, M> byNumber = 5; repeated M all = 6;
	oneof o { uint32 x = 7; M y = 8; } E e = 9; optional bool b = 10; fixed64 f = 11; bytes raw = 20; enum E { A = 0; B = 1; } }`

// FuzzProtobuf holds the reader to the library's, by having that read the JSON back.
func FuzzProtobuf(f *testing.F) {
	f.Add([]byte("\x08\x01\x12\x01a\x1a\x02\x08\x05\x22\x02\x01\x04\x2a\x06\x08\x01\x12\x02\x48\x01\x32\x00\x38\x07\x42\x00\x50\x00\xa2\x01\x01\xff"))
	f.Add([]byte("\x2a\x00"))
	f.Add([]byte("\x28\x00"))
	source := file{text: protoSample}
	parsed, err := parseProto(source)
	if err != nil {
		f.Fatal(err)
	}
	descriptor, linkErr := protodesc.NewFile(parsed, nil)
	read, err := compileProtobuf([]file{source}, nil)
	if err := errors.Join(linkErr, err); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, gotErr := toJSON(read, append([]byte{0}, data...))
		want, back := dynamicpb.NewMessage(descriptor.Messages().Get(0)), dynamicpb.NewMessage(descriptor.Messages().Get(0))
		if !unmarshals(data, want) {
			return
		}
		if gotErr != nil { // the library passes over a field of the wrong type, but never writes one
			clean, _ := proto.Marshal(want)
			got, gotErr = toJSON(read, append([]byte{0}, clean...))
		}
		if errors.Is(gotErr, errTooDeep) {
			return
		}
		var tree any // where a map's key is repeated, the last stays
		decoder := json.NewDecoder(bytes.NewReader(got))
		decoder.UseNumber()
		err := errors.Join(gotErr, decoder.Decode(&tree))
		plain, _ := json.Marshal(tree)
		if err := errors.Join(err, protojson.Unmarshal(plain, back)); err != nil || !proto.Equal(want, back) {
			t.Fatalf("got %s, want %v: %v", got, want, err)
		}
	})
}

func unmarshals(data []byte, into proto.Message) bool {
	defer func() { _ = recover() }() // a dynamic message panics at a map's key of the wrong type
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, into) == nil
}
