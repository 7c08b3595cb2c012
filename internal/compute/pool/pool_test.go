package pool

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// In a bubble, a task that sleeps takes exactly that long.
func TestWorkGivesWayButDoesNotStarve(t *testing.T) {
	for _, c := range []struct {
		name         string
		urgent       Priority
		held         int
		own          Priority
		wantedInTime float64 // tasks of a millisecond, in each millisecond
	}{
		{"alone", Window, 0, Background, 4},
		{"beside a window's writes", Window, 2, Active, 2 + 2.0/64},
		{"under a window", Window, 4, Active, 4.0 / 64},
		{"far under a window", Window, 4, Background, 4.0 / 127},
		{"under active lists", Active, 4, Background, 4.0 / 64},
		{"over the background", Background, 4, Active, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			const tasks = 2000
			p, start := New(4), time.Now()
			defer p.At(c.urgent).Hold(c.held)()
			var done atomic.Int64
			p.At(c.own).For(tasks, func(int, int) {
				time.Sleep(time.Millisecond)
				done.Add(1)
			})
			rate := float64(done.Load()) / float64(time.Since(start).Milliseconds())
			if rate < 0.95*c.wantedInTime || rate > 1.05*c.wantedInTime {
				t.Errorf("%s: %.2f tasks a millisecond, want %.2f", c.name, rate, c.wantedInTime)
			}
		})
	}
}

func TestJobsFinishOnTheirOwnersGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished []string
		jobs := NewJobs()
		jobs.Start(func() { time.Sleep(2 * time.Second) }, func() { finished = append(finished, "slow") })
		jobs.After(time.Second, func() { finished = append(finished, "timer") })
		(*Jobs)(nil).Start(func() {}, func() { finished = append(finished, "at once") })
		time.Sleep(time.Minute)
		if len(finished) != 1 {
			t.Fatalf("before Finish: %v", finished)
		}
		<-jobs.Ready()
		jobs.Finish()
		if !slices.Equal(finished, []string{"at once", "timer", "slow"}) {
			t.Errorf("they finished as %v", finished)
		}
	})
}
