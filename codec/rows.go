package codec

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"

	"example.com/treeline/event"
)

// Row is the edge that one row of a table made. A row that makes none has no ends, and a hash for its key.
type Row struct {
	Key      string
	Src, Dst string
	Kind     event.Kind
	Weight   float64
	Time     int64
	Changed  int64  // when the database last changed it
	Stamp    int64  // the timestamp of that change's record
	Lane     uint32 // stands for its topic and partition
	// Snapshot is odd, and stands for the snapshot, where one read the row last. It is 0 after a create and 2 after an update.
	Snapshot uint32
}

const updated = 2

// edge is a pair's edge of one kind.
type edge struct {
	src, dst string
	kind     event.Kind
}

func (r *Row) edge() edge { return edge{r.Src, r.Dst, r.Kind} }

// isOf also holds for a row whose table is not known.
func (r *Row) isOf(table string) bool {
	return strings.Contains(r.Key, tablePart(table)) || strings.Contains(r.Key, anyTable)
}

// name is the same for all the items of a row with a list.
func (r *Row) name() string {
	name, _, _ := strings.Cut(r.Key, itemSeparator)
	return name
}

func itemName(name string, item int) string {
	if item == 0 {
		return name
	}
	return fmt.Sprintf("%s%s%06d", name, itemSeparator, item)
}

func (r *Row) origin() origin { return origin{r.Time, cmp.Or(r.Stamp, r.Changed), r.Lane} }

func (r *Row) insert() event.Event {
	return event.Event{Src: r.Src, Dst: r.Dst, Weight: r.Weight, Time: r.Time, Kind: r.Kind}
}

// rowTable turns changes to rows into changes to edges. Several rows may make one edge: it stays while any
// of them does, and under REPEATS=sum its weight is the sum of theirs.
type rowTable struct {
	options *Options
	clock   *clock
	removal event.Op // takes away an edge of one kind

	byKey  *btree.Map[string, Row] // copies on write
	edges  map[edge]*tally
	newest int64
	puts   int // since expired rows were last swept

	// byNode lists each node's edges, and some that have gone. It is made when a node is first deleted.
	byNode  map[string][]edge
	indexed int
}

// tally sums up the rows of one edge.
type tally struct {
	rows    int
	weight  float64  // as in the graph
	signed  bool     // some row's is 0 or below
	time    int64    // of the newest
	changed int64    // of the row whose weight counts under REPEATS=last
	keys    []string // of the rows, and of some that have left it
}

func newRowTable(options *Options, clock *clock) *rowTable {
	t := &rowTable{options: options, clock: clock, removal: event.Delete, byKey: new(btree.Map[string, Row]), edges: map[edge]*tally{}}
	if options.hasActions() {
		t.removal = event.Undo
	}
	return t
}

func (t *rowTable) canonical(e edge) edge {
	if !t.options.Directed && e.dst < e.src {
		return edge{e.dst, e.src, e.kind}
	}
	return e
}

// under yields the rows with an edge whose names start with a prefix. The table may change meanwhile, and does when
// an edge turns out to have expired, so each row is sought anew.
func (t *rowTable) under(prefix string) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for from := prefix; ; {
			var row Row
			t.byKey.Ascend(from, func(_ string, next Row) bool { row = next; return false })
			if !strings.HasPrefix(row.Key, prefix) || t.live(row.edge()) != nil && !yield(row) {
				return
			}
			from = row.Key + separator
		}
	}
}

// first returns the first of the rows under some prefixes, and 0, 1 or 2 for how many there are.
func (t *rowTable) first(prefixes ...string) (first Row, count int) {
	for _, prefix := range prefixes {
		for row := range t.under(prefix) {
			if count == 0 {
				first, count = row, 1
			} else if row.name() != first.name() {
				return first, 2
			}
		}
	}
	return first, count
}

