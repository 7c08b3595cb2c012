package registry_test

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/codec/registry"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

type schema = testbed.Schema

// fixtures serves the schemas that Confluent's Python client registered, and returns the records that it wrote, by
// topic. See testdata/generate.py. With asText, Protobuf's schemas are .proto files, as a real registry gives them.
func fixtures(t testing.TB, asText bool) (*testbed.Registry, map[string][]codec.Record) {
	data, err := os.ReadFile("testdata/records.json")
	testbed.Must(t, err)
	var file struct {
		Schemas []struct {
			schema
			Source string
		}
		Records map[string][]codec.Record
	}
	testbed.Must(t, json.Unmarshal(data, &file))
	server := testbed.NewRegistry(t)
	for _, s := range file.Schemas {
		if asText && s.Source != "" {
			text, err := os.ReadFile(filepath.Join("testdata", s.Source))
			testbed.Must(t, err)
			s.Text = string(text)
		}
		server.Add(s.schema)
	}
	return server, file.Records
}

func open(t testing.TB, urls ...string) *registry.Registry {
	r, err := registry.New(t.Context(), registry.Options{URLs: urls, ZeroIsUnset: []string{"weight", "ts"}})
	testbed.Must(t, err)
	return r
}

func decoderOf(r *registry.Registry) *codec.Decoder {
	options := codec.OptionsOf(config.Default())
	options.Schemas = r
	return codec.NewDecoder(options)
}

func TestRecordsOfConfluentsClientGiveTheirEdges(t *testing.T) {
	const (
		plain = `map[7>hat:1@0 9223372036854775807>a "b":2.5@1774612800250]`
		table = "map[ann>dee:1@1774569600000]"
	)
	for _, asText := range []bool{false, true} {
		server, topics := fixtures(t, asText)
		for topic, want := range map[string]string{
			"avro": plain, "protobuf": plain, "json": plain, "json-decimal": "map[a>b:2.5@0]",
			"avro-debezium": table, "protobuf-debezium": table, "json-debezium": table, "avro-flat": table,
		} {
			decoder, edges, deletes := decoderOf(open(t, server.URL)), map[string]string{}, 0
			for i, record := range topics[topic] {
				record.Topic = topic
				events, err := decoder.Decode(nil, record)
				if err != nil {
					t.Fatalf("%s, record %d: %v", topic, i, err)
				}
				for _, e := range events {
					if pair := e.Src + ">" + e.Dst; e.Op == event.Insert {
						edges[pair] = fmt.Sprint(e.Weight, "@", e.Time)
					} else if edges[pair] != "" {
						delete(edges, pair)
						deletes++
					}
				}
			}
			if got := fmt.Sprint(edges); got != want || deletes == 0 && len(topics[topic]) > 1 {
				t.Errorf("%s gave %s after %d deletes, want %s", topic, got, deletes, want)
			}
		}
	}
}

func TestEveryTypeAsJSON(t *testing.T) {
	for _, asText := range []bool{false, true} {
		server, topics := fixtures(t, asText)
		for topic, want := range map[string]string{
			"avro-types": `shop.Types {"pair":{"a":{"id":1},"b":{"id":-2}},"user":{"id":3},"flag":true,"single":0.1,"raw":"AP8=","price":-2.5,` +
				`"number":10000000000000000000,"uuid":"00000000-0000-0000-0000-000000000abc","day":"1969-12-31T00:00:00Z",` +
				`"local":"2026-03-27T12:00:00.25Z","tags":["a\u000a",""],"counts":{"x":1,"y":null},"chain":{"next":{"next":null}}}`,
			"protobuf-types": `shop.Outer.Types {"old":{"src":-1,"dst":null,"note":"none"},"small":-3,"large":18446744073709551615,"single":0.1,` +
				`"raw":"AP8=","numbers":[1,-2],"counts":{"5":"x"},"id":null,"name":"n","score":0,"extra":{"k":[1,"v"]},` +
				`"chain":{"chain":{"chain":null}},"flag":null}`,
		} {
			got, name, err := open(t, server.URL).AppendValue(nil, "edges", topics[topic][0].Value)
			if err != nil || name+" "+string(got) != want {
				t.Errorf("%s gave %s %s, %v", topic, name, got, err)
			}
		}
	}
}

