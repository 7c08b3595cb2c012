package loop

import (
	"slices"
	"strings"

	"example.com/treeline/consumer"
	"example.com/treeline/event"
)

// journal remembers what the last records did, so that a new term can go on from its predecessor's offsets.
type journal[T any] struct {
	from    consumer.Offsets // it has all that came after these
	entries []entry[T]
	bytes   int
}

type entry[T any] struct {
	offsets consumer.Offsets // after it
	items   []T
	bytes   int
}

const (
	mostJournalBytes = 32 << 20
	entryBytes       = 512 // about what an entry takes beside its items
	stringBytes      = 16
)

func (j *journal[T]) add(offsets consumer.Offsets, items []T, bytes int) {
	if len(items) == 0 {
		return
	}
	j.entries, j.bytes = append(j.entries, entry[T]{offsets, items, bytes + entryBytes}), j.bytes+bytes+entryBytes
	for j.bytes > mostJournalBytes {
		j.from, j.bytes = j.entries[0].offsets, j.bytes-j.entries[0].bytes
		j.entries[0] = entry[T]{}
		j.entries = j.entries[1:]
	}
}

// since returns the items of the entries that go past some offsets, and whether none of those is forgotten.
func (j *journal[T]) since(offsets consumer.Offsets) (items []T, complete bool) {
	if len(offsets) == 0 {
		return nil, false
	}
	for _, e := range slices.Backward(j.entries) {
		if offsets.Reaches(e.offsets) {
			break
		}
		items = append(items, e.items...)
	}
	return items, offsets.Reaches(j.from)
}

// linksOf returns the ends of the inserts among some events, and their size. They are copies, since an event's
// ids would keep its whole record in memory.
func linksOf(events []event.Event) (links [][2]string, bytes int) {
	for i := range events {
		bytes += len(events[i].Src) + len(events[i].Dst)
	}
	var text strings.Builder
	text.Grow(bytes)
	keep := func(id string) string {
		text.WriteString(id)
		return text.String()[text.Len()-len(id):]
	}
	links = make([][2]string, 0, len(events))
	for i := range events {
		if e := &events[i]; e.Op == event.Insert {
			links = append(links, [2]string{keep(e.Src), keep(e.Dst)})
		}
	}
	return links, bytes + 2*stringBytes*len(events)
}
