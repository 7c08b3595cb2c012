package graph

import (
	"cmp"
	"math"
	"slices"

	"example.com/treeline/event"
)

// kindID numbers the kinds in order of their first insert.
type kindID uint16

// kinds holds what a pair's weight is the sum of. A pair that has only the first kind, with a weight above 0, is
// described by its arc alone, so most graphs store nothing here.
type kinds struct {
	list  []event.Kind    // only ever appended to
	parts pairTable[part] // of all other pairs, each pair's sorted by kind
	extra int             // how many more parts there are than pairs
}

// part is a pair's edge of one kind.
type part struct {
	head   Node
	kind   kindID
	weight float64
	time   int64
}

func (p part) other() Node { return p.head }

func (p part) withOther(head Node) part {
	p.head = head
	return p
}

func (g *Graph) internKind(kind event.Kind) kindID { return kindID(g.kindList.Number(kind)) }

// compare orders kinds by name, so that a sum of parts does not depend on which kind came first.
func (k *kinds) compare(a, b part) int {
	x, y := k.list[a.kind], k.list[b.kind]
	return cmp.Or(cmp.Compare(x.Input(), y.Input()), cmp.Compare(x.Action(), y.Action()))
}

// needsParts reports whether the staged changes depend on more than the arcs hold.
func (g *Graph) needsParts() bool {
	return len(g.kindList) > 1 || g.staged.bounded || g.staged.signed || g.unwalked != nil || g.options.TTL > 0 || g.options.KeepRepeats
}

// decision is what came of playing a share of the staged changes on the parts.
type decision struct {
	sums     batch // each pair's new weight and time
	unwalked batch // 1 for a pair that has become so, and 0 for one that no longer is
	lapsed   []Lapsed
	extra    int

	pair, parts     []part
	states, earlier []Earlier
}

// decide plays the staged changes on the parts of the next view, and returns the batches that give each pair its new
// weight and time.
func (g *Graph) decide(next *View) (sums, unwalked batch) {
	next.kinds.parts = g.kinds.parts.forWriting(next.Len())
	if g.options.KeepRepeats {
		next.earlier = g.earlier.forWriting(next.Len())
	}
	shares := g.staged.shares(next.Len(), 0)
	decisions, sorters := make([]decision, len(shares)), make([]sorter, g.workers.Size())
	g.workers.For(len(shares), func(worker, i int) {
		d := &decisions[i]
		for _, ofChunk := range shares[i] {
			sorters[worker].byTail(&g.staged, ofChunk, func(holder Node, changes []change) { g.decideNode(d, next, holder, changes) })
		}
		d.pair, d.parts, d.states, d.earlier = nil, nil, nil, nil
	})
	g.staged = batch{}
	for i, d := range decisions {
		sums.addAll(&d.sums)
		unwalked.addAll(&d.unwalked)
		for _, e := range d.lapsed {
			g.rememberLapsed(e)
		}
		next.kinds.extra += d.extra
		decisions[i] = decision{}
	}
	return sums, unwalked
}

// decideNode gives a holder its new parts and earlier states.
func (g *Graph) decideNode(d *decision, next *View, holder Node, changes []change) {
	var arcs Arcs
	if int(holder) < g.Len() {
		arcs = g.Arcs(Out, holder)
	}
	laterParts, laterStates := g.kinds.parts.of(holder), g.earlier.of(holder)
	d.parts, d.earlier = d.parts[:0], d.earlier[:0]
	for len(changes) > 0 {
		head := changes[0].head()
		partsBefore, stored, partsAfter := cut(laterParts, head)
		statesBefore, states, statesAfter := cut(laterStates, head)
		laterParts, laterStates = partsAfter, statesAfter
		d.pair, d.states = appendParts(d.pair[:0], stored, arcs, head), append(d.states[:0], states...)

		wasUnwalked := isUnwalked(d.pair)
		d.extra -= max(len(d.pair)-1, 0)
		for ; len(changes) > 0 && changes[0].head() == head; changes = changes[1:] {
			g.playOnParts(d, head, changes[0].index())
		}
		g.expire(d, next, holder)
		slices.SortFunc(d.pair, next.kinds.compare)
		d.extra += max(len(d.pair)-1, 0)

		sum := sumOf(d.pair)
		d.sums.add(holder, head, 0, detail{weight: max(0, sum.weight), time: sum.time})
		if isUnwalked(d.pair) {
			d.unwalked.add(holder, head, 0, detail{weight: 1})
		} else if wasUnwalked {
			d.unwalked.add(holder, head, 0, detail{})
		}
		d.parts, d.earlier = append(d.parts, partsBefore...), append(d.earlier, statesBefore...)
		isPlain := len(d.pair) == 1 && d.pair[0].kind == 0 && sum.weight > 0
		if !isPlain {
			d.parts = append(d.parts, d.pair...)
		}
		if len(d.pair) > 0 {
			d.earlier = append(d.earlier, d.states...)
		}
	}
	next.kinds.parts.put(g.kinds.parts, holder, slices.Concat(d.parts, laterParts))
	next.earlier.put(g.earlier, holder, slices.Concat(d.earlier, laterStates))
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

// playOnParts makes one staged change to the decision's pair.
func (g *Graph) playOnParts(d *decision, head Node, index uint32) {
	change, kind := g.staged.detail(index), g.staged.kind(index)
	if !change.op.inserts() {
		d.pair = slices.DeleteFunc(d.pair, func(p part) bool {
			sameInput := change.op == deleteInput && g.kindList[p.kind].Input() == g.kindList[kind].Input()
			return (p.kind == kind || sameInput || change.op == deleteAll) && change.deletes(p.time)
		})
		if len(d.pair) == 0 {
			d.states = d.states[:0]
		}
		return
	}
	if g.options.KeepRepeats && change.op != restore {
		if len(d.pair) == 0 || g.expiry.outlived(sumOf(d.pair).time, change.time) {
			d.states = d.states[:0]
		} else {
			d.states = repeated(d.states, d.pair, change.time)
		}
	}
	if i := slices.IndexFunc(d.pair, func(p part) bool { return p.kind == kind }); i >= 0 {
		d.pair[i].weight, d.pair[i].time = g.insertAgain(d.pair[i].weight, d.pair[i].time, change)
	} else {
		d.pair = append(d.pair, part{head, kind, change.weight, change.time})
	}
}

// expire takes the parts that are too old out of the decision's pair.
func (g *Graph) expire(d *decision, next *View, holder Node) {
	d.pair = slices.DeleteFunc(d.pair, func(p part) bool {
		expired := g.expiry.expired(p.time, g.expiry.horizon())
		if expired && g.options.Sum {
			d.lapsed = append(d.lapsed, Lapsed{next.Name(holder), next.Name(p.head), p.weight, dated(p.time, g.expiry.first), g.kindList[p.kind]})
		}
		return expired
	})
}

// sumOf returns a pair's weight, which is 0 where it has no part, and the time of its last insert.
func sumOf(pair []part) (sum detail) {
	for i, p := range pair {
		sum.weight = finiteSum(sum.weight, p.weight)
		if i == 0 || p.time > sum.time {
			sum.time = p.time
		}
	}
	return sum
}

func finiteSum(a, b float64) float64 { return max(-math.MaxFloat64, min(a+b, math.MaxFloat64)) }

func isUnwalked(pair []part) bool { return len(pair) > 0 && sumOf(pair).weight <= 0 }
