package event

import (
	"errors"
	"fmt"
	"strings"

	"example.com/treeline/config"
)

// Record is a record of an input topic.
type Record struct {
	Topic      string
	Key, Value []byte // a Value of no bytes is a tombstone
	Time       int64  // the record's timestamp in Unix milliseconds; 0 or less where it has none
}

// Decoder turns records into events: plain JSON under the user's field names, and Debezium's changes.
// It remembers which edge each table row made, so it must see each record once, a partition's in order.
// One goroutine at a time may use it.
type Decoder struct {
	cfg *config.Config
	// A row's columns are looked up inside the wrapper and the envelope, whether or not the paths name those.
	plain, columns fields
	rows           *rowTable

	value, key, before object // reused from record to record
}

type fields struct{ src, dst, op, weight, time, deleted path }

func newFields(cfg *config.Config, outer ...string) fields {
	inner := func(dotted string) path {
		for _, name := range outer {
			dotted = strings.TrimPrefix(dotted, name+".")
		}
		return newPath(dotted)
	}
	return fields{inner(cfg.SrcField), inner(cfg.DstField), inner(cfg.OpField), inner(cfg.WeightField), inner(cfg.TimeField), inner(cfg.DeletedField)}
}

// NewDecoder returns a decoder that has seen no row.
func NewDecoder(cfg *config.Config) *Decoder {
	return &Decoder{cfg: cfg, plain: newFields(cfg), columns: newFields(cfg, "payload", "after"), rows: newRowTable(cfg)}
}

// Decode appends the record's events to events: mostly one, but a change to a row may give none or several.
// On an error, which is the cause to park the record with, it appends nothing and remembers nothing.
// It keeps no reference to the record's bytes.
func (d *Decoder) Decode(events []Event, record Record) ([]Event, error) {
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
	event, err := d.decodeEdge(names, schema, record.Time, record.Time)
	if err != nil {
		return events, err
	}
	return append(events, event), nil
}

// decodeEdge reads d.value. The event happened at the time implied, unless it has its own.
func (d *Decoder) decodeEdge(names *fields, schema raw, implied, reference int64) (event Event, err error) {
	if word := d.value.find(&names.op); !word.isNull() {
		if event.Op, err = ParseOp(d.cfg, word.text()); err != nil {
			return event, err
		}
	}
	if event.Src, event.Dst, err = d.ends(d.value, names); err != nil {
		return event, err
	}
	if deleted := d.value.find(&names.deleted); deleted != "" && IsSet(deleted.text()) {
		event.Op = Delete
	}
	if event.Op == Insert {
		if event.Weight, err = decodeWeight(d.value.find(&names.weight), names.weight.whole, schema); err != nil {
			return event, err
		}
	}
	event.Time = max(implied, 0)
	if text := d.value.find(&names.time).text(); text != "" {
		if event.Time, err = ParseTime(text); err != nil {
			return event, err
		}
	}
	event.Time, err = BoundTime(d.cfg, event.Time, reference)
	return event, err
}

// ends returns the ids of the two ends, with their prefixes.
func (d *Decoder) ends(o object, names *fields) (src, dst string, err error) {
	if src, err = decodeID(o.find(&names.src), d.cfg.SrcPrefix); err != nil {
		return "", "", fmt.Errorf("field %q (%sSRC_FIELD): %w", names.src.whole, config.Prefix, err)
	}
	if dst, err = decodeID(o.find(&names.dst), d.cfg.DstPrefix); err != nil {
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
	return id, CheckID(id)
}

// DecodeControl appends the event of a record of the control topic. A tombstone there gives none.
func DecodeControl(events []Event, value []byte) ([]Event, error) {
	if len(value) == 0 {
		return events, nil
	}
	text, err := parseObject(value)
	if err != nil {
		return events, err
	}
	var members object
	members.split(text)
	var event Event
	switch strings.ToLower(members.get("op").text()) {
	case "track":
		event.Op = Track
	case "untrack":
		event.Op = Untrack
	default:
		return events, errors.New(`the op of a control record must be "track" or "untrack"`)
	}
	if event.Src, err = decodeID(members.get("node"), ""); err != nil {
		return events, fmt.Errorf(`field "node": %w`, err)
	}
	return append(events, event), nil
}
