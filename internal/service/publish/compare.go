package publish

import (
	"context"
	"hash/maphash"
	"slices"
	"time"
	"unsafe"

	"example.com/treeline/vectors"
)

// eagerEpsilon is the highest PUBLISH_EPSILON under which a node shows every change of its own edges, however little
// that moves it. Whoever sets a higher one wants fewer writes, and the busiest nodes make the most.
const eagerEpsilon = 0.01

// record is what the term remembers of a vector that it has written, or found in Redis. It is zero before that.
type record struct {
	version int64
	sum     uint64 // of the content
}

// dropUnchanged leaves out the vectors that have not moved far enough from those in Redis, and the removals of keys that
// are not there. Redis has the only copy, so it reads them, unless a checksum can tell.
func (t *Term) dropUnchanged(ctx context.Context, k *table, b *batch) error {
	defer since(time.Now(), &t.tally.redis)
	epsilon := t.publisher.options.Epsilon
	isExact := func(c *change) bool { return c.row.has(touched) && epsilon <= eagerEpsilon }
	var moved, unsure []*change
	t.mu.Lock()
	for _, c := range b.changes {
		old, known := at(&t.records, c.slot), c.row.has(seen)
		switch {
		case known && (c.row.has(forced) || !c.isPresent()):
			moved = append(moved, c)
		case !known || k != &t.vectors || !isExact(c) || old.version == 0:
			unsure = append(unsure, c)
		case old.sum != c.sum:
			moved = append(moved, c)
		}
	}
	t.mu.Unlock()
	stored, err := t.publisher.store.ReadVectors(ctx, k.key, idsOf(unsure))
	if err != nil {
		return t.publisher.redisError(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, c := range unsure {
		old := &stored[i]
		t.noteSeen(k, c.slot, old.Values != nil)
		alike := old.Space == c.Space && old.Standing == c.Standing
		same := alike && slices.Equal(old.Values, c.Values)
		near := alike && !isExact(c) && isWithin(old.Values, c.Values, epsilon)
		if c.row.has(forced) || !same && !near {
			moved = append(moved, c)
		} else if k == &t.vectors {
			*at(&t.records, c.slot) = record{old.Version, checksum(old)}
		}
	}
	b.changes = moved
	return nil
}

// isWithin reports whether a vector differs from the old one by less than epsilon of its length.
func isWithin(old, values []float32, epsilon float64) bool {
	if len(old) != len(values) {
		return false
	}
	var distance, norm float64
	for i, x := range old {
		d := float64(values[i]) - float64(x)
		distance += d * d
		norm += float64(x) * float64(x)
	}
	return distance < epsilon*epsilon*norm
}

func checksum(v *vectors.Vector) uint64 {
	values := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v.Values))), 4*len(v.Values))
	return maphash.Bytes(seed, values) + maphash.String(seed, v.Space) + uint64(len(v.Standing))
}
