// Package recommend keeps, for each of some nodes, a list of the best nodes for it to link to next.
//
// A short walk from the owner's edges finds candidates, and so do the nodes that others linked to next. A [Ranker] scores
// them by what these say of them, and by how popular they are and were.
// The ranker fits itself to the graph, by hiding edges and learning to find them.
// [Lists] knows which lists are out of date, and computes them a few at a time.
package recommend

import (
	"slices"
	"time"

	"example.com/treeline/content"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/pattern"
)

// Options say what a list holds.
type Options struct {
	Length    int          // 0 makes no lists
	Queries   bool         // views answer queries even so. See also [Lists.Wake].
	Match     pattern.List // the ids that may be listed
	Repeats   bool         // a list may hold what its owner links to. The graph should keep repeats.
	Tolerance float64      // a list in the same order, whose scores moved by less than this share, is not reported again
	Workers   pool.Pool
	// Jobs, unless it is nil, computes lists and fits the ranker beside the goroutine that calls [Lists].
	Jobs *pool.Jobs
}

// List is the best nodes for one node to link to next, the best first. It may be empty.
type List struct {
	ID    string
	Items []Scored
}

// Scored is a node with its score.
type Scored struct {
	ID    string
	Score float32
}

type item = topk.Item[graph.Node, float32]

// Lists is the lists of one graph. They know about time if it keeps its edges' times.
// One goroutine at a time may call it.
type Lists struct {
	options       Options
	awake, waking bool // it follows the graph, or will from the next Update
	view          View // callers get copies
	updates       int32
	batches       [2]*batch // that are being computed: for active owners, and for any
	spent         time.Duration

	analyzer analyzer
	hidden   hiddenIDs
	popular  popularList
	hits     hitCounter

	owners   []owner // by node
	slots    slots
	held     graph.Set // some list may hold these
	missing  int       // owners with no list
	unknown  int       // owners in the state unknownList
	lacking  int       // about how many of those have in fact no list
	served   int
	schedule schedule
	// A scan for lists that hold a node which has left goes on from scanned, for this many more owners.
	scanned, unscanned int
}

// owner is what was last reported for a node.
type owner struct {
	list   slot
	degree int32 // its out-degree at that time
	update int32 // the one that it was computed after
	state  listState
}

// listState says what readers have.
type listState uint8

const (
	notServed listState = iota
	noList
	unknownList // one that another engine made
	adoptedList // likewise, and about what this engine last made
	knownList
)

// New returns lists for no node yet.
func New(g *graph.View, options Options) *Lists {
	return &Lists{
		options: options, awake: options.Length > 0 || options.Queries, slots: slots{length: options.Length},
		view: View{graph: g, ranker: defaultRanker, length: options.Length, repeats: options.Repeats, stats: &statistics{}},
	}
}

// View returns what lists are made from at present, or nil if neither lists nor queries are wanted.
func (l *Lists) View() *View {
	if !l.awake {
		return nil
	}
	return new(l.view)
}

// IsAsleep reports whether Update would do nothing.
func (l *Lists) IsAsleep() bool { return !l.awake && !l.waking }

// Wake has views answer queries from the next Update on. Until then, having no lists costs nothing.
func (l *Lists) Wake() { l.waking = !l.awake }

// Change is what a window did.
type Change struct {
	Graph   *graph.View
	Touched []graph.Node // the ends of changed edges, in order and each once
	Renewed []graph.Node // those of the commits' deltas, in any order
	Added   []graph.Node // these have a list from now on
	Removed []graph.Node // and these have none, unless they are added too
	// Index has the attributes. Those of Described have changed, and those of Arrived are their first.
	Index              *content.Index
	Described, Arrived []graph.Node
	IsBulk             bool // it is a load and not a stream's work, so its owners are not active
	BothWays           bool // the edges only run from one kind of node to another
}