// named returns the edges of one row.
func (t *rowTable) named(name string) (rows []Row) {
	for row := range t.under(name) {
		if row.name() != name {
			break
		}
		rows = append(rows, row)
	}
	return rows
}

// edgelessName stands for a key without showing it, since a key may hold the id of a node that was deleted.
func edgelessName(key string) string {
	key, _, _ = strings.Cut(key, separator)
	topic, _, _ := strings.Cut(key, "/")
	return topic + "/" + separator + hashText(xxhash.Sum64String(key))
}

// markEdgeless remembers that a row makes no edge, so that its delete is no fault.
func (t *rowTable) markEdgeless(key string) {
	name := edgelessName(key)
	t.byKey.Set(name, Row{Key: name})
}

func (t *rowTable) unmarkEdgeless(key string) { t.byKey.Delete(edgelessName(key)) }

func (t *rowTable) isEdgeless(key string) bool {
	_, found := t.byKey.Get(edgelessName(key))
	return found
}

// live returns the edge's tally, if it has one. It forgets the rows of an edge that has expired.
func (t *rowTable) live(e edge) *tally {
	e = t.canonical(e)
	sum := t.edges[e]
	if sum == nil || t.options.TTL == 0 || sum.time+t.options.TTL.Milliseconds() > t.newest {
		return sum
	}
	for _, key := range t.keysOf(e) {
		t.byKey.Delete(key)
	}
	delete(t.edges, e)
	return nil
}

// keysOf returns the names of an edge's rows, in the memory of its tally.
func (t *rowTable) keysOf(e edge) []string {
	keys := t.edges[e].keys
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		row, _ := t.byKey.Get(key)
		return t.canonical(row.edge()) != e
	})
}

func (t *rowTable) observe(time int64) { t.newest = max(t.newest, t.clock.notAfterNow(time)) }

func (t *rowTable) add(row Row) {
	t.byKey.Set(row.Key, row)
	if row.Src == "" {
		return
	}
	t.observe(row.Time)
	e := t.canonical(row.edge())
	sum := t.edges[e]
	if sum == nil {
		sum = new(tally)
		t.edges[e] = sum
		t.index(e)
	}
	t.count(sum, &row)
	sum.keys = append(sum.keys, row.Key)
	if len(sum.keys) > 2*sum.rows+4 {
		sum.keys = t.keysOf(e)
	}
}

func (t *rowTable) count(sum *tally, row *Row) {
	switch {
	case t.options.Sum:
		sum.weight = finite(sum.weight + row.Weight)
	case sum.rows == 0 || row.Changed >= sum.changed:
		sum.weight, sum.changed = row.Weight, row.Changed
	}
	if sum.rows == 0 || row.Time > sum.time {
		sum.time = row.Time
	}
	sum.rows++
	sum.signed = sum.signed || row.Weight <= 0
}

// replace puts a row's new edges in the place of its old ones, and appends the events that bring the graph in step.
// The old ones go at the time of the new ones, or with none at the time given.
func (t *rowTable) replace(events []event.Event, old, rows []Row, name string, at int64) []event.Event {
	for i := range rows {
		rows[i].Key, at = itemName(name, i), rows[i].Time
	}
	for i, row := range old {
		if i >= len(rows) || row.Key != rows[i].Key {
			events = t.remove(events, row, at)
		}
	}
	for _, row := range rows {
		events = t.put(events, row)
	}
	return events
}

// put sets a row in the place of any with its key.
func (t *rowTable) put(events []event.Event, row Row) []event.Event {
	old, found := t.byKey.Get(row.Key)
	found = found && t.live(old.edge()) != nil
	if found && old.insert() == row.insert() {
		t.byKey.Set(row.Key, row)
		return events
	}
	if found {
		events = t.remove(events, old, row.Time)
	}
	t.observe(row.Time)
	t.sweep()
	t.live(row.edge())
	t.add(row)
	insert := row.insert()
	if !t.options.Sum {
		insert.Weight = t.edges[t.canonical(row.edge())].weight
	}
	return append(events, insert)
}

