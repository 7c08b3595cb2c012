package codec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"example.com/treeline/event"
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

// entry is a remembered event. It names its edge, or its node, by a hash alone.
type entry struct {
	hash uint64
	// at is never before that of the edge's earlier events in the same partition, so that there offsets decide.
	at     position
	latest position // of this entry and all the earlier ones of its edge
	time   int64
	weight float64
	lane   uint32 // stands for the topic and the partition
	kind   uint16 // its place in History.kinds
	op     event.Op
	leads  bool // it is after all the edge's events in other partitions
}

// links lead to entries by their numbers. They change, so they lie apart from what a snapshot reads.
type links struct {
	sameEdge   int64 // the one before
	sameBucket int64 // the newest of another edge
}

type chunk struct {
	entries [chunkEntries]entry
	links   [chunkEntries]links
}

// History is the recent events that a late one may have to go before. It never changes.
type History struct {
	chunks      []*chunk
	first, next int64 // the numbers of the oldest entry, and of the one to come
	kinds       []event.Kind
}

// history is a queue of entries with a hash index. A link to an entry that has left is the end of its chain, so
// leaving costs nothing.
type history struct {
	History
	clock        *clock
	buckets      []int64 // a power of two, and no fewer than the entries
	deletedNodes int     // how many of the entries are of a DeleteNode
}

func restoreHistory(saved History, clock *clock) *history {
	h := &history{History: History{first: 1, next: 1, kinds: slices.Clone(saved.kinds)}, clock: clock}
	for n := saved.first; n < saved.next; n++ {
		h.add(*saved.entry(n))
	}
	return h
}

// Len is the number of events.
func (h *History) Len() int { return int(h.next - h.first) }

func (h *History) chunkOf(n int64) *chunk { return h.chunks[n/chunkEntries-h.first/chunkEntries] }
func (h *History) entry(n int64) *entry   { return &h.chunkOf(n).entries[n%chunkEntries] }
func (h *history) links(n int64) *links   { return &h.chunkOf(n).links[n%chunkEntries] }

func (h *History) push(e entry) {
	if len(h.chunks) == 0 || h.next%chunkEntries == 0 {
		h.chunks = append(h.chunks, new(chunk))
	}
	*h.entry(h.next) = e
	h.next++
}

// linkTo returns the link that leads to the newest entry with a hash, or nil.
func (h *history) linkTo(hash uint64) *int64 {
	if h.Len() == 0 {
		return nil
	}
	for link := h.bucket(hash); *link >= h.first; link = &h.links(*link).sameBucket {
		if h.entry(*link).hash == hash {
			return link
		}
	}
	return nil
}

// newest returns the number of the newest entry with a hash, or 0.
func (h *history) newest(hash uint64) int64 {
	if link := h.linkTo(hash); link != nil {
		return *link
	}
	return 0
}

func (h *history) bucket(hash uint64) *int64 { return &h.buckets[hash&uint64(len(h.buckets)-1)] }

func (h *history) add(e entry) {
	if h.Len() == len(h.buckets) {
		h.buckets = make([]int64, max(2*len(h.buckets), chunkEntries))
		for n := h.first; n < h.next; n++ {
			h.index(n)
		}
	}
	h.push(e)
	h.index(h.next - 1)
	if e.op == event.DeleteNode {
		h.deletedNodes++
	}
	if h.Len() > OrderEvents {
		h.dropOldest()
	}
}

// index puts an entry first in its bucket, in the place of its edge's last.
func (h *history) index(n int64) {
	hash := h.entry(n).hash
	var before int64
	if link := h.linkTo(hash); link != nil {
		before = *link
		*link = h.links(before).sameBucket
	}
	bucket := h.bucket(hash)
	*h.links(n) = links{sameEdge: before, sameBucket: *bucket}
	*bucket = n
}

func (h *history) dropOldest() {
	if h.entry(h.first).op == event.DeleteNode {
		h.deletedNodes--
	}
	h.first++
	if h.first%chunkEntries == 0 {
		h.chunks = slices.Clone(h.chunks[1:])
	}
}