// Update follows the graph's commits. It returns the lists that held the target of one of their owner's new edges,
// without it. [Lists.Next] fills them up again.
func (l *Lists) Update(change Change) (corrected []List) {
	g, touched := change.Graph, change.Touched
	if l.waking {
		l.awake, l.waking, l.analyzer.follows, touched = true, false, false, dense.Indexes(g.Len())
	}
	if !l.awake {
		return nil
	}
	if len(change.Renewed) > 0 {
		touched = graph.Distinct(slices.Concat(touched, change.Renewed))
	}
	l.updates++
	l.analyzer.count(g, max(l.hits.close(), len(touched)/2))
	l.view.graph, l.view.bothWays, l.view.now = g, change.BothWays, l.view.stats.clock.age(g.Time())
	l.view.index = change.Index
	l.reviewTargets(append(slices.Clip(touched), change.Described...))
	if l.options.Length == 0 {
		return nil
	}
	l.owners, l.schedule.due = graph.GrowTable(l.owners, g), graph.GrowTable(l.schedule.due, g)

	for _, node := range change.Removed {
		l.setState(node, notServed)
		l.schedule.done(node)
	}
	stripped, followers := l.inspect(touched)
	for i, node := range touched {
		switch o := &l.owners[node]; {
		case o.state == notServed:
		case o.state == noList:
			l.schedule.push(&l.schedule.newcomers, node)
		case o.state == unknownList || stripped[i] || int(o.degree) != len(g.Arcs(graph.Out, node).Heads):
			l.schedule.push(&l.schedule.active, node)
		default:
			l.schedule.mark(node)
		}
		if stripped[i] {
			corrected = append(corrected, l.listOf(node))
		}
	}
	for _, node := range change.Renewed {
		if l.owners[node].state != notServed && !l.view.isItem(node) {
			l.schedule.push(&l.schedule.active, node)
		}
	}
	for _, node := range change.Added {
		if l.owners[node].state == notServed {
			l.setState(node, noList)
			l.schedule.push(&l.schedule.newcomers, node)
		}
	}
	for _, node := range change.Described {
		if l.owners[node].state != notServed && !g.Has(node) {
			l.schedule.push(&l.schedule.active, node)
		}
	}
	l.welcome(change.Arrived)
	if change.IsBulk {
		l.schedule.newcomers, l.schedule.active = nil, nil
	}
	for _, node := range slices.Concat(followers...) {
		if l.owners[node].state != notServed {
			l.schedule.mark(node)
		}
	}
	return corrected
}

// inspect takes new neighbours out of the touched owners' lists, and finds the nodes that a change is two steps away
// from, where it is a large part of what they see.
func (l *Lists) inspect(touched []graph.Node) (stripped []bool, followers [][]graph.Node) {
	const run, fewPaths = 256, 128
	g := l.view.graph
	stripped, followers = make([]bool, len(touched)), make([][]graph.Node, len(touched)/run+1)
	allAreDue := l.served == 0 || l.analyzer.willRenew()
	l.options.Workers.Ranges(len(touched), run, func(_, from, to int) {
		for i, node := range touched[from:to] {
			out, in := g.Arcs(graph.Out, node), g.Arcs(graph.In, node).Heads
			stripped[from+i] = l.strip(node)
			if allAreDue || len(in) > fewPaths || len(out.Heads) > fewPaths || l.view.isItem(node) {
				continue
			}
			g.PrefetchArcs(graph.Out, in)
			for _, follower := range in {
				if len(out.Heads)*len(g.Arcs(graph.Out, follower).Heads) <= fewPaths {
					followers[from/run] = append(followers[from/run], follower)
				}
			}
		}
	})
	return stripped, followers
}

