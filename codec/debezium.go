package codec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// ErrTruncate is the cause for a Debezium truncate. Its record does not say which edges went, so the graph
// is out of step with the table from there on, which an operator must hear of.
var ErrTruncate = errors.New("the table was truncated, and its edges are still in the graph: " +
	"delete rows instead, or start again from an empty state folder with " + config.Prefix + "START_FROM after this record")

var errNoKey = errors.New("a change to a row with no key cannot be told from the edge's other rows under " + config.Prefix + "REPEATS=sum")

// isEnvelope reports whether d.value is a Debezium change event.
func (d *Decoder) isEnvelope() bool {
	switch d.value.get("op") {
	case `"c"`, `"r"`, `"u"`, `"d"`:
		return d.value.get("after").isObject() || d.value.get("before").isObject() ||
			d.value.get("after") != "" && (d.value.get("source").isObject() || d.value.get("before") != "")
	case `"t"`, `"m"`:
		return d.value.get("source").isObject() || d.value.find(&d.plain.src) == ""
	}
	return false
}

// isFlatRow reports whether d.value is the state of a table row, as Debezium's ExtractNewRecordState leaves it.
// A key alone does not show it: producers of plain events give one key to many edges.
func (d *Decoder) isFlatRow(record Record, schema raw) bool {
	if d.options.Records.KeyedRows || d.value.get("__deleted") != "" || d.value.get("__op") != "" {
		return true
	}
	if len(record.Key) == 0 || record.Key[0] != '{' {
		return false
	}
	if strings.HasSuffix(d.schemaName, ".Value") || strings.HasSuffix(gjson.Get(string(schema), "name").Str, ".Value") {
		return true
	}
	id := d.value.get("id")
	if id == "" || d.plain.src.whole == "id" || d.plain.dst.whole == "id" {
		return false
	}
	d.splitKey(record)
	return len(d.key) == 1 && d.key.get("id") == id
}

// change is what a record says about one table row. The row's new state is in d.value, and its old in d.before.
type change struct {
	key     string // names the row among those of all topics; empty where the table has no key
	time    int64
	op      string // Debezium's letter
	schema  raw
	stamped int64 // the record's timestamp
}

func (d *Decoder) decodeEnvelope(events []event.Event, record Record, schema raw) ([]event.Event, error) {
	c := change{key: d.splitKey(record), time: record.Time, op: d.value.get("op").text(), schema: schema, stamped: record.Time}
	// When the database made the change, or else when the connector saw it.
	for _, ms := range []gjson.Result{gjson.Parse(string(d.value.get("ts_ms"))), gjson.Get(string(d.value.get("source")), "ts_ms")} {
		if ms.Int() > 0 && ms.Int() <= maxTime {
			c.time = ms.Int()
		}
	}
	d.before.split(d.value.get("before"))
	d.value.split(d.value.get("after"))
	return d.applyChange(events, record.Topic, c)
}

func (d *Decoder) decodeFlatRow(events []event.Event, record Record, schema raw) ([]event.Event, error) {
	c := change{key: d.splitKey(record), time: record.Time, op: "c", schema: schema, stamped: record.Time}
	if op := d.value.get("__op").text(); op != "" {
		c.op = op
	}
	d.before = d.before[:0]
	if c.op == "d" || IsSet(d.value.get("__deleted").text()) {
		c.op, d.before = "d", append(d.before, d.value...)
	}
	return d.applyChange(events, record.Topic, c)
}

func (d *Decoder) applyChange(events []event.Event, topic string, c change) (_ []event.Event, err error) {
	switch c.op {
	case "m": // a message in the log, about no row
		return events, nil
	case "t":
		return events, ErrTruncate
	case "d":
		events, err = d.deleteRow(events, c)
	default:
		events, err = d.putRow(events, c)
	}
	if err == nil && c.key != "" {
		d.rows.noteTopic(topic)
	}
	return events, err
}

// putRow handles a create, a snapshot read or an update.
func (d *Decoder) putRow(events []event.Event, c change) ([]event.Event, error) {
	edge, err := d.decodeEdge(&d.columns, c.schema, c.time, c.stamped)
	if err != nil {
		return d.loseEnd(events, c, err)
	}
	// A slice of the record would keep all of it, schema included, in memory.
	edge.Src, edge.Dst = strings.Clone(edge.Src), strings.Clone(edge.Dst)
	if d.value.find(&d.columns.op) != "" {
		return append(events, edge), nil // the table is a log of events
	}
	if c.op == "u" && c.key == "" && d.options.Sum {
		return events, errNoKey
	}
	_, known := d.rows.find(c.key)
	if src, dst, told := d.oldEnds(); !known && told && (src != edge.Src || dst != edge.Dst) {
		events = d.rows.deleteUnheld(events, src, dst, edge.Time)
	}
	if d.keyIsEdge() {
		// The row holds the edge's whole weight, unless it is the second direction of an undirected one.
		if edge.Op == event.Insert && d.options.Sum && (c.op != "c" || d.options.Directed) {
			events = append(events, event.Event{Src: edge.Src, Dst: edge.Dst, Time: edge.Time, Op: event.Delete})
		}
		return append(events, edge), nil
	}
	if !known && edge.Op == event.Delete {
		events = d.rows.deleteUnheld(events, edge.Src, edge.Dst, edge.Time)
	}
	switch {
	case c.key == "" && edge.Op == event.Delete:
		return events, nil
	case c.key == "":
		return append(events, edge), nil
	case edge.Op == event.Delete:
		return d.rows.put(events, Row{Key: c.key, Time: edge.Time}), nil
	}
	return d.rows.put(events, Row{Key: c.key, Src: edge.Src, Dst: edge.Dst, Weight: edge.Weight, Time: edge.Time}), nil
}

