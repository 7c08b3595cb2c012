package graph

import (
	"cmp"
	"math"
	"slices"

	"example.com/treeline/event"
)

// kindID numbers the kinds in order of their first insert.
type kindID uint16

// kinds holds what a pair's weight is the sum of. A pair that has only the first kind is described by its arc
// alone, so a graph of one kind stores nothing here.
type kinds struct {
	list []event.Kind // only ever appended to
	// parts holds, by chunk and node, the parts of all other pairs that the node is the holder of. They are sorted by
	// head and then by kind. Like a page, a chunk of them never changes. It may be nil.
	parts []*[chunkNodes][]part
	extra int // how many more parts there are than pairs
}

// part is a pair's edge of one kind.
type part struct {
	head   Node
	kind   kindID
	weight float64
	time   int64
}

func (g *Graph) internKind(kind event.Kind) kindID {
	id := slices.Index(g.kindList, kind)
	if id < 0 {
		id = len(g.kindList)
		g.kindList = append(g.kindList, kind)
	}
	return kindID(id)
}

func (k *kinds) several() bool { return len(k.list) > 1 }

func (k *kinds) of(holder Node) []part {
	if i := int(holder / chunkNodes); i < len(k.parts) && k.parts[i] != nil {
		return k.parts[i][holder%chunkNodes]
	}
	return nil
}

// cutParts splits a node's parts into those before, at and after one head.
func cutParts(parts []part, head Node) (before, at, after []part) {
	from, _ := slices.BinarySearchFunc(parts, head, func(p part, head Node) int { return cmp.Compare(p.head, head) })
	to := from
	for to < len(parts) && parts[to].head == head {
		to++
	}
	return parts[:from], parts[from:to], parts[to:]
}

// compare orders kinds by name, so that a sum of parts does not depend on which kind came first.
func (k *kinds) compare(a, b part) int {
	x, y := k.list[a.kind], k.list[b.kind]
	return cmp.Or(cmp.Compare(x.Input(), y.Input()), cmp.Compare(x.Action(), y.Action()))
}

// forWriting returns kinds of that many nodes whose chunks may be replaced.
func (k kinds) forWriting(nodes int) kinds {
	old := k.parts
	if k.several() {
		k.parts = make([]*[chunkNodes][]part, nodes/chunkNodes+1)
		copy(k.parts, old)
	}
	return k
}

func (k *kinds) renumbered(renumbered Renumbering, nodes int) kinds {
	next := kinds{list: k.list, extra: k.extra}.forWriting(nodes)
	for old, node := range renumbered {
		parts := slices.Clone(k.of(Node(old)))
		if len(parts) == 0 {
			continue
		}
		for i := range parts {
			parts[i].head = renumbered[parts[i].head]
		}
		c := &next.parts[node/chunkNodes]
		if *c == nil {
			*c = new([chunkNodes][]part)
		}
		(*c)[node%chunkNodes] = parts
	}
	return next
}

// decision is what came of playing a share of the staged changes on the parts.
type decision struct {
	sums   batch // each pair's new weight and time
	lapsed []Lapsed
	extra  int

	pair, kept []part
}

// decide plays the staged changes on the parts of the next view, and returns a batch that gives each pair its new
// weight and time.
func (g *Graph) decide(next *View) (sums batch) {
	next.kinds = next.kinds.forWriting(next.Len())
	shares := g.staged.shares(next.Len(), 0)
	decisions, sorters := make([]decision, len(shares)), make([]sorter, g.workers.Size())
	g.workers.For(len(shares), func(worker, i int) {
		d := &decisions[i]
		for _, ofChunk := range shares[i] {
			var written *[chunkNodes][]part
			sorters[worker].byTail(&g.staged, ofChunk, func(holder Node, changes []change) {
				parts := g.decideNode(d, next, holder, changes)
				if len(parts) == 0 && len(next.kinds.of(holder)) == 0 {
					return
				}
				if c := &next.kinds.parts[holder/chunkNodes]; written == nil {
					written = new([chunkNodes][]part)
					if *c != nil {
						*written = **c
					}
					*c = written
				}
				written[holder%chunkNodes] = parts
			})
		}
		d.pair, d.kept = nil, nil
	})
	g.staged = batch{}
	for i, d := range decisions {
		for k, ends := range d.sums.ends {
			sums.add(ends[0], ends[1], 0, d.sums.detail(uint32(k)))
		}
		for _, e := range d.lapsed {
			g.rememberLapsed(e)
		}
		next.kinds.extra += d.extra
		decisions[i] = decision{}
	}
	return sums
}

// decideNode returns a holder's new parts.
func (g *Graph) decideNode(d *decision, next *View, holder Node, changes []change) []part {
	var arcs Arcs
	if int(holder) < g.Len() {
		arcs = g.Arcs(Out, holder)
	}
	rest, pair, kept := next.kinds.of(holder), d.pair, d.kept[:0]
	for len(changes) > 0 {
		head := changes[0].head()
		var before, stored []part
		before, stored, rest = cutParts(rest, head)
		kept = append(kept, before...)
		pair = appendParts(pair[:0], stored, arcs, head)

		d.extra -= max(len(pair)-1, 0)
		for ; len(changes) > 0 && changes[0].head() == head; changes = changes[1:] {
			pair = g.playOnParts(pair, head, changes[0].index())
		}
		pair = slices.DeleteFunc(pair, func(p part) bool {
			expired := p.weight != 0 && g.expiry.expired(p.time, g.expiry.horizon())
			if expired && g.options.Sum {
				d.lapsed = append(d.lapsed, Lapsed{next.Name(holder), next.Name(p.head), p.weight, dated(p.time, g.expiry.first), g.kindList[p.kind]})
			}
			return p.weight == 0 || expired
		})
		slices.SortFunc(pair, next.kinds.compare)
		d.extra += max(len(pair)-1, 0)

		d.sums.add(holder, head, 0, sumOf(pair))
		if len(pair) != 1 || pair[0].kind != 0 {
			kept = append(kept, pair...)
		}
	}
	d.pair, d.kept = pair, kept
	return slices.Concat(kept, rest)
}

// appendParts appends a pair's stored parts, or else the one part that its arc stands for, if it has an arc.
func appendParts(pair, stored []part, arcs Arcs, head Node) []part {
	if len(stored) > 0 {
		return append(pair, stored...)
	}
	if i, found := slices.BinarySearch(arcs.Heads, head); found {
		return append(pair, part{head: head, weight: arcs.Weight(i), time: arcs.Time(i)})
	}
	return pair
}

// playOnParts makes one staged change. A part that goes is left with the weight 0.
func (g *Graph) playOnParts(pair []part, head Node, index uint32) []part {
	d, kind := g.staged.detail(index), g.staged.kind(index)
	if d.weight > 0 && !slices.ContainsFunc(pair, func(p part) bool { return p.kind == kind }) {
		pair = append(pair, part{head: head, kind: kind})
	}
	for i := range pair {
		p := &pair[i]
		sameInput := d.weight == deleteInput && g.kindList[p.kind].Input() == g.kindList[kind].Input()
		if p.kind == kind || sameInput || d.weight == deleteAll {
			p.weight, p.time = g.play(p.weight, p.time, d)
		}
	}
	return pair
}

// sumOf returns a pair's weight, which is 0 where it has no part, and the time of its last insert.
func sumOf(pair []part) (sum detail) {
	for i, p := range pair {
		sum.weight = min(sum.weight+p.weight, math.MaxFloat64)
		if i == 0 || p.time > sum.time {
			sum.time = p.time
		}
	}
	return sum
}
