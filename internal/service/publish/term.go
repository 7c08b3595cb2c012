package publish

import (
	"encoding"
	"iter"
	"sync"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/mailbox"
	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
)

// Term is one member's time in charge of one shard. Run is for one goroutine. Any goroutine may call the other
// methods, which never wait for a server and pass over the ids of other shards. While a server is away only ids pile
// up, each once, so memory stays bounded.
type Term struct {
	publisher *Publisher
	shard     shard.Shard
	wake      mailbox.Signal
	written   mailbox.Signal

	// These belong to Run.
	writer     *redisstore.Writer
	topic      *outputtopic.Topic // nil with no output topic
	savedSpace int64              // the version of the saved space that it wrote
	tally      tally
	restEnds   time.Time
	rested     <-chan time.Time // fires then

	mu        sync.Mutex
	inherited *inheritance // until Begin
	source    Source       // the newest
	ids       index
	records   []record // by slot

	vectors, targets, lists, tracked, set table
	popular                               single[[]pipeline.Scored]
	space                                 single[pendingSpace]
	scan                                  scan
	unseen                                []string // of the windows, until their lists are corrected
	oldLists                              inheritedLists
	staleSet                              bool // the vector set in Redis is of another space, or is not wanted

	// Windows are published in rounds. The open one takes in windows while the sealed one is being written.
	open       round
	sealed     *round
	published  round
	version    int64  // the newest of any shard
	ownVersion int64  // the last that this term gave out
	metaSpace  string // the space that all shards were last seen to agree on
}

// round is some windows that one progress covers.
type round struct {
	Progress
	number  int
	windows uint64    // submitted since the term began
	oldest  time.Time // the earliest Window.Oldest
}

// single is the content of a key that belongs to no id.
type single[T any] struct {
	content T
	due     bool
}

type pendingSpace struct {
	id string
	encoding.BinaryMarshaler
}

// Window is the engine's state after some records.
type Window struct {
	Source  Source
	Stats   pipeline.Stats
	Offsets consumer.Offsets // that the vectors reflect
	Oldest  time.Time        // the timestamp of its first record, if it has one

	// All of these are written before the meta hash covers the window.
	Due                     []string        // nodes with a vector whose own edges changed
	Moved, MovedTargets     []string        // other vectors that may have moved
	Removed, RemovedTargets []string        // ids that no longer have one
	Tracked                 map[string]bool // ids that were tracked by name, or untracked
	Lists                   []pipeline.List
	// Unseen has the nodes whose edges changed, and whose lists in Redis the engine does not know. What those may no
	// longer hold is taken out.
	Unseen []string

	// Resumes says, of a term's first window, that Due has every node whose edges or tracking changed after the
	// offsets of [Inherited.Meta], also those that have no vector now. It may have others, and some twice.
	Resumes bool
}

// Source is the engine as of one window. It never changes, and the term calls it from goroutines of its own.
type Source interface {
	IDs() iter.Seq[string]       // of the nodes that have a vector
	TargetIDs() iter.Seq[string] // and a target vector
	// Vectors returns one for each id, or nil for an id that has none. A window waits for those that are urgent.
	Vectors(ids []string, urgent bool) [][]float32
	Targets(ids []string, urgent bool) [][]float32
	Standing(id string) (hidden, unproven bool)
	// Lists is for repairs, and for lists that the term had no room to keep. It may leave ids out.
	Lists(ids []string) []pipeline.List
	MayHold(owner, id string) bool
}

func newTerm(p *Publisher, own shard.Shard, writer *redisstore.Writer, epoch int64) *Term {
	t := &Term{publisher: p, shard: own, writer: writer, version: epoch, wake: mailbox.NewSignal(), written: mailbox.NewSignal()}
	keys := p.store.Keys
	t.vectors.key, t.targets.key, t.lists.key = keys.Vector, keys.Target, keys.List
	for _, k := range t.tables() {
		k.content = map[int32]*change{}
	}
	return t
}

func (t *Term) tables() [5]*table {
	return [...]*table{&t.vectors, &t.targets, &t.lists, &t.tracked, &t.set}
}

// Shard is the shard that the term publishes.
func (t *Term) Shard() shard.Shard { return t.shard }

// Begin submits a window that replaces everything: all of its source's vectors, in the given space, and the removal of
// every other. It must come first, and again whenever the space changes. Vectors that Redis has already are not written.
//
// Where it can go on from an earlier term's progress, its own waits only for the window's Due, and otherwise for all.
// Either way Due, and then later windows, go first.
func (t *Term) Begin(space, origin string, window Window) {
	t.mu.Lock()
	defer t.mu.Unlock()
	options, h := &t.publisher.options, t.inherited
	resumes := window.Resumes && h != nil && h.intact && h.progress.Space == space && h.progress.Origin == origin
	t.staleSet = t.staleSet || space != t.metaSpace || !options.VectorSet
	t.open.Space, t.open.Origin = space, origin
	t.sealed = nil // its progress would name a space that the keys have left

	state := news
	if !window.Resumes {
		state |= touched // any may be
	}
	if h != nil && !h.agrees {
		state |= forced
	}
	t.replaceAll(&t.vectors, window.Source.IDs(), state, resumes)
	if options.Targets {
		t.replaceAll(&t.targets, window.Source.TargetIDs(), news, resumes)
	}
	due := window.Due
	window.Due, window.Moved, window.MovedTargets = nil, nil, nil
	t.submit(window)
	for _, id := range due {
		t.renew(&t.vectors, id, news|touched)
		if options.Targets {
			t.renew(&t.targets, id, news)
		}
	}
	if h != nil {
		t.takeOver(h, resumes)
	}
	t.refillSet()
}

