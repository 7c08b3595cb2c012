package publish

import (
	"encoding"
	"iter"
	"sync"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
)

// Term is one member's time in charge of one shard. Run is for one goroutine. Begin and the Submit methods are for
// another: they never wait for a server, copy what they keep, and pass over the ids of other shards. Any goroutine
// may read. While a server is away, windows merge, so memory stays bounded.
type Term struct {
	publisher *Publisher
	shard     shard.Shard
	wake      chan struct{}
	written   chan struct{}

	// These belong to Run.
	writer      *redisstore.Writer
	topic       *outputtopic.Topic // nil with no output topic
	reported    int64              // the version of the last progress that it wrote
	savedSpace  int64              // the version of the saved space that it wrote
	nextProbe   [kinds]int         // by table
	oldestTaken time.Time          // the earliest Window.Oldest of those that it is writing

	mu        sync.Mutex
	inherited *inheritance // until Begin
	previous  *Term        // likewise
	vectors   vectorTable
	targets   vectorTable
	lists     listTable
	popular   listTable // with one entry
	tracked   trackedTable
	set       setTable
	space     pendingSpace
	oldLists  inheritedLists

	version     int64  // the last that was given out
	nextVersion *int64 // for what was submitted since; nil if nothing was
	latest      Progress
	metaSpace   string             // the space that all shards were last seen to agree on
	agreed      outputtopic.Cursor // that of the last progress written
	oldest      time.Time          // the earliest Window.Oldest of those that Run has not taken
	submitted   uint64             // windows
	published   uint64             // those of them that the shard's progress covers
}

// pendingSpace is the space that ought to be saved.
type pendingSpace struct {
	id      string
	content encoding.BinaryMarshaler
	due     bool
}

// Window is the engine's state after some records.
type Window struct {
	*pipeline.Update
	Offsets consumer.Offsets // that the vectors reflect
	Tracked map[string]bool  // ids that were tracked by name, or untracked, in it
	Lists   []pipeline.List  // those that must be written before the meta hash covers it
	Oldest  time.Time        // the timestamp of its first record, if it has one
}

// Source is the engine, as a new term sees it.
type Source interface {
	Vectors() iter.Seq2[string, []float32]
	Targets() iter.Seq2[string, []float32]
}

func newTerm(p *Publisher, own shard.Shard, writer *redisstore.Writer, epoch int64) *Term {
	t := &Term{publisher: p, shard: own, writer: writer, version: epoch, wake: make(chan struct{}, 1), written: make(chan struct{}, 1)}
	t.emptyTables()
	return t
}

func (t *Term) emptyTables() {
	keys, options := t.publisher.store.Keys, &t.publisher.options
	t.vectors = vectorTable{table: table{targets: toRedis}, key: keys.Vector, dim: options.Dim}
	if options.OutputTopic != "" {
		t.vectors.targets |= toTopic
	}
	t.targets = vectorTable{table: table{targets: toRedis}, key: keys.Target, dim: options.Dim}
	t.lists = listTable{table: table{targets: toRedis}, key: keys.List}
	t.popular = listTable{table: table{targets: toRedis}, key: func(string) string { return keys.Popular() }}
	t.set = setTable{table: table{targets: toRedis}, store: t.publisher.store, vectors: &t.vectors}
	t.tracked = trackedTable{table: table{targets: toRedis}, key: keys.Tracked()}
}

// Shard is the shard that the term publishes.
func (t *Term) Shard() shard.Shard { return t.shard }

// Begin submits a window that replaces everything: all of the source's vectors, in the given space, and the removal of
// every other. It must come first, and again whenever the space changes. Of the window's Update it reads only Stats.
func (t *Term) Begin(source Source, space, origin string, window Window) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.previous != nil {
		t.previous.forget()
		t.previous = nil
	}
	t.set.stale = t.set.stale || space != t.metaSpace || !t.publisher.options.VectorSet
	t.latest.Space, t.latest.Origin = space, origin
	stamp := t.openWindow(window)
	t.replaceAll(&t.vectors, source.Vectors(), stamp)
	if t.publisher.options.Targets {
		t.replaceAll(&t.targets, source.Targets(), stamp)
	}
	if t.inherited != nil {
		t.removeInherited()
		t.inherited = nil
	}
	t.setLists(window.Lists, urgent)
}

func (t *Term) replaceAll(in *vectorTable, all iter.Seq2[string, []float32], stamp *stamp) {
	for id, values := range all {
		if t.shard.Owns(id) && t.isFinite(id, values) {
			in.set(id, values, stamp, urgent)
			t.indexVector(in, id, idle)
		}
	}
	for slot, row := range in.rows {
		if row.present && in.stamps[slot] != stamp {
			t.remove(in, in.ids[slot])
		}
	}
}

// Submit takes a later window.
func (t *Term) Submit(window Window) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.apply(window.Update, t.openWindow(window), urgent)
	t.setLists(window.Lists, urgent)
}

