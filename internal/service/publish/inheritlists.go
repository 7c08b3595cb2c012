package publish

import (
	"context"
	"slices"

	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// inheritedLists are those that an earlier term left in Redis. Renewing millions takes minutes, and meanwhile the
// engine can take a hidden or deleted node out of them only if it knows what they hold.
type inheritedLists struct {
	unread []string
	read   []pipeline.List // and not yet taken
}

// TakeInheritedLists returns the next of an earlier term's lists, if some have been read since the last call.
func (t *Term) TakeInheritedLists() []pipeline.List {
	t.mu.Lock()
	defer t.mu.Unlock()
	lists := t.oldLists.read
	t.oldLists.read = nil
	if len(lists) > 0 {
		signal(t.wake)
	}
	return lists
}

// readInheritedLists reads a batch, once the last has been taken.
func (t *Term) readInheritedLists(ctx context.Context) error {
	const batch = 4 * backgroundBatch
	t.mu.Lock()
	old := &t.oldLists
	count := min(len(old.unread), batch)
	if len(old.read) > 0 {
		count = 0
	}
	ids := slices.DeleteFunc(slices.Clone(old.unread[:count]), func(id string) bool {
		_, renewed := t.lists.find(id)
		return renewed
	})
	t.mu.Unlock()
	if count == 0 {
		return nil
	}
	var lists []pipeline.List
	err := t.publisher.store.ReadLists(ctx, ids, func(id string, items []vectors.Scored) {
		list := pipeline.List{ID: id, Items: make([]pipeline.Scored, len(items))}
		for i, item := range items {
			list.Items[i] = pipeline.Scored{ID: item.ID, Score: float32(item.Score)}
		}
		lists = append(lists, list)
	})
	if err != nil {
		return t.publisher.redisError(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	old.read, old.unread = lists, old.unread[count:]
	if len(old.unread) == 0 {
		old.unread = nil
	} else if len(lists) == 0 {
		signal(t.wake)
	}
	return nil
}
