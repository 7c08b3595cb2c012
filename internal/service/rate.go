package service

import (
	"cmp"
	"time"
)

// A rate is the mean over rateSeconds, and a stage's work counts as recent for recentSeconds.
const rateSeconds, recentSeconds = 5, 20

// ring adds up amounts by the second.
type ring [recentSeconds]struct{ second, amount int64 }

func (r *ring) add(now time.Time, amount int64) {
	slot := &r[now.Unix()%recentSeconds]
	if slot.second != now.Unix() {
		slot.second, slot.amount = now.Unix(), 0
	}
	slot.amount += amount
}

// sum takes so many seconds, of which the one at last is the newest.
func (r *ring) sum(last time.Time, seconds int64) (sum int64) {
	for _, slot := range r {
		if age := last.Unix() - slot.second; age >= 0 && age < seconds {
			sum += slot.amount
		}
	}
	return sum
}

// rate counts records by the second.
type rate struct {
	first  int64 // the second in which it began, and so saw only a part of
	counts ring
}

func (r *rate) add(now time.Time, count int64) {
	r.first = cmp.Or(r.first, now.Unix())
	r.counts.add(now, count)
}

// perSecond is the mean over the last whole seconds, of which a young rate has fewer.
func (r *rate) perSecond(now time.Time) float64 {
	seconds := min(now.Unix()-r.first-1, rateSeconds)
	return float64(r.counts.sum(now.Add(-time.Second), seconds)) / float64(max(1, seconds))
}
