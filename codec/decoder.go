package codec

import (
	"fmt"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// Record is a record of an input topic.
type Record struct {
	Topic      string
	Partition  int
	Key, Value []byte // a Value of no bytes is a tombstone
	Time       int64  // the record's timestamp in Unix milliseconds; 0 or less where it has none
}

// Decoder turns records into events: plain JSON under the user's field names, and Debezium's changes.
// It remembers which edge each table row made, so it must see each record once, a partition's in order.
// One goroutine at a time may use it.
type Decoder struct {
	options Options
	ops     *Ops
	// A row's columns are looked up inside the wrapper and the envelope, whether or not the paths name those.
	plain, columns fields
	rows           *rowTable

	value, key, before object // reused from record to record
	valueJSON, keyJSON []byte
	schemaName         string
}

type fields struct{ src, dst, op, weight, time, deleted path }

func newFields(cfg *config.Records, outer ...string) fields {
	inner := func(dotted string) path {
		for _, name := range outer {
			dotted = strings.TrimPrefix(dotted, name+".")
		}
		return newPath(dotted)
	}
	return fields{inner(cfg.SrcField), inner(cfg.DstField), inner(cfg.OpField), inner(cfg.WeightField), inner(cfg.TimeField), inner(cfg.DeletedField)}
}

// NewDecoder returns a decoder that has seen no row.
func NewDecoder(options Options) *Decoder {
	d := &Decoder{options: options, ops: NewOps(options.Records)}
	d.plain = newFields(&options.Records)
	d.columns = newFields(&options.Records, "payload", "after")
	d.rows = newRowTable(&d.options)
	return d
}

// Decode appends the record's events to events: mostly one, but a change to a row may give none or several.
// On an error, which is the cause for its dead letter unless it is temporary, it appends nothing and remembers nothing.
// It keeps no reference to the record's bytes.
func (d *Decoder) Decode(events []event.Event, record Record) ([]event.Event, error) {
	if err := d.fromRegistry(&record); err != nil {
		return events, err
	}
	if len(record.Value) == 0 || string(record.Value) == "null" {
		return d.decodeTombstone(events, record)
	}
	text, err := parseObject(record.Value)
	if err != nil {
		return events, err
	}
	d.value.split(text)
	schema, wrapped := d.value.unwrap()
	switch {
	case wrapped && len(d.value) == 0:
		return d.decodeTombstone(events, record)
	case d.isEnvelope():
		return d.decodeEnvelope(events, record, schema)
	case d.isFlatRow(record, schema):
		return d.decodeFlatRow(events, record, schema)
	}
	names := &d.plain
	if wrapped {
		names = &d.columns
	}
	e, err := d.decodeEdge(names, schema, record.Time, record.Time)
	if err != nil {
		return events, err
	}
	return append(events, e), nil
}

// fromRegistry replaces a key and a value that are in a schema registry's format with their JSON.
func (d *Decoder) fromRegistry(record *Record) (err error) {
	d.schemaName = ""
	if d.options.Schemas == nil {
		return nil
	}
	if hasSchemaID(record.Value) && len(record.Value) <= MaxRecordBytes {
		d.valueJSON, d.schemaName, err = d.options.Schemas.AppendJSON(d.valueJSON[:0], record.Value)
		if err != nil {
			return err
		}
		record.Value = d.valueJSON
	}
	if hasSchemaID(record.Key) && len(record.Key) <= MaxRecordBytes {
		d.keyJSON, _, err = d.options.Schemas.AppendJSON(d.keyJSON[:0], record.Key)
		if IsTemporary(err) {
			return err
		}
		if err == nil { // a number in binary starts with a zero too
			record.Key = d.keyJSON
		}
	}
	return nil
}

// decodeEdge reads d.value. The event happened at the time implied, unless it has its own.
func (d *Decoder) decodeEdge(names *fields, schema raw, implied, reference int64) (e event.Event, err error) {
	if word := d.value.find(&names.op); !word.isNull() {
		action, err := d.ops.Parse(word.text())
		if err != nil {
			return e, err
		}
		e.Op = action.Op
	}
	if e.Src, e.Dst, err = d.ends(d.value, names); err != nil {
		return e, err
	}
	if deleted := d.value.find(&names.deleted); deleted != "" && IsSet(deleted.text()) {
		e.Op = event.Delete
	}
	if e.Op == event.Insert {
		if e.Weight, err = decodeWeight(d.value.find(&names.weight), names.weight.whole, schema); err != nil {
			return e, err
		}
	}
	e.Time = max(implied, 0)
	if text := d.value.find(&names.time).text(); text != "" {
		if e.Time, err = ParseTime(text); err != nil {
			return e, err
		}
	}
	e.Time, err = d.options.BoundTime(e.Time, reference)
	return e, err
}

// ends returns the ids of the two ends, with their prefixes.
func (d *Decoder) ends(o object, names *fields) (src, dst string, err error) {
	if src, err = decodeID(o.find(&names.src), d.options.Records.SrcPrefix); err != nil {
		return "", "", fmt.Errorf("field %q (%sSRC_FIELD): %w", names.src.whole, config.Prefix, err)
	}
	if dst, err = decodeID(o.find(&names.dst), d.options.Records.DstPrefix); err != nil {
		return "", "", fmt.Errorf("field %q (%sDST_FIELD): %w", names.dst.whole, config.Prefix, err)
	}
	return src, dst, nil
}

func decodeID(value raw, prefix string) (string, error) {
	id, err := value.id()
	if err != nil {
		return "", err
	}
	if id != "" {
		id = prefix + id
	}
	return id, event.CheckID(id)
}
