package codec

import (
	"iter"

	"github.com/tidwall/btree"

	"example.com/treeline/event"
)

// Row is the edge that one row of a table made. A row that makes none, being soft-deleted, has no ends.
type Row struct {
	Key      string
	Src, Dst string
	Weight   float64
	Time     int64
}

// Rows is what a decoder remembered at one moment. It never changes, and any goroutine may read it.
// It is empty unless an input is a table behind Debezium.
type Rows struct{ byKey *btree.Map[string, Row] }

// Len is the number of rows.
func (r Rows) Len() int {
	if r.byKey == nil {
		return 0
	}
	return r.byKey.Len()
}

// All yields the rows in order of their keys.
func (r Rows) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		if r.byKey != nil {
			r.byKey.Scan(func(_ string, row Row) bool { return yield(row) })
		}
	}
}

// Snapshot returns what a checkpoint must hold of the decoder. It takes constant time.
func (d *Decoder) Snapshot() Rows { return Rows{d.rows.byKey.Copy()} }

// Restore makes the decoder remember these rows, from a [Decoder.Snapshot], and no others.
func (d *Decoder) Restore(rows iter.Seq[Row]) {
	d.rows = newRowTable(&d.options)
	for row := range rows {
		d.rows.add(row)
	}
}

// rowTable turns changes to rows into changes to edges. Several rows may make one edge: it stays while any
// of them does, and under REPEATS=sum its weight is the sum of theirs.
type rowTable struct {
	options *Options
	byKey   *btree.Map[string, Row] // copies on write
	edges   map[[2]string]*tally
	newest  int64
	puts    int // since expired rows were last swept
}

// tally sums up the rows of one edge.
type tally struct {
	rows   int
	weight float64
	time   int64    // of the newest
	keys   []string // of those that must go when the edge expires; some may have left it
}

func newRowTable(options *Options) *rowTable {
	return &rowTable{options: options, byKey: new(btree.Map[string, Row]), edges: map[[2]string]*tally{}}
}

func (t *rowTable) edge(src, dst string) [2]string {
	if !t.options.Directed && dst < src {
		return [2]string{dst, src}
	}
	return [2]string{src, dst}
}

// noteTopic records that the topic's rows are followed, as a row whose key is the bare topic.
func (t *rowTable) noteTopic(topic string) {
	if !t.hasTopic(topic) {
		t.byKey.Set(topic+"/", Row{Key: topic + "/"})
	}
}

func (t *rowTable) hasTopic(topic string) bool {
	_, ok := t.byKey.Get(topic + "/")
	return ok
}

func (t *rowTable) find(key string) (Row, bool) {
	row, ok := t.byKey.Get(key)
	return row, ok && (row.Src == "" || t.live(t.edge(row.Src, row.Dst)) != nil)
}

// live returns the edge's tally, if it has one. It forgets the rows of an edge that has expired.
func (t *rowTable) live(edge [2]string) *tally {
	sum := t.edges[edge]
	if sum == nil || t.options.TTL == 0 || sum.time+t.options.TTL.Milliseconds() > t.newest {
		return sum
	}
	for _, key := range sum.keys {
		if row, _ := t.byKey.Get(key); t.edge(row.Src, row.Dst) == edge {
			t.byKey.Delete(key)
		}
	}
	delete(t.edges, edge)
	return nil
}

func (t *rowTable) add(row Row) {
	t.byKey.Set(row.Key, row)
	t.newest = max(t.newest, row.Time)
	if row.Src == "" {
		return
	}
	edge := t.edge(row.Src, row.Dst)
	sum := t.edges[edge]
	if sum == nil {
		sum = &tally{time: row.Time}
		t.edges[edge] = sum
	}
	sum.rows, sum.weight, sum.time = sum.rows+1, sum.weight+row.Weight, max(sum.time, row.Time)
	if t.options.TTL > 0 {
		sum.keys = append(sum.keys, row.Key)
	}
}

// put sets a row, in place of any that had its key, and appends the events that bring the graph in step.
func (t *rowTable) put(events []event.Event, row Row) []event.Event {
	t.newest = max(t.newest, row.Time)
	t.sweep()
	if old, known := t.find(row.Key); known {
		if old == row {
			return events
		}
		events = t.remove(events, row.Key, row.Time)
	}
	if row.Src != "" {
		t.live(t.edge(row.Src, row.Dst))
		events = append(events, event.Event{Src: row.Src, Dst: row.Dst, Weight: row.Weight, Time: row.Time})
	}
	t.add(row)
	return events
}

// remove forgets a row that find has just found.
func (t *rowTable) remove(events []event.Event, key string, at int64) []event.Event {
	row, _ := t.byKey.Delete(key)
	if row.Src == "" {
		return events
	}
	edge := t.edge(row.Src, row.Dst)
	sum := t.edges[edge]
	const roundOff = 1e-15 // keeps the rest above 0 when a far larger weight leaves
	sum.rows, sum.weight = sum.rows-1, max(sum.weight-row.Weight, sum.weight*roundOff)
	gone := event.Event{Src: row.Src, Dst: row.Dst, Time: at, Op: event.Delete}
	switch {
	case sum.rows == 0:
		delete(t.edges, edge)
		return append(events, gone)
	case t.options.Sum:
		return append(events, gone, event.Event{Src: row.Src, Dst: row.Dst, Weight: sum.weight, Time: sum.time})
	}
	return events
}

// deleteUnheld deletes an edge for a row that was never seen, unless other rows make it too.
func (t *rowTable) deleteUnheld(events []event.Event, src, dst string, at int64) []event.Event {
	if t.live(t.edge(src, dst)) != nil {
		return events
	}
	return append(events, event.Event{Src: src, Dst: dst, Time: at, Op: event.Delete})
}

// sweep gives back the memory of expired rows, at a constant cost for each put.
func (t *rowTable) sweep() {
	if t.puts++; t.options.TTL == 0 || t.puts < len(t.edges)/2 {
		return
	}
	t.puts = 0
	for edge := range t.edges {
		t.live(edge)
	}
}
