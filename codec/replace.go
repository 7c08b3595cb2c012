package codec

import (
	"errors"
	"fmt"
	"strings"

	"example.com/treeline/event"
)

// applyChange brings the graph in step with a change to a table of edges.
func (d *Decoder) applyChange(events []event.Event, c *change) ([]event.Event, error) {
	t := d.topic
	if !t.HasTable && !c.isTombstone {
		t.Table, t.HasTable = c.table, true
	}
	t.HasRows = t.HasRows || c.key.text != ""
	d.changed, d.isRow = c.time, true
	switch {
	case c.op == opTruncate:
		return d.truncate(events, c)
	case d.isTruncated(c.table, c.time):
		d.counts.Reordered++
		time, err := d.readTime(&d.value, &d.in.columns, c.time)
		if err != nil || c.op == opDelete {
			time = c.time
		}
		return append(events, void(d.stamp.limit(time))), nil
	case c.op != opDelete && !c.isState && d.isLogEntry():
		t.Unlisted, d.isRow = true, false
		return d.decodeEvent(events, &d.in.columns, c.time)
	case c.key.text == "" && d.options.Sum && c.op != opUpsert:
		return d.sumWithoutKey(events, c)
	}
	t.SaysDeletes = t.SaysDeletes || c.op == opDelete && !c.isTombstone
	switch old, err := d.findOldRow(c); {
	case err != nil:
		return events, err
	case d.isOvertakenRow(c, old):
		d.counts.Reordered++
		return events, nil
	case c.op == opDelete:
		return d.deleteRow(events, c, old)
	default:
		return d.putRow(events, c, old)
	}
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
func (d *Decoder) putRow(events []event.Event, c *change, old oldRow) ([]event.Event, error) {
	if unchanged, err := d.fillUnsent(c, old); unchanged || err != nil {
		return events, err
	}
	if names := &d.in.columns; !c.isDocument && (d.value.find(&names.src) == "" || d.value.find(&names.dst) == "") {
		_, _, err := d.readEnds(&d.value, names)
		return events, err // the settings are wrong, or the change is not whole
	}
	rows, fault := d.readRow(c, &d.value, old)
	if len(rows) == 0 && d.in.rowKey != nil && d.isOrdered() { // an earlier state that comes late must not give it an edge
		d.history.addDeletion(c.key.text, d.origin(c.time))
	}
	if len(old.rows) == 0 {
		var err error
		if events, err = d.deleteUnremembered(events, c, old, rows); err != nil {
			return events, err
		}
	}
	events, rows = d.dropErased(events, rows)
	switch needsMemory := d.needsMemory(c); {
	case !needsMemory && len(old.rows) == 0:
		return d.insertUnlisted(events, rows), fault
	case needsMemory && len(rows) == 0:
		d.rows.markEdgeless(c.key.text)
	case len(old.rows) == 0:
		d.noteNewRow(c)
	}
	return d.rows.replace(events, old.rows, rows, d.rowName(c), d.stamp.limit(c.time)), fault
}

// readRow returns the edges that a row's state makes: one, or one for each item of a list. It may make none, by design
// or with a fault.
func (d *Decoder) readRow(c *change, state *document, old oldRow) (rows []Row, err error) {
	names := &d.in.columns
	action, err := d.readAction(state, names)
	if err != nil || action.Op != event.Insert {
		return nil, err
	}
	for _, end := range [...]raw{state.column(&names.src), state.column(&names.dst)} {
		if end == "null" || end == `""` || end == "" && old.isKnown() {
			return nil, nil
		}
	}
	edges, err := d.readEdges(state, names, action, c.time)
	if _, isZero := errors.AsType[zeroWeightError](err); isZero {
		return nil, nil
	}
	if len(edges) > 1 && c.key.text != "" && !c.key.isUnique {
		return nil, d.unknownRow("the row has a list of ends, and its key may not be unique")
	}
	for _, e := range edges {
		// A slice of the record would keep all of it, schema included, in memory.
		rows = append(rows, Row{
			Src: strings.Clone(e.Src), Dst: strings.Clone(e.Dst), Kind: e.Kind, Weight: e.Weight, Time: d.stamp.limit(e.Time),
			Changed: c.time, Stamp: d.stamp.time, Lane: d.lane(), Snapshot: c.snapshot,
		})
	}
	return rows, err
}

// deleteUnremembered removes what a row made before it was remembered: in a bootstrap file, say.
func (d *Decoder) deleteUnremembered(events []event.Event, c *change, old oldRow, rows []Row) ([]event.Event, error) {
	at := d.stamp.limit(c.time)
	was, told := d.oldEdge(c)
	switch isLost := c.op == opUpdate && !told && !old.edgeless && !d.oldRowHadNoEdge(c); {
	case isLost && c.key.text == "":
		return events, d.unknownRow("the update has neither a key nor its old row")
	case isLost && d.options.Bootstrapped:
		d.warn("an update is of a row that is not known, so an edge that it has in the bootstrap file stays. " +
			"Set %sROW_KEY, and give the file those columns")
	case told && (len(rows) != 1 || was != rows[0].edge()):
		events = d.deleteUnheld(events, was, at)
	}
	if len(rows) == 0 { // its ends may be as they were
		src, dst, err := d.readEnds(&d.value, &d.in.columns)
		action, _ := d.readAction(&d.value, &d.in.columns)
		now := edge{src, dst, action.Kind}
		if isNew := c.op == opCreate && action.Op == event.Insert; err == nil && !isNew && now != was {
			events = d.deleteUnheld(events, now, at)
		}
		return events, nil
	}
	// The row holds the edge's whole weight, unless it may be the second direction of an undirected one.
	mayBeMirror := (c.op == opCreate || c.op == opUpsert) && d.mayBeMirrored()
	if d.options.Sum && d.isEdge(&c.key) && !mayBeMirror {
		events = d.deleteUnheld(events, rows[0].edge(), rows[0].Time)
	}
	return events, nil
}

// deleteUnheld deletes an edge for a row that is not remembered, unless other rows make it too.
func (d *Decoder) deleteUnheld(events []event.Event, e edge, at int64) []event.Event {
	if d.rows.live(e) != nil {
		return events
	}
	return d.sequence(events, event.Event{Src: e.src, Dst: e.dst, Time: at, Kind: e.kind, Op: d.rows.removal}, d.changed)
}

// dropErased returns the edges that no erasure of an end covers.
func (d *Decoder) dropErased(events []event.Event, rows []Row) (_ []event.Event, kept []Row) {
	kept = rows[:0]
	for _, row := range rows {
		if d.observe(row.Time); d.isErased(row.Time, hashEnds(new(row.insert()))) {
			events = append(events, void(row.Time))
		} else {
			kept = append(kept, row)
		}
	}
	return events, kept
}

// insertUnlisted inserts the edges of a row that is not remembered.
func (d *Decoder) insertUnlisted(events []event.Event, rows []Row) []event.Event {
	for _, row := range rows {
		d.topic.Unlisted = true
		events = d.sequence(events, row.insert(), row.Changed)
	}
	return events
}

func (d *Decoder) mayBeMirrored() bool { return !d.options.Directed && d.in.canMirror() }

// needsMemory is false for a row with no key, and where every change names the row's edge and no other row can make it.
func (d *Decoder) needsMemory(c *change) bool {
	isAlone := d.isEdge(&c.key) && !d.mayBeMirrored() && d.in.oneTopic && c.table == d.topic.Table &&
		d.idOutsideKey(c, &d.value) == "" && d.value.find(&d.in.columns.op) == ""
	return c.key.text != "" && !isAlone
}

func (d *Decoder) deleteRow(events []event.Event, c *change, old oldRow) ([]event.Event, error) {
	at, key := d.stamp.limit(c.time), c.key.text
	isRepeat := key != "" && d.history.deletionOf(key) != 0
	if d.isOrdered() && (old.isKnown() || d.in.rowKey != nil) {
		d.history.addDeletion(key, d.origin(c.time))
	}
	switch {
	case len(old.rows) > 0:
		return d.rows.replace(events, old.rows, nil, "", at), nil
	case old.edgeless && !d.topic.SharedKeys:
		d.rows.unmarkEdgeless(key)
		return events, nil
	case c.isTombstone && d.in.rowKey == nil && !d.isEdge(&c.key): // its row's delete may have come long before
		return events, nil
	}
	if was, told := d.oldEdge(c); told {
		return d.deleteUnheld(events, was, at), nil
	}
	if old.edgeless || isRepeat || d.oldRowHadNoEdge(c) || key != "" && d.knowsEveryEdge() {
		return events, nil
	}
	return events, d.unknownRow(fmt.Sprintf("cannot resolve the delete: no edge is known for its key, and neither that nor its old row holds %q and %q",
		d.in.columns.src.whole, d.in.columns.dst.whole))
}

// knowsEveryEdge reports whether a row that is not remembered has no edge: it has expired, or never made one.
func (d *Decoder) knowsEveryEdge() bool {
	return !d.options.Bootstrapped && (d.options.TTL > 0 || d.in.rowKey != nil && !d.topic.Unlisted)
}

// sumWithoutKey keeps the sums of a table that has no key. Rows with the same edges and weights stand for each other.
func (d *Decoder) sumWithoutKey(events []event.Event, c *change) (_ []event.Event, fault error) {
	var old, rows []Row
	if c.op == opUpdate || c.op == opDelete {
		was, err := d.readRow(c, &d.before, oldRow{})
		if err != nil || d.topic.Unlisted || !d.oldRowIsReal(&c.key) {
			return events, d.unknownRow("the change has no key, and its share of the edge's sum is not known")
		}
		if twin, count := d.rows.first(d.twinsName(c, was)); count > 0 {
			old = d.rows.named(twin.name())
		} else if len(was) > 0 && !d.knowsEveryEdge() {
			return events, d.unknownRow("the change has no key, and no row like its old one is known")
		}
	}
	if c.op != opDelete {
		rows, fault = d.readRow(c, &d.value, oldRow{})
	}
	if d.topic.Unlisted {
		return d.insertUnlisted(events, rows), fault
	}
	d.topic.KeylessRows++
	name := d.twinsName(c, rows) + hashText(d.topic.KeylessRows)
	events, rows = d.dropErased(events, rows)
	return d.rows.replace(events, old, rows, name, d.stamp.limit(c.time)), fault
}
