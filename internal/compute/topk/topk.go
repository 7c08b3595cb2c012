// Package topk keeps the best few of many scored items.
package topk

import (
	"cmp"
	"slices"
)

// Item is a key with its score.
type Item[K, S cmp.Ordered] struct {
	Key   K
	Score S
}

// Best keeps the k items of highest score. Of equal scores the lower key wins, so the order of adding does not matter.
type Best[K, S cmp.Ordered] struct {
	k     int
	items []Item[K, S]
	full  bool
	bar   S // once full, an item that scores less has no chance
}

// New returns an empty selection.
func New[K, S cmp.Ordered](k int) *Best[K, S] { return &Best[K, S]{k: k} }

// Admits reports whether an item with that score has a chance. It spares a caller the work of making one.
func (b *Best[K, S]) Admits(score S) bool { return b.k > 0 && (!b.full || score >= b.bar) }

// Add offers an item.
func (b *Best[K, S]) Add(key K, score S) {
	if !b.Admits(score) {
		return
	}
	b.items = append(b.items, Item[K, S]{key, score})
	if len(b.items)/2 >= b.k {
		b.items = b.Sorted()
		b.full, b.bar = true, b.items[b.k-1].Score
	}
}

// Sorted returns the best items, the best first. They are valid until the next Add.
func (b *Best[K, S]) Sorted() []Item[K, S] {
	slices.SortFunc(b.items, func(x, y Item[K, S]) int {
		if x.Score != y.Score {
			return cmp.Compare(y.Score, x.Score)
		}
		return cmp.Compare(x.Key, y.Key)
	})
	return b.items[:min(b.k, len(b.items))]
}

// Keys returns the keys of the best items, the best first.
func (b *Best[K, S]) Keys() []K {
	keys := []K{}
	for _, item := range b.Sorted() {
		keys = append(keys, item.Key)
	}
	return keys
}
