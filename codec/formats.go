package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"example.com/treeline/event"
)

// format says where a maker puts the parts of a change. All that follows from those is the same for every format,
// and for the rows that ROW_KEY describes. Its texts are members of the envelope, or of the envelope's member about.
type format struct {
	fits        func(*Decoder) bool
	row, old    string // the new and the old row; with neither, the record is the row
	about, op   string
	table, time []string
	// A row's key is made of keyColumns, or is the record's. ROW_KEY goes before both.
	keyColumns    func(*Decoder) []string
	usesRecordKey bool // even where nothing says that it is unique

	oldIsWhole        bool                          // the old row has every column
	hasPlaceholders   bool                          // some of which may stand for values that were not sent
	envelopeHasFields bool                          // a field setting may name one of its members
	finish            func(*Decoder, *change) error // does what is the maker's own, and may be nil
}

var (
	formats = []*format{debezium, maxwell, canal, dms, goldenGate, cockroach}

	debezium = &format{
		fits: (*Decoder).isDebezium, row: "after", old: "before", about: "source", op: "op", oldIsWhole: true, finish: (*Decoder).finishDebezium,
		table: []string{"db", "schema", "table", "collection"}, time: []string{"ts_ms"}, usesRecordKey: true, hasPlaceholders: true,
	}
	maxwell = &format{
		row: "data", old: "old", op: "type", table: []string{"database", "table"}, time: []string{"ts"}, keyColumns: (*Decoder).maxwellKey,
		fits: func(d *Decoder) bool {
			return d.hasEnvelope("database", "type", "ts") && d.value.get("isDdl") == "" && !d.value.get("data").isArray()
		},
	}
	canal = &format{
		row: "data", old: "old", op: "type", table: []string{"database", "table"}, time: []string{"es", "ts"}, keyColumns: listedIn("pkNames"),
		fits: func(d *Decoder) bool { return d.hasEnvelope("database", "type", "data") },
		finish: func(d *Decoder, c *change) error {
			if c.op != opTruncate && !d.envelope.get("data").isArray() {
				c.op = opMessage // a change to a schema, or a heartbeat
			}
			return nil
		},
	}
	dms = &format{
		row: "data", old: "before-image", about: "metadata", op: "operation", table: []string{"schema-name", "table-name"}, time: []string{"timestamp"},
		keyColumns: listedIn(""),
		fits: func(d *Decoder) bool {
			return d.hasEnvelope("metadata") && d.value.get("metadata").member("record-type") != ""
		},
		finish: func(d *Decoder, c *change) error {
			c.hasRowsKey = d.about.get("partition-key-type") == `"primary-key"`
			if c.op != opTruncate && d.about.get("record-type") != `"data"` {
				c.op = opMessage
			}
			return nil
		},
	}
	goldenGate = &format{
		row: "after", old: "before", op: "op_type", table: []string{"table"}, time: []string{"op_ts"}, keyColumns: listedIn("primary_keys"),
		fits: func(d *Decoder) bool { return d.hasEnvelope("op_type", "table", "op_ts") },
	}
	cockroach = &format{
		fits: (*Decoder).isCockroach, row: "after", old: "before", time: []string{"updated"}, oldIsWhole: true, envelopeHasFields: true,
		finish: (*Decoder).finishCockroach,
	}
	// flat is a row with no envelope: under ROW_KEY or KEYED_ROWS, or as Debezium's ExtractNewRecordState leaves it.
	flat = &format{
		op: "__op", time: []string{"__source_ts_ms"}, usesRecordKey: true, finish: (*Decoder).finishFlat,
		table: []string{"__db", "__source_db", "__schema", "__source_schema", "__table", "__source_table"},
	}
)

// opNamed returns 0 for a word that it does not know.
func opNamed(word string) byte {
	switch word = strings.ToLower(word); word {
	case "insert", "i", "c":
		return opCreate
	case "load", "init", "bootstrap-insert", "r":
		return opRead
	case "update", "u":
		return opUpdate
	case "delete", "d":
		return opDelete
	case "truncate", "truncate-table", "t":
		return opTruncate
	}
	if about, _, _ := strings.Cut(word, "-"); about == "m" || about == "bootstrap" || about == "table" || about == "database" {
		return opMessage
	}
	return 0
}

