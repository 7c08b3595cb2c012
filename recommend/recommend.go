// Package recommend keeps, for each of some nodes, a list of the best nodes for it to link to next.
//
// [Lists] knows which lists are out of date, and computes them a few at a time from the scores of a [Model].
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
	Tolerance float64      // a list whose scores moved by less than this share is not reported again
	Workers   int          // 0 for one on each core
}

// Model is what an embedding says about links. Its methods are called concurrently.
type Model interface {
	// AppendNear appends the nodes around owner, each with the exact part of its score. Some may repeat.
	// No two concurrent calls have the same worker, which is below Options.Workers.
	AppendNear(worker int, owner graph.Node, nodes []graph.Node, scores []float32) ([]graph.Node, []float32)
	// AddEstimates adds the low-rank estimate of the link from owner to each node.
	AddEstimates(scores []float32, owner graph.Node, nodes []graph.Node)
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

// Lists is the lists of one graph. One goroutine at a time may call it, and not while the graph has a change that
// it was not told of.
type Lists struct {
	options Options
	graph   *graph.Graph
	pool    pool.Pool

	owners []owner // by node
	// urgent lists may be wrong, and the others are only old. A node may stand in a queue that it has since left.
	urgent, old []graph.Node

	popular    []graph.Node // proposed to every list
	popularAge int          // in touched nodes
	scratch    []candidates // by worker
}

// owner is what was last reported for a node.
type owner struct {
	items                         []item
	active, reported, urgent, old bool
}

// New returns lists for no node yet.
func New(g *graph.Graph, options Options) *Lists {
	workers := pool.New(options.Workers)
	return &Lists{options: options, graph: g, pool: workers, scratch: make([]candidates, workers)}
}

// Change is what a window did.
type Change struct {
	Touched  []graph.Node // the ends of changed edges
	Departed bool         // some node lost its last edge
	Moved    []graph.Node // the nodes whose vectors are new or moved; each has a list from now on
	Removed  []graph.Node // the nodes that lost their vector, and so their list
}

// Update queues the lists that a window has outdated.
func (l *Lists) Update(change Change) {
	if l.options.Length == 0 {
		return
	}
	l.owners = graph.GrowTable(l.owners, l.graph)
	for _, node := range change.Removed {
		o := &l.owners[node]
		o.items, o.active, o.reported = nil, false, false
	}
	for _, node := range change.Moved {
		if o := &l.owners[node]; !o.active {
			o.active = true
			l.queueUrgent(node)
		}
		l.queueOld(node)
	}
	for _, node := range change.Touched {
		l.queueUrgent(node)
	}
	if change.Departed {
		for node := range l.owners {
			if slices.ContainsFunc(l.owners[node].items, func(it item) bool { return it.Key < 0 || !l.graph.Has(it.Key) }) {
				l.queueUrgent(graph.Node(node))
			}
		}
	}
	// Finding the popular nodes reads all nodes, so it waits until enough has changed to pay for that.
	l.popularAge += len(change.Touched)
	if l.popularAge > l.graph.Len()/8 {
		l.popular, l.popularAge = nil, 0
	}
}

func (l *Lists) queueUrgent(node graph.Node) {
	if o := &l.owners[node]; o.active && !o.urgent {
		o.urgent, l.urgent = true, append(l.urgent, node)
	}
}

func (l *Lists) queueOld(node graph.Node) {
	if o := &l.owners[node]; o.active && !o.old {
		o.old, l.old = true, append(l.old, node)
	}
}

// dequeue takes up to n owners off the queues.
func (l *Lists) dequeue(n int) (nodes []graph.Node) {
	for len(nodes) < n && len(l.urgent)+len(l.old) > 0 {
		var node graph.Node
		if len(l.urgent) > 0 {
			node, l.urgent = l.urgent[0], l.urgent[1:]
			l.owners[node].urgent = false
		} else {
			node, l.old = l.old[0], l.old[1:]
			l.owners[node].old = false
		}
		if l.owners[node].active && !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Next spends a few milliseconds on the lists that are due, first on those that may be wrong. It returns the ones
// that changed, and whether to call again. It asks for the model only if it has work.
func (l *Lists) Next(model func() Model) (changed []List, more bool) {
	nodes := l.dequeue(16 * int(l.pool))
	if len(nodes) == 0 {
		return nil, false
	}
	for i, items := range l.rank(model(), nodes) {
		last := &l.owners[nodes[i]]
		if last.reported && slices.EqualFunc(items, last.items, l.alike) {
			continue
		}
		last.reported, last.items = true, items
		list := List{l.graph.Name(nodes[i]), make([]Scored, len(items))}
		for k, it := range items {
			list.Items[k] = Scored{l.graph.Name(it.Key), it.Score}
		}
		changed = append(changed, list)
	}
	return changed, true
}

func (l *Lists) alike(a, b item) bool {
	return a.Key == b.Key && math.Abs(float64(a.Score-b.Score)) <= l.options.Tolerance*math.Abs(float64(b.Score))
}

// ReportAll has Next return every list again.
func (l *Lists) ReportAll() {
	for node := range l.owners {
		l.owners[node].reported = false
		l.queueOld(graph.Node(node))
	}
}

// Renumber follows graph.Compact.
func (l *Lists) Renumber(renumbered graph.Renumbering) {
	l.owners = graph.RenumberTable(l.owners, renumbered)
	l.urgent, l.old = graph.RenumberNodes(l.urgent, renumbered), graph.RenumberNodes(l.old, renumbered)
	for _, o := range l.owners {
		for i, it := range o.items {
			if it.Key >= 0 {
				o.items[i].Key = renumbered[it.Key]
			}
		}
	}
	l.popular, l.scratch = nil, make([]candidates, l.pool)
}
