package codec

import (
	"errors"

	"example.com/treeline/config"
)

// Schemas turns a key or a value in a schema registry's wire format into JSON.
type Schemas interface {
	// AppendValue appends data, which starts with the magic byte and the schema's id, as plain JSON: unions
	// unwrapped, enums by name, decimals as numbers, and dates and timestamps in ISO 8601. It also returns the
	// schema's full name. An error that may pass, such as an outage of the registry, comes from [Temporary].
	AppendValue(dst []byte, topic string, data []byte) (json []byte, name string, err error)
	// AppendKey does the same for a key. After an error that is not temporary, the key is taken as it is.
	AppendKey(dst []byte, topic string, data []byte) (json []byte, err error)
}

// SharedSchemas lets parsers read the records whose schemas have been fetched.
type SharedSchemas interface {
	Schemas
	// Known returns a reader for one more goroutine, which asks no registry. Any goroutine may call it.
	Known() Schemas
}

var errNoRegistry = errors.New("the record has the framing of a schema registry (Avro, Protobuf or JSON Schema), and " +
	config.Prefix + "SCHEMA_REGISTRY_URL is not set")

// hasSchemaID reports whether data starts as a schema registry's serializers write it.
func hasSchemaID[T string | []byte](data T) bool { return len(data) >= 5 && data[0] == 0 }

// TemporaryError says that nothing is known to be wrong with a record, but that it cannot be decoded now.
// The decoder is as it was before the call.
type TemporaryError struct{ Err error }

func (e *TemporaryError) Error() string { return e.Err.Error() }
func (e *TemporaryError) Unwrap() error { return e.Err }

// Temporary marks an error as one that may pass.
func Temporary(err error) error { return &TemporaryError{err} }

// IsTemporary reports whether the record that gave err should be decoded again later.
func IsTemporary(err error) bool {
	_, temporary := errors.AsType[*TemporaryError](err)
	return temporary
}