// SubmitSweep takes vectors that were renewed between windows. They are written when no window is waiting, and a batch
// of them after each window in any case.
func (t *Term) SubmitSweep(update *pipeline.Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.apply(update, &stamp{space: t.latest.Space, eventTime: t.latest.EventTime}, background)
	signal(t.wake)
}

// SubmitLists takes lists, which are written as the sweep's vectors are, in the order given.
func (t *Term) SubmitLists(lists []pipeline.List) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.setLists(lists, background)
	signal(t.wake)
}

// SubmitPopular has the first shard write the list for someone who has none, before its next progress.
func (t *Term) SubmitPopular(list []pipeline.Scored) {
	if !t.shard.IsFirst() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.popular.set("", list, urgent)
	signal(t.wake)
}

// SubmitSpace has the first shard save a space, before any vector that is submitted after it. The content must never
// change. It is serialised on the goroutine of Run, unless a newer one comes first.
func (t *Term) SubmitSpace(id string, content encoding.BinaryMarshaler) {
	if !t.shard.IsFirst() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.space = pendingSpace{id: id, content: content, due: true}
	signal(t.wake)
}

// openWindow notes what the shard's progress will say once the window is written.
func (t *Term) openWindow(window Window) *stamp {
	stats := &window.Stats
	t.submitted++
	t.latest.Offsets = window.Offsets
	t.latest.Nodes, t.latest.Edges = stats.Nodes, stats.Edges
	t.latest.Unseen, t.latest.OverLimit = stats.Unseen, stats.OverLimit
	t.latest.EventTime = time.Time{}
	if stats.EventTime != 0 {
		t.latest.EventTime = time.UnixMilli(stats.EventTime).UTC()
	}
	if t.oldest.IsZero() {
		t.oldest = window.Oldest
	}
	if t.shard.IsFirst() {
		for id, tracked := range window.Tracked {
			if tracked {
				t.tracked.put(id, urgent)
			} else {
				t.tracked.remove(id)
			}
		}
	}
	signal(t.wake)
	return &stamp{version: t.pendingVersion(), space: t.latest.Space, eventTime: t.latest.EventTime}
}

// pendingVersion is where the version of what is submitted now will stand. It is chosen only when the write begins,
// so that it lies above what other shards have published by then.
func (t *Term) pendingVersion() *int64 {
	if t.nextVersion == nil {
		t.nextVersion = new(int64)
	}
	return t.nextVersion
}

func (t *Term) assignVersion() {
	if t.nextVersion != nil {
		t.version++
		*t.nextVersion = t.version
		t.latest.Version = t.version
		t.nextVersion = nil
		t.publisher.Observe(t.version)
	}
}

func (t *Term) apply(update *pipeline.Update, stamp *stamp, p priority) {
	for _, id := range update.Removed {
		t.remove(&t.vectors, id)
	}
	for _, id := range update.RemovedTargets {
		t.remove(&t.targets, id)
	}
	for _, vector := range update.Vectors {
		t.offer(&t.vectors, vector, stamp, p)
	}
	for _, vector := range update.Targets {
		t.offer(&t.targets, vector, stamp, p)
	}
}

// remove takes a node's list along with its vector.
func (t *Term) remove(from *vectorTable, id string) {
	if !t.shard.Owns(id) {
		return
	}
	from.remove(id)
	if from != &t.vectors {
		return
	}
	if t.publisher.options.Lists {
		t.lists.delete(id)
	}
	if t.publisher.options.VectorSet {
		t.set.remove(id)
	}
}

// eagerEpsilon is the highest PUBLISH_EPSILON under which a node shows every change of its own edges, however little
// that moves it. Whoever sets a higher one wants fewer writes, and the busiest nodes make the most.
const eagerEpsilon = 0.01

// offer keeps a vector that is new, or has moved far enough.
func (t *Term) offer(into *vectorTable, vector pipeline.Vector, stamp *stamp, p priority) {
	if !t.shard.Owns(vector.ID) {
		return
	}
	epsilon := t.publisher.options.Epsilon
	if vector.Touched && epsilon <= eagerEpsilon {
		epsilon = 0
	}
	slot, found := into.find(vector.ID)
	if found && !moved(into.values(slot), vector.Values, epsilon) {
		into.mark(slot, 0, p) // the sweep may have brought it, and a window cannot wait for that
		return
	}
	if !t.isFinite(vector.ID, vector.Values) {
		return
	}
	stamp.version = t.pendingVersion()
	into.set(vector.ID, vector.Values, stamp, p)
	if vector.Touched || !found {
		t.indexVector(into, vector.ID, background)
	} else {
		t.indexVector(into, vector.ID, idle)
	}
}

func (t *Term) isFinite(id string, values []float32) bool {
	ok := finite(values)
	if !ok {
		t.publisher.options.Log.Error("withholding a vector that is not finite; please report this", "id", id)
	}
	return ok
}

func (t *Term) setLists(lists []pipeline.List, p priority) {
	for _, list := range lists {
		if t.shard.Owns(list.ID) {
			t.lists.set(list.ID, list.Items, p)
		}
	}
}

// signal leaves a token in a channel with room for one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
