package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"example.com/treeline/event"
)

// isEnvelope reports whether d.value is a Debezium change event.
func (d *Decoder) isEnvelope() bool {
	switch d.value.get("op") {
	case `"c"`, `"r"`, `"u"`, `"d"`:
		before, after := d.value.get("before"), d.value.get("after")
		hasSource := d.value.get("source").isObject()
		return after.isObject() || before.isObject() || after != "" && (hasSource || before != "") ||
			hasSource && d.value.find(&d.in.plain.src) == ""
	case `"t"`, `"m"`:
		return d.value.get("source").isObject() || d.value.find(&d.in.plain.src) == ""
	}
	return false
}

func (d *Decoder) decodeEnvelope(events []event.Event) ([]event.Event, error) {
	c := change{op: d.value.get("op").text()[0], key: d.readKey()}
	d.source.split(d.value.get("source"))
	c.table = tableName(d.source.get("db"), d.source.get("schema"), d.source.get("table"), d.source.get("collection"))
	// When the database made the change, or else when the connector saw it.
	c.time = d.changeTime(d.source.get("ts_ms"), d.value.get("ts_ms"))
	if c.op == opRead {
		c.snapshot = snapshotID(d.source)
	}
	after := d.value.get("after")
	if c.op == opUpdate && after.isNull() {
		return events, d.checkPartialUpdate()
	}
	c.isDocument = after.isString()
	schema := d.value.schema
	if err := errors.Join(d.before.setRow(d.value.get("before"), schema), d.value.setRow(after, schema)); err != nil {
		return events, err
	}
	return d.applyChange(events, &c)
}

// snapshotID tells one snapshot from another by the place in the database's log at which it was taken. It is not 0.
func snapshotID(source object) uint32 {
	var hash uint64
	for _, name := range [...]string{"lsn", "txId", "file", "pos", "scn", "commit_lsn"} {
		hash = hash*31 + xxhash.Sum64String(string(source.get(name)))
	}
	return uint32(hash) | 1
}

// checkPartialUpdate passes an update of MongoDB's that comes with no document, if it leaves the edge's fields alone.
func (d *Decoder) checkPartialUpdate() error {
	description := gjson.Parse(string(d.value.get("updateDescription")))
	touched := description.Get("removedFields").Array()
	gjson.Parse(description.Get("updatedFields").Str).ForEach(func(name, _ gjson.Result) bool {
		touched = append(touched, name)
		return true
	})
	mayChangeEdge := !description.IsObject()
	f := &d.in.columns
	for _, name := range touched {
		first, _, _ := strings.Cut(name.Str, ".")
		for _, p := range [...]*path{&f.src, &f.dst, &f.op, &f.weight, &f.time, &f.deleted} {
			mayChangeEdge = mayChangeEdge || p.startsAt(first)
		}
	}
	if mayChangeEdge {
		return errors.New("the update comes without its new row: for MongoDB, set the connector's capture.mode to change_streams_update_full")
	}
	return nil
}

// isFlatRow reports whether d.value is the state of a table row, as Debezium's ExtractNewRecordState leaves it.
// A key alone does not show it: producers of plain events give one key to many edges.
func (d *Decoder) isFlatRow() bool {
	switch {
	case d.isMarkedRow():
		return true
	case len(d.record.Key) == 0 || d.record.Key[0] != '{':
		return false
	case d.hasRowSchema():
		return true
	case !d.hasRowID():
		return false
	}
	d.readKey()
	return len(d.key.object) == 1 && d.key.get("id") == d.value.get("id")
}

// mayBeFlatRow reports whether isFlatRow would need a key that is in a schema registry's format.
func (d *Decoder) mayBeFlatRow() bool {
	if !hasSchemaID(d.record.Key) {
		return false
	}
	// Many events have an id, and LongSerializer's eight bytes would each be another schema to look up.
	return d.isMarkedRow() || d.hasRowSchema() || d.hasRowID() && !d.keyIsLong()
}

// keyIsLong reports whether the key is a value of the record's, as eight bytes in binary.
func (d *Decoder) keyIsLong() bool {
	if len(d.record.Key) != 8 {
		return false
	}
	digits := strconv.FormatUint(binary.BigEndian.Uint64(d.record.Key), 10)
	return bytes.Contains(d.record.Value, []byte(digits))
}

func (d *Decoder) isMarkedRow() bool {
	return d.in.KeyedRows || d.value.get("__deleted") != "" || d.value.get("__op") != ""
}

func (d *Decoder) hasRowSchema() bool {
	return strings.HasSuffix(d.schemaName, ".Value") || d.value.schema != nil && strings.HasSuffix(d.value.schema.name, ".Value")
}

func (d *Decoder) hasRowID() bool { return d.value.get("id") != "" && !d.in.idIsAnEnd() }

func (d *Decoder) decodeFlatRow(events []event.Event) ([]event.Event, error) {
	row := &d.value
	row.isRow = true
	c := change{op: opUpsert, key: d.readKey(), keyIsUnique: d.in.KeyedRows}
	c.table = tableName(row.get("__db"), row.get("__source_db"), row.get("__schema"), row.get("__source_schema"), row.get("__table"), row.get("__source_table"))
	c.time = d.changeTime(row.get("__source_ts_ms"))
	switch op := row.get("__op").text(); op {
	case "c", "r", "u", "d":
		c.op = op[0]
		c.snapshot = snapshotID(nil)
	}
	d.before = document{d.before.object[:0], row.schema, true}
	if c.op == opDelete || IsSet(row.get("__deleted").text()) {
		c.op = opDelete
		d.before.object = append(d.before.object, row.object...)
	}
	return d.applyChange(events, &c)
}