func (t *Term) replaceAll(in *table, ids iter.Seq[string], state row, resumes bool) {
	var kept []bool
	for id := range ids {
		if !t.shard.Owns(id) {
			continue
		}
		slot := t.ids.slot(id)
		*at(&kept, slot) = true
		*in.row(slot) |= state
		if resumes {
			in.put(slot, idle)
		} else {
			in.put(slot, background)
			in.owe(slot, t.open.number)
		}
	}
	for slot := range int32(len(in.rows)) {
		if in.has(slot, present) && !*at(&kept, slot) {
			t.remove(in, t.ids.ids[slot], t.open.number)
		}
	}
}

func (t *Term) hasVector(id string) bool {
	slot, found := t.ids.find(id)
	return found && t.vectors.has(slot, present)
}

// renew moves an id ahead of the rest, or has it removed if the source did not name it.
func (t *Term) renew(in *table, id string, state row) {
	if slot, found := t.ids.find(id); found && in.has(slot, present) {
		t.offer(in, []string{id}, state, urgent)
	} else {
		t.remove(in, id, t.open.number)
	}
}

// Submit takes a later window.
func (t *Term) Submit(window Window) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.submit(window)
}

func (t *Term) submit(window Window) {
	stats, open := &window.Stats, &t.open
	t.source = window.Source
	open.windows++
	open.Offsets = window.Offsets
	open.Nodes, open.Edges, open.Unseen, open.OverLimit = stats.Nodes, stats.Edges, stats.Unseen, stats.OverLimit
	open.EventTime = time.Time{}
	if stats.EventTime != 0 {
		open.EventTime = time.UnixMilli(stats.EventTime).UTC()
	}
	if open.oldest.IsZero() {
		open.oldest = window.Oldest
	}
	for _, id := range window.Removed {
		t.remove(&t.vectors, id, open.number)
	}
	for _, id := range window.RemovedTargets {
		t.remove(&t.targets, id, open.number)
	}
	t.offer(&t.vectors, window.Due, news|touched, urgent)
	t.offer(&t.vectors, window.Moved, news, urgent)
	t.offer(&t.targets, window.MovedTargets, news, urgent)
	t.setLists(window.Lists, urgent)
	t.setUnseen(window.Unseen)
	t.setTracked(window.Tracked)
	t.wake.Raise()
}

// SubmitSweep takes the ids of stale vectors and target vectors, which the last window's source has. They are renewed
// when no window is waiting, and a share of them after each window in any case.
func (t *Term) SubmitSweep(ids, targetIDs []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.offer(&t.vectors, ids, news, background)
	t.offer(&t.targets, targetIDs, news, background)
	t.wake.Raise()
}

// SubmitLists takes lists, which are written as the sweep's vectors are, in the order given. It keeps their items.
func (t *Term) SubmitLists(lists []pipeline.List) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.setLists(lists, background)
	t.wake.Raise()
}

// SubmitPopular has the first shard write the list for someone who has none, before its next progress.
func (t *Term) SubmitPopular(list []pipeline.Scored) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.popular = single[[]pipeline.Scored]{list, t.shard.IsFirst()}
	t.wake.Raise()
}

// SubmitSpace has the first shard save a space, before any vector that is submitted after it. The content must never
// change. It is serialised on the goroutine of Run, unless a newer one comes first.
func (t *Term) SubmitSpace(id string, content encoding.BinaryMarshaler) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.space = single[pendingSpace]{pendingSpace{id, content}, t.shard.IsFirst()}
	t.wake.Raise()
}

func (t *Term) offer(into *table, ids []string, state row, q queue) {
	for _, id := range ids {
		if !t.shard.Owns(id) {
			continue
		}
		slot := t.ids.slot(id)
		*into.row(slot) |= state
		into.put(slot, q)
		if q == urgent {
			into.owe(slot, t.open.number)
		}
	}
}

// remove takes a node's list, and its place in the vector set, along with its vector.
func (t *Term) remove(from *table, id string, round int) {
	if !t.shard.Owns(id) {
		return
	}
	slot, options := t.ids.slot(id), &t.publisher.options
	from.remove(slot, round)
	if from == &t.vectors && options.Lists {
		t.lists.remove(slot, round)
	}
	if from == &t.vectors && options.VectorSet {
		t.set.remove(slot, round)
	}
}
