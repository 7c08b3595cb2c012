// Package recommend keeps, for each of some nodes, a list of the best nodes for it to link to next.
//
// A short walk from the list's owner finds candidates, and a [Ranker] scores them by what the walk says of them and
// by how popular they are and were. The ranker fits itself to the graph, by hiding edges and learning to find them.
// [Lists] knows which lists are out of date, and computes them a few at a time.
package recommend

import (
	"math"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/pattern"
)

// Options say what a list holds.
type Options struct {
	Length    int          // 0 makes no lists
	Match     pattern.List // the ids that may be listed
	Tolerance float64      // a list in the same order, whose scores moved by less than this share, is not reported again
	Workers   int          // 0 for one on each core
	// Background has the passes over all edges run on a goroutine of their own. See [Lists.Ready].
	Background bool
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
// One goroutine at a time may call it, and not while the graph has a change that it was not told of.
type Lists struct {
	options   Options
	graph     *graph.Graph
	pool      pool.Pool
	proposers []proposer // by worker

	scene    *scene
	ranker   *Ranker
	surveyor surveyor
	hidden   hiddenIDs
	popular  popularList
	hits     hitCounter

	owners   []owner // by node
	held     []bool  // by node: some list may hold it
	missing  int     // owners with no list
	unknown  int     // owners in the state unknownList
	lacking  int     // about how many of those have in fact no list
	served   int
	schedule schedule
	// A scan for lists that hold a node which has left goes on from scanned, for this many more owners.
	scanned, unscanned int
}

// owner is what was last reported for a node.
type owner struct {
	items  []item
	degree int32 // its out-degree at that time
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
func New(g *graph.Graph, options Options) *Lists {
	workers := pool.New(options.Workers)
	return &Lists{
		options: options, graph: g, pool: workers, proposers: make([]proposer, workers),
		scene:    &scene{view: g, directed: g.Directed(), length: options.Length, census: &census{}},
		ranker:   defaultRanker,
		surveyor: surveyor{ready: make(chan struct{}, 1)},
	}
}

// Change is what a window did.
type Change struct {
	Touched  []graph.Node // the ends of changed edges
	Added    []graph.Node // these have a list from now on
	Removed  []graph.Node // and these have none, unless they are added too
	BothWays bool         // the edges only run from one kind of node to another
}

// Update follows the graph's commits. It returns the lists that held the target of one of their owner's new edges,
// without it. [Lists.Next] fills them up again.
func (l *Lists) Update(change Change) (corrected []List) {
	if l.options.Length == 0 {
		return nil
	}
	l.owners, l.held = graph.GrowTable(l.owners, l.graph), graph.GrowTable(l.held, l.graph)
	l.schedule.due = graph.GrowTable(l.schedule.due, l.graph)
	touched := slices.Compact(slices.Sorted(slices.Values(change.Touched)))
	l.surveyor.count(l.graph, max(l.hits.close(), len(touched)/2))
	l.scene.bothWays, l.scene.now = change.BothWays, l.scene.census.clock.age(l.graph.Time())
	l.reviewTargets(touched)

	for _, node := range change.Removed {
		l.setState(node, notServed)
		l.owners[node].items = nil
		l.schedule.done(node)
	}
	var unknown []graph.Node
	for _, node := range touched {
		switch l.owners[node].state {
		case unknownList:
			unknown = append(unknown, node)
		case noList:
			l.schedule.push(&l.schedule.newcomers, node)
		case adoptedList, knownList:
			corrected = l.followOwner(corrected, node)
		}
	}
	for _, node := range change.Added {
		if l.owners[node].state == notServed {
			l.setState(node, noList)
			l.schedule.push(&l.schedule.newcomers, node)
		}
	}
	l.markFollowers(touched)
	return l.renew(corrected, unknown)
}

// followOwner takes an owner's new neighbours out of its list, and has the list renewed.
func (l *Lists) followOwner(corrected []List, node graph.Node) []List {
	o, arcs := &l.owners[node], l.graph.Arcs(graph.Out, node)
	stripped := l.strip(node, arcs.Has)
	if stripped {
		corrected = append(corrected, l.listOf(node))
	}
	if stripped || int(o.degree) != len(arcs.Heads) {
		l.schedule.push(&l.schedule.active, node)
	} else {
		l.schedule.mark(node)
	}
	return corrected
}

// strip drops from a list the nodes that pass a test, and those that no list may hold.
func (l *Lists) strip(node graph.Node, drop func(graph.Node) bool) (changed bool) {
	o := &l.owners[node]
	before := len(o.items)
	o.items = slices.DeleteFunc(o.items, func(it item) bool { return !l.scene.mayList(it.Key) || drop(it.Key) })
	return len(o.items) < before
}

// markFollowers has the lists renewed that a change is two steps away from, where it is a large part of what they see.
func (l *Lists) markFollowers(touched []graph.Node) {
	const fewPaths = 128
	for _, node := range touched {
		followers, degree := l.graph.Arcs(graph.In, node).Heads, len(l.graph.Arcs(graph.Out, node).Heads)
		if len(followers) > fewPaths || l.scene.isItem(node) {
			continue
		}
		for _, follower := range followers {
			if l.owners[follower].state != notServed && degree*len(l.graph.Arcs(graph.Out, follower).Heads) <= fewPaths {
				l.schedule.mark(follower)
			}
		}
	}
}

func (l *Lists) setState(node graph.Node, state listState) {
	o := &l.owners[node]
	l.served += oneIf(state != notServed) - oneIf(o.state != notServed)
	l.missing += oneIf(state == noList) - oneIf(o.state == noList)
	l.unknown += oneIf(state == unknownList) - oneIf(o.state == unknownList)
	o.state = state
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
	l.surveyor.sinceRenewal = 0
	l.popular.renewed(l.scene)
}

// Next spends a few milliseconds on the lists that are due. It returns the ones that changed, and whether to call
// again. Under [Options.Background] there may be more once [Lists.Ready] fires.
func (l *Lists) Next() (changed []List, more bool) {
	if l.options.Length == 0 {
		return nil, false
	}
	l.survey()
	changed = l.scan()
	if l.surveyor.awaited() {
		return changed, len(changed) > 0 || l.unscanned > 0
	}
	nodes := l.schedule.take(12 * int(l.pool))
	changed = l.renew(changed, nodes)
	return changed, len(changed) > 0 || len(nodes) > 0 || l.unscanned > 0
}

// scan strips some lists of the nodes that were hidden or lost their last follower. That takes far less than
// computing them again, which may have to wait if they are millions.
func (l *Lists) scan() (changed []List) {
	const mostOwners, mostLists = 8192, 512
	for n := 0; n < mostOwners && len(changed) < mostLists && l.unscanned > 0 && len(l.owners) > 0; n++ {
		l.scanned, l.unscanned = (l.scanned+1)%len(l.owners), l.unscanned-1
		node := graph.Node(l.scanned)
		if l.strip(node, func(graph.Node) bool { return false }) {
			changed = append(changed, l.listOf(node))
			l.schedule.mark(node)
		}
	}
	return changed
}

// renew computes some owners' lists, and appends those that readers should get.
func (l *Lists) renew(changed []List, nodes []graph.Node) []List {
	lists := make([][]item, len(nodes))
	l.pool.For(len(nodes), func(worker, i int) {
		lists[i] = l.proposers[worker].rank(l.scene, l.ranker, nodes[i])
	})
	for i, node := range nodes {
		o := &l.owners[node]
		o.degree = int32(len(l.graph.Arcs(graph.Out, node).Heads))
		l.schedule.done(node)
		if o.state == knownList && slices.EqualFunc(lists[i], o.items, l.alike) {
			continue
		}
		l.setState(node, knownList)
		o.items = append(o.items[:0], lists[i]...)
		for _, it := range o.items {
			l.held[it.Key] = true
		}
		changed = append(changed, l.listOf(node))
	}
	return changed
}

func (l *Lists) alike(a, b item) bool {
	return a.Key == b.Key && math.Abs(float64(a.Score-b.Score)) <= l.options.Tolerance*float64(b.Score)
}

func (l *Lists) listOf(node graph.Node) List {
	return List{l.graph.Name(node), l.named(l.owners[node].items)}
}

func (l *Lists) named(items []item) []Scored {
	scored := make([]Scored, len(items))
	for i, it := range items {
		scored[i] = Scored{l.graph.Name(it.Key), it.Score}
	}
	return scored
}

// Readers says what lists the readers of some owners have.
type Readers struct {
	Of func(id string) bool // nil for all owners
	// Inherited says that they have another engine's, but for about Lacking owners. Until Adopt has seen one, an owner
	// whose edges change gets its new list from Update.
	Inherited bool
	Lacking   int
}

// ReportAll has Next compute some owners' lists again, and return each unless Adopt has seen it as it is.
func (l *Lists) ReportAll(readers Readers) {
	l.lacking = min(l.lacking, l.unknown) + readers.Lacking
	for i := range l.owners {
		switch node, o := graph.Node(i), &l.owners[i]; {
		case o.state == notServed:
		case readers.Of != nil && !readers.Of(l.graph.Name(node)):
		case !readers.Inherited:
			l.setState(node, noList)
			o.items = nil
		case o.state >= adoptedList:
			l.setState(node, adoptedList)
		default:
			l.setState(node, unknownList)
		}
	}
	l.markAll()
}

// Adopt takes note of another engine's lists, which are then kept free of neighbours and of nodes that no list may
// hold, long before all are renewed. It returns those that hold one now, without it.
func (l *Lists) Adopt(lists []List) (corrected []List) {
	for _, list := range lists {
		node, found := l.graph.Find(list.ID)
		if !found || int(node) >= len(l.owners) || l.owners[node].state == notServed || l.owners[node].state == knownList {
			continue
		}
		o, arcs := &l.owners[node], l.graph.Arcs(graph.Out, node)
		o.items, o.degree = make([]item, 0, len(list.Items)), int32(len(arcs.Heads))
		for _, scored := range list.Items {
			if target, found := l.graph.Find(scored.ID); found && l.scene.mayList(target) && !arcs.Has(target) {
				o.items, l.held[target] = append(o.items, item{Key: target, Score: scored.Score}), true
			}
		}
		l.setState(node, knownList)
		if len(o.items) < len(list.Items) {
			corrected = append(corrected, l.listOf(node))
		}
	}
	return corrected
}

// Compute returns the lists of those ids that have one, at once. They do not count as reported.
func (l *Lists) Compute(ids []string) []List {
	var nodes []graph.Node
	for _, id := range ids {
		node, found := l.graph.Find(id)
		if found && int(node) < len(l.owners) && l.owners[node].state != notServed {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	lists := make([]List, len(nodes))
	l.pool.For(len(nodes), func(worker, i int) {
		lists[i] = List{l.graph.Name(nodes[i]), l.named(l.proposers[worker].rank(l.scene, l.ranker, nodes[i]))}
	})
	return lists
}

// Scores returns the score that an owner's list gives to each of the targets, whether or not it would earn a place.
// The score is 0 for the owner itself, a present neighbour, and a node that no list may hold.
func (l *Lists) Scores(owner graph.Node, targets []string) []float32 {
	scores := make([]float32, len(targets))
	if l.options.Length == 0 {
		return scores
	}
	l.survey()
	var nodes []graph.Node
	places := map[graph.Node][]int{}
	for i, target := range targets {
		node, found := l.graph.Find(target)
		if found {
			nodes, places[node] = append(nodes, node), append(places[node], i)
		}
	}
	p := &l.proposers[0]
	chosen := p.propose(l.scene, owner, nodes)
	offset := softmax(slices.Clone(p.score(l.scene, l.ranker, owner)[:chosen]))
	for k, node := range p.candidates {
		for _, i := range places[node] {
			scores[i] = exp(p.scores[k] - offset)
		}
	}
	return scores
}

// Stats says how current and how good the lists are.
type Stats struct {
	Owners  int // nodes that should have a list
	Missing int // those that have none yet
	Backlog int // lists that wait to be computed
	// Tested counts, since the start, the new edges whose source had a list. Hits are those whose target was in it,
	// and PopularHits those whose target was in the popular list, less the source's neighbours.
	Tested, Hits, PopularHits int64
	Fits                      int // rankers fitted since the start
}

// Stats may be called at any time.
func (l *Lists) Stats() Stats {
	stats := Stats{
		Owners: l.served, Missing: l.missing + min(l.lacking, l.unknown), Backlog: l.schedule.count,
		Tested: l.hits.tested, Hits: l.hits.own, PopularHits: l.hits.popular, Fits: l.surveyor.fits,
	}
	if l.surveyor.fitting() {
		stats.Backlog = l.served
	}
	return stats
}

// Renumber follows graph.Compact.
func (l *Lists) Renumber(renumbered graph.Renumbering) {
	for node := range l.owners {
		if renumbered[node] < 0 {
			l.setState(graph.Node(node), notServed)
			l.schedule.done(graph.Node(node))
		}
	}
	l.owners, l.held = graph.RenumberTable(l.owners, renumbered), graph.RenumberTable(l.held, renumbered)
	for _, o := range l.owners {
		renumberItems(o.items, renumbered)
	}
	l.unscanned = len(l.owners)
	l.schedule.renumber(renumbered)
	l.surveyor.renumbered = true

	s := l.scene
	s.barred = graph.RenumberTable(s.barred, renumbered)
	s.census = &census{s.census.clock, graph.RenumberTable(s.census.nodes, renumbered), s.census.arcs}
	renumberItems(s.popular, renumbered)
	renumberItems(l.popular.atRenewal, renumbered)
	renumberItems(l.popular.reported, renumbered)
	l.proposers = make([]proposer, l.pool)
}

// renumberItems leaves −1 for a node that was forgotten.
func renumberItems(items []item, renumbered graph.Renumbering) {
	for i, it := range items {
		if it.Key >= 0 {
			items[i].Key = renumbered[it.Key]
		}
	}
}
