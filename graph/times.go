package graph

import (
	"math"
	"slices"

	"example.com/treeline/internal/compute/hugepage"
)

// times is a page's column of times. They take four bytes each while they lie within 49 days of each other, as under
// most TTLs, and otherwise eight. The zero value has 0 for every arc.
type times struct {
	base int64
	near []uint32 // how far each is past base, or 0 for the time 0
	far  []int64  // in place of the other two
}

func (t *times) at(i int) int64 {
	switch {
	case t.far != nil:
		return t.far[i]
	case t.near == nil || t.near[i] == 0:
		return 0
	}
	return t.base + int64(t.near[i])
}

func (t *times) isZero() bool { return t.near == nil && t.far == nil }

// offset returns a time as near would hold it, and whether it can.
func (t *times) offset(time int64) (uint32, bool) {
	if time == 0 {
		return 0, true
	}
	return uint32(time - t.base), time > t.base && uint64(time-t.base) <= math.MaxUint32
}

// edited takes the column's length before and after the edits.
func (t times) edited(edits []edit, before, after int) times {
	isWidened := t.far == nil && !t.holds(edits)
	if isWidened {
		t = t.widened(edits, before)
	}
	switch {
	case t.far != nil:
		t.far = splice(hugepage.Make[int64](after), t.far, edits, func(e *edit) int64 { return e.time })
	case t.near != nil || isWidened:
		t.near = splice(hugepage.Make[uint32](after), t.near, edits, func(e *edit) uint32 {
			offset, _ := t.offset(e.time)
			return offset
		})
	}
	return t
}

func (t *times) holds(edits []edit) bool {
	for i := range edits {
		if _, fits := t.offset(edits[i].time); !fits || t.near == nil && edits[i].time != 0 {
			return false
		}
	}
	return true
}

// widened returns the same times in a form that holds those of the edits too.
func (t *times) widened(edits []edit, length int) times {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	include := func(time int64) {
		if time != 0 {
			least, most = min(least, time), max(most, time)
		}
	}
	for i := range t.near {
		include(t.at(i))
	}
	for i := range edits {
		include(edits[i].time)
	}
	next := times{base: least - 1}
	if _, fits := next.offset(most); !fits {
		next.far = make([]int64, length)
		for i := range t.near {
			next.far[i] = t.at(i)
		}
		return next
	}
	next.near = slices.Clone(t.near)
	for i := range t.near {
		next.near[i], _ = next.offset(t.at(i))
	}
	return next
}