func proto(text string) schema { return schema{Type: "PROTOBUF", Text: `syntax = "proto3"; ` + text} }

func TestRecordsWrittenByHand(t *testing.T) {
	const connect = `package db.t;
		import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "google/type/date.proto"; import "google/type/month.proto";
		option (confluent.file_meta) = {doc: "x"};
		message Value {
			confluent.type.Decimal id = 1 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}];
			.google.type.Date day = 2; google.type.Month month = 3; double weight = 4;
		}`
	server := testbed.NewRegistry(t)
	r := open(t, server.URL)
	for _, c := range []struct {
		schema     schema
		data, want string
	}{
		{proto(connect), "\x00\x0a\x06\x0a\x02\x00\xfa\x18\x02\x12\x07\x08\xea\x0f\x10\x03\x18\x1b\x18\x03", `{"id":2.5,"day":"2026-03-27","month":3,"weight":0}`},
		// Out of order, with an unknown field, a repeat, a message in two parts, and a oneof that is set twice.
		{proto("message M { int32 a = 1; M m = 2; oneof o { int32 x = 3; int32 y = 4; } }"), "\x00\x20\x01\x12\x02\x08\x05\x48\x01\x08\x01\x08\x02\x18\x07\x12\x02\x20\x06",
			`{"a":2,"m":{"a":5,"m":null,"x":null,"y":6},"x":7,"y":null}`},
		{proto("enum E { option allow_alias = true; A = 0; B = 0; } message M { E e = 1; repeated E all = 2; }"), "\x00\x10\x00\x10\x09", `{"e":"A","all":["A",9]}`},
		{schema{Text: `{"type":"array","items":"int"}`}, "\x03\x04\x02\x04\x02\x06\x00", "[1,2,3]"},
		{schema{Text: `{"type":"record","name":"my-db.R","fields":[{"name":"default","type":"string","default":null}]}`}, "\x02a", `{"default":"a"}`},
		{schema{Text: `{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`}, "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01", `"9999-12-31T23:59:59.775807Z"`},
		{schema{Text: `{"type":"bytes","logicalType":"big-decimal"}`}, "\x06\x02\x19\x02", "2.5"},
		{schema{Text: `{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`}, strings.Repeat("\x11", 16), `"11111111-1111-1111-1111-111111111111"`},
		{schema{Text: `"bytes"`}, "\x00\xff", `"AP8="`},
		{schema{Text: `"double"`}, "\x00\x00\x00\x00\x00\x00\xb0\x43", "1.152921504606847e+18"},
	} {
		got, _, err := r.AppendValue([]byte("x"), "edges", append(server.Add(c.schema), c.data...))
		if err != nil || string(got) != "x"+c.want {
			t.Errorf("%.80s gave %s, %v", c.schema.Text, got, err)
		}
	}
}

