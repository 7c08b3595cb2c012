package codec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/event"
)

// A change to a table's row, in any format and as a tombstone too, takes the same steps:
//
//  1. Its format says where its parts are (formats.go).
//  2. This file settles what it does, and whether WHERE lets it count.
//  3. Its key is read (key.go), and leads to the edges that the row had (identity.go).
//  4. The row's new edges take their place (replace.go). Where rows are nodes, its attributes do (attributes.go).

// What a change does, by Debezium's letters.
const (
	opCreate   = 'c'
	opRead     = 'r' // in a snapshot
	opUpdate   = 'u'
	opDelete   = 'd'
	opTruncate = 't'
	opMessage  = 'm' // in the database's log, about no row
	opUpsert   = 'p' // a row that does not say whether it is new
)

// change is what a record says about one table row. The row's new state is in d.value, and its old one in d.before.
type change struct {
	format   *format
	schema   *connectSchema
	op       byte
	table    string
	time     int64
	snapshot uint32
	row      *document // the one of the two states that tells which row it is
	key      rowKey

	hasRowsKey  bool // the record's key is the row's, and no other row's
	isDocument  bool // a field may be missing where a column would be null
	isState     bool // the user says that it is the row's state, whatever its op field holds
	isTombstone bool
}

// decodeRow takes a change's two rows, as its envelope has them.
func (d *Decoder) decodeRow(events []event.Event, c change, row, old raw) ([]event.Event, error) {
	if err := d.openRow(&c, row, old); err != nil {
		return events, err
	}
	if !d.in.hasNodes() && d.isSetNode(&d.in.columns, c.row) {
		if c.op == opDelete { // an outbox is cleared
			return events, nil
		}
		return d.decodeSetNode(events, &d.in.columns, c.time)
	}
	d.compute(&d.value, c.format.row)
	d.compute(&d.before, c.format.row)
	action, actionErr := d.readOwnOp(&c)
	var keyErr error // a record that is skipped needs no key
	c.key, keyErr = d.identify(&c, c.row)
	d.noteChange(&c)

	switch counts, err := d.passesRow(&c); {
	case err != nil:
		return events, err
	case !counts:
		d.skipRow(&c)
		return events, nil
	case d.in.hasNodes():
		return d.applyNodeChange(events, &c)
	case c.op != opDelete && c.op != opTruncate:
		d.noteFields(&d.in.columns)
	}
	switch {
	case actionErr != nil:
		return events, actionErr
	case action.Ignored || action.Op == event.DeleteNode:
		return d.decodeEvent(events, &d.in.columns, c.time)
	case keyErr != nil:
		return events, keyErr
	case d.options.OnRow != nil && c.key.text != "":
		d.options.OnRow(c.key.describe())
	}
	return d.applyChange(d.deleteOldKey(events, &c), &c)
}

// openRow fills d.value and d.before.
func (d *Decoder) openRow(c *change, row, old raw) error {
	err := d.before.setRow(old, c.schema)
	if c.format != flat {
		err = cmp.Or(err, d.value.setRow(row, c.schema))
	}
	d.value.isRow, c.row = true, &d.value
	if c.op == opDelete {
		c.row = &d.before
	}
	// Of two members with one name the last counts, so these fill only gaps.
	if !c.format.oldIsWhole && (c.op == opDelete || c.op == opUpdate && old.isObject()) {
		d.before.object = slices.Insert(d.before.object, 0, d.value.object...)
	}
	if c.format.envelopeHasFields {
		d.value.object = slices.Insert(d.value.object, 0, d.envelope...)
	}
	return err
}

// hasOldRow reports whether the change has an old state beside the one that tells its row.
func (d *Decoder) hasOldRow(c *change) bool {
	return c.row != &d.before && len(d.before.object) > len(d.in.computed)
}

// readOwnOp lets the fields of a row's state say when it changed, and that it is deleted.
func (d *Decoder) readOwnOp(c *change) (Action, error) {
	names := &d.in.columns
	if d.in.namesRows() && c.format == flat {
		if time, err := d.readTime(&d.value, names, c.time); err == nil {
			c.time = d.stamp.limit(time)
		}
	}
	if !c.isState || c.op == opDelete || c.op == opTruncate {
		return Action{}, nil
	}
	action, err := d.readAction(&d.value, names)
	mayDelete := d.in.namesRows() || d.value.find(&names.op) != ""
	if mayDelete && action.Op.RemovesEdge() && (err == nil || d.in.hasNodes()) { // a node's op may be any attribute
		if c.op = opDelete; !d.hasOldRow(c) {
			d.before.object = append(d.before.object[:0], d.value.object...)
		}
	}
	return action, err
}

