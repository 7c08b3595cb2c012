package loop_test

import (
	"context"
	"encoding"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/erasure"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/internal/service/saver"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
	"example.com/treeline/space"
)

// member is a loop with a real engine, and channels in the place of its neighbours. Its windows close at 10 records
// or after a second.
type member struct {
	t           *testing.T
	batches     chan *intake.Batch
	roles       chan loop.Role
	spaces      chan savedspace.Saved
	progress    chan struct{}
	deadLetters *deadletter.Queue
	store       checkpoint.Store
	allowed     atomic.Bool
	offset      int64
	stop        func() error
}

// start returns once the loop has had its first batch, which is empty.
func start(t *testing.T, adjust func(*loop.Options)) *member {
	cfg, err := config.Load(map[string]string{"TREELINE_TRACK_MATCH": "*", "TREELINE_DIM": "4", "TREELINE_DIRECTED": "false", "TREELINE_WORKERS": "1"})
	testbed.Must(t, err)
	engine := pipeline.OptionsOf(cfg, nil)
	engine.Live, engine.LandmarkMemory = true, 1e6
	m := &member{
		t: t, batches: make(chan *intake.Batch, 4), roles: make(chan loop.Role), progress: make(chan struct{}, 1),
		spaces:      make(chan savedspace.Saved),
		deadLetters: deadletter.NewQueue(), store: checkpoint.InFolder(t.TempDir()),
	}
	m.allowed.Store(true)
	options := loop.Options{
		Engine: pipeline.New(engine), Named: map[string]bool{}, Shards: 1,
		Space:     loop.SpaceOptions{Initial: space.New(engine.SpaceSettings()), FromLeader: m.spaces},
		CheckSize: func(pipeline.Size) error { return nil },
		Batches:   m.batches, DeadLetters: m.deadLetters, Roles: m.roles, Progress: m.progress,
		WindowEvents: 10, WindowTime: time.Second, Lists: true, Log: slog.New(slog.DiscardHandler),
		Checkpoints: saver.Options{
			Store: m.store, Erasures: erasure.NewCopies(nil), OnErasure: func(time.Time, error) {}, Interval: time.Minute, Allowed: m.allowed.Load,
			Header: func() checkpoint.Header {
				return checkpoint.Header{Origin: checkpoint.Origin{Topics: map[string]checkpoint.Start{"edges": {}}}}
			},
			OnSaved: func(int64, time.Duration) {}, OnFailed: func() {}, OnCurrent: func(time.Time) {},
		},
		Hooks: loop.Hooks{
			OnView: func(*pipeline.View, consumer.Offsets, consumer.Offsets) {},
			OnStep: func(loop.Step) {}, OnLists: func(recommend.Stats) {}, OnStage: func(string, time.Duration) {}, OnStopping: func() {},
			OnSweep: func(pipeline.Stats) {},
		},
	}
	if adjust != nil {
		adjust(&options)
	}
	done := make(chan error)
	go func() { done <- loop.Run(context.Background(), options) }()
	m.stop = sync.OnceValue(func() error {
		close(m.batches)
		return <-done
	})
	t.Cleanup(func() { _ = m.stop() })
	m.send(0, 0)
	return m
}

// send hands over a batch whose records extend a path, and waits until the loop is idle.
func (m *member) send(records int, lag int64) {
	b := &intake.Batch{Records: records, Lag: lag}
	for range records {
		b.Events = append(b.Events, event.Event{Src: strconv.FormatInt(m.offset, 10), Dst: strconv.FormatInt(m.offset+1, 10), Weight: 1})
		m.offset++
	}
	b.Offsets = consumer.Offsets{"edges": {0: m.offset}}
	m.batches <- b
	synctest.Wait()
}

// lead gives the member a term for the only shard, claimed when the topic ended at the offset.
func (m *member) lead(end int64) *term {
	t := &term{t: m.t, shard: shard.Only}
	m.assume(loop.Claim{Term: t, Ends: consumer.Offsets{"edges": {0: end}}})
	return t
}

func (m *member) assume(claims ...loop.Claim) {
	role := loop.Role{Claims: claims}
	for _, claim := range claims {
		role.Shards = append(role.Shards, claim.Term.Shard())
	}
	m.roles <- role
	synctest.Wait()
}

// expectSaved checks the offset of each checkpoint, the newest first.
func (m *member) expectSaved(want ...int64) {
	m.t.Helper()
	synctest.Wait()
	entries, err := m.store.List(m.t.Context())
	testbed.Must(m.t, err)
	var got []int64
	for _, entry := range entries {
		c, err := checkpoint.Read(m.store.Blobs.Locate(entry.Name))
		testbed.Must(m.t, err)
		if offset := c.Offsets["edges"][0]; int(offset) != c.Graph.EdgeCount {
			m.t.Errorf("the checkpoint at offset %d has %d edges", offset, c.Graph.EdgeCount)
		}
		got = append(got, c.Offsets["edges"][0])
	}
	if !slices.Equal(got, want) {
		m.t.Fatalf("the checkpoints are at %v, want %v", got, want)
	}
}

// term records what it is given.
type term struct {
	t            *testing.T
	shard        shard.Shard
	behind, busy atomic.Bool
	inherited    publish.Inherited

	mu      sync.Mutex
	offsets []int64 // of each window
	last    publish.Window
	lists   int
	swept   int
	spaces  []savedspace.Saved
	begunIn []string
}

func (t *term) Shard() shard.Shard                  { return t.shard }
func (t *term) Inherited() publish.Inherited        { return t.inherited }
func (t *term) TakeInheritedLists() []pipeline.List { return nil }
func (t *term) Behind() bool                        { return t.behind.Load() }
func (t *term) Busy() (sweep, lists bool)           { return t.busy.Load(), t.busy.Load() }

func (t *term) Begin(space, _ string, window publish.Window) {
	t.Submit(window)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.begunIn = append(t.begunIn, space)
}

func (t *term) SubmitSweep(ids, _ []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.swept += len(ids)
}

func (t *term) SubmitSpace(_ string, content encoding.BinaryMarshaler) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spaces = append(t.spaces, content.(savedspace.Saved))
}

func (t *term) Submit(window publish.Window) {
	t.mu.Lock()
	defer t.mu.Unlock()
	offset := window.Offsets["edges"][0]
	if int(offset) != window.Stats.Edges {
		t.t.Errorf("the window at offset %d has %d edges", offset, window.Stats.Edges)
	}
	t.offsets, t.last = append(t.offsets, offset), window
}

func (t *term) lastWindow() publish.Window {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last
}

func (t *term) SubmitLists(lists []pipeline.List) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lists += len(lists)
}

func (t *term) SubmitPopular([]pipeline.Scored) {}

func (t *term) listCount() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lists
}

// expect checks the offset of each window so far.
func (t *term) expect(want ...int64) {
	t.t.Helper()
	synctest.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Equal(t.offsets, want) {
		t.t.Fatalf("the windows are at %v, want %v", t.offsets, want)
	}
}
