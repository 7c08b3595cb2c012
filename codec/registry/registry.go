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
	"errors"
	"fmt"
	"sync"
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

// Registry is a [codec.SharedSchemas]. One goroutine at a time may use it, but for Known.
type Registry struct {
	client      *client
	zeroIsUnset []string

	schemas     map[address]*entry
	cachedBytes int
	out         writer

	formats *sync.Map // those of the schemas that could be compiled, by address
}

// format appends the JSON of a record, given without its five bytes of framing, and returns its schema's name.
type format func(out *writer, data []byte) (name string, err error)

// address finds a schema. Each context of a registry has ids of its own, so an id means something only with a subject.
type address struct {
	topic string
	isKey bool
	id    int32
}

// subject is as the serializers name it by default. Where they name it otherwise, a registry goes by the id alone.
func (a address) subject() string {
	if a.isKey {
		return a.topic + "-key"
	}
	return a.topic + "-value"
}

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
	return &Registry{client: c, zeroIsUnset: options.ZeroIsUnset, schemas: map[address]*entry{}, formats: new(sync.Map)}, nil
}

// Known implements [codec.SharedSchemas].
func (r *Registry) Known() codec.Schemas {
	return &Registry{schemas: map[address]*entry{}, formats: r.formats}
}

// Ping reports whether the registry answers, and accepts the credentials.
func (r *Registry) Ping() error { return r.client.ping() }

// AppendValue implements [codec.Schemas]. A schema is fetched once, so its records need no registry after that.
func (r *Registry) AppendValue(dst []byte, topic string, data []byte) (json []byte, name string, err error) {
	return r.appendJSON(dst, address{topic: topic}, data)
}

// AppendKey implements [codec.Schemas].
func (r *Registry) AppendKey(dst []byte, topic string, data []byte) (json []byte, err error) {
	json, _, err = r.appendJSON(dst, address{topic: topic, isKey: true}, data)
	return json, err
}

func (r *Registry) appendJSON(dst []byte, at address, data []byte) (json []byte, name string, err error) {
	if len(data) < 5 || data[0] != 0 {
		return dst, "", errNoFraming
	}
	at.id = int32(binary.BigEndian.Uint32(data[1:]))
	const longBytes, uuidBytes = 8, 16
	format, err := r.formatOf(at, at.isKey && (len(data) == longBytes || len(data) == uuidBytes))
	if err == nil {
		r.out.reset(dst)
		name, err = format(&r.out, data[5:])
	}
	if err != nil {
		return dst, "", fmt.Errorf("schema %d: %w", at.id, err)
	}
	return r.out.json, name, nil
}

// formatOf takes mayBeNumber for a key that has the size of a number in binary, and so may only seem to have an id.
func (r *Registry) formatOf(at address, mayBeNumber bool) (format, error) {
	if at.id <= 0 { // the start of a small number in binary
		return nil, errNotFound
	}
	known := r.schemas[at]
	if known != nil && known.misses == 0 {
		return known.format, known.err
	}
	if r.client == nil {
		shared, found := r.formats.Load(at)
		if !found {
			return nil, errNotFound
		}
		r.schemas[at] = &entry{format: shared.(format)}
		return shared.(format), nil
	}
	missAt := at
	if mayBeNumber { // each may seem to have another id, so their misses count together
		missAt.id = 0
		known = r.schemas[missAt]
	}
	if known != nil && time.Now().Before(known.retryAt) {
		return nil, known.err
	}
	schema, err := r.client.fetch(at.subject(), at.id)
	if mayBeNumber && errors.Is(err, errForbidden) {
		err = errNotFound
	} else if !at.isKey {
		err = r.client.unknownOrDenied(at.subject(), at.id, err)
	}
	e := &entry{err: err}
	switch {
	case codec.IsTemporary(err):
		return nil, err
	case err == nil:
		e.format, e.err = compile(schema, r.zeroIsUnset)
	case isNotFound(err):
		// The id may be registered later, so ask again; but not for each record of a flood.
		const eagerMisses = 10
		at, e.misses = missAt, 1
		if known != nil {
			e.misses += known.misses
		}
		if e.misses > eagerMisses {
			e.retryAt = time.Now().Add(time.Second)
		}
	}
	r.remember(at, e, schema.bytes)
	return e.format, e.err
}

func (r *Registry) remember(at address, e *entry, size int) {
	const maxEntries, maxBytes = 10_000, 64 << 20
	if len(r.schemas) >= maxEntries || r.cachedBytes > maxBytes {
		clear(r.schemas)
		r.formats.Clear()
		r.cachedBytes = 0
	}
	r.schemas[at] = e
	if e.format != nil {
		r.formats.Store(at, e.format)
	}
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
