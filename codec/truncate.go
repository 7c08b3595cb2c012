package codec

import (
	"errors"
	"math"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// ErrTruncate is the cause for a truncate that could not remove all of its table's edges. The graph is out of step
// with the table from there on, which an operator must hear of.
var ErrTruncate = errors.New("the table was truncated, but some of its edges cannot be told from those of the input's other tables, " +
	"and stay: give each table an input of its own with " + config.Prefix + "INPUT_<n>_TOPIC, and build the graph anew")

// truncate removes the edges of one table. Its record is in one partition, so it may come after newer rows.
func (d *Decoder) truncate(events []event.Event, c *change, moment Moment) ([]event.Event, error) {
	t := d.topic
	if t.Truncations == nil {
		t.Truncations = map[string]Moment{}
	}
	t.Truncations[c.table] = moment
	bound := d.truncationBound(moment)
	at := d.stamp.limit(min(c.time, bound))

	table := tablePart(c.table)
	rows := d.rows.collect(t.name+"/", func(row Row) bool {
		isOfTable := strings.Contains(row.Key, table) || !strings.Contains(row.Key, separator)
		return isOfTable && row.Changed <= bound
	})
	if !d.in.oneTopic || c.table != t.Table {
		for _, row := range rows {
			events = d.rows.remove(events, row, at)
		}
		if t.Unlisted && c.table == t.Table {
			return events, ErrTruncate
		}
		return events, nil
	}

	// All that the input has and no other row makes is this table's, remembered or not.
	for _, row := range rows {
		d.rows.remove(nil, row, at)
	}
	events = append(events, event.Event{Time: at, Kind: d.in.kind, Op: event.Truncate, Bounded: bound != math.MaxInt64})
	return d.rows.reinsert(events, t.name+"/"), nil
}

// truncationBound returns the time of the last change that a truncate undoes.
func (d *Decoder) truncationBound(moment Moment) int64 {
	for i := range d.topic.Partitions {
		p := &d.topic.Partitions[i]
		if p == d.partition || !moment.before(p.LastChange) {
			continue
		}
		if d.partition.LastChange.Time == moment.Time {
			return moment.Time
		}
		return moment.Time - 1 // a transaction that empties a table mostly goes on to fill it
	}
	return math.MaxInt64
}
