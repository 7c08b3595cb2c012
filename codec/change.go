package codec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// What a change does, by Debezium's letters.
const (
	opCreate   = 'c'
	opRead     = 'r' // in a snapshot
	opUpdate   = 'u'
	opDelete   = 'd'
	opTruncate = 't'
	opMessage  = 'm' // in the database's log, about no row
	opUpsert   = 'p' // a flattened row, which does not say whether it is new
)

// change is what a record says about one table row. The row's new state is in d.value, its old one in d.before, and
// its key's columns in d.key.
type change struct {
	op          byte
	key         string // starts with the topic; empty where the table has no key
	keyIsUnique bool   // for certain
	table       string
	time        int64
	snapshot    uint32
	isDocument  bool // a field may be missing where a column would be null
}

var errNoKey = errors.New("a change to a row with no key cannot be told from the edge's other rows under " + config.Prefix + "REPEATS=sum")

func tableName(parts ...raw) string {
	var name strings.Builder
	for _, part := range parts {
		if !part.isNull() {
			name.WriteString(part.text())
			name.WriteByte('.')
		}
	}
	return strings.TrimSuffix(name.String(), ".")
}

// changeTime returns the first of these times that is real, or else the record's.
func (d *Decoder) changeTime(candidates ...raw) int64 {
	for _, candidate := range candidates {
		if candidate.isNull() {
			continue
		}
		if ms, err := ParseTime(candidate.text()); err == nil && ms >= dayMillis {
			return ms
		}
	}
	return d.stamp.time
}

func (d *Decoder) applyChange(events []event.Event, c *change) ([]event.Event, error) {
	if c.op == opMessage {
		return events, nil
	}
	t := d.topic
	if !t.HasTable {
		t.Table, t.HasTable = c.table, true
	}
	t.HasRows = t.HasRows || c.key != ""
	if c.op == opTruncate {
		return d.truncate(events, c, Moment{c.time, d.stamp.time})
	}
	d.partition.DeletedKey, d.changed, d.isRow = 0, c.time, true
	if d.isTruncated(c) {
		d.counts.Reordered++
		time, err := d.readTime(&d.in.columns, c.time)
		if err != nil || c.op == opDelete {
			time = c.time
		}
		return append(events, void(d.stamp.limit(time))), nil
	}
	if c.op == opDelete {
		t.SaysDeletes = true
		d.partition.DeletedKey = xxhash.Sum64String(c.key)
		return d.deleteRow(events, c)
	}
	if d.isLogEntry() {
		t.Unlisted, d.isRow = true, false
		return d.decodeEvent(events, &d.in.columns, c.time)
	}
	return d.putRow(events, c)
}

// isLogEntry reports whether the row is an event, and not the state of an edge. A row with an op is one, unless that
// is an action and nothing but deleting the row can undo it.
func (d *Decoder) isLogEntry() bool {
	word := d.value.find(&d.in.columns.op)
	if word == "" {
		return false
	}
	action, _ := d.in.ops.Parse(word.text())
	return action.Kind.Action() == "" || len(d.in.UndoActions) > 0
}

// putRow handles a create, a snapshot read or an update. A row that cannot be read makes no edge, as in a new snapshot.
func (d *Decoder) putRow(events []event.Event, c *change) ([]event.Event, error) {
	names := &d.in.columns
	if !c.isDocument && (d.value.find(&names.src) == "" || d.value.find(&names.dst) == "") {
		_, _, err := d.readEnds(&d.value, names)
		return events, err // the settings are wrong, or the change is not whole
	}
	if c.op == opUpdate && c.key == "" && d.options.Sum {
		return events, errNoKey
	}
	old, err := d.findOldRow(c)
	if err != nil {
		return events, err
	}
	row, fault := d.readRow(c, old)
	if errors.Is(fault, errUnchanged) {
		return events, nil
	}
	if old.found {
		return d.replaceRow(events, c, old.row, row), fault
	}
	events = d.deleteUnknownRow(events, c, row)
	return d.replaceRow(events, c, Row{}, row), fault
}

// deleteUnknownRow removes what a row made before it was remembered: in a bootstrap file, say.
func (d *Decoder) deleteUnknownRow(events []event.Event, c *change, row Row) []event.Event {
	at := d.stamp.limit(c.time)
	was, told := d.oldEdge()
	if told && was != row.edge() {
		events = d.deleteUnheld(events, was, at)
	}
	if row.Src == "" {
		src, dst, err := d.readEnds(&d.value, &d.in.columns)
		action, _ := d.readAction(&d.in.columns)
		now := edge{src, dst, action.Kind}
		isNew := c.op == opCreate && action.Op == event.Insert
		if err == nil && !isNew && (!told || now != was) {
			events = d.deleteUnheld(events, now, at)
		}
		return events
	}
	// The row holds the edge's whole weight, unless it is the second direction of an undirected one.
	if d.options.Sum && d.keyIsEdge() && (c.op != opCreate && c.op != opUpsert || d.options.Directed) {
		events = d.deleteUnheld(events, row.edge(), row.Time)
	}
	return events
}

// deleteUnheld deletes an edge for a row that is not remembered, unless other rows make it too.
func (d *Decoder) deleteUnheld(events []event.Event, e edge, at int64) []event.Event {
	if d.rows.live(e) != nil {
		return events
	}
	return d.sequence(events, event.Event{Src: e.src, Dst: e.dst, Time: at, Kind: e.kind, Op: d.rows.removal}, d.changed)
}

