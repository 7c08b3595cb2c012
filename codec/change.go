package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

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
	opUpsert   = 'p' // a row that does not say whether it is new
)

// change is what a record says about one table row. The row's new state is in d.value, its old one in d.before, and
// its key's columns in d.key.
type change struct {
	format      *format
	schema      *connectSchema
	op          byte
	key         string // starts with the topic; empty where the table has no key
	keyIsUnique bool   // for certain
	table       string
	time        int64
	snapshot    uint32
	hasRowsKey  bool // the maker says that the record's key is the row's
	isDocument  bool // a field may be missing where a column would be null
	isState     bool // the user says that it is the row's state, whatever its op field holds
}

// setTime takes a time only if it is real.
func (c *change) setTime(value raw) {
	if value.isNull() {
		return
	}
	if ms, err := ParseTime(value.text()); err == nil && ms >= dayMillis {
		c.time = ms
	}
}

// openRow fills d.value and d.before, and returns the one that tells which row the change is of.
func (d *Decoder) openRow(c *change, row, old raw) (subject *document, err error) {
	err = d.before.setRow(old, c.schema)
	if c.format != flat {
		err = cmp.Or(err, d.value.setRow(row, c.schema))
	}
	d.value.isRow = true
	if !c.format.oldIsWhole && (c.op == opDelete || c.op == opUpdate && old.isObject()) {
		d.before.object = slices.Insert(d.before.object, 0, d.value.object...) // of two members with one name the last counts
	}
	if c.format == cockroach { // its envelope's time, for one, may be a field
		d.value.object = slices.Insert(d.value.object, 0, d.envelope...)
	}
	if c.op == opDelete {
		return &d.before, err
	}
	return &d.value, err
}

// decodeRow is the one way by which a row's change, in any format, reaches the graph.
func (d *Decoder) decodeRow(events []event.Event, c change, row, old raw) ([]event.Event, error) {
	subject, err := d.openRow(&c, row, old)
	switch {
	case err != nil:
		return events, err
	case d.in.hasNodes():
		return d.decodeNodeRow(events, &c, subject)
	case c.op == opDelete && d.isSetNode(&d.in.columns, subject): // an outbox is cleared
		return events, nil
	case d.isSetNode(&d.in.columns, subject):
		return d.decodeSetNode(events, &d.in.columns, c.time)
	}
	counts, whereErr := d.passes(subject)
	d.compute(&d.value, c.format.row)
	d.compute(&d.before, c.format.row)
	recordKey := d.readKey()
	keyErr := d.identify(&c, subject, recordKey)
	if d.in.rowKey != nil && c.format == flat {
		if time, err := d.readTime(&d.in.columns, c.time); err == nil {
			c.time = d.stamp.limit(time)
		}
	}
	action, actionErr := d.readRowAction(&c)
	d.partition.DeletedKey = 0
	if c.op == opDelete {
		d.partition.DeletedKey = xxhash.Sum64String(recordKey)
	}
	if c.op == opDelete && !counts && whereErr == nil {
		whereErr = d.needsPlaceholders(subject, c.format.old)
	}
	switch {
	case whereErr != nil && c.op != opDelete && c.op != opTruncate: // those may lack the columns that WHERE reads
		return events, whereErr
	case whereErr == nil && !counts:
		d.skipRow(&c)
		return events, nil
	case c.op == opTruncate:
		return d.applyChange(events, &c)
	case c.op != opDelete:
		d.noteFields(&d.in.columns)
	}
	switch {
	case c.isState && actionErr != nil:
		return events, actionErr
	case c.isState && (action.Ignored || action.Op == event.DeleteNode):
		return d.decodeEvent(events, &d.in.columns, c.time)
	case keyErr != nil:
		return events, keyErr
	}
	if d.options.OnRow != nil && c.key != "" {
		d.options.OnRow(d.describeKey(&c))
	}
	return d.applyChange(d.deleteOldKey(events, &c, recordKey), &c)
}

// readRowAction makes a delete of a row's state whose own fields say that it is one.
func (d *Decoder) readRowAction(c *change) (Action, error) {
	if !c.isState || c.op == opDelete || c.op == opTruncate {
		return Action{}, nil
	}
	action, err := d.readAction(&d.in.columns)
	hasOp := d.in.rowKey != nil || d.value.find(&d.in.columns.op) != ""
	if err == nil && hasOp && action.Op.RemovesEdge() {
		c.op = opDelete
		if len(d.before.object) == 0 || c.format == flat {
			d.before.object = append(d.before.object[:0], d.value.object...)
		}
	}
	return action, err
}