// noteChange keeps what the next tombstone needs to know.
func (d *Decoder) noteChange(c *change) {
	if c.isTombstone {
		return
	}
	if d.partition.DeletedKey = 0; c.op == opDelete {
		d.partition.DeletedKey = xxhash.Sum64String(d.key.text)
	}
	if d.in.rowKey != nil && c.key.text != "" && len(d.record.Key) > 0 {
		part, _ := keyPart(raw(d.keyText()))
		d.topic.KeyIsRow = len(c.key.object) == 1 && part == c.key.object[0].value
	}
}

// passesRow gives a delete and a truncate the benefit of the doubt, since they may lack the columns that WHERE reads.
func (d *Decoder) passesRow(c *change) (bool, error) {
	counts, err := d.passes(c.row)
	if c.op != opDelete && c.op != opTruncate {
		return counts, err
	}
	isInDoubt := err != nil || !counts && c.op == opDelete && d.needsPlaceholders(c)
	return counts || isInDoubt, nil
}

// skipRow leaves a row as it was: the record may be of another table, or no state of the row at all.
func (d *Decoder) skipRow(c *change) {
	d.counts.Skipped++
	const remedy = ". For a row that counts only while a condition holds, make %[1]sDELETED_FIELD an expression"
	switch {
	case d.in.hasNodes():
		id, _ := d.nodeOfRow(c, c.row)
		if _, found := d.nodes.Get(describedPrefix + id); found {
			d.warn("%[1]sWHERE has skipped a change to a node that has attributes, and those stay" + remedy)
		}
	case c.key.isUnique || c.op == opDelete:
		if old, _ := d.findOldRow(c); len(old.rows) > 0 {
			d.warn("%[1]sWHERE has skipped a change to a row that has an edge, and the edge stays" + remedy)
		}
	}
}

// deleteOldKey removes the row that an update has given another key.
func (d *Decoder) deleteOldKey(events []event.Event, c *change) []event.Event {
	if !d.hasOldRow(c) {
		return events
	}
	gone := *c
	gone.op, gone.row = opDelete, &d.before
	gone.key, _ = d.identify(&gone, gone.row)
	if gone.key.text != "" && gone.key.text != c.key.text {
		events, _ = d.applyChange(events, &gone) // it fails only for a row that made no known edge
	}
	return events
}

// decodeTombstone deletes the row, or else the edge, that the record's key names.
func (d *Decoder) decodeTombstone(events []event.Event) ([]event.Event, error) {
	if err := d.keyFromRegistry(); err != nil {
		return events, err
	}
	d.readKey()
	d.value.split("")
	t, hasKey := d.topic, d.key.text != ""
	c := change{format: flat, op: opDelete, time: d.stamp.time, row: &d.value, hasRowsKey: true, isTombstone: true}
	followsDelete := d.partition.DeletedKey == xxhash.Sum64String(d.key.text) || t.SharedKeys && t.SaysDeletes && d.in.rowKey == nil
	switch {
	case hasKey && followsDelete:
		return events, nil
	case hasKey && t.HasRows || d.in.namesRows():
		return d.decodeRow(events, c, "", "")
	}
	if counts, _ := d.passesRow(&c); !counts {
		d.counts.Skipped++
		return events, nil
	}
	src, dst, err := d.readEnds(&d.key.document, &d.in.columns)
	if err != nil {
		return events, fmt.Errorf("cannot resolve the tombstone: its key is no JSON object with %q and %q, and no edge is known for it "+
			"(for table rows, set %[3]sROW_KEY or %[3]sKEYED_ROWS=true)", d.in.columns.src.whole, d.in.columns.dst.whole, d.in.settings)
	}
	return d.sequence(events, event.Event{Src: src, Dst: dst, Time: c.time, Kind: d.in.kind, Op: event.Delete}, c.time), nil
}