func TestBadRecordsAndSchemasAreRefusedForGood(t *testing.T) {
	server := testbed.NewRegistry(t)
	decoder := decoderOf(open(t, server.URL))
	const edge = `{"type":"record","name":"E","fields":[{"name":"src","type":"string"},{"name":"dst","type":"string"}]}`
	// Each type holds the one before it twice, so the last is 2^40 empty records in no bytes.
	doubling := `{"type":"record","name":"R0","fields":[]}`
	for i := 1; i <= 40; i++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, i, doubling, i-1)
	}
	var nested []byte
	for range 200 {
		nested = append(binary.AppendUvarint([]byte{0x0a}, uint64(len(nested))), nested...)
	}
	var many []testbed.Reference
	for i := range registry.MaxReferences + 1 {
		server.Add(schema{Subject: fmt.Sprint(i), Version: 1, Type: "JSON", Text: "{}"})
		many = append(many, testbed.Reference{Name: fmt.Sprint(i), Subject: fmt.Sprint(i), Version: 1})
	}
	for _, c := range []struct {
		schema      schema
		data, cause string
	}{
		{schema{Text: edge}, "\x02a\x04b", "cut short"},
		{schema{Text: edge}, "\x02a\x02b\x00", "not written with this schema"},
		{schema{Text: edge}, "\x02a\x02\xff", "UTF-8"},
		{schema{Text: `{"type":"array","items":"null"}`}, "\xfe\xff\xff\xff\xff\xff\xff\xff\x7f", "longer than the limit"},
		{schema{Text: doubling}, "", "longer than the limit"},
		{schema{Text: `{"type":"record","name":"L","fields":[{"name":"l","type":["null","L"]}]}`}, strings.Repeat("\x02", 200) + "\x00", "nested deeper"},
		{schema{Text: strings.Repeat(`{"type":"array","items":`, 1000) + `"int"` + strings.Repeat("}", 1000)}, "\x00", "nested deeper"},
		{schema{Text: `{"type":"bytes","logicalType":"decimal","precision":5}`}, "\xa0\x1f" + strings.Repeat("1", 2000), "a decimal is past"},
		{schema{Text: `"Missing"`}, "", "cannot be read as AVRO"},
		{schema{Text: edge + strings.Repeat(" ", registry.MaxSchemaBytes)}, "", "past the limit"},
		{schema{Text: edge + strings.Repeat(" ", 9*registry.MaxSchemaBytes)}, "", "past the limit"},
		{schema{Type: "JSON", Text: "{}", References: many}, "{}", "past the limit"},
		{schema{Text: edge, References: []testbed.Reference{{Name: "X", Subject: "gone", Version: 1}}}, "", `version 1 of "gone"`},
		{schema{Type: "JSON", Text: "{}"}, "{", "malformed JSON"},
		{proto("message M { M m = 1; }"), "\x00" + string(nested), "nested deeper"},
		{proto("message M { string src = 1; }"), "\x00\x08\x01", "not written with this schema"},
		{proto("message M { string src = 1; }"), "\x02\x02", "not written with this schema"},
		{proto("message M {"), "\x00", "cannot be read as PROTOBUF"},
		{proto(strings.Repeat("message M {", 20_000) + strings.Repeat("}", 20_000)), "\x00", "cannot be read as PROTOBUF"},
		{schema{Type: "PROTOBUF", Text: base64.StdEncoding.EncodeToString([]byte("\xff\xff"))}, "\x00", "cannot be read as PROTOBUF"},
	} {
		_, err := decoder.Decode(nil, codec.Record{Value: append(server.Add(c.schema), c.data...)})
		if err == nil || codec.IsTemporary(err) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.80s gave %v, want an error with %q", c.schema.Text, err, c.cause)
		}
	}
}

func TestOnlyTheRegistrysOwnWordCondemnsARecord(t *testing.T) {
	server := testbed.NewRegistry(t)
	known, fresh := append(server.Add(schema{Text: `"int"`}), 2), append(server.Add(schema{Text: `"long"`}), 4)
	r := open(t, server.URL)
	read := func(data []byte) error {
		_, _, err := r.AppendValue(nil, "edges", data)
		return err
	}
	testbed.Must(t, read(known))
	for _, fault := range []struct {
		status int
		body   string
	}{
		{500, `{"error_code":50001}`}, {503, ""}, {429, ""}, {401, ""}, {403, `{"error_code":40301}`},
		{404, "no backend"}, {404, `{"error_code":404}`}, {200, "<html>"}, {200, "{}"},
	} {
		server.FailWith(fault.status, fault.body)
		err := read(fresh)
		if !codec.IsTemporary(err) || errors.Is(err, registry.ErrDenied) != (fault.status == 401 || fault.status == 403) || r.Ping() == nil {
			t.Errorf("%v gave %v", fault, err)
		}
		testbed.Must(t, read(known))
	}
	server.Fault.Store(new(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })))
	if err := read(fresh); !codec.IsTemporary(err) {
		t.Errorf("a broken connection gave %v", err)
	}
	server.FailWith(0, "")
	testbed.Must(t, errors.Join(read(fresh), r.Ping()))

	later := []byte{0, 0, 0, 0, 3, 2}
	if err := read(later); err == nil || codec.IsTemporary(err) {
		t.Errorf("an unknown id gave %v", err)
	}
	server.Add(schema{Text: `"int"`})
	testbed.Must(t, read(later))

	before := server.Requests.Load()
	for range 1000 {
		_ = read([]byte{0, 0, 0, 0, 9, 0, 0, 7})
	}
	if asked := server.Requests.Load() - before; asked > 100 {
		t.Errorf("a flood of one unknown id made %d requests", asked)
	}
}

