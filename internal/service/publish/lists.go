package publish

import (
	"context"
	"slices"

	"example.com/treeline/pipeline"
)

// maxHeld is how many lists, or ids of [Window.Unseen], a term holds until it has written them. Of further ones it
// keeps only the owner, and asks the source for its list.
const maxHeld = 1 << 16

func (t *Term) setLists(lists []pipeline.List, q queue) {
	for _, list := range lists {
		t.offer(&t.lists, []string{list.ID}, 0, q)
		if t.shard.Owns(list.ID) && len(t.lists.content) < maxHeld {
			t.lists.content[t.ids.slot(list.ID)] = &change{list: list.Items, loaded: true}
		}
	}
}

func (t *Term) setUnseen(ids []string) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !t.hasVector(id) })
	room := min(len(ids), maxHeld-len(t.unseen))
	t.unseen = append(t.unseen, ids[:room]...)
	t.offer(&t.lists, ids[room:], 0, urgent)
}

// correctLists reads the lists of [Window.Unseen], and has them written without what they may no longer hold.
// The documented ACL has no ZREM.
func (t *Term) correctLists(ctx context.Context) error {
	t.mu.Lock()
	ids := t.unseen
	t.mu.Unlock()
	lists, err := t.publisher.store.ReadLists(ctx, ids)
	if err != nil {
		return t.publisher.redisError(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unseen = slices.Clone(t.unseen[len(ids):])
	for _, list := range lists {
		kept := slices.DeleteFunc(list.Items, func(item pipeline.Scored) bool { return !t.source.MayHold(list.ID, item.ID) })
		if !t.hasVector(list.ID) || len(kept) == len(list.Items) {
			continue
		}
		slot := t.ids.slot(list.ID)
		if !t.lists.has(slot, dirty) { // otherwise the engine has sent a newer one
			t.lists.set(slot, present|unread)
			t.lists.content[slot] = &change{list: kept, loaded: true}
		}
		t.lists.rewrite(slot, t.nextRound())
	}
	return nil
}

// inheritedLists are those that an earlier term left in Redis. Renewing millions takes minutes, and meanwhile the
// engine can take a hidden or deleted node out of them only if it knows what they hold.
type inheritedLists struct {
	next int32           // slot
	read []pipeline.List // and not yet taken
}

// TakeInheritedLists returns the next of an earlier term's lists, if some have been read since the last call.
func (t *Term) TakeInheritedLists() []pipeline.List {
	t.mu.Lock()
	defer t.mu.Unlock()
	lists := t.oldLists.read
	t.oldLists.read = nil
	if len(lists) > 0 {
		t.wake.Raise()
	}
	return lists
}

// readInheritedLists reads a batch, once the last has been taken.
func (t *Term) readInheritedLists(ctx context.Context) error {
	t.mu.Lock()
	old := &t.oldLists
	ready := t.open.windows > 0 && !t.scan.due && len(old.read) == 0
	t.mu.Unlock()
	if !ready {
		return nil
	}
	ids, next := t.idsWith(&t.lists, unread, old.next)
	lists, err := t.publisher.store.ReadLists(ctx, ids)
	if err != nil {
		return t.publisher.redisError(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	old.read, old.next = lists, next
	return nil
}