// deleteOldKey removes the row that an update has given another key.
func (d *Decoder) deleteOldKey(events []event.Event, c *change, recordKey string) []event.Event {
	if c.op != opUpdate || c.key == recordKey && d.in.rowKey == nil || len(d.before.object) <= len(d.in.computed) {
		return events
	}
	gone := *c
	gone.op = opDelete
	if d.identify(&gone, &d.before, d.readKey()) == nil && gone.key != "" && gone.key != c.key {
		events, _ = d.applyChange(events, &gone) // it fails only for a row that made no known edge
	}
	_ = d.identify(c, &d.value, d.readKey()) // fills d.key again
	return events
}

func (d *Decoder) skipRow(c *change) {
	d.counts.Skipped++
	if c.key != "" && (c.keyIsUnique || c.op == opDelete) {
		if old, _ := d.findOldRow(c); len(old.rows) > 0 {
			d.warn("%[1]sWHERE has skipped a change to a row that has an edge, and the edge stays. " +
				"For a row that counts only while a condition holds, make %[1]sDELETED_FIELD an expression")
		}
	}
}

func (d *Decoder) applyChange(events []event.Event, c *change) ([]event.Event, error) {
	t := d.topic
	if !t.HasTable {
		t.Table, t.HasTable = c.table, true
	}
	t.HasRows = t.HasRows || c.key != ""
	d.changed, d.isRow = c.time, true
	switch {
	case c.op == opTruncate:
		return d.truncate(events, c, Moment{c.time, d.stamp.time})
	case d.isTruncated(c):
		d.counts.Reordered++
		time, err := d.readTime(&d.in.columns, c.time)
		if err != nil || c.op == opDelete {
			time = c.time
		}
		return append(events, void(d.stamp.limit(time))), nil
	case c.op != opDelete && !c.isState && d.isLogEntry():
		t.Unlisted, d.isRow = true, false
		return d.decodeEvent(events, &d.in.columns, c.time)
	case c.key == "" && d.options.Sum && c.op != opUpsert:
		return d.applyWithoutKey(events, c)
	}
	t.SaysDeletes = t.SaysDeletes || c.op == opDelete
	old, err := d.findOldRow(c)
	switch {
	case err != nil:
		return events, err
	case d.isOvertakenRow(c, old):
		d.counts.Reordered++
		return events, nil
	case c.op == opDelete:
		return d.deleteRow(events, c, old)
	}
	return d.putRow(events, c, old)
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

// unknownRow is the cause for a change whose row cannot be told.
func (d *Decoder) unknownRow(cause string) error {
	return fmt.Errorf("%s. %sROW_KEY names the fields that identify a row, and REPLICA IDENTITY FULL makes Postgres send the old row", cause, d.in.settings)
}

// putRow handles a create, a snapshot read or an update. A row that cannot be read makes no edge, as in a new snapshot.
func (d *Decoder) putRow(events []event.Event, c *change, old oldRow) ([]event.Event, error) {
	names := &d.in.columns
	if unchanged, err := d.fillUnsent(c, old); unchanged || err != nil {
		return events, err
	}
	if !c.isDocument && (d.value.find(&names.src) == "" || d.value.find(&names.dst) == "") {
		_, _, err := d.readEnds(&d.value, names)
		return events, err // the settings are wrong, or the change is not whole
	}
	rows, fault := d.readRow(c, old)
	if len(old.rows) > 0 {
		return d.replaceRow(events, c, old.rows, rows), fault
	}
	was, told := d.oldEdge()
	switch lostEdge := c.op == opUpdate && !told && !old.edgeless && !d.oldRowHadNoEdge(); {
	case lostEdge && c.key == "":
		return events, d.unknownRow("the update has neither a key nor its old row")
	case lostEdge && d.options.Bootstrapped:
		d.warn("an update is of a row that is not known, so an edge that it has in the bootstrap file stays. " +
			"Set %sROW_KEY, and give the file those columns")
	case told && (len(rows) != 1 || was != rows[0].edge()):
		events = d.deleteUnheld(events, was, d.stamp.limit(c.time))
	}
	return d.replaceRow(d.deleteUnknownRow(events, c, rows, was), c, nil, rows), fault
}

// deleteUnknownRow removes what a row's present ends made before it was remembered: in a bootstrap file, say.
func (d *Decoder) deleteUnknownRow(events []event.Event, c *change, rows []Row, deleted edge) []event.Event {
	if len(rows) == 0 {
		src, dst, err := d.readEnds(&d.value, &d.in.columns)
		action, _ := d.readAction(&d.in.columns)
		now := edge{src, dst, action.Kind}
		if isNew := c.op == opCreate && action.Op == event.Insert; err == nil && !isNew && now != deleted {
			events = d.deleteUnheld(events, now, d.stamp.limit(c.time))
		}
		return events
	}
	// The row holds the edge's whole weight, unless it may be the second direction of an undirected one.
	if d.options.Sum && d.keyIsEdge() && (c.op != opCreate && c.op != opUpsert || !d.mayBeMirrored()) {
		events = d.deleteUnheld(events, rows[0].edge(), rows[0].Time)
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

// replaceRow takes away the remembered edges of a row, and puts its new ones, which may be none, in their place.
func (d *Decoder) replaceRow(events []event.Event, c *change, old, rows []Row) []event.Event {
	at, kept := d.stamp.limit(c.time), rows[:0]
	for _, row := range rows {
		insert := row.insert()
		d.observe(row.Time)
		if d.isErased(row.Time, hashEnds(&insert)) {
			events = append(events, void(row.Time))
		} else {
			at, kept = row.Time, append(kept, row)
		}
	}
	needsMemory := c.key != "" && !d.needsNoMemory(c)
	if !needsMemory && len(old) == 0 {
		for _, row := range kept {
			d.topic.Unlisted = true
			events = d.sequence(events, row.insert(), c.time)
		}
		return events
	}
	name := d.rowName(c, &d.value)
	for i, row := range old {
		if i >= len(kept) || row.Key != itemName(name, i) {
			events = d.rows.remove(events, row, at)
		}
	}
	switch {
	case len(kept) == 0 && needsMemory:
		d.rows.markEdgeless(c.key)
	case len(old) == 0:
		d.noteNewRow(c)
	}
	for i, row := range kept {
		row.Key = itemName(name, i)
		events = d.rows.put(events, row)
	}
	return events
}

func (d *Decoder) mayBeMirrored() bool { return !d.options.Directed && d.in.canMirror() }

// needsNoMemory reports whether every change to the row will name its edge, and no other row can make that edge.
func (d *Decoder) needsNoMemory(c *change) bool {
	return d.keyIsEdge() && !d.mayBeMirrored() && d.in.oneTopic && c.table == d.topic.Table &&
		d.idOutsideKey(c, &d.value) == "" && d.value.find(&d.in.columns.op) == ""
}

// readRow returns the edges that d.value makes: one, or one for each item of a list. It may make none, by design or
// with a fault.
func (d *Decoder) readRow(c *change, old oldRow) (rows []Row, err error) {
	names := &d.in.columns
	action, err := d.readAction(names)
	if err != nil || action.Op != event.Insert {
		return nil, err
	}
	for _, end := range [...]raw{d.value.column(&names.src), d.value.column(&names.dst)} {
		if end == "null" || end == `""` || end == "" && (len(old.rows) > 0 || old.edgeless) {
			return nil, nil
		}
	}
	edges, err := d.readEdges(names, action, c.time)
	if _, isZero := errors.AsType[zeroWeightError](err); isZero {
		return nil, nil
	}
	if len(edges) > 1 && c.key != "" && !c.keyIsUnique {
		return nil, d.unknownRow("the row has a list of ends, and its key may not be unique")
	}
	for _, e := range edges {
		// A slice of the record would keep all of it, schema included, in memory.
		row := Row{Src: strings.Clone(e.Src), Dst: strings.Clone(e.Dst), Kind: e.Kind, Weight: e.Weight, Time: d.stamp.limit(e.Time)}
		row.Changed, row.Stamp, row.Lane = c.time, d.stamp.time, d.lane()
		switch c.op {
		case opRead:
			row.Snapshot = c.snapshot
		case opUpdate:
			row.Snapshot = updated
		}
		rows = append(rows, row)
	}
	return rows, err
}

func (d *Decoder) deleteRow(events []event.Event, c *change, old oldRow) ([]event.Event, error) {
	isKnown := len(old.rows) > 0 || old.edgeless
	isRepeat := c.key != "" && !isKnown && d.history.deletionOf(c.key) != 0
	if d.isOrdered() && (isKnown || d.in.rowKey != nil) {
		d.history.addDeletion(c.key, d.origin(c.time))
	}
	at := d.stamp.limit(c.time)
	for _, row := range old.rows {
		events = d.rows.remove(events, row, at)
	}
	if old.edgeless && !d.topic.SharedKeys {
		d.rows.unmarkEdgeless(c.key)
		return events, nil
	}
	if len(old.rows) > 0 {
		return events, nil
	}
	if was, told := d.oldEdge(); told {
		return d.deleteUnheld(events, was, at), nil
	}
	if old.edgeless || isRepeat || d.oldRowHadNoEdge() || c.key != "" && d.knowsEveryEdge() {
		return events, nil
	}
	return events, d.unknownRow(fmt.Sprintf("cannot resolve the delete: no edge is known for its key, and neither that nor its old row holds %q and %q",
		d.in.columns.src.whole, d.in.columns.dst.whole))
}

// knowsEveryEdge reports whether a row that is not remembered has no edge: it has expired, or never made one.
func (d *Decoder) knowsEveryEdge() bool {
	return !d.options.Bootstrapped && (d.options.TTL > 0 || d.in.rowKey != nil && !d.topic.Unlisted)
}

// applyWithoutKey keeps the sums of a table that has no key. Rows with the same edge and weight stand for each other.
func (d *Decoder) applyWithoutKey(events []event.Event, c *change) ([]event.Event, error) {
	nameOf := func(row Row) string {
		return d.topic.name + "/" + hashText(xxhash.Sum64(fmt.Appendf(nil, "%q %q %q %v", row.Src, row.Dst, row.Kind, row.Weight))) + tablePart(c.table)
	}
	if c.op == opUpdate || c.op == opDelete {
		d.value, d.before = d.before, d.value
		old, err := d.readRow(c, oldRow{})
		d.value, d.before = d.before, d.value
		if err != nil || d.topic.Unlisted || !d.oldRowIsReal() {
			return events, d.unknownRow("the change has no key, and its share of the edge's sum is not known")
		}
		for _, row := range old {
			if twin, count := d.rows.findUnder("", nameOf(row)); count > 0 {
				events = d.rows.remove(events, twin, d.stamp.limit(c.time))
			} else if !d.knowsEveryEdge() {
				return events, d.unknownRow("the change has no key, and no row like its old one is known")
			}
		}
	}
	if c.op == opDelete {
		return events, nil
	}
	rows, err := d.readRow(c, oldRow{})
	for _, row := range rows {
		if insert := row.insert(); d.topic.Unlisted || d.isErased(row.Time, hashEnds(&insert)) {
			events = d.sequence(events, insert, c.time)
			continue
		}
		d.observe(row.Time)
		d.topic.KeylessRows++
		row.Key = nameOf(row) + hashText(d.topic.KeylessRows)
		events = d.rows.put(events, row)
	}
	return events, err
}

// decodeTombstone deletes the row, or else the edge, that the record's key names.
func (d *Decoder) decodeTombstone(events []event.Event) ([]event.Event, error) {
	if err := d.keyFromRegistry(); err != nil {
		return events, err
	}
	t, key := d.topic, d.readKey()
	if key != "" && (d.partition.DeletedKey == xxhash.Sum64String(key) || t.SharedKeys && t.SaysDeletes && d.in.rowKey == nil) {
		return events, nil // it follows the row's delete
	}
	c := change{format: flat, op: opDelete, keyIsUnique: true, time: d.stamp.time}
	d.value.split("")
	_, _ = d.openRow(&c, "", "") // nothing cannot be malformed
	if d.in.hasNodes() {
		return d.decodeNodeRow(events, &c, &d.before)
	}
	if counts, err := d.passes(&d.value); !counts && err == nil && len(d.in.where.Fields) == 0 {
		d.counts.Skipped++
		return events, nil
	}
	d.compute(&d.value, "")
	err := d.identify(&c, &d.value, key)
	var old oldRow
	if err == nil {
		old, err = d.findOldRow(&c)
	}
	if err != nil || d.isOvertakenRow(&c, old) {
		return events, err
	}
	d.changed, d.isRow = c.time, t.HasRows
	if d.options.OnRow != nil && c.key != "" && (t.HasRows || d.in.rowKey != nil) {
		d.options.OnRow(d.describeKey(&c))
	}
	if len(old.rows) > 0 || old.edgeless || d.in.rowKey != nil {
		return d.deleteRow(events, &c, old)
	}
	src, dst, err := d.readEnds(&d.key, &d.in.columns)
	switch {
	case key != "" && t.HasRows && !d.keyIsEdge():
		return events, nil
	case err != nil:
		return events, fmt.Errorf("cannot resolve the tombstone: its key is no JSON object with %q and %q, and no edge is known for it "+
			"(for table rows, set %[3]sROW_KEY or %[3]sKEYED_ROWS=true)", d.in.columns.src.whole, d.in.columns.dst.whole, d.in.settings)
	case t.HasRows:
		return d.deleteUnheld(events, edge{src, dst, d.in.kind}, c.time), nil
	}
	d.changed = 0
	return d.sequence(events, event.Event{Src: src, Dst: dst, Time: c.time, Kind: d.in.kind, Op: event.Delete}, c.time), nil
}
