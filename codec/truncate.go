package codec

import (
	"errors"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// ErrTruncate is the cause for a truncate that could not remove all of its table's edges. The graph is out of step
// with the table from there on, which an operator must hear of.
var ErrTruncate = errors.New("the table was truncated, but some of its edges cannot be told from those of the input's other tables, " +
	"and stay: give each table an input of its own with " + config.Prefix + "INPUT_<n>_TOPIC, and build the graph anew")

// truncate is the wipe of one table.
func (d *Decoder) truncate(events []event.Event, c *change) ([]event.Event, error) {
	t, moment := d.topic, d.noteTruncate(c.table, c.time)
	w := &wipe{lane: d.lane(), bound: moment.Stamp, covers: func(at origin, changed int64) bool { return Moment{changed, at.stamp}.before(moment) }}
	isVoid := func(row Row) bool { return row.isOf(c.table) && w.voids(row.origin(), row.Changed) }
	if !d.in.oneTopic || c.table != t.Table {
		for row := range d.rows.under(t.name + "/") {
			if isVoid(row) {
				events = d.rows.remove(events, row, row.Time)
			}
		}
		if t.Unlisted && c.table == t.Table {
			return events, ErrTruncate
		}
		return events, nil
	}

	// All that the input has and no other row makes is this table's, remembered or not.
	e := event.Event{Time: d.stamp.limit(c.time), Kind: d.in.kind, Op: event.Truncate}
	if t.isOvertaken(d.partition, w.bound) {
		e.Time, e.Bounded = w.bound, true
	}
	h := d.history
	d.settle(&e, w, h.inserts(func(*chunk) bool { return true }, func(insert *stored) bool { return h.kinds[insert.kind].Input() == e.Kind.Input() }))
	var edges []edge
	for row := range d.rows.under(t.name + "/") {
		edges = append(edges, d.rows.canonical(row.edge()))
	}
	return d.rows.settle(append(events, e), edges, &e, isVoid), nil
}

// noteTruncate remembers the last truncate of each table.
func (d *Decoder) noteTruncate(table string, time int64) Moment {
	t, moment := d.topic, Moment{time, d.stamp.time}
	if t.Truncations == nil {
		t.Truncations = map[string]Moment{}
	}
	if !moment.before(t.Truncations[table]) {
		t.Truncations[table] = moment
	}
	return moment
}

// isTruncated reports whether a change belongs before a truncate that was read earlier.
func (d *Decoder) isTruncated(table string, time int64) bool {
	truncated, found := d.topic.Truncations[table]
	return found && Moment{time, d.stamp.time}.before(truncated)
}