// remove forgets a remembered row.
func (t *rowTable) remove(events []event.Event, row Row, at int64) []event.Event {
	t.byKey.Delete(row.Key)
	e := t.canonical(row.edge())
	sum := t.edges[e]
	sum.rows--
	gone := event.Event{Src: row.Src, Dst: row.Dst, Time: at, Kind: row.Kind, Op: t.removal}
	switch {
	case sum.rows == 0:
		delete(t.edges, e)
		return append(events, gone)
	case sum.rows <= OrderEventsOfEdge: // counting more again for each that leaves would take quadratic time
		before := sum.insert(e)
		*sum = tally{keys: t.keysOf(e)}
		for _, key := range sum.keys {
			left, _ := t.byKey.Get(key)
			t.count(sum, &left)
		}
		if sum.insert(e) == before {
			return events
		}
	case t.options.Sum && sum.signed:
		sum.weight = finite(sum.weight - row.Weight)
	case t.options.Sum:
		const roundOff = 1e-15 // keeps the rest above 0 when a far larger weight leaves
		sum.weight = max(sum.weight-row.Weight, sum.weight*roundOff)
	default:
		return events
	}
	return append(events, gone, sum.insert(row.edge()))
}

func (sum *tally) insert(e edge) event.Event {
	weight := sum.weight
	if !sum.signed {
		weight = max(weight, math.SmallestNonzeroFloat64)
	}
	return event.Event{Src: e.src, Dst: e.dst, Weight: weight, Time: sum.time, Kind: e.kind}
}

func finite(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }

// settle follows the event of a wipe that reaches some edges, which may be named twice or be gone. It forgets their
// rows that are void. Where the event may not have done so, it appends what gives an edge the others.
func (t *rowTable) settle(events []event.Event, edges []edge, wiped *event.Event, isVoid func(Row) bool) []event.Event {
	done := map[edge]bool{}
	for _, e := range edges {
		sum := t.edges[e]
		if sum == nil || done[e] {
			continue
		}
		done[e] = true
		keys := t.keysOf(e)
		delete(t.edges, e)
		for _, key := range keys {
			if row, _ := t.byKey.Delete(key); !isVoid(row) {
				t.add(row)
			}
		}
		left := t.edges[e]
		if left != nil || wiped.Bounded && sum.time > wiped.Time {
			events = append(events, event.Event{Src: e.src, Dst: e.dst, Time: sum.time, Kind: e.kind, Op: t.removal})
		}
		if left != nil {
			events = append(events, left.insert(e))
		}
	}
	return events
}

// sweep gives back the memory of expired rows, at a constant cost for each put.
func (t *rowTable) sweep() {
	t.puts++
	if t.options.TTL == 0 || t.puts < len(t.edges)/2 {
		return
	}
	t.puts = 0
	for e := range t.edges {
		t.live(e)
	}
}

func (t *rowTable) index(e edge) {
	if t.byNode == nil {
		return
	}
	t.byNode[e.src] = append(t.byNode[e.src], e)
	t.byNode[e.dst] = append(t.byNode[e.dst], e)
	t.indexed++
	if t.indexed > 2*len(t.edges)+1024 {
		t.byNode = nil // most of it has gone
	}
}

// settleNode settles the edges that a DeleteNode reaches.
func (t *rowTable) settleNode(events []event.Event, deletion *event.Event, w *wipe) []event.Event {
	if t.byNode == nil && len(t.edges) > 0 {
		t.byNode, t.indexed = map[string][]edge{}, 0
		for e := range t.edges {
			t.index(e)
		}
	}
	edges := t.byNode[deletion.Src]
	delete(t.byNode, deletion.Src)
	return t.settle(events, edges, deletion, func(row Row) bool {
		isVoid := w.voids(row.origin(), row.Changed)
		if isVoid {
			t.markEdgeless(row.Key)
		}
		return isVoid
	})
}