func TestAnotherServerTakesOver(t *testing.T) {
	first, second := testbed.NewRegistry(t), testbed.NewRegistry(t)
	record := append(second.Add(schema{Text: `"int"`}), 2)
	for _, status := range []int{0, 503} { // the first lags behind, and then is away
		first.FailWith(status, "")
		if got, _, err := open(t, first.URL, second.URL).AppendValue(nil, "edges", record); err != nil || string(got) != "1" {
			t.Errorf("got %s, %v", got, err)
		}
	}
	if _, _, err := open(t, first.URL, second.URL).AppendValue(nil, "edges", []byte{0, 0, 0, 0, 9}); !codec.IsTemporary(err) {
		t.Errorf("with the server that may know the schema away: %v", err)
	}
}

func FuzzRecords(f *testing.F) {
	server, topics := fixtures(f, true)
	for _, records := range topics {
		for _, record := range records {
			f.Add(record.Key, record.Value)
		}
	}
	r := open(f, server.URL)
	f.Fuzz(func(t *testing.T, key, value []byte) {
		events, _ := decoderOf(r).Decode(nil, codec.Record{Topic: "t", Key: key, Value: value})
		for _, e := range events {
			if e.Op == event.Insert && errors.Join(event.CheckID(e.Src), event.CheckID(e.Dst), event.CheckWeight(e.Weight)) != nil {
				t.Fatalf("invalid event %v", e)
			}
		}
	})
}

func TestParsersReadTheRecordsOfKnownSchemas(t *testing.T) {
	server := testbed.NewRegistry(t)
	for _, format := range testbed.Formats {
		encode, decoder := server.Encoder(t, format), decoderOf(open(t, server.URL))
		parsed := make([]codec.Parsed, 4000)
		for i := range parsed {
			parsed[i].Record = codec.Record{Value: encode(event.Event{Src: fmt.Sprint(i), Dst: "x", Weight: 2}), Time: 1774612800250}
		}
		_, err := decoder.Decode(nil, parsed[0].Record)
		testbed.Must(t, err)
		var parsers sync.WaitGroup
		for some := range slices.Chunk(parsed, 2000) {
			parsers.Go(func() {
				parser := decoder.NewParser()
				for i := range some {
					parser.Parse(&some[i])
				}
			})
		}
		parsers.Wait()
		plain := codec.NewDecoder(codec.OptionsOf(config.Default())) // it has no registry
		for i := range parsed {
			if events, err := plain.DecodeParsed(nil, &parsed[i]); err != nil || events[0].Src != fmt.Sprint(i) || events[0].Weight != 2 {
				t.Fatalf("%s record %d gave %v, %v", format, i, events, err)
			}
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	server := testbed.NewRegistry(b)
	for _, format := range testbed.Formats {
		b.Run(format, func(b *testing.B) {
			record := codec.Record{Value: server.Encoder(b, format)(event.Event{Src: "123456", Dst: "234567", Weight: 2.5, Time: 1774612800250})}
			decoder := decoderOf(open(b, server.URL))
			var events []event.Event
			for b.Loop() {
				events, _ = decoder.Decode(events[:0], record)
			}
			if len(events) != 1 {
				b.Fatal("the record was not read")
			}
		})
	}
}
