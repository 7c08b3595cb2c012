package codec

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/hugepage"
)

// An event is put in its place among those of the last OrderHorizon, by the records' timestamps. Of those the newest
// OrderEvents count, and of one edge's the newest OrderEventsOfEdge.
const (
	OrderHorizon      = time.Hour
	OrderEvents       = 500_000
	OrderEventsOfEdge = 256
)

const chunkEntries = 1024

// position orders the events of one edge: by their own time, and then by their records' timestamps.
type position struct{ time, stamp int64 }

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.time, other.time), cmp.Compare(p.stamp, other.stamp))
}

// entry is a remembered event. It names its edge or its row by a hash alone.
type entry struct {
	stored
	places
}

// stored is what every entry needs.
type stored struct {
	hash        uint64
	ends        [2]uint64 // the hashes of an insert's two ids
	weight      float64
	time, stamp int64 // see origin
	lane        uint32
	kind        uint16 // its place in History.kinds
	op          event.Op
	leads       bool // it is after all the edge's events in other partitions
}

// places mostly follow from an entry's time and stamp.
type places struct {
	// at is never before that of the edge's earlier events in the same partition, so that there offsets decide.
	at      position
	latest  position // of this entry and all the earlier ones of its edge
	changed int64    // when a database made it, if one did
}

func (s *stored) origin() origin { return origin{s.time, s.stamp, s.lane} }

func (s *stored) usualPlaces() places {
	return places{at: position{s.time, s.stamp}, latest: position{s.time, s.stamp}}
}

// links lead to entries by their numbers. They change, so they lie apart from what a snapshot reads.
type links struct {
	sameEdge   int64 // the one before
	sameBucket int64 // the newest of another edge
}

type chunk struct {
	// places is made for the first entry whose are not the usual ones, while a snapshot may be reading the earlier ones.
	// It stands first, since the collector reads an object up to its last pointer.
	places  atomic.Pointer[[chunkEntries]places]
	entries [chunkEntries]stored
	// These let the search for a node's inserts pass most chunks by.
	newest int64
	ends   endFilter
}

// endFilter is a Bloom filter of ids' hashes, which is wrong for about one in seventy.
type endFilter [chunkEntries / 2]uint64

func (f *endFilter) word(hash uint64) *uint64 { return &f[hash%uint64(len(f))] }
func endBits(hash uint64) uint64              { return 1<<(hash>>58) | 1<<(hash>>52%64) }

// History is what a late event may have to go before: the recent events, and every erasure. It never changes.
type History struct {
	erased      Erased
	chunks      []*chunk
	first, next int64 // the numbers of the oldest entry, and of the one to come
	kinds       event.Kinds
}

// history is a queue of entries with a hash index. A link to an entry that has left is the end of its chain, so
// leaving costs nothing.
type history struct {
	History
	clock         *clock
	buckets       []bucket // a power of two, and no fewer than the entries
	ring          []links  // as many, by an entry's number
	fetched       bucket   // only keeps the compiler from dropping the loads of Prefetch
	forgotRemoval int64    // the newest time of a removal that has left
}

// bucket is the number of its newest entry, above a Bloom filter of its hashes. Most edges are new, and following a
// chain to find that out would miss the cache at each step.
type bucket uint64

const filterSize = 16

func newBucket(newest int64, filter uint16) bucket {
	return bucket(newest)<<filterSize | bucket(filter)
}

func (b bucket) newest() int64  { return int64(b >> filterSize) }
func (b bucket) filter() uint16 { return uint16(b) }

func restoreHistory(saved History, clock *clock) *history {
	h := &history{History: History{erased: saved.erased, first: 1, next: 1, kinds: slices.Clone(saved.kinds)}, clock: clock}
	for n := saved.first; n < saved.next; n++ {
		h.add(saved.entry(n))
	}
	return h
}

// Len is the number of events.
func (h *History) Len() int { return int(h.next - h.first) }

// Erased returns the erasures.
func (h *History) Erased() Erased { return h.erased }

// HistoryOf returns a history with no recent events.
func HistoryOf(erased Erased) History { return History{erased: erased} }

func (h *History) chunkOf(n int64) *chunk { return h.chunks[n/chunkEntries-h.first/chunkEntries] }
func (h *History) stored(n int64) *stored { return &h.chunkOf(n).entries[n%chunkEntries] }
func (h *history) links(n int64) *links   { return &h.ring[n&int64(len(h.ring)-1)] }

func (h *History) entry(n int64) entry {
	s := h.stored(n)
	if all := h.chunkOf(n).places.Load(); all != nil {
		return entry{*s, all[n%chunkEntries]}
	}
	return entry{*s, s.usualPlaces()}
}

func (h *History) push(e entry) {
	if len(h.chunks) == 0 || h.next%chunkEntries == 0 {
		h.chunks = append(h.chunks, new(chunk))
	}
	c := h.chunkOf(h.next)
	i, all := h.next%chunkEntries, c.places.Load()
	c.entries[i] = e.stored
	if all == nil && e.places != e.usualPlaces() {
		all = new([chunkEntries]places)
		for j := range i {
			all[j] = c.entries[j].usualPlaces()
		}
		c.places.Store(all)
	}
	if all != nil {
		all[i] = e.places
	}
	h.next++
	if e.op == event.Insert {
		c.newest = max(c.newest, e.time)
		for _, end := range e.ends {
			*c.ends.word(end) |= endBits(end)
		}
	}
}