// loseEnd handles a row that gave no edge. Setting an end to NULL, as ON DELETE SET NULL does, removes the
// edge that the row made; anything else is a fault.
func (d *Decoder) loseEnd(events []event.Event, c change, fault error) ([]event.Event, error) {
	_, known := d.rows.find(c.key)
	if !known || d.value.find(&d.columns.src) != "null" && d.value.find(&d.columns.dst) != "null" {
		return events, fault
	}
	at, err := d.options.BoundTime(max(c.time, 0), c.stamped)
	if err != nil {
		return events, err
	}
	return d.rows.put(events, Row{Key: c.key, Time: at}), nil
}

func (d *Decoder) deleteRow(events []event.Event, c change) ([]event.Event, error) {
	at, err := d.options.BoundTime(max(c.time, 0), c.stamped)
	if err != nil {
		return events, err
	}
	if _, known := d.rows.find(c.key); known {
		return d.rows.remove(events, c.key, at), nil
	}
	src, dst, told := d.oldEnds()
	switch {
	case c.key == "" && d.options.Sum:
		return events, errNoKey
	case !told && c.key != "" && d.options.TTL > 0 && !d.options.Bootstrapped:
		return events, nil // every edge came through here, so the row's has expired
	case !told:
		return events, fmt.Errorf("cannot resolve the delete: its key does not hold %q and %q, its old row has only placeholders, "+
			"and no edge is known for the key (REPLICA IDENTITY FULL makes Postgres send the old row)", d.columns.src.whole, d.columns.dst.whole)
	}
	return d.rows.deleteUnheld(events, src, dst, at), nil
}

func (d *Decoder) decodeTombstone(events []event.Event, record Record) ([]event.Event, error) {
	key, at := d.splitKey(record), max(record.Time, 0)
	if _, known := d.rows.find(key); known {
		return d.rows.remove(events, key, at), nil
	}
	if d.rows.hasTopic(record.Topic) && key != "" && !d.keyIsEdge() {
		return events, nil // it follows the row's delete
	}
	if src, dst, err := d.ends(d.key, &d.columns); err == nil {
		return d.rows.deleteUnheld(events, src, dst, at), nil
	}
	return events, fmt.Errorf("cannot resolve the tombstone: its key is no JSON object with %q and %q, and no edge is known for it "+
		"(if each key names one table row, set %sKEYED_ROWS=true)", d.columns.src.whole, d.columns.dst.whole, config.Prefix)
}

// splitKey fills d.key, and returns a name for the row that does not depend on spacing or on the wrapper.
func (d *Decoder) splitKey(record Record) string {
	d.key = d.key[:0]
	if len(record.Key) == 0 || len(record.Key) > MaxRecordBytes || string(record.Key) == "null" {
		return ""
	}
	text, err := parseObject(record.Key)
	if err != nil {
		return record.Topic + "/" + strconv.Quote(string(record.Key))
	}
	d.key.split(text)
	if d.key.unwrap(); len(d.key) == 0 {
		return ""
	}
	name := []byte(record.Topic + "/")
	for _, m := range d.key {
		name = append(append(name, m.value...), ',')
	}
	return string(name[:len(name)-1])
}

// keyIsEdge reports whether the table's key is its two ends, so that nothing needs remembering.
func (d *Decoder) keyIsEdge() bool {
	return len(d.key) == 2 && d.key.find(&d.columns.src) != "" && d.key.find(&d.columns.dst) != ""
}

// oldEnds returns the ends that the row had, and whether the record really tells them. Under Postgres's
// default replica identity only the key's columns are real, and the others are null, 0 or "". One real
// column outside the key shows that the old row is whole, and so that a 0 beside it is a node.
func (d *Decoder) oldEnds() (src, dst string, told bool) {
	for _, end := range []*path{&d.columns.src, &d.columns.dst} {
		placeholder := strings.Trim(d.before.find(end).text(), "0-") == ""
		told = told || !placeholder && (d.key.find(end) == "" || d.keyIsEdge())
	}
	hasEnds := func(o object) bool { return !o.find(&d.columns.src).isNull() && !o.find(&d.columns.dst).isNull() }
	old := d.key
	if told && hasEnds(d.before) {
		old = d.before
	} else if !hasEnds(old) {
		return "", "", false
	}
	src, dst, err := d.ends(old, &d.columns)
	return src, dst, err == nil
}
