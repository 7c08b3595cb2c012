package graph

import (
	"container/heap"
	"math"
	"time"
)

const (
	never     = math.MinInt64 // the horizon while nothing can expire
	unwatched = math.MaxInt64
)

// expiry is the graph's clock, and knows which nodes may hold an expired edge.
type expiry struct {
	ttl      int64
	realTime func() time.Time
	real     int64 // what realTime last said
	newest   int64 // the newest time seen
	now      int64 // the earlier of the two

	first  int64   // the clock's first time, which also dates the edges that came before it
	oldest []int64 // for each node, no edge that it is the holder of is older than this
	queue  watchQueue
}

// observe moves the clock, and returns the time that the change counts as.
func (x *expiry) observe(time int64) int64 {
	if time == 0 {
		return x.now
	}
	if time > x.newest || x.first == 0 {
		x.newest = time
		x.advance()
	}
	return time
}

// advance brings the clock as near to the newest time seen as real time allows. A time that is yet to come so has
// the same effect on every member, whenever it reads the event.
func (x *expiry) advance() {
	if x.newest > x.real {
		x.real = max(x.real, x.realTime().UnixMilli())
	}
	x.now = min(x.newest, x.real)
	if x.first == 0 {
		x.first = x.now
	}
}

// horizon returns the newest time at which an edge has expired.
func (x *expiry) horizon() int64 {
	if x.ttl <= 0 || x.first == 0 {
		return never
	}
	return x.now - x.ttl
}

func dated(time, first int64) int64 {
	if time == 0 {
		return first
	}
	return time
}

func (x *expiry) expired(time, horizon int64) bool { return dated(time, x.first) <= horizon }

// outlived reports whether an edge had expired by the time of its next insert.
func (x *expiry) outlived(time, next int64) bool {
	return x.ttl > 0 && x.expired(time, dated(next, x.first)-x.ttl)
}

// watch notes that a node has an edge of that age.
func (x *expiry) watch(node Node, time int64) {
	if x.ttl <= 0 {
		return
	}
	for int(node) >= len(x.oldest) {
		x.oldest = append(x.oldest, unwatched)
	}
	if time < x.oldest[node] {
		x.oldest[node] = time
		heap.Push(&x.queue, watched{time, node})
	}
}

// takeDue returns the nodes that may hold an edge which has expired, and stops watching them.
func (x *expiry) takeDue(horizon int64) (due []Node) {
	for len(x.queue) > 0 && x.queue[0].time <= horizon {
		w := heap.Pop(&x.queue).(watched)
		if x.oldest[w.node] == w.time {
			x.oldest[w.node] = unwatched
			due = append(due, w.node)
		}
	}
	return due
}

// stageExpired stages an inspection of every committed edge that has expired, unless the batch renews it.
func (g *Graph) stageExpired() {
	x := &g.expiry
	horizon := x.horizon()
	due := x.takeDue(horizon)
	if len(due) == 0 {
		return
	}
	for i, ends := range g.staged.ends {
		d := g.staged.detail(uint32(i))
		if d.op.inserts() && !x.expired(d.time, horizon) {
			x.watch(ends[0], dated(d.time, x.first))
		}
	}
	for _, node := range due {
		if int(node) >= g.Len() {
			continue
		}
		oldest := int64(unwatched)
		inspect := func(head Node, time int64) {
			if x.expired(time, horizon) {
				g.staged.addOp(node, head, 0, inspection, 0)
			} else {
				oldest = min(oldest, dated(time, x.first))
			}
		}
		arcs := g.Arcs(Out, node)
		for i, head := range arcs.Heads {
			if holder, _ := holderFirst(g.Directed(), node, head); holder == node {
				inspect(head, arcs.Time(i))
			}
		}
		for _, p := range g.kinds.parts.of(node) {
			inspect(p.head, p.time)
		}
		x.watch(node, oldest)
	}
}

// reset has every node looked at again, after they were numbered anew.
func (x *expiry) reset(nodes int) {
	x.oldest, x.queue = nil, nil
	for node := range Node(nodes) {
		x.watch(node, never+1)
	}
}

type watched struct {
	time int64
	node Node
}

// watchQueue is a heap with the oldest on top.
type watchQueue []watched

func (q watchQueue) Len() int           { return len(q) }
func (q watchQueue) Less(i, j int) bool { return q[i].time < q[j].time }
func (q watchQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *watchQueue) Push(w any)        { *q = append(*q, w.(watched)) }
func (q *watchQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
