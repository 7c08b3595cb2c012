package publish

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/pipeline"
)

// Term is one leader's time in charge. Run is for one goroutine; Begin, Submit and SubmitLists are for another, and
// never wait for a server; any may read. While a server is away, windows merge, so memory stays bounded.
type Term struct {
	publisher *Publisher
	fence     *fence
	output    *output // nil with no output topic
	unswept   []string
	wake      chan struct{}
	written   chan struct{}

	mu        sync.Mutex
	heritage  *heritage // until Begin
	version   int64
	vectors   table[Vector]
	targets   table[Vector]
	lists     table[[]pipeline.Scored]
	tracked   table[struct{}]
	retrack   bool // the set of tracked ids must be written from nothing
	latest    Meta
	oldest    time.Time
	published int64 // the version in the meta hash
}

// Window is the engine's state after some records.
type Window struct {
	*pipeline.Update
	Offsets consumer.Offsets // that the vectors reflect
	Tracked map[string]bool  // ids that were tracked by name, or untracked, in it
	Oldest  time.Time        // the timestamp of its first record, if it has one
}

// Source is the engine, as a new term sees it.
type Source interface {
	AlignTo(published map[string][]float32) bool
	Vectors() iter.Seq2[string, []float32]
	Targets() iter.Seq2[string, []float32]
}

func newTerm(publisher *Publisher, guard *fence) *Term {
	return &Term{
		publisher: publisher, fence: guard, wake: make(chan struct{}, 1), written: make(chan struct{}, 1),
		vectors: newTable[Vector](), targets: newTable[Vector](), lists: newTable[[]pipeline.Scored](), tracked: newTable[struct{}](),
	}
}

// Begin submits the first window: all of the source's vectors, aligned to those that were published if they can be,
// and the removal of every other key. It reports whether the space stays. Of the window's Update, it reads only Stats.
func (t *Term) Begin(source Source, origin string, window Window) (sameSpace bool) {
	heritage := t.heritage
	space, vectors := heritage.comparable(t.publisher)
	if sameSpace = space != "" && (heritage.neverHadVectors() || len(vectors) > 0 && source.AlignTo(vectors)); !sameSpace {
		space = t.publisher.newSpace()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heritage, t.retrack = nil, true
	t.latest.Space, t.latest.Origin = space, origin
	stamp := t.open(window)
	for id, values := range source.Vectors() {
		t.offer(&t.vectors, pipeline.Vector{ID: id, Values: values}, stamp)
	}
	if t.publisher.cfg.PublishTargets {
		for id, values := range source.Targets() {
			t.offer(&t.targets, pipeline.Vector{ID: id, Values: values}, stamp)
		}
	}
	for id := range heritage.vectors {
		t.vectors.mark(id)
	}
	for _, id := range heritage.targets {
		t.targets.mark(id)
	}
	for _, id := range heritage.lists {
		if t.vectors.entries[id] == nil || t.publisher.cfg.RecommendK == 0 {
			t.lists.mark(id)
		}
	}
	return sameSpace
}

// Submit takes a later window. It copies what it keeps of the Update.
func (t *Term) Submit(window Window) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stamp := t.open(window)
	for _, id := range window.Removed {
		t.vectors.remove(id)
		t.lists.remove(id)
	}
	for _, id := range window.RemovedTargets {
		t.targets.remove(id)
	}
	for _, vector := range window.Vectors {
		t.offer(&t.vectors, vector, stamp)
	}
	for _, vector := range window.Targets {
		t.offer(&t.targets, vector, stamp)
	}
}

// open gives a window its version.
func (t *Term) open(window Window) *Stamp {
	t.version++
	t.publisher.Observe(t.version)
	t.latest.Version, t.latest.Offsets, t.latest.Stats = t.version, window.Offsets, window.Stats
	t.latest.Stats.Stages = nil
	if t.oldest.IsZero() {
		t.oldest = window.Oldest
	}
	for id, tracked := range window.Tracked {
		if tracked {
			t.tracked.put(id, &struct{}{})
		} else {
			t.tracked.remove(id)
		}
	}
	signal(t.wake)
	return &Stamp{Version: t.version, Space: t.latest.Space, EventTime: formatTime(window.Stats.EventTime)}
}

// eagerEpsilon is the highest PUBLISH_EPSILON under which a node shows every change of its own edges, however little
// that moves it. Whoever sets a higher one wants fewer writes, and the busiest nodes make the most.
const eagerEpsilon = 0.01

// offer keeps a vector that is new, or has moved far enough.
func (t *Term) offer(into *table[Vector], vector pipeline.Vector, stamp *Stamp) {
	epsilon := t.publisher.cfg.PublishEpsilon
	if vector.Touched && epsilon <= eagerEpsilon {
		epsilon = 0
	}
	switch old := into.entries[vector.ID]; {
	case old != nil && !old.moved(vector.Values, epsilon):
	case !finite(vector.Values):
		t.publisher.options.Log.Error("withholding a vector that is not finite; please report this", "id", vector.ID)
	default:
		into.put(vector.ID, &Vector{vector.ID, slices.Clone(vector.Values), stamp})
	}
}

// SubmitLists takes recommendation lists, which are written when no vector is waiting.
func (t *Term) SubmitLists(lists []pipeline.List) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, list := range lists {
		if old := t.lists.entries[list.ID]; old == nil || !slices.Equal(*old, list.Items) {
			t.lists.put(list.ID, new(slices.Clone(list.Items)))
		}
	}
	signal(t.wake)
}

// Written fires some time after Behind has turned false.
func (t *Term) Written() <-chan struct{} { return t.written }

// Behind reports whether a submitted window has yet to reach the meta hash.
func (t *Term) Behind() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.published != t.latest.Version
}

// Begun reports whether the term has had its first window.
func (t *Term) Begun() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest.Version != 0
}

// Vector returns a node's vector as it is published, or is about to be, and nil if it has none.
func (t *Term) Vector(id string) *Vector {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.vectors.entries[id]
}

// Vectors returns every Vector, sorted by id.
func (t *Term) Vectors() []*Vector {
	t.mu.Lock()
	vectors := slices.AppendSeq(make([]*Vector, 0, len(t.vectors.entries)), maps.Values(t.vectors.entries))
	t.mu.Unlock()
	slices.SortFunc(vectors, func(a, b *Vector) int { return strings.Compare(a.ID, b.ID) })
	return vectors
}

// List returns a node's recommendations, which the caller must not change.
func (t *Term) List(id string) []pipeline.Scored {
	t.mu.Lock()
	defer t.mu.Unlock()
	if list := t.lists.entries[id]; list != nil {
		return *list
	}
	return nil
}

// signal leaves a token in a channel with room for one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
