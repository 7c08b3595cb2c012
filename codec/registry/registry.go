// Package registry reads records in the wire format of Confluent's schema registry, as Avro, Protobuf or JSON Schema,
// and gives them to package codec as JSON.
//
// A record is read with the schema that wrote it and its fields are found by name, so schemas may evolve in any way.
// Libraries fetch and parse the schemas. The bytes of a record are walked here, straight into JSON, because decoding
// into maps or dynamic messages takes several times as long as all else that is done with an event.
package registry

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/treeline/codec"
)

// A schema past these limits is refused, and its records with it.
const (
	MaxSchemaBytes = 1 << 20 // with all that it refers to
	MaxReferences  = 100     // direct and indirect
)

// Options say where the registry is.
type Options struct {
	URLs []string // of the same registry; they are tried in turn

	Username string
	Password func() string // asked for each request, so that it can change
	TLS      *tls.Config   // nil trusts the system's roots

	// ZeroIsUnset names the fields whose 0 stands for no value, where Protobuf cannot tell the two apart.
	ZeroIsUnset []string
}

// Registry is a [codec.Schemas]. One goroutine at a time may use it.
type Registry struct {
	client      *client
	zeroIsUnset []string

	schemas     map[int32]*entry
	cachedBytes int
	out         writer
}

// format appends the JSON of a record, given without its five bytes of framing, and returns its schema's name.
type format func(out *writer, data []byte) (name string, err error)

// entry is a schema, or the reason that there is none.
type entry struct {
	format format
	err    error

	misses  int // how often the registry has not known it
	retryAt time.Time
}

// New asks nothing of the registry yet. Its requests end when ctx does.
func New(ctx context.Context, options Options) (*Registry, error) {
	c, err := newClient(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Registry{client: c, zeroIsUnset: options.ZeroIsUnset, schemas: map[int32]*entry{}}, nil
}

// Ping reports whether the registry answers, and accepts the credentials.
func (r *Registry) Ping() error { return r.client.ping() }

// AppendJSON implements [codec.Schemas]. A schema is fetched once, so its records need no registry after that.
func (r *Registry) AppendJSON(dst, data []byte) (json []byte, name string, err error) {
	if len(data) < 5 || data[0] != 0 {
		return dst, "", errNoFraming
	}
	id := int32(binary.BigEndian.Uint32(data[1:]))
	format, err := r.formatOf(id)
	if err == nil {
		r.out.reset(dst)
		name, err = format(&r.out, data[5:])
	}
	if err != nil {
		return dst, "", fmt.Errorf("schema %d: %w", id, err)
	}
	return r.out.json, name, nil
}

func (r *Registry) formatOf(id int32) (format, error) {
	known := r.schemas[id]
	if known != nil && (known.misses == 0 || time.Now().Before(known.retryAt)) {
		return known.format, known.err
	}
	schema, err := r.client.fetch(id)
	if codec.IsTemporary(err) {
		return nil, err
	}
	e := &entry{err: err}
	switch {
	case err == nil:
		e.format, e.err = compile(schema, r.zeroIsUnset)
	case isNotFound(err):
		// The id may be registered later, so ask again; but not for each record of a flood.
		const eagerMisses = 10
		e.misses = 1
		if known != nil {
			e.misses += known.misses
		}
		if e.misses > eagerMisses {
			e.retryAt = time.Now().Add(time.Second)
		}
	}
	r.remember(id, e, schema.bytes)
	return e.format, e.err
}

func (r *Registry) remember(id int32, e *entry, size int) {
	const maxEntries, maxBytes = 10_000, 64 << 20
	if len(r.schemas) >= maxEntries || r.cachedBytes > maxBytes {
		clear(r.schemas)
		r.cachedBytes = 0
	}
	r.schemas[id] = e
	r.cachedBytes += size
}

func compile(s schema, zeroIsUnset []string) (f format, err error) {
	defer func() {
		if cause := recover(); cause != nil { // one schema must not stop the stream for good
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			f, err = nil, fmt.Errorf("it cannot be read as %s: %.300s", s.kind, err.Error())
		}
	}()
	switch s.kind {
	case sr.TypeProtobuf:
		return compileProtobuf(s.files, zeroIsUnset)
	case sr.TypeJSON:
		return compileJSONSchema(s.files)
	}
	return compileAvro(s.files)
}
