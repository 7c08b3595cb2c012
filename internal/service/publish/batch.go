package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// Between windows, batchSize entries pass through the stages together. That is about what can be written in the time of
// one round trip to Kafka, and a window may have to wait for three such. Its own go in larger batches, which cost less.
const batchSize, windowBatchSize = 512, 1024

// batch is some changes of one table on their way.
type batch struct {
	taken   []*change
	changes []*change // those of them that have yet to arrive
	label   outputtopic.Label
	err     error
}

// tally adds up the batches of one round.
type tally struct {
	written      atomic.Int64 // vectors and target vectors, and their removals
	redis, topic atomic.Int64 // nanoseconds
}

func since(start time.Time, total *atomic.Int64) { total.Add(int64(time.Since(start))) }

// drain writes the first n places of a queue, or fewer if enough says so. Three stages overlap: one batch is computed
// while the one before it goes to the topic, and the one before that to Redis. A key changes only after its record is
// in the topic, so whatever a crash leaves half done lies at the topic's end, where a successor looks for it.
func (t *Term) drain(ctx context.Context, k *table, q queue, n int, enough func(taken int) bool) error {
	t.mu.Lock()
	n = min(n, len(k.queues[q])) // a later place could hold an id that is still on its way
	t.mu.Unlock()
	if n == 0 {
		return nil
	}
	if err := t.beforeWriting(ctx, k, q); err != nil {
		return err
	}
	defer t.publisher.options.OnWriting(q < background)()
	size, waiting := batchSize, 0
	if q < background {
		size, waiting = windowBatchSize, 4 // the stages take about equally long, so each one's delays would stall the others
	}
	writing, cancel := withGrace(ctx)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx) // no batch is begun after it
	defer fail(nil)
	computed := make(chan *batch, waiting)
	go func() {
		defer close(computed)
		for taken := 0; taken < n && ctx.Err() == nil && (enough == nil || !enough(taken)); taken += size {
			if q == urgent && n > windowBatchSize {
				size = max(batchSize/2, min(size, (n-taken)/2)) // nothing overlaps with the writing of the last
			}
			b := t.compute(k, q, min(n-taken, size))
			if b == nil {
				return
			}
			computed <- b
		}
	}()
	prepared := stage(computed, fail, func(b *batch) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return t.prepare(writing, k, b)
	})
	for b := range stage(prepared, fail, func(b *batch) error { return t.writeRedis(writing, k, b) }) {
		t.finish(k, b)
	}
	return context.Cause(ctx)
}

// stage passes on every batch. It works on those that have not failed, until its own work does.
func stage(in <-chan *batch, fail func(error), work func(*batch) error) <-chan *batch {
	out := make(chan *batch, cap(in))
	go func() {
		defer close(out)
		var err error
		for b := range in {
			if b.err == nil && err == nil {
				if err = work(b); err != nil {
					fail(err)
				}
			}
			b.err = cmp.Or(b.err, err)
			out <- b
		}
	}()
	return out
}

// withGrace outlasts ctx by a little, so that an orderly stop leaves no batch in the topic that Redis lacks.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 2 * time.Second
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() {
		forget()
		cancel()
	}
}

func (t *Term) beforeWriting(ctx context.Context, k *table, q queue) error {
	if k == &t.vectors {
		if err := t.checkFence(ctx); err != nil {
			return err
		}
	}
	if q == removals { // they go through when Redis is full
		return nil
	}
	return t.writeSingles(ctx)
}

// compute takes a batch, and has the newest source give it its content. It returns nil if a space must be saved first.
func (t *Term) compute(k *table, q queue, n int) *batch {
	t.mu.Lock()
	if t.space.due && q != removals {
		t.mu.Unlock()
		return nil
	}
	source, now := t.source, t.open.Progress
	b := &batch{taken: k.take(q, n, &t.ids), label: outputtopic.Label{Space: now.Space, Origin: now.Origin}}
	t.mu.Unlock()

	b.changes = slices.Clone(b.taken)
	bare := slices.DeleteFunc(slices.Clone(b.taken), func(c *change) bool { return c.loaded || !c.isPresent() })
	switch {
	case len(bare) == 0:
	case k == &t.lists:
		lists := map[string][]pipeline.Scored{}
		for _, list := range source.Lists(idsOf(bare)) {
			lists[list.ID] = list.Items
		}
		for _, c := range bare {
			c.list, c.loaded = lists[c.ID], true
		}
	case k == &t.vectors || k == &t.targets:
		of := source.Vectors
		if k == &t.targets {
			of = source.Targets
		}
		for i, values := range of(idsOf(bare), q == urgent) {
			c := bare[i]
			c.Values, c.Space, c.EventTime = values, now.Space, now.EventTime
			if k == &t.vectors {
				c.Standing = standingOf(source, c.ID)
			}
			c.sum, c.loaded = checksum(&c.Vector), true
		}
		b.changes = slices.DeleteFunc(b.changes, func(c *change) bool { return c.isPresent() && t.withholds(k, c) })
	}
	return b
}

