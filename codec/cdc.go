package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/event"
)

// The change formats besides Debezium's. None keys its records by the row for certain, so the key is made of the
// row's own primary key.

// isChange reports whether d.value has the members of a change format, and is not an event that happens to have them.
func (d *Decoder) isChange(members ...string) bool {
	for _, name := range members {
		if d.value.get(name) == "" {
			return false
		}
	}
	src := &d.in.plain.src
	return slices.Contains([]string{"data", "after", "payload"}, src.first) || slices.Contains(members, src.first) || d.value.find(src) == ""
}

func (d *Decoder) isMaxwell() bool {
	return d.isChange("database", "type", "ts") && d.value.get("isDdl") == "" && !d.value.get("data").isArray()
}

func (d *Decoder) decodeMaxwell(events []event.Event) ([]event.Event, error) {
	c := change{table: tableName(d.value.get("database"), d.value.get("table")), time: d.changeTime(d.value.get("ts"))}
	switch word := d.value.get("type").text(); {
	case word == "bootstrap-insert":
		c.op = opRead
	case strings.HasPrefix(word, "bootstrap-"), strings.HasPrefix(word, "table-"), strings.HasPrefix(word, "database-"):
		return events, nil
	default:
		c.op = opNamed(word)
	}
	columns := stringsOf(d.value.get("primary_key_columns"))
	if len(columns) == 0 {
		d.readKey()
		for _, m := range d.key.object {
			if column, found := strings.CutPrefix(m.name, "pk."); found {
				columns = append(columns, column)
			}
		}
	}
	return d.applyRow(events, c, columns, d.value.get("data"), d.value.get("old"))
}

func (d *Decoder) isCanal() bool { return d.isChange("database", "type", "data") }

func (d *Decoder) decodeCanal(events []event.Event) (_ []event.Event, failure error) {
	c := change{table: tableName(d.value.get("database"), d.value.get("table")), op: opNamed(d.value.get("type").text())}
	c.time = d.changeTime(d.value.get("es"), d.value.get("ts"))
	rows := gjson.Parse(string(d.value.get("data"))).Array()
	switch {
	case c.op == opTruncate:
		return d.applyChange(events, &c)
	case len(rows) == 0: // a change to a schema, or a heartbeat
		return events, nil
	}
	olds := gjson.Parse(string(d.value.get("old"))).Array()
	olds = append(olds, make([]gjson.Result, max(len(rows)-len(olds), 0))...)
	columns := stringsOf(d.value.get("pkNames"))
	for i, row := range rows {
		var err error
		events, err = d.applyRow(events, c, columns, raw(row.Raw), raw(olds[i].Raw))
		if err != nil && failure == nil {
			failure = fmt.Errorf("row %d of %d: %w", i+1, len(rows), err)
		}
	}
	return events, failure
}

func (d *Decoder) isDMS() bool {
	return d.isChange("metadata") && gjson.Get(string(d.value.get("metadata")), "record-type").Exists()
}

func (d *Decoder) decodeDMS(events []event.Event) ([]event.Event, error) {
	meta := &d.source
	meta.split(d.value.get("metadata"))
	c := change{table: tableName(meta.get("schema-name"), meta.get("table-name")), time: d.changeTime(meta.get("timestamp"))}
	c.op = opNamed(meta.get("operation").text())
	if meta.get("record-type") != `"data"` && c.op != opTruncate {
		return events, nil
	}
	return d.applyRow(events, c, nil, d.value.get("data"), d.value.get("before-image"))
}

func (d *Decoder) isGoldenGate() bool { return d.isChange("op_type", "table", "op_ts") }

func (d *Decoder) decodeGoldenGate(events []event.Event) ([]event.Event, error) {
	c := change{table: tableName(d.value.get("table")), op: opNamed(d.value.get("op_type").text()), time: d.changeTime(d.value.get("op_ts"))}
	before, row := d.value.get("before"), d.value.get("after")
	if c.op == opDelete {
		row = before
	}
	return d.applyRow(events, c, stringsOf(d.value.get("primary_keys")), row, before)
}

// opNamed returns 0 for a word that it does not know.
func opNamed(word string) byte {
	switch strings.ToLower(word) {
	case "insert", "i":
		return opCreate
	case "load", "init":
		return opRead
	case "update", "u":
		return opUpdate
	case "delete", "d":
		return opDelete
	case "truncate", "truncate-table", "t":
		return opTruncate
	}
	return 0
}

func stringsOf(array raw) (texts []string) {
	for _, item := range gjson.Parse(string(array)).Array() {
		texts = append(texts, item.Str)
	}
	return texts
}

// applyRow applies a change that gives a row, and for an update the old values of at least the columns that changed.
// With no columns named, the primary key is the column id if there is one.
func (d *Decoder) applyRow(events []event.Event, c change, keyColumns []string, row, old raw) ([]event.Event, error) {
	if c.op == 0 {
		return events, errors.New("the change is of an unknown type")
	}
	if err := cmp.Or(d.value.setRow(row, nil), d.before.setRow(old, nil)); err != nil {
		return events, err
	}
	if c.op == opDelete || c.op == opUpdate && old.isObject() {
		d.before.object = slices.Insert(d.before.object, 0, d.value.object...) // of two members with one name the last counts
	}
	if len(keyColumns) == 0 {
		keyColumns = []string{"id"}
	}
	c.keyIsUnique = true
	if c.op == opUpdate {
		gone := c
		gone.op, gone.key = opDelete, d.keyOf(&d.before, keyColumns)
		if gone.key != "" && gone.key != d.keyOf(&d.value, keyColumns) {
			d.keyOf(&d.before, keyColumns)
			events, _ = d.applyChange(events, &gone) // it fails only for a row that made no known edge
		}
	}
	c.key = d.keyOf(&d.value, keyColumns)
	return d.applyChange(events, &c)
}

// keyOf fills d.key with a row's key columns, and returns the row's key. That is empty if a column is missing.
func (d *Decoder) keyOf(row *document, columns []string) string {
	const mostColumns = 64
	d.key = document{object: d.key.object[:0], isRow: true}
	for _, name := range columns {
		value := row.get(name)
		if value.isNull() || len(columns) > mostColumns {
			d.key.object = d.key.object[:0]
			break
		}
		d.key.object = append(d.key.object, member{name, value})
	}
	return d.rowKey()
}
