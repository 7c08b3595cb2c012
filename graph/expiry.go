package graph

import (
	"container/heap"
	"math"
)

const (
	never     = math.MinInt64 // the horizon while nothing can expire
	unwatched = math.MaxInt64
)

// expiry is the graph's clock, and knows which nodes may hold an expired edge.
type expiry struct {
	ttl    int64
	now    int64
	first  int64   // the first time seen, which also dates the edges that came before it
	oldest []int64 // for each node, no edge inserted from it is older than this
	queue  watchQueue
}

// observe moves the clock, and returns the time that the change counts as.
func (x *expiry) observe(time int64) int64 {
	if time == 0 {
		return x.now
	}
	if x.first == 0 {
		x.first, x.now = time, time
	}
	x.now = max(x.now, time)
	return time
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

// stageDue stages an inspection of every committed edge that has expired, unless the batch renews it.
func (x *expiry) stageDue(lists []Arcs, staged *batch) {
	horizon := x.horizon()
	if len(x.queue) == 0 || x.queue[0].time > horizon {
		return
	}
	var due []Node
	for len(x.queue) > 0 && x.queue[0].time <= horizon {
		if w := heap.Pop(&x.queue).(watched); x.oldest[w.node] == w.time {
			x.oldest[w.node] = unwatched
			due = append(due, w.node)
		}
	}
	for i, ends := range staged.ends {
		if d := staged.detail(uint32(i)); d.weight > 0 && !x.expired(d.time, horizon) {
			x.watch(ends[0], dated(d.time, x.first))
		}
	}
	for _, node := range due {
		if int(node) >= len(lists) {
			continue
		}
		oldest := int64(unwatched)
		for i, head := range lists[node].Heads {
			if time := dated(lists[node].time(i), x.first); time <= horizon {
				staged.add(node, head, detail{weight: inspection})
			} else {
				oldest = min(oldest, time)
			}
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
