package recommend

import (
	"math"
	"slices"
	"time"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// batchLists for each worker take a few milliseconds.
const batchLists = 12

// batch is some lists that are computed on one view.
type batch struct {
	view   *View
	update int32 // the one that left the view
	owners []graph.Node
	lists  [][]item
	done   bool
	took   time.Duration
}

// Next returns the lists that have changed, and sets those that are due going. It reports whether to call again at
// once. Under [Options.Jobs] there may also be more whenever one of those has finished.
func (l *Lists) Next() (changed []List, more bool) {
	if l.options.Length == 0 {
		return nil, false
	}
	l.analyze()
	changed = l.scan()
	for i, priority := range [...]pool.Priority{pool.Active, pool.Background} {
		changed = l.takeUp(changed, &l.batches[i])
		if l.batches[i] == nil && !l.analyzer.awaited() {
			l.batches[i] = l.start(l.schedule.take(batchLists*l.options.Workers.Size(), priority == pool.Active), priority)
			more = more || l.batches[i] != nil && l.batches[i].done
		}
		changed = l.takeUp(changed, &l.batches[i])
	}
	return changed, more || l.unscanned > 0 || len(changed) > 0
}

// start returns nil if there are no owners.
func (l *Lists) start(owners []graph.Node, priority pool.Priority) *batch {
	if len(owners) == 0 {
		return nil
	}
	b := &batch{view: l.View(), update: l.updates, owners: owners}
	l.options.Jobs.Start(func() {
		started := time.Now()
		b.lists = b.view.rank(l.options.Workers.At(priority), owners)
		b.took = time.Since(started)
	}, func() { b.done = true })
	return b
}

// takeUp ends a batch that is done, and appends the lists that readers should get. Windows may have passed since it
// began. They have made its owners due again where that matters, but must not be undone meanwhile.
func (l *Lists) takeUp(changed []List, running **batch) []List {
	b := *running
	if b == nil || !b.done {
		return changed
	}
	*running, l.spent = nil, l.spent+b.took
	for i, node := range b.owners {
		o, items := &l.owners[node], b.lists[i]
		if o.state == notServed || o.update > b.update {
			continue
		}
		if b.update != l.updates {
			items = l.stripped(node, items)
		}
		if len(items) < len(b.lists[i]) {
			l.schedule.mark(node)
		}
		o.degree, o.update = int32(len(b.view.graph.Arcs(graph.Out, node).Heads)), b.update
		if o.state == knownList && slices.EqualFunc(items, l.itemsOf(node), l.alike) {
			continue
		}
		l.keep(node, items)
		changed = append(changed, l.listOf(node))
	}
	return changed
}

func (l *Lists) alike(a, b item) bool {
	return a.Key == b.Key && math.Abs(float64(a.Score-b.Score)) <= l.options.Tolerance*float64(b.Score)
}

// stripped drops from a list the nodes that it may not hold.
func (l *Lists) stripped(owner graph.Node, items []item) []item {
	return slices.DeleteFunc(items, func(it item) bool { return !l.view.mayHold(owner, it.Key) })
}

// strip does so to an owner's list, and reports whether that changed it.
func (l *Lists) strip(node graph.Node) bool {
	list := &l.owners[node].list
	before := list.items
	list.items = int32(len(l.stripped(node, l.slots.get(*list))))
	return list.items < before
}

// scan strips some lists of the nodes that were hidden or lost their last follower. That takes far less than
// computing them again, which may have to wait if they are millions.
func (l *Lists) scan() (changed []List) {
	const mostOwners, mostLists = 8192, 512
	for n := 0; n < mostOwners && len(changed) < mostLists && l.unscanned > 0 && len(l.owners) > 0; n++ {
		l.scanned, l.unscanned = (l.scanned+1)%len(l.owners), l.unscanned-1
		node := graph.Node(l.scanned)
		if l.strip(node) {
			changed = append(changed, l.listOf(node))
			l.schedule.mark(node)
		}
	}
	return changed
}
