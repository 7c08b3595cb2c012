package registry_test

import (
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// Each schema also serves for edges, as a topic's does.
func TestSetNodeInAvroAndProtobuf(t *testing.T) {
	avro := func(attributes string) schema {
		return schema{Text: `{"type":"record","name":"E","fields":[{"name":"op","type":{"type":"enum","name":"Op","symbols":["insert","set_node"]}},
			{"name":"src","type":["null","string"]},{"name":"dst","type":["null","string"]},
			{"name":"node","type":["null","string"]},{"name":"attributes","type":["null",` + attributes + `]}]}`}
	}
	protobuf := func(attributes string) schema {
		return proto(`import "google/protobuf/struct.proto";
			message E { Op op = 1; string src = 2; string dst = 3; string node = 4; ` + attributes + ` attributes = 5; }
			enum Op { INSERT = 0; SET_NODE = 1; }
			message A { optional string brand = 1; optional double price = 2; repeated string tags = 3; }`)
	}
	const (
		avroNode, avroEdge   = "\x02\x00\x00\x02\x06hat\x02", "\x00\x02\x02a\x02\x02b\x00\x00"
		protoNode, protoEdge = "\x00\x08\x01\x22\x03hat", "\x00\x12\x01a\x1a\x01b"
		price                = "\x00\x00\x00\x00\x00\x00\x04\x40" // 2.5
	)
	avroMap := avro(`{"type":"map","values":["null","string","double",{"type":"array","items":"string"}]}`)
	server := testbed.NewRegistry(t)
	for name, c := range map[string]struct {
		schema           schema
		node, edge, want string
	}{
		"Avro map":       {avroMap, avroNode + "\x06\x0aprice\x04" + price + "\x08tags\x06\x02\x02x\x00\x0abrand\x00\x00", avroEdge, `{"price":2.5,"tags":["x"]}`},
		"Avro empty map": {avroMap, avroNode + "\x00", avroEdge, `{}`},
		"Avro record": {
			avro(`{"type":"record","name":"A","fields":[{"name":"new","type":"boolean"},{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":1}}]}`),
			avroNode + "\x01\x02\x19", avroEdge, `{"new":true,"price":2.5}`,
		},
		"Avro JSON text":     {avro(`"string"`), avroNode + "\x0e" + `{"n":1}`, avroEdge, `{"n":1}`},
		"Protobuf message":   {protobuf("A"), protoNode + "\x2a\x0c\x11" + price + "\x1a\x01x", protoEdge, `{"price":2.5,"tags":["x"]}`},
		"Protobuf map":       {protobuf("map<string, string>"), protoNode + "\x2a\x0a\x0a\x05brand\x12\x01x", protoEdge, `{"brand":"x"}`},
		"Protobuf empty map": {protobuf("map<string, string>"), protoNode, protoEdge, `{}`},
		"Protobuf Struct":    {protobuf("google.protobuf.Struct"), protoNode + "\x2a\x14\x0a\x12\x0a\x05price\x12\x09\x11" + price, protoEdge, `{"price":2.5}`},
	} {
		t.Run(name, func(t *testing.T) {
			decoder, framing := decoderOf(open(t, server.URL)), server.Add(c.schema)
			parser := decoder.NewParser()
			var events []event.Event
			for _, data := range []string{c.node, c.edge, c.node} { // the parser knows the schema only after the first
				record := codec.Parsed{Record: codec.Record{Topic: "edges", Time: 1772366400000, Value: append(framing, data...)}}
				parser.Parse(&record)
				var err error
				events, err = decoder.DecodeParsed(events, &record)
				testbed.Must(t, err)
			}
			want := `{"op":"set_node","node":"hat","attributes":` + c.want + `}`
			if len(events) != 3 || events[1].Op != event.Insert || events[1].Src+events[1].Dst != "ab" {
				t.Fatalf("the events are %v", events)
			}
			for _, e := range []event.Event{events[0], events[2]} {
				if got := string(codec.AppendSetNode(nil, e)); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		})
	}
}
