package publish

import (
	"hash/maphash"
	"strings"
)

// index numbers ids, so that what is known of millions of them lies in a few flat slices. It reuses free slots.
// It is a hash table with linear probing, which takes a fifth of what a map would.
type index struct {
	ids     []string // by slot; empty for a free one
	free    []int32
	buckets []int32 // one more than a slot, or 0
}

var seed = maphash.MakeSeed()

func (x *index) home(id string) int { return int(maphash.String(seed, id)) & (len(x.buckets) - 1) }
func (x *index) next(at int) int    { return (at + 1) & (len(x.buckets) - 1) }

// bucket is the one that has the id, or would get it.
func (x *index) bucket(id string) int {
	at := x.home(id)
	for x.buckets[at] != 0 && x.ids[x.buckets[at]-1] != id {
		at = x.next(at)
	}
	return at
}

func (x *index) find(id string) (slot int32, found bool) {
	if len(x.buckets) == 0 {
		return 0, false
	}
	slot = x.buckets[x.bucket(id)] - 1
	return slot, slot >= 0
}

// slot returns an id's slot, which is new if it had none.
func (x *index) slot(id string) int32 {
	if 2*len(x.ids) >= len(x.buckets) {
		x.grow()
	}
	bucket := &x.buckets[x.bucket(id)]
	if *bucket != 0 {
		return *bucket - 1
	}
	slot := int32(len(x.ids))
	if last := len(x.free) - 1; last >= 0 {
		slot, x.free = x.free[last], x.free[:last]
	} else {
		x.ids = append(x.ids, "")
	}
	x.ids[slot], *bucket = strings.Clone(id), slot+1 // it may be part of a larger string
	return slot
}

func (x *index) grow() {
	x.buckets = make([]int32, max(16, 2*len(x.buckets)))
	for slot, id := range x.ids {
		if id != "" {
			x.buckets[x.bucket(id)] = int32(slot) + 1
		}
	}
}

// release frees a slot. The ids behind it are placed again, so that no search stops short of them.
func (x *index) release(slot int32) {
	at := x.bucket(x.ids[slot])
	x.buckets[at], x.ids[slot], x.free = 0, "", append(x.free, slot)
	for at = x.next(at); x.buckets[at] != 0; at = x.next(at) {
		moved := x.buckets[at]
		x.buckets[at] = 0
		x.buckets[x.bucket(x.ids[moved-1])] = moved
	}
}

// at returns an element of a table by slot, which it first makes long enough.
func at[T any](table *[]T, slot int32) *T {
	if missing := int(slot) + 1 - len(*table); missing > 0 {
		*table = append(*table, make([]T, missing)...)
	}
	return &(*table)[slot]
}