// formatOf returns nil unless d.value has the shape of an envelope.
func (d *Decoder) formatOf() *format {
	for _, f := range formats {
		if f.fits(d) {
			return f
		}
	}
	return nil
}

// openChange moves d.value's envelope aside, and reads what that says.
func (d *Decoder) openChange(f *format) (c change, err error) {
	outer := d.value.object
	if f != flat {
		d.envelope, d.value.object = outer, d.envelope
	}
	about := outer
	if f.about != "" {
		d.about.split(outer.get(f.about))
		about = d.about
	}
	c = change{format: f, schema: d.value.schema, op: opNamed(cmp.Or(outer.get(f.op), about.get(f.op)).text()), time: d.stamp.time}
	for _, name := range f.table {
		if part := about.get(name); !part.isNull() {
			c.table += "." + part.text()
		}
	}
	c.table = strings.TrimPrefix(c.table, ".")
	for _, name := range slices.Backward(f.time) { // when the database made the change, or else when the connector saw it
		c.time = cmp.Or(realTime(about.get(name)), realTime(outer.get(name)), c.time)
	}
	if f.finish != nil {
		err = f.finish(d, &c)
	}
	c.isState = c.isState || d.in.namesRows()
	switch c.op {
	case 0:
		err = errors.New("the change is of an unknown type")
	case opUpdate:
		c.snapshot = updated
	}
	return c, err
}

// realTime returns 0 for a time that is missing, or a placeholder.
func realTime(value raw) int64 {
	if value.isNull() {
		return 0
	}
	if ms, err := ParseTime(value.text()); err == nil && ms >= dayMillis {
		return ms
	}
	return 0
}

// decodeChange applies the rows of a change, of which Canal has several.
func (d *Decoder) decodeChange(events []event.Event, f *format) (_ []event.Event, failure error) {
	c, err := d.openChange(f)
	if err != nil || c.op == opMessage {
		return events, err
	}
	d.readKey()
	row, old := d.envelope.get(f.row), d.envelope.get(f.old)
	if !row.isArray() || c.op == opTruncate {
		return d.decodeRow(events, c, row, old)
	}
	rows, olds := row.items(nil), old.items(nil)
	olds = append(olds, make([]raw, len(rows))...)
	for i, row := range rows {
		events, err = d.decodeRow(events, c, row, olds[i])
		if err != nil && failure == nil {
			failure = fmt.Errorf("row %d of %d: %w", i+1, len(rows), err)
		}
	}
	return events, failure
}

// hasEnvelope reports whether d.value has the members of a format, and is not an event that happens to have them.
func (d *Decoder) hasEnvelope(members ...string) bool {
	for _, name := range members {
		if d.value.get(name) == "" {
			return false
		}
	}
	src := &d.in.plain.src
	return slices.Contains([]string{"data", "after", "payload"}, src.first) || slices.Contains(members, src.first) || d.value.find(src) == ""
}

// listedIn finds a row's key columns in a member of the envelope. Where that names none, the key is the column id.
func listedIn(member string) func(*Decoder) []string {
	return func(d *Decoder) (columns []string) {
		if list := d.envelope.get(member); list.isArray() {
			for _, name := range list.items(nil) {
				columns = append(columns, name.text())
			}
		}
		return columns
	}
}

func (d *Decoder) maxwellKey() []string {
	columns := listedIn("primary_key_columns")(d)
	if columns != nil {
		return columns
	}
	for _, m := range d.key.object {
		if column, found := strings.CutPrefix(m.name, "pk."); found {
			columns = append(columns, column)
		}
	}
	return columns
}