// replaceRow takes away a remembered row, if there is one, and puts a row, which may have no edge, in its place.
func (d *Decoder) replaceRow(events []event.Event, c *change, old, row Row) []event.Event {
	if row.Src != "" && d.isOrdered() {
		insert := row.insert()
		d.observe(row.Time)
		if d.isErased(row.Time, hashEnds(&insert)) {
			events, row = append(events, void(row.Time)), Row{Time: row.Time}
		}
	}
	switch {
	case row.Src == "":
		if old.Key != "" {
			events = d.rows.remove(events, old, d.stamp.limit(c.time))
		}
		if c.key != "" && !d.needsNoMemory(c) {
			d.rows.markEdgeless(c.key)
		}
		return events
	case c.key == "" || old.Key == "" && d.needsNoMemory(c):
		d.topic.Unlisted = true
		return d.sequence(events, row.insert(), c.time)
	}
	row.Key = d.rowName(c, &d.value)
	if old.Key == "" {
		d.noteNewRow(c)
	}
	return d.rows.put(events, old, row)
}

// needsNoMemory reports whether every change to the row will name its edge, and no other row can make that edge.
func (d *Decoder) needsNoMemory(c *change) bool {
	mirrored := !d.options.Directed && d.in.canMirror()
	return d.keyIsEdge() && !mirrored && d.in.oneTopic && c.table == d.topic.Table &&
		d.idOutsideKey(c, &d.value) == "" && d.value.find(&d.in.columns.op) == ""
}

var errUnchanged = errors.New("the row's edge is as it was")

// readRow returns the edge that d.value makes. The row has no ends if it makes none, by design or with a fault.
func (d *Decoder) readRow(c *change, old oldRow) (Row, error) {
	names := &d.in.columns
	none := Row{Time: d.stamp.limit(c.time)}
	if err := d.fillUnavailable(old); err != nil {
		return none, err
	}
	action, err := d.readAction(names)
	if err != nil || action.Op != event.Insert {
		return none, err
	}
	for _, end := range [...]raw{d.value.column(&names.src), d.value.column(&names.dst)} {
		if end == "null" || end == `""` || end == "" && (old.found || old.edgeless) {
			return none, nil
		}
	}
	e, err := d.readEdge(names, action, c.time)
	if _, isZero := errors.AsType[zeroWeightError](err); isZero {
		return none, nil
	}
	if err != nil {
		return none, err
	}
	// A slice of the record would keep all of it, schema included, in memory.
	row := Row{Src: strings.Clone(e.Src), Dst: strings.Clone(e.Dst), Kind: e.Kind, Weight: e.Weight, Time: d.stamp.limit(e.Time)}
	row.Changed, row.Stamp, row.Lane = c.time, d.stamp.time, d.lane()
	switch c.op {
	case opRead:
		row.Snapshot = c.snapshot
	case opUpdate:
		row.Snapshot = updated
	}
	return row, nil
}

func (d *Decoder) deleteRow(events []event.Event, c *change) ([]event.Event, error) {
	at := d.stamp.limit(c.time)
	old, err := d.findOldRow(c)
	if err != nil {
		return events, err
	}
	isRepeat := c.key != "" && d.history.hasDeletedRow(c.key)
	if (old.found || old.edgeless) && !isRepeat && d.isOrdered() {
		d.history.addDeletedRow(c.key, d.stamp.time)
	}
	if old.found {
		return d.rows.remove(events, old.row, at), nil
	}
	if old.edgeless && !d.topic.SharedKeys {
		d.rows.unmarkEdgeless(c.key)
		return events, nil
	}
	was, told := d.oldEdge()
	switch {
	case c.key == "" && d.options.Sum:
		return events, errNoKey
	case told:
		return d.deleteUnheld(events, was, at), nil
	case old.edgeless || isRepeat || d.oldRowHadNoEdge():
		return events, nil
	case c.key != "" && d.options.TTL > 0 && !d.options.Bootstrapped:
		return events, nil // every edge came through here, so the row's has expired
	}
	return events, fmt.Errorf("cannot resolve the delete: its key does not hold %q and %q, its old row has only placeholders, "+
		"and no edge is known for the key (REPLICA IDENTITY FULL makes Postgres send the old row)", d.in.columns.src.whole, d.in.columns.dst.whole)
}

func (d *Decoder) decodeTombstone(events []event.Event) ([]event.Event, error) {
	if err := d.keyFromRegistry(); err != nil {
		return events, err
	}
	key := d.readKey()
	t := d.topic
	if key != "" && (d.partition.DeletedKey == xxhash.Sum64String(key) || t.SharedKeys && t.SaysDeletes) {
		return events, nil // it follows the row's delete
	}
	if key != "" {
		row, count := d.rows.findUnder(key, key+separator)
		d.rows.unmarkEdgeless(key)
		switch {
		case count > 1:
			return events, errSeveralRows
		case count == 1:
			return d.rows.remove(events, row, d.stamp.time), nil
		case t.HasRows && !d.keyIsEdge():
			return events, nil
		}
	}
	src, dst, err := d.readEnds(&d.key, &d.in.columns)
	switch {
	case err != nil:
		return events, fmt.Errorf("cannot resolve the tombstone: its key is no JSON object with %q and %q, and no edge is known for it "+
			"(if each key names one table row, set %sKEYED_ROWS=true)", d.in.columns.src.whole, d.in.columns.dst.whole, d.in.settings)
	case t.HasRows:
		d.changed, d.isRow = d.stamp.time, true
		return d.deleteUnheld(events, edge{src, dst, d.in.kind}, d.stamp.time), nil
	}
	return d.sequence(events, event.Event{Src: src, Dst: dst, Time: d.stamp.time, Kind: d.in.kind, Op: event.Delete}, d.stamp.time), nil
}
