package service

import (
	"errors"
	"log/slog"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
)

func quietMonitor() *monitor { return newMonitor(slog.New(slog.DiscardHandler), 100, nil) }

func TestTheRateLeavesOutCatchingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := quietMonitor()
		m.readBatch(&intake.Batch{Records: 100_000})
		m.computed(loop.Step{Warm: true})
		for second := range 2 * rateSeconds {
			m.readBatch(&intake.Batch{Records: 50})
			time.Sleep(time.Second)
			if got := m.read().RecordsPerSecond; second > 0 && (got < 49.9 || got > 50.1) {
				t.Errorf("after %d s the rate is %g", second+1, got)
			}
		}
	})
}

func TestAStageKeepsItsLastRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, start := quietMonitor(), time.Now()
		window := func(stages ...pipeline.StageTime) { m.computed(loop.Step{Stats: pipeline.Stats{Stages: stages}}) }
		window(pipeline.StageTime{Name: "factor", Took: 70})
		m.workedBetweenWindows("lists", 100)
		time.Sleep(time.Minute)
		window()
		m.workedBetweenWindows("lists", 3)
		m.workedBetweenWindows("lists", 4)
		got := m.read().Stages
		if len(got) != 2 || got[0].Took != 70 || got[0].At != start || got[1].Took != 7 || got[1].At != time.Now() {
			t.Errorf("the stages are %+v", got)
		}
	})
}

func TestOnlyRecentWorkCountsForAStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := quietMonitor()
		m.computed(loop.Step{Stats: pipeline.Stats{Stages: []pipeline.StageTime{{Name: "factor", Took: time.Hour}}}})
		if got := m.read().Stages[0].Recent; got != recentSeconds*time.Second {
			t.Errorf("of a long run, %v is recent", got)
		}
		for range 30 {
			time.Sleep(time.Second)
			m.workedBetweenWindows("lists", 3)
			m.workedBetweenWindows("lists", 4)
		}
		if got := m.read().Stages; got[0].Recent != 0 || got[1].Recent != 7*recentSeconds {
			t.Errorf("the stages are %+v", got)
		}
	})
}

func TestAPartHasOneFault(t *testing.T) {
	m := quietMonitor()
	for index, message := range []string{"first", "second", "third"} {
		m.reportShard(shard.Shard{Index: index, Count: 3}, errors.New(message))
	}
	m.report(partInput, errors.New("away"))
	if got := m.read().Faults; !maps.Equal(got, map[string]string{"publish": "first", "input": "away"}) {
		t.Errorf("the faults are %v", got)
	}
}

func TestTheWaitForRedisLastsThroughRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wait redisWait
		request := func(takes time.Duration, err error) {
			_ = wait.watch(func() error {
				time.Sleep(takes)
				return err
			})
		}
		request(5*time.Second, errors.New("timeout"))
		request(0, nil)
		go request(5*time.Second, redis.Nil)
		time.Sleep(2 * time.Second)
		if got := wait.duration(); got != 7*time.Second {
			t.Errorf("it has waited for %v", got)
		}
		time.Sleep(4 * time.Second)
		if got := wait.duration(); got != 0 {
			t.Errorf("after an answer it has waited for %v", got)
		}
	})
}

func TestEveryMemberCountsEachHolderOnce(t *testing.T) {
	held := [][]shard.Shard{{{Index: 0, Count: 3}, {Index: 2, Count: 3}}, {{Index: 1, Count: 3}}, {}}
	members, reports := make([]*monitor, len(held)), make([]publish.Progress, 3)
	for i, shards := range held {
		m := quietMonitor()
		m.member = string(rune('a' + i))
		m.assigned(shards)
		m.computed(loop.Step{Stats: pipeline.Stats{SpaceFit: 1 / float64(i+1), SweepBacklog: 10 << i, SweepDue: 1 << i}})
		m.listed(recommend.Stats{Backlog: 2 << i, Missing: 3 << i, Tested: 100 << i, Hits: 20 << i, PopularHits: 5 << i})
		for _, own := range shards {
			reports[own.Index].Holder = m.holder(own)
		}
		members[i] = m
	}
	want := publish.Figures{SpaceFit: 0.5, SweepBacklog: 30, SweepDue: 3, ListsBacklog: 6, ListsMissing: 9, Tested: 300, Hits: 60, PopularHits: 15}
	for _, m := range members {
		m.sawShards(reports)
		got := m.read().Deployment
		if got.Figures != want {
			t.Errorf("%s has the figures %+v, want %+v", m.member, got.Figures, want)
		}
		for index, holder := range []string{"a", "b", "a"} {
			if one := got.Shards[index]; one.Member != holder || one.Own != (holder == m.member) {
				t.Errorf("%s says of shard %d: %+v", m.member, index, one)
			}
		}
	}
}
