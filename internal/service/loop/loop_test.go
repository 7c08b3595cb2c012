package loop_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/blob"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
)

func TestAWindowClosesByTimeOrByCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, nil)
		term := m.lead(0)
		m.send(3, 0)
		time.Sleep(time.Second - time.Millisecond)
		m.send(3, 0)
		term.expect(0)
		time.Sleep(time.Millisecond)
		term.expect(0, 6)

		m.send(9, 0)
		term.expect(0, 6)
		m.send(1, 0)
		term.expect(0, 6, 16)
	})
}

func TestTheRestOfAWindowThatWasCutShortDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var edges atomic.Int64
		var leaders savedspace.Saved
		m := start(t, func(o *loop.Options) {
			leaders.Space, o.OnStep = o.Space.Initial, func(s loop.Step) { edges.Store(int64(s.Stats.Edges)) }
		})
		m.send(4, 0)
		m.spaces <- leaders
		synctest.Wait()
		cut := edges.Load()
		m.send(6, 0)
		m.send(9, 0)
		if cut != 4 || edges.Load() != 10 {
			t.Errorf("the windows end at %d and %d", cut, edges.Load())
		}
	})
}

func TestAWindowTakesTheBacklogThatItOpenedOnAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, nil)
		term := m.lead(0)
		m.send(20, 40)
		m.send(20, 500)
		term.expect(0)
		m.send(20, 500)
		term.expect(0, 60)

		m.send(20, 480) // and the rest never comes
		time.Sleep(2*time.Second - time.Millisecond)
		term.expect(0, 60)
		time.Sleep(time.Millisecond)
		term.expect(0, 60, 80)
	})
}

func TestATermBeginsOnlyPastWhatMayHaveBeenPublished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, nil)
		term := m.lead(5)
		m.send(4, 0)
		term.expect()
		m.send(1, 0) // and no WINDOW_TIME has to pass
		term.expect(5)

		m.assume()
		m.send(10, 0)
		term.expect(5)
	})
}

func TestANewTermIsToldWhatChangedSinceItsPredecessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, nil)
		m.send(10, 0)
		m.send(10, 0)
		heir := &term{t: t, shard: shard.Only}
		heir.inherited.Meta.Offsets = consumer.Offsets{"edges": {0: 10}}
		m.assume(loop.Claim{Term: heir, Ends: consumer.Offsets{"edges": {0: 20}}})
		first := heir.lastWindow()
		if !first.Resumes || len(first.Due) != 11 || first.Due[0] != "10" || !slices.Equal(first.Unseen, first.Due) {
			t.Errorf("it resumes: %t, with %q and %q", first.Resumes, first.Due, first.Unseen)
		}
		if m.lead(20).lastWindow().Resumes {
			t.Error("a term resumes from an empty Redis")
		}
	})
}

func TestListsGoOnBesideAWindowButWaitForABusyTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, nil)
		term := m.lead(0)
		term.behind.Store(true)
		term.busy.Store(true)
		m.send(10, 0)
		if n := term.listCount(); n != 0 {
			t.Fatalf("%d lists were submitted", n)
		}
		term.busy.Store(false)
		m.progress <- struct{}{}
		time.Sleep(time.Millisecond)
		synctest.Wait()
		if term.listCount() == 0 {
			t.Error("no list followed the window")
		}
	})
}

func TestTheStreamPausesWhileTheDeadLettersAreFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, nil)
		term := m.lead(0)
		m.deadLetters.Add([]consumer.DeadLetter{{Topic: "edges", Value: make([]byte, 16<<20)}})
		m.send(0, 0) // the loop looks at the queue between batches
		m.send(10, 0)
		time.Sleep(time.Hour)
		term.expect(0)
		m.deadLetters.MarkWritten(consumer.Offsets{"edges": {0: 1}})
		term.expect(0, 10)
	})
}

func TestAStopPublishesTheOpenWindowButWaitsOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, nil)
		term := m.lead(0)
		m.send(3, 0)
		term.behind.Store(true)
		before := time.Now()
		testbed.Must(t, m.stop())
		term.expect(0, 3)
		if took := time.Since(before); took != 5*time.Second {
			t.Errorf("stopping took %v", took)
		}
		m.expectSaved(3)
	})
}

func TestCheckpointsComeOnceAllowedAndThenOnlyAfterARecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, nil)
		m.allowed.Store(false)
		m.send(2, 0)
		time.Sleep(time.Hour)
		m.expectSaved()
		m.allowed.Store(true)
		time.Sleep(time.Hour)
		m.expectSaved(2)
		m.send(1, 0)
		time.Sleep(time.Minute)
		m.expectSaved(3, 2)
		testbed.Must(t, m.stop())
		m.expectSaved(3, 2)
	})
}

func TestACheckpointOfACompactedTopicNeverGrowsOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, func(o *loop.Options) { o.Checkpoints.MaxAge = time.Hour })
		m.send(2, 0)
		time.Sleep(90 * time.Minute)
		m.expectSaved(2, 2)
	})
}

// stalledStore takes no object until it is released, and then fails.
type stalledStore struct {
	blob.Store
	release chan struct{}
}

func (s stalledStore) Put(context.Context, string, func(io.Writer) error) error {
	<-s.release
	return errors.New("the store is away")
}

func TestAStalledStoreDoesNotStallTheStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testbed.Log
		release := make(chan struct{})
		m := start(t, func(o *loop.Options) {
			o.Checkpoints.Store.Blobs = stalledStore{o.Checkpoints.Store.Blobs, release}
			o.Log = slog.New(slog.NewTextHandler(&log, nil))
		})
		term := m.lead(0)
		time.Sleep(time.Hour)
		m.send(10, 0)
		term.expect(0, 10)
		close(release)
		if err := m.stop(); err == nil || !strings.Contains(log.String(), "going on without a new checkpoint") {
			t.Errorf("the stop gives %v, and the log has %s", err, &log)
		}
	})
}

func TestMembersOfASharedStoreWriteAboutOnceAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := checkpoint.Store{Blobs: blob.Folder(t.TempDir()), Shared: true}
		var mu sync.Mutex
		var saves []string
		var members []*member
		for i := range 3 {
			members = append(members, start(t, func(o *loop.Options) {
				o.Checkpoints.Store = store
				o.Checkpoints.OnSaved = func(int64, time.Duration) {
					mu.Lock()
					defer mu.Unlock()
					saves = append(saves, strconv.Itoa(i))
				}
			}))
			time.Sleep(7 * time.Second)
		}
		for range 10 {
			for _, m := range members {
				m.send(1, 0)
			}
			time.Sleep(time.Minute)
		}
		mu.Lock()
		defer mu.Unlock()
		if len(saves) < 10 || len(saves) > 12 {
			t.Errorf("in ten intervals these members wrote: %v", saves)
		}
	})
}