// inserts returns the numbers of the inserts that fit, in the chunks that may hold any.
func (h *History) inserts(mayHold func(*chunk) bool, fits func(*stored) bool) (numbers []int64) {
	for i, c := range h.chunks {
		if !mayHold(c) {
			continue
		}
		start := (h.first/chunkEntries + int64(i)) * chunkEntries
		for n := max(start, h.first); n < min(start+chunkEntries, h.next); n++ {
			if e := &c.entries[n-start]; e.op == event.Insert && fits(e) {
				numbers = append(numbers, n)
			}
		}
	}
	return numbers
}

// insertsOfNode returns the numbers of a node's inserts, from a time on.
func (h *History) insertsOfNode(idHash uint64, from int64) []int64 {
	return h.inserts(
		func(c *chunk) bool { return c.newest >= from && endBits(idHash)&^*c.ends.word(idHash) == 0 },
		func(e *stored) bool { return e.time >= from && (e.ends[0] == idHash || e.ends[1] == idHash) })
}

// isVoid reports whether an entry is an insert that a wipe covers. It keeps its place in its edge's order.
func (h *History) isVoid(e *entry) bool {
	return e.op == event.Void || e.op == event.Insert && h.erased.covers(e.origin(), e.ends[:]...)
}

// markVoid takes entries' numbers in order. It copies their chunks, which a snapshot may be reading.
func (h *History) markVoid(numbers []int64) {
	if len(numbers) > 0 {
		h.chunks = slices.Clone(h.chunks)
	}
	for i, n := range numbers {
		if i == 0 || n/chunkEntries != numbers[i-1]/chunkEntries {
			old := h.chunkOf(n)
			clone := &chunk{entries: old.entries, newest: old.newest, ends: old.ends}
			clone.places.Store(old.places.Load())
			h.chunks[n/chunkEntries-h.first/chunkEntries] = clone
		}
		h.stored(n).op = event.Void
	}
}

// eventOf returns an entry as an event with no ends.
func (h *History) eventOf(e *entry) event.Event {
	return event.Event{Weight: e.weight, Time: e.time, Kind: h.kinds[e.kind], Op: e.op}
}

// find returns the number of the newest entry with a hash, or 0, and that of the entry before it in its bucket, or 0.
func (h *history) find(hash uint64) (found, previous int64) {
	if h.Len() == 0 || filterBits(hash)&^h.bucketOf(hash).filter() != 0 {
		return 0, 0
	}
	for n := h.bucketOf(hash).newest(); n >= h.first; previous, n = n, h.links(n).sameBucket {
		if h.stored(n).hash == hash {
			return n, previous
		}
	}
	return 0, 0
}

// newest returns the number of the newest entry with a hash, or 0.
func (h *history) newest(hash uint64) int64 {
	found, _ := h.find(hash)
	return found
}

func (h *history) bucketOf(hash uint64) *bucket { return &h.buckets[hash&uint64(len(h.buckets)-1)] }

func filterBits(hash uint64) uint16 { return 1<<(hash>>60) | 1<<(hash>>56%16) }

func (h *history) add(e entry) {
	if h.Len() == len(h.buckets) {
		h.buckets = hugepage.Make[bucket](max(2*len(h.buckets), chunkEntries))
		h.ring = hugepage.Make[links](len(h.buckets))
		for n := h.first; n < h.next; n++ {
			h.index(n)
		}
	}
	h.push(e)
	h.index(h.next - 1)
	if h.Len() > OrderEvents {
		h.dropOldest()
	}
}

// index puts an entry first in its bucket, in the place of its edge's last.
func (h *history) index(n int64) {
	hash := h.stored(n).hash
	b := h.bucketOf(hash)
	next, filter := b.newest(), b.filter()
	before, previous := h.find(hash)
	switch {
	case previous != 0:
		h.links(previous).sameBucket = h.links(before).sameBucket
	case before != 0:
		next = h.links(before).sameBucket
	}
	if next < h.first {
		filter = 0
	}
	*h.links(n) = links{sameEdge: before, sameBucket: next}
	*b = newBucket(n, filter|filterBits(hash))
}

func (h *history) dropOldest() {
	if h.stored(h.first).op.RemovesEdge() {
		h.forgotRemoval = max(h.forgotRemoval, h.entry(h.first).at.time)
	}
	h.first++
	if h.first%chunkEntries == 0 {
		h.chunks = slices.Clone(h.chunks[1:])
	}
}

// addDeletion remembers the delete of a row, which a connector may send again, and which a late change must not undo.
func (h *history) addDeletion(key string, at origin) {
	s := stored{hash: ^event.HashID(key), time: at.time, stamp: at.stamp, lane: at.lane, kind: uint16(h.kinds.Number(event.Kind{})), op: event.Delete}
	h.add(entry{s, s.usualPlaces()})
}

// deletionOf returns the number of a row's last delete, or 0.
func (h *history) deletionOf(key string) int64 { return h.newest(^event.HashID(key)) }

// snapshot first drops what has passed the horizon.
func (h *history) snapshot() History {
	horizon := h.clock.newest - OrderHorizon.Milliseconds()
	for h.Len() > 0 && h.entry(h.first).at.stamp < horizon {
		h.dropOldest()
	}
	return h.History
}
