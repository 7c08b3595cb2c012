package intake

import (
	"testing"
	"testing/synctest"
	"time"

	"example.com/treeline/consumer"
)

func TestARunningMemberStopsOnlyIfItIsLateAndAnOffsetIsMissing(t *testing.T) {
	for name, c := range map[string]struct {
		quiet, frozen time.Duration
		missing       int64
		stops         bool
	}{
		"late, and an offset is missing": {frozen: 2 * time.Hour, missing: 1, stops: true},
		"late, and all are there":        {frozen: 2 * time.Hour},
		"in time":                        {frozen: 50 * time.Minute, missing: 1},
		"a quiet topic is no absence":    {quiet: 2 * time.Hour, missing: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				at := func(offset int64) consumer.Offsets { return consumer.Offsets{"edges": {0: offset}} }
				w := newTombstoneWatch(map[string]time.Duration{"edges": time.Hour}, Position{Offsets: at(10)})
				for range c.quiet/time.Second + 1 {
					time.Sleep(time.Second)
					w.advance(at(10), 0)
				}
				time.Sleep(c.frozen)
				w.advance(at(10), 0) // an answer from before the pause
				w.count(&consumer.Record{Topic: "edges"})
				if err := w.check(at(11 + c.missing)); (err != nil) != c.stops {
					t.Errorf("check gives %v", err)
				}
			})
		})
	}
}
