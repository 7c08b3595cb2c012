package publish

import (
	"context"
	"strings"

	"example.com/treeline/internal/rediskeys"
)

// quickScan is how many vectors a shard may have for its first progress to wait for the scan in any case. Their keys
// take about a tenth of a second.
const quickScan = 50_000

// scan is a term's one pass over the names of all keys, which runs beside its writes. It finds the keys that earlier
// terms left and this one does not want, and those that Redis has lost.
type scan struct {
	due      bool
	awaited  bool       // by the first progress
	unfenced bool       // a key was found whose fence was gone
	ended    chan error // while it runs
	// The last progress counted so many vectors, and so many of them were found.
	expected, found int
	lists           int // that it counted, until the scan has ended
}

// followScan starts the scan once it is due, and acts on its end.
func (t *Term) followScan(ctx context.Context) error {
	t.mu.Lock()
	s := &t.scan
	if s.due && s.ended == nil {
		s.ended = make(chan error, 1)
		go t.scanKeys(ctx, s.ended)
	}
	ended := s.ended
	t.mu.Unlock()
	select {
	case err := <-ended:
		if err = t.publisher.redisError(err); err == nil {
			err = t.findLost(ctx)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		s.ended = nil
		if err == nil {
			*s = scan{}
		}
		return err
	default:
		return nil
	}
}

func (t *Term) scanKeys(ctx context.Context, ended chan<- error) {
	p := t.publisher
	starts := [...]string{t.vectors.key(""), t.targets.key(""), t.lists.key("")}
	ended <- rediskeys.Scan(ctx, p.options.Redis, p.store.Keys.All(), func(key string) {
		for i, k := range []*table{&t.vectors, &t.targets, &t.lists} {
			if id, ok := strings.CutPrefix(key, starts[i]); ok && id != "" && t.shard.Owns(id) {
				t.noteKey(k, id)
			}
		}
	})
	t.wake.Raise()
}

// noteKey has a key removed unless its node has a vector. A list stays until its node gets a new one.
func (t *Term) noteKey(k *table, id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	slot := t.ids.slot(id)
	t.noteSeen(k, slot, true)
	switch {
	case k.has(slot, inUse):
	case k == &t.lists && t.publisher.options.Lists && t.vectors.has(slot, present):
		k.set(slot, present|unread)
	default:
		t.remove(k, id, t.nextRound())
	}
}

// noteSeen must come before the term first writes a vector's key.
func (t *Term) noteSeen(k *table, slot int32, exists bool) {
	r := k.row(slot)
	if k == &t.vectors && exists && !r.has(seen) {
		t.scan.found++
		if !t.scan.unfenced && t.writer.FenceWasMissing(k.key(t.ids.ids[slot])) {
			t.scan.unfenced = true
			t.publisher.evictions.note(check{fence: true})
		}
	}
	*r |= seen
}

// findLost moves the vectors that have no key ahead of those that only wait to be checked. A lost key may also have a record and no node, which only the whole
// topic shows.
func (t *Term) findLost(ctx context.Context) error {
	t.mu.Lock()
	for _, k := range []*table{&t.vectors, &t.targets} {
		for slot := range int32(len(k.rows)) {
			if k.rows[slot]&(inUse|seen) == inUse {
				*k.row(slot) |= seen | forced
				k.enqueue(slot, background)
			}
		}
	}
	lost := t.scan.found < t.scan.expected
	t.mu.Unlock()
	if !lost || t.topic == nil {
		return nil
	}
	t.topic.Rewind()
	_, err := t.inspectTopic(ctx)
	return err
}