func (h *history) kindNumber(kind event.Kind) uint16 {
	i := slices.Index(h.kinds, kind)
	if i < 0 {
		i = len(h.kinds)
		h.kinds = append(h.kinds, kind)
	}
	return uint16(i)
}

// snapshot first drops what has passed the horizon.
func (h *history) snapshot() History {
	horizon := h.clock.newest - OrderHorizon.Milliseconds()
	for h.Len() > 0 && h.entry(h.first).at.stamp < horizon {
		h.dropOldest()
	}
	return h.History
}

// AppendBinary appends the form that checkpoints store, which docs/checkpoints.md describes.
func (h *History) AppendBinary(b []byte) ([]byte, error) {
	b = binary.AppendUvarint(b, uint64(len(h.kinds)))
	for _, kind := range h.kinds {
		for _, name := range []string{kind.Input(), kind.Action()} {
			b = append(binary.AppendUvarint(b, uint64(len(name))), name...)
		}
	}
	var last position
	for n := h.first; n < h.next; n++ {
		e := h.entry(n)
		flags := int64(e.op) << 1
		if e.leads {
			flags |= 1
		}
		b = binary.LittleEndian.AppendUint64(b, e.hash)
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(e.weight))
		b = binary.LittleEndian.AppendUint32(b, e.lane)
		for _, number := range [...]int64{
			flags, int64(e.kind), e.at.time - last.time, e.at.stamp - last.stamp,
			e.latest.time - e.at.time, e.latest.stamp - e.at.stamp, e.time - e.at.time,
		} {
			b = binary.AppendVarint(b, number)
		}
		last = e.at
	}
	return b, nil
}

var errBadHistory = errors.New("the recent events make no sense")

// UnmarshalBinary reads what AppendBinary wrote.
func (h *History) UnmarshalBinary(data []byte) error {
	*h = History{first: 1, next: 1}
	data, err := h.readKinds(data)
	var last position
	for len(data) > 0 && err == nil {
		var e entry
		e, data, err = readEntry(data, last)
		if int(e.kind) >= len(h.kinds) {
			return errBadHistory
		}
		h.push(e)
		last = e.at
	}
	return err
}

func (h *History) readKinds(data []byte) (rest []byte, err error) {
	count, n := binary.Uvarint(data)
	if n <= 0 || count > math.MaxUint16 {
		return nil, errBadHistory
	}
	data = data[n:]
	for range count {
		var names [2]string
		for i := range names {
			size, n := binary.Uvarint(data)
			if n <= 0 || size > uint64(len(data)-n) {
				return nil, errBadHistory
			}
			names[i], data = string(data[n:][:size]), data[n:][size:]
		}
		h.kinds = append(h.kinds, event.NewKind(names[0], names[1]))
	}
	return data, nil
}

func readEntry(data []byte, last position) (e entry, rest []byte, err error) {
	const fixedBytes = 20
	if len(data) < fixedBytes {
		return e, nil, errBadHistory
	}
	e.hash = binary.LittleEndian.Uint64(data)
	e.weight = math.Float64frombits(binary.LittleEndian.Uint64(data[8:]))
	e.lane = binary.LittleEndian.Uint32(data[16:])
	data = data[fixedBytes:]
	var numbers [7]int64
	for i := range numbers {
		number, n := binary.Varint(data)
		if n <= 0 {
			return e, nil, errBadHistory
		}
		numbers[i], data = number, data[n:]
	}
	e.op, e.leads, e.kind = event.Op(numbers[0]>>1), numbers[0]&1 == 1, uint16(numbers[1])
	e.at = position{last.time + numbers[2], last.stamp + numbers[3]}
	e.latest = position{e.at.time + numbers[4], e.at.stamp + numbers[5]}
	e.time = e.at.time + numbers[6]
	isRemoval := e.op == event.Delete || e.op == event.Undo || e.op == event.DeleteNode
	if !isRemoval && (e.op != event.Insert || event.CheckWeight(e.weight) != nil) {
		return e, nil, errBadHistory
	}
	return e, data, nil
}
