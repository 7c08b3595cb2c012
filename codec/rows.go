package codec

import (
	"cmp"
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
	return strings.Contains(r.Key, tablePart(table)) || strings.Contains(r.Key, tablePart("")) || !strings.Contains(r.Key, separator)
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

func (t *rowTable) find(key string) (Row, bool) {
	row, found := t.byKey.Get(key)
	return row, found && t.live(row.edge()) != nil
}

// findUnder returns the first of the rows that have the given name or start with the prefix, and 0, 1 or 2 for how
// many there are.
func (t *rowTable) findUnder(name, prefix string) (first Row, count int) {
	for {
		var found []Row
		if row, known := t.byKey.Get(name); known {
			found = append(found, row)
		}
		t.byKey.Ascend(prefix, func(key string, row Row) bool {
			if strings.HasPrefix(key, prefix) {
				found = append(found, row)
				return len(found) < 2
			}
			return false
		})
		if len(found) == 0 {
			return Row{}, 0
		}
		// Looking at an edge that has expired forgets its rows.
		if !slices.ContainsFunc(found, func(row Row) bool { return t.live(row.edge()) == nil }) {
			return found[0], len(found)
		}
	}
}

// collect returns the rows with an edge whose names start with a prefix, and which fit.
func (t *rowTable) collect(prefix string, fits func(Row) bool) (rows []Row) {
	t.byKey.Ascend(prefix, func(key string, row Row) bool {
		if !strings.HasPrefix(key, prefix) {
			return false
		}
		if row.Src != "" && fits(row) {
			rows = append(rows, row)
		}
		return true
	})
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
	t.forget(e)
	return nil
}

// forget drops an edge's rows.
func (t *rowTable) forget(e edge) {
	for _, key := range t.keysOf(e) {
		t.byKey.Delete(key)
	}
	delete(t.edges, e)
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

// put sets a row in the place of any with its name, and appends the events that bring the graph in step.
func (t *rowTable) put(events []event.Event, row Row) []event.Event {
	old, found := t.find(row.Key)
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

// settle follows the event of a wipe that reaches an edge. It forgets the edge's rows that are void, and returns
// them. Where the event may not have done so, it appends what gives the edge the others.
func (t *rowTable) settle(events []event.Event, e edge, wiped *event.Event, isVoid func(Row) bool) (_ []event.Event, void []Row) {
	sum := t.edges[e]
	var rows []Row
	for _, key := range t.keysOf(e) {
		row, _ := t.byKey.Get(key)
		rows = append(rows, row)
	}
	t.forget(e)
	for _, row := range rows {
		if isVoid(row) {
			void = append(void, row)
		} else {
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
	return events, void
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
	edges, done := t.byNode[deletion.Src], map[edge]bool{}
	delete(t.byNode, deletion.Src)
	for _, e := range edges {
		if t.edges[e] == nil || done[e] {
			continue
		}
		done[e] = true
		var void []Row
		events, void = t.settle(events, e, deletion, func(row Row) bool { return w.voids(row.origin(), row.Changed) })
		for _, row := range void {
			t.markEdgeless(row.Key)
		}
	}
	return events
}