func standingOf(source Source, id string) vectors.Standing {
	switch hidden, unproven := source.Standing(id); {
	case hidden:
		return vectors.Hidden
	case unproven:
		return vectors.Unproven
	}
	return ""
}

// withholds reports a vector that is missing or not finite. Its node keeps what this term last gave it, if anything.
func (t *Term) withholds(k *table, c *change) bool {
	if c.Values != nil && dense.IsFinite(c.Values) {
		return false
	}
	if c.Values != nil {
		t.publisher.options.Log.Error("withholding a vector that is not finite; please report this", "id", c.ID)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	hasOne := c.Values != nil && k == &t.vectors && at(&t.records, c.slot).version != 0
	if !hasOne && !k.has(c.slot, dirty) {
		t.remove(k, c.ID, t.nextRound())
	}
	return true
}

// prepare does all that comes before a batch may go to Redis.
func (t *Term) prepare(ctx context.Context, k *table, b *batch) error {
	if k == &t.set {
		return t.loadVectors(ctx, b)
	}
	if k != &t.vectors && k != &t.targets {
		return nil
	}
	if err := t.dropUnchanged(ctx, k, b); err != nil {
		return err
	}
	var records []outputtopic.Record
	for _, c := range b.changes {
		if c.Version == 0 { // otherwise an earlier try has put it in the topic
			records = append(records, outputtopic.Record{Vector: &c.Vector})
		}
	}
	b.label.Version = t.nextVersion(slices.ContainsFunc(b.changes, func(c *change) bool { return c.row.has(news) && c.Version == 0 }))
	for _, record := range records {
		record.Version = b.label.Version
	}
	if k != &t.vectors || t.topic == nil {
		return nil
	}
	defer since(time.Now(), &t.tally.topic)
	err := t.topic.Write(ctx, records, b.label)
	for _, record := range records {
		if !record.Written {
			record.Version = 0
		}
	}
	return t.publisher.kafkaError(err)
}

// nextVersion is chosen only as a write begins, so that it lies above what other shards have published by then.
// A repair takes no new one.
func (t *Term) nextVersion(isNews bool) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if isNews {
		t.newVersion()
	}
	return t.version
}

func (t *Term) newVersion() {
	t.version++
	t.ownVersion = t.version
}

// writeRedis makes the removals first, which go through when Redis is full.
func (t *Term) writeRedis(ctx context.Context, k *table, b *batch) error {
	defer since(time.Now(), &t.tally.redis)
	store := t.publisher.store
	var puts, removes []redisstore.Command
	var hashes []*vectors.Vector
	for _, c := range b.changes {
		switch keep := c.isPresent(); {
		case k == &t.tracked && keep:
			puts = append(puts, redisstore.AddMember(store.Keys.Tracked(), c.ID))
		case k == &t.tracked:
			removes = append(removes, redisstore.RemoveMember(store.Keys.Tracked(), c.ID))
		case k == &t.set && keep:
			puts = append(puts, store.AddToSet(c.ID, c.Values))
		case k == &t.set:
			removes = append(removes, store.RemoveFromSet(c.ID))
		case !keep:
			removes = append(removes, redisstore.Delete(k.key(c.ID)))
		case k == &t.lists:
			puts = redisstore.AppendSetList(puts, k.key(c.ID), c.list)
		default:
			hashes = append(hashes, &c.Vector)
		}
	}
	err := t.writer.Remove(ctx, removes)
	if err == nil {
		err = cmp.Or(t.writer.Put(ctx, puts), t.writer.PutVectors(ctx, k.key, hashes)) // a table has only one of the two
	}
	if redisstore.IsSetMismatch(err) {
		err = errors.Join(err, t.dropSet(ctx))
	}
	if err == nil && (k == &t.vectors || k == &t.targets) {
		t.tally.written.Add(int64(len(b.changes)))
		t.publisher.options.OnWritten(len(b.changes))
	}
	return t.publisher.redisError(err)
}

// finish notes what has arrived or queues it again, and forgets the ids that no table has a use for.
func (t *Term) finish(k *table, b *batch) {
	defer t.written.Raise()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range b.changes {
		if k == &t.vectors && c.Version != 0 {
			*at(&t.records, c.slot) = record{c.Version, c.sum}
		}
		switch {
		case b.err != nil:
			k.putBack(c, t.nextRound())
		case k == &t.lists && len(c.list) == 0 && !k.has(c.slot, dirty):
			*k.row(c.slot) |= empty
		case k == &t.vectors && (c.row.has(touched) || !t.set.has(c.slot, present)):
			t.addToSet(c.slot, background)
		case k == &t.vectors:
			t.addToSet(c.slot, idle)
		}
	}
	tables := t.tables()
	for _, c := range b.taken {
		if !slices.ContainsFunc(tables[:], func(k *table) bool { return k.has(c.slot, inUse) }) {
			for _, k := range tables {
				k.clear(c.slot)
			}
			t.ids.release(c.slot)
			*at(&t.records, c.slot) = record{}
		}
	}
}
