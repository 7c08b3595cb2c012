package loop_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
)

// saved returns the spaces that the term was given, and those that it began in.
func (t *term) saved() ([]savedspace.Saved, []string) {
	synctest.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.spaces, t.begunIn
}

func TestAShardWaitsForTheLeadersSpaceAndForItsRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader := start(t, nil)
		first := leader.lead(0)
		leader.send(40, 0)
		spaces, _ := first.saved()
		newest := spaces[len(spaces)-1]

		follower := start(t, func(o *loop.Options) { o.Shards = 2 })
		second := &term{t: t, shard: shard.Shard{Index: 1, Count: 2}}
		follower.assume(loop.Claim{Term: second, Ends: consumer.Offsets{}})
		follower.send(20, 0)
		second.expect()
		follower.spaces <- newest
		second.expect()
		follower.send(20, 0)
		second.expect(40)
		if _, begunIn := second.saved(); begunIn[0] != newest.Space.ID {
			t.Errorf("the shard began in %v, and the leader is in %s", begunIn, newest.Space.ID)
		}

		follower.send(400, 0) // the space is too young to fix these vectors
		second.expect(40)
		leader.send(400, 0)
		spaces, _ = first.saved()
		follower.spaces <- spaces[len(spaces)-1]
		second.expect(40, 440)
	})
}

func TestAShardThatLagsAdoptsEachSpaceInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader := start(t, nil)
		first := leader.lead(0)
		follower := start(t, func(o *loop.Options) { o.Shards = 2 })
		second := &term{t: t, shard: shard.Shard{Index: 1, Count: 2}}
		follower.assume(loop.Claim{Term: second, Ends: consumer.Offsets{}})
		for _, records := range []int{40, 400} {
			leader.send(records, 0)
			spaces, _ := first.saved()
			follower.spaces <- spaces[len(spaces)-1]
		}
		follower.send(40, 0)
		second.expect(40)
		follower.send(400, 0)
		second.expect(40, 440)
	})
}

func TestTheSweepFinishesOnceTheStreamIsQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backlog := make(chan int, 1000)
		m := start(t, func(o *loop.Options) { o.OnSweep = func(stats pipeline.Stats) { backlog <- stats.SweepBacklog } })
		term := m.lead(0)
		m.send(3000, 0)
		m.send(10, 0)
		last := func() (stale int) {
			synctest.Wait()
			for stale = -1; len(backlog) > 0; {
				stale = <-backlog
			}
			return stale
		}
		if stale := last(); stale <= 0 {
			t.Fatalf("a small change left %d stale vectors", stale)
		}
		time.Sleep(time.Second)
		if stale := last(); stale != 0 || term.swept == 0 {
			t.Errorf("on a quiet stream %d vectors are stale, and %d were submitted", stale, term.swept)
		}
		time.Sleep(time.Hour)
		if last() != -1 {
			t.Error("the sweep went on")
		}
	})
}

func TestAGraphThatWillNotFitIsSavedAndNotComputed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tooLarge := errors.New("too large")
		m := start(t, func(o *loop.Options) {
			o.CheckSize = func(size pipeline.Size) error {
				if size.Edges > 15 {
					return tooLarge
				}
				return nil
			}
		})
		term := m.lead(0)
		m.send(10, 0)
		m.send(10, 0)
		if err := m.stop(); !errors.Is(err, tooLarge) {
			t.Errorf("the loop ended with %v", err)
		}
		term.expect(0, 10)
		m.expectSaved(20)
	})
}
