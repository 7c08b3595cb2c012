package factor

import (
	"cmp"
	"slices"
	"sort"
)

// run is a range of columns or of slots.
type run struct{ from, to int }

// evenRuns cuts the columns into runs of about equal work, given the work before each column.
func evenRuns(before []int, parts int) []run {
	runs, cols := make([]run, parts), len(before)-1
	for i := 1; i < parts; i++ {
		cut := sort.SearchInts(before, before[cols]*i/parts)
		runs[i-1].to, runs[i].from = cut, cut
	}
	runs[parts-1].to = cols
	return runs
}

// layOut returns each leaf's run of columns. Columns are numbered in order of arrival, so changes gather in few leaves.
func (t *Tree) layOut(b *blocks) []run {
	before := b.work()
	total := before[len(b.counts)]
	// A leaf with fewer bytes than its own summary would cost more than it saves.
	fair := max(total/len(t.leaves), b.rows*t.options.rank()/2, 1)
	if len(t.runs()) > 0 {
		t.balance(before, fair)
	} else {
		for i, r := range evenRuns(before, min(len(t.leaves), max(1, total/fair))) {
			t.leaves[i].cover(r.from, r.to)
		}
	}
	runs := make([]run, len(t.leaves))
	for i := range runs {
		runs[i] = t.leaves[i].run
	}
	return runs
}

// balance gives new columns to the last run, and splits the runs that have grown to twice their fair
// share of the work. Growth so refactors a few leaves at a time.
func (t *Tree) balance(before []int, fair int) {
	work := func(l *leaf) int { return before[l.to] - before[l.from] }
	runs := t.runs()
	runs[len(runs)-1].to = len(before) - 1

	for range t.leaves {
		runs = t.runs()
		heavy := slices.MaxFunc(runs, func(a, b *leaf) int { return cmp.Compare(work(a), work(b)) })
		if work(heavy) <= 2*fair || heavy.to-heavy.from < 2 {
			return
		}
		spare := t.spareLeaf(runs, work, work(heavy))
		if spare == nil {
			return
		}
		middle := min(sort.SearchInts(before, before[heavy.from]+work(heavy)/2), heavy.to-1)
		spare.cover(middle, heavy.to)
		heavy.cover(heavy.from, middle)
	}
}

// runs returns the leaves that cover columns, in the order of the columns.
func (t *Tree) runs() (runs []*leaf) {
	for i := range t.leaves {
		if l := &t.leaves[i]; l.from < l.to {
			runs = append(runs, l)
		}
	}
	slices.SortFunc(runs, func(a, b *leaf) int { return cmp.Compare(a.from, b.from) })
	return runs
}

// spareLeaf returns an unused leaf. If there is none it joins the lightest neighbours, provided that they stay under limit.
func (t *Tree) spareLeaf(runs []*leaf, work func(*leaf) int, limit int) *leaf {
	if i := slices.IndexFunc(t.leaves, func(l leaf) bool { return l.from == l.to }); i >= 0 {
		return &t.leaves[i]
	}
	var left, right *leaf
	for i := 1; i < len(runs); i++ {
		if joined := work(runs[i-1]) + work(runs[i]); joined < limit {
			left, right, limit = runs[i-1], runs[i], joined
		}
	}
	if left != nil {
		left.cover(left.from, right.to)
	}
	return right
}
