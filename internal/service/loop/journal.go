package loop

import (
	"slices"

	"example.com/treeline/consumer"
)

// journal remembers the nodes that the last steps touched, so that a new term can go on from its predecessor's offsets.
type journal struct {
	from    consumer.Offsets // it has all that came after these
	entries []entry
	bytes   int
}

type entry struct {
	offsets consumer.Offsets // after it
	ids     []string
}

func (e entry) bytes() int { return entryBytes + stringBytes*len(e.ids) }

const (
	mostJournalBytes = 32 << 20
	entryBytes       = 512 // about what an entry takes beside its ids
	stringBytes      = 16
)

func (j *journal) add(offsets consumer.Offsets, ids []string) {
	if len(ids) == 0 {
		return
	}
	e := entry{offsets, ids}
	j.entries, j.bytes = append(j.entries, e), j.bytes+e.bytes()
	for j.bytes > mostJournalBytes {
		j.from, j.bytes = j.entries[0].offsets, j.bytes-j.entries[0].bytes()
		j.entries[0] = entry{}
		j.entries = j.entries[1:]
	}
}

// since returns the ids of the entries that go past some offsets, and whether none of those is forgotten.
func (j *journal) since(offsets consumer.Offsets) (ids []string, complete bool) {
	if len(offsets) == 0 {
		return nil, false
	}
	for _, e := range slices.Backward(j.entries) {
		if offsets.Reaches(e.offsets) {
			break
		}
		ids = append(ids, e.ids...)
	}
	return ids, offsets.Reaches(j.from)
}