func (l *Lists) setState(node graph.Node, state listState) {
	o := &l.owners[node]
	l.served += oneIf(state != notServed) - oneIf(o.state != notServed)
	l.missing += oneIf(state == noList) - oneIf(o.state == noList)
	l.unknown += oneIf(state == unknownList) - oneIf(o.state == unknownList)
	o.state = state
	if state <= noList {
		l.slots.release(&o.list)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (l *Lists) markAll() {
	for node := range l.owners {
		if l.owners[node].state != notServed {
			l.schedule.mark(graph.Node(node))
		}
	}
	l.analyzer.sinceRenewal = 0
	l.popular.renewed(&l.view)
}

func (l *Lists) itemsOf(node graph.Node) []item { return l.slots.get(l.owners[node].list) }

// keep makes the items what readers have for a node.
func (l *Lists) keep(node graph.Node, items []item) {
	l.setState(node, knownList)
	l.slots.set(&l.owners[node].list, items)
	for _, it := range items {
		l.held.Add(it.Key)
	}
}

func (l *Lists) listOf(node graph.Node) List {
	return List{l.view.graph.Name(node), l.view.named(l.itemsOf(node))}
}

// Readers says what lists the readers of some owners have.
type Readers struct {
	Of func(id string) bool // nil for all owners
	// Inherited says that they have another engine's, but for about Lacking owners. Until Adopt has seen one,
	// Update cannot take new neighbours out of it: see [Lists.IsUnknown].
	Inherited bool
	Lacking   int
}

// ReportAll has Next compute some owners' lists again, and return each unless Adopt has seen it as it is.
func (l *Lists) ReportAll(readers Readers) {
	l.lacking = min(l.lacking, l.unknown) + readers.Lacking
	for i := range l.owners {
		switch node, o := graph.Node(i), &l.owners[i]; {
		case o.state == notServed:
		case readers.Of != nil && !readers.Of(l.view.graph.Name(node)):
		case !readers.Inherited:
			l.setState(node, noList)
		case o.state >= adoptedList:
			l.setState(node, adoptedList)
		default:
			l.setState(node, unknownList)
		}
	}
	l.markAll()
}

// IsUnknown reports whether readers have another engine's list for an id, which Adopt has not seen.
func (l *Lists) IsUnknown(id string) bool {
	node, found := l.view.graph.FindKnown(id)
	return found && l.owners[node].state == unknownList
}

// Adopt takes note of another engine's lists, which are then kept free of neighbours and of nodes that no list may
// hold, long before all are renewed. It returns those that hold one now, without it.
func (l *Lists) Adopt(lists []List) (corrected []List) {
	var items []item
	for _, list := range lists {
		node, found := l.view.graph.FindKnown(list.ID)
		if !found || l.owners[node].state == notServed || l.owners[node].state == knownList {
			continue
		}
		items = items[:0]
		for _, scored := range list.Items {
			if target, found := l.view.graph.FindKnown(scored.ID); found && l.view.mayHold(node, target) {
				items = append(items, item{Key: target, Score: scored.Score})
			}
		}
		l.keep(node, items)
		l.owners[node].degree = int32(len(l.view.graph.Arcs(graph.Out, node).Heads))
		if len(l.itemsOf(node)) < len(list.Items) {
			corrected = append(corrected, l.listOf(node))
		}
	}
	return corrected
}

// Stats says how current and how good the lists are.
type Stats struct {
	Owners  int // nodes that should have a list
	Missing int // those that have none yet
	Unknown int // those whose list is another engine's, and has not been seen
	Backlog int // lists that wait to be computed
	// Tested counts, since the start, the new edges whose source had a list. Hits are those whose target was in it,
	// and PopularHits those whose target was in the popular list, less the source's neighbours.
	Tested, Hits, PopularHits int64
	Fits                      int           // rankers fitted since the start
	Spent                     time.Duration // on computing lists, since the start
}

// Stats may be called at any time.
func (l *Lists) Stats() Stats {
	stats := Stats{
		Owners: l.served, Missing: l.missing + min(l.lacking, l.unknown), Unknown: l.unknown, Backlog: l.schedule.count,
		Tested: l.hits.tested, Hits: l.hits.own, PopularHits: l.hits.popular, Fits: l.analyzer.fits, Spent: l.spent,
	}
	for _, b := range l.batches {
		if b != nil {
			stats.Backlog = min(l.served, stats.Backlog+len(b.owners))
		}
	}
	if l.analyzer.willRenew() {
		stats.Backlog = l.served
	}
	return stats
}

// Renumber follows graph.Compact. Update must come next.
func (l *Lists) Renumber(renumbered graph.Renumbering) {
	for i, b := range l.batches {
		if b != nil {
			for _, node := range b.owners {
				l.schedule.mark(node)
			}
			l.batches[i] = nil
		}
	}
	for node := range l.owners {
		if renumbered[node] < 0 {
			l.setState(graph.Node(node), notServed)
			l.schedule.done(graph.Node(node))
		}
	}
	l.owners, l.held = graph.RenumberTable(l.owners, renumbered), l.held.Renumbered(renumbered)
	for _, o := range l.owners {
		renumberItems(l.slots.get(o.list), renumbered)
	}
	l.unscanned = len(l.owners)
	l.schedule.renumber(renumbered)
	l.analyzer.outdated = true

	s := &l.view
	s.barred, s.popular = s.barred.Renumbered(renumbered), slices.Clone(s.popular)
	s.stats = s.stats.renumbered(renumbered)
	renumberItems(s.popular, renumbered)
	renumberItems(l.popular.atRenewal, renumbered)
	renumberItems(l.popular.reported, renumbered)
}

// renumberItems leaves −1 for a node that was forgotten.
func renumberItems(items []item, renumbered graph.Renumbering) {
	for i, it := range items {
		if it.Key >= 0 {
			items[i].Key = renumbered[it.Key]
		}
	}
}