func (d *Decoder) isDebezium() bool {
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

func (d *Decoder) finishDebezium(c *change) error {
	if c.op == opRead {
		c.snapshot = snapshotID(d.about)
	}
	after := d.envelope.get("after")
	c.isDocument = after.isString()
	if c.op != opUpdate || !after.isNull() {
		return nil
	}
	// An update of MongoDB's may come with no document. It passes if it leaves the edge's fields alone.
	c.op = opMessage
	description := gjson.Parse(string(d.envelope.get("updateDescription")))
	touched := append(description.Get("removedFields").Array(), gjson.Get(description.Get("updatedFields").Str, "@keys").Array()...)
	touchesEdge := slices.ContainsFunc(touched, func(name gjson.Result) bool {
		first, _, _ := strings.Cut(name.Str, ".")
		return d.in.columns.reads(first)
	})
	if touchesEdge || !description.IsObject() || len(d.in.computed) > 0 {
		return errors.New("the update comes without its new row: for MongoDB, set the connector's capture.mode to change_streams_update_full")
	}
	return nil
}

// snapshotID tells one snapshot from another by the place in the database's log at which it was taken. It is not 0.
func snapshotID(source object) uint32 {
	var hash uint64
	for _, name := range [...]string{"lsn", "txId", "file", "pos", "scn", "commit_lsn"} {
		hash = hash*31 + xxhash.Sum64String(string(source.get(name)))
	}
	return uint32(hash) | 1
}

// isCockroach knows a changefeed, which has no op, by its old row or by its key, which is an array.
func (d *Decoder) isCockroach() bool {
	after := d.value.get("after")
	if !after.isObject() && after != "null" || !d.hasEnvelope("after") || d.value.find(&d.in.plain.op) != "" {
		return false
	}
	return d.value.get("before") != "" || bytes.HasPrefix(d.record.Key, []byte("["))
}

func (d *Decoder) finishCockroach(c *change) error {
	c.op, c.hasRowsKey = opUpsert, bytes.HasPrefix(d.record.Key, []byte("["))
	switch {
	case d.envelope.get("after").isNull():
		c.op = opDelete
	case d.envelope.get("before").isObject():
		c.op = opUpdate
	}
	return nil
}

// isFlatRow reports whether d.value is the state of a row. A key alone does not show it: producers of plain events
// give one key to many edges.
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

// needsKey reports whether a record with no envelope needs a key that is in a schema registry's format.
func (d *Decoder) needsKey() bool {
	if !hasSchemaID(d.record.Key) {
		return false
	}
	// Many events have an id, and LongSerializer's eight bytes would each be another schema to look up.
	return d.in.usesKey || d.isMarkedRow() || d.hasRowSchema() || d.hasRowID() && !d.keyIsLong()
}

// keyIsLong reports whether the key is a value of the record's, as eight bytes in binary.
func (d *Decoder) keyIsLong() bool {
	return len(d.record.Key) == 8 && bytes.Contains(d.record.Value, strconv.AppendUint(nil, binary.BigEndian.Uint64(d.record.Key), 10))
}

func (d *Decoder) isMarkedRow() bool {
	return d.in.KeyedRows || d.in.rowKey != nil || d.value.get("__deleted") != "" || d.value.get("__op") != ""
}

func (d *Decoder) hasRowSchema() bool {
	return d.isRowSchema || d.value.schema != nil && namesRow(d.value.schema.name)
}

func namesRow(schemaName string) bool { return strings.HasSuffix(schemaName, ".Value") }

func (d *Decoder) hasRowID() bool { return d.value.get("id") != "" && !d.in.idIsAnEnd() }

func (d *Decoder) finishFlat(c *change) error {
	c.hasRowsKey, c.isState = d.in.KeyedRows, d.in.KeyedRows && len(d.record.Key) > 0
	switch {
	case IsSet(d.value.get("__deleted").text()):
		c.op = opDelete
	case c.op == opRead:
		c.snapshot = snapshotID(nil)
	case c.op == 0 || c.op == opTruncate || c.op == opMessage:
		c.op = opUpsert
	}
	return nil
}
