package publish

import (
	"time"

	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/vectors"
)

// slotsPerPage sets the size of the blocks that hold a table's numbers, so that growing never copies them.
const slotsPerPage = 256

// stamp is what the vectors of one submission share.
type stamp struct {
	version   *int64 // shared by all that were submitted since the last write began, and 0 until the next does
	space     string
	eventTime time.Time
}

// vectorTable holds the vectors, or the target vectors, as they ought to be published.
type vectorTable struct {
	table
	key    func(id string) string
	dim    int
	pages  [][]float32
	stamps []*stamp
	copies []float32 // of the changes being written
}

func (t *vectorTable) values(slot int32) []float32 {
	at := int(slot) % slotsPerPage * t.dim
	return t.pages[slot/slotsPerPage][at : at+t.dim : at+t.dim]
}

func (t *vectorTable) set(id string, values []float32, stamp *stamp, p priority) {
	slot := t.put(id, p)
	page := int(slot / slotsPerPage)
	t.stamps = grown(t.stamps, int(slot)+1)
	t.pages = grown(t.pages, page+1)
	if t.pages[page] == nil {
		t.pages[page] = make([]float32, slotsPerPage*t.dim)
	}
	copy(t.values(slot), values)
	t.stamps[slot] = stamp
}

// view returns a present entry, whose Values are the table's own.
func (t *vectorTable) view(slot int32) vectors.Vector {
	stamp := t.stamps[slot]
	return vectors.Vector{ID: t.ids[slot], Version: *stamp.version, Space: stamp.space, EventTime: stamp.eventTime, Values: t.values(slot)}
}

func (t *vectorTable) entries() *table { return &t.table }

// batchSize keeps a batch near 2 MB.
func (t *vectorTable) batchSize() int { return min(max((1<<19)/t.dim, 64), 4096) }

func (t *vectorTable) load(changes []change) {
	t.copies = grown(t.copies, len(changes)*t.dim)
	for i := range changes {
		if c := &changes[i]; c.present {
			c.Vector = t.view(c.slot)
			own := t.copies[i*t.dim : (i+1)*t.dim]
			copy(own, c.Values)
			c.Values = own
		}
	}
}

func (t *vectorTable) appendCommands(commands []redisstore.Command, c *change) []redisstore.Command {
	if !c.present {
		return append(commands, redisstore.Delete(t.key(c.ID)))
	}
	return append(commands, redisstore.SetVector(t.key(c.ID), &c.Vector))
}

func (t *vectorTable) probe(slot int32) (redisstore.Probe, bool) {
	return redisstore.Probe{Key: t.key(t.ids[slot]), Version: *t.stamps[slot].version}, true
}

// moved reports whether a vector differs from the old one by at least epsilon of its length.
func moved(old, values []float32, epsilon float64) bool {
	var distance, norm float64
	for i, x := range old {
		d := float64(values[i]) - float64(x)
		distance += d * d
		norm += float64(x) * float64(x)
	}
	return distance != 0 && !(distance < epsilon*epsilon*norm)
}

func finite(values []float32) bool {
	var sum float32
	for _, x := range values {
		sum += x * 0
	}
	return sum == 0
}

// grown returns a slice of at least n elements.
func grown[T any](s []T, n int) []T {
	if n <= len(s) {
		return s
	}
	return append(s, make([]T, n-len(s))...)
}
