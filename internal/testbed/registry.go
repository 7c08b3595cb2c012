package testbed

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/encoding/protowire"

	"example.com/treeline/event"
)

// Schema is a schema as a registry gives it.
type Schema struct {
	ID         int         `json:"id"`
	Subject    string      `json:"subject"`
	Version    int         `json:"version"`
	Type       string      `json:"schemaType,omitempty"`
	Text       string      `json:"schema"`
	References []Reference `json:"references,omitempty"`
}

// Reference names a schema that another needs.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Registry answers the two requests of Confluent's API that a reader makes.
type Registry struct {
	URL      string
	Requests atomic.Int64
	Fault    atomic.Pointer[http.HandlerFunc] // answers in its place while it is set

	mu      sync.Mutex
	schemas []Schema
}

// NewRegistry starts one, without TLS.
func NewRegistry(t testing.TB) *Registry {
	r := new(Registry)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Add registers a schema under the next id, and returns the five bytes that its records start with.
func (r *Registry) Add(s Schema) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.ID = len(r.schemas) + 1
	r.schemas = append(r.schemas, s)
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(s.ID))[:5:5]
}

// FailWith makes every answer this one. The status 0 ends that.
func (r *Registry) FailWith(status int, body string) {
	if status == 0 {
		r.Fault.Store(nil)
		return
	}
	r.Fault.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })))
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.Requests.Add(1)
	if fault := r.Fault.Load(); fault != nil {
		(*fault)(w, request)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.schemas {
		if path := request.URL.Path; path == fmt.Sprint("/schemas/ids/", s.ID) || path == fmt.Sprintf("/subjects/%s/versions/%d", s.Subject, s.Version) {
			_ = json.NewEncoder(w).Encode(s)
			return
		}
	}
	http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
}

// Formats are the names that [Registry.Encoder] takes.
var Formats = []string{"json", "avro", "protobuf"}

// Encoder registers a schema of edges, and returns what writes an insert or a delete in it. "json" has no schema.
func (r *Registry) Encoder(t testing.TB, format string) func(event.Event) []byte {
	switch format {
	case "avro":
		return r.avroEncoder(t)
	case "protobuf":
		return r.protobufEncoder()
	}
	return func(e event.Event) []byte {
		value, err := json.Marshal(struct {
			Src    string  `json:"src"`
			Dst    string  `json:"dst"`
			Op     string  `json:"op,omitempty"`
			Weight float64 `json:"weight,omitempty"`
			Time   int64   `json:"ts,omitempty"`
		}{e.Src, e.Dst, map[event.Op]string{event.Delete: "delete"}[e.Op], ownWeight(e), e.Time})
		Must(t, err)
		return value
	}
}

// ownWeight is 0 for the default, which producers leave out.
func ownWeight(e event.Event) float64 {
	if e.Weight == 1 {
		return 0
	}
	return e.Weight
}

func (r *Registry) avroEncoder(t testing.TB) func(event.Event) []byte {
	const text = `{"type": "record", "name": "Edge", "fields": [
		{"name": "src", "type": "string"}, {"name": "dst", "type": "string"},
		{"name": "op", "type": {"type": "enum", "name": "Op", "symbols": ["INSERT", "DELETE"]}},
		{"name": "weight", "type": ["null", "double"]},
		{"name": "ts", "type": ["null", {"type": "long", "logicalType": "timestamp-millis"}]}]}`
	type edge struct {
		Src    string     `avro:"src"`
		Dst    string     `avro:"dst"`
		Op     int        `avro:"op"`
		Weight *float64   `avro:"weight"`
		Time   *time.Time `avro:"ts"`
	}
	schema, framing := avro.MustParse(text), r.Add(Schema{Text: text})
	return func(e event.Event) []byte {
		row := edge{Src: e.Src, Dst: e.Dst, Op: int(e.Op)}
		if ownWeight(e) != 0 {
			row.Weight = &e.Weight
		}
		if e.Time != 0 {
			row.Time = new(time.UnixMilli(e.Time))
		}
		value, err := schema.AppendEncode(framing, &row)
		Must(t, err)
		return value
	}
}

func (r *Registry) protobufEncoder() func(event.Event) []byte {
	framing := r.Add(Schema{Type: "PROTOBUF", Text: `syntax = "proto3";
		import "google/protobuf/timestamp.proto";
		message Edge { string src = 1; string dst = 2; Op op = 3; double weight = 4; google.protobuf.Timestamp ts = 5; }
		enum Op { INSERT = 0; DELETE = 1; }`})
	return func(e event.Event) []byte {
		value := append(framing, 0) //nolint:gocritic // framing has no room, so this copies it
		value = protowire.AppendString(protowire.AppendTag(value, 1, protowire.BytesType), e.Src)
		value = protowire.AppendString(protowire.AppendTag(value, 2, protowire.BytesType), e.Dst)
		if e.Op == event.Delete {
			value = protowire.AppendVarint(protowire.AppendTag(value, 3, protowire.VarintType), 1)
		}
		if ownWeight(e) != 0 {
			value = protowire.AppendFixed64(protowire.AppendTag(value, 4, protowire.Fixed64Type), math.Float64bits(e.Weight))
		}
		if e.Time != 0 {
			at := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(e.Time/1000))
			at = protowire.AppendVarint(protowire.AppendTag(at, 2, protowire.VarintType), uint64(e.Time%1000*1e6))
			value = protowire.AppendBytes(protowire.AppendTag(value, 5, protowire.BytesType), at)
		}
		return value
	}
}

// SendEncoded produces inserts and deletes as [Deployment.Send] does, in the format of an encoder.
func (d *Deployment) SendEncoded(encode func(event.Event) []byte, events ...event.Event) {
	d.t.Helper()
	records := make([]*kgo.Record, len(events))
	for i, e := range events {
		records[i] = &kgo.Record{Topic: d.inputs()[0], Partition: -1, Key: []byte(min(e.Src, e.Dst) + " " + max(e.Src, e.Dst)), Value: encode(e)}
	}
	d.Kafka.Produce(records...)
}
