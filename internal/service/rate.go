package service

import "time"

const rateSeconds = 5

// rate counts records by the second, in a ring.
type rate struct {
	first int64 // the second in which it began, and so saw only a part of
	slots [rateSeconds + 1]struct{ second, count int64 }
}

func (r *rate) add(now time.Time, count int64) {
	if r.first == 0 {
		r.first = now.Unix()
	}
	slot := &r.slots[now.Unix()%int64(len(r.slots))]
	if slot.second != now.Unix() {
		slot.second, slot.count = now.Unix(), 0
	}
	slot.count += count
}

// perSecond is the mean over the last whole seconds, of which a young rate has fewer.
func (r *rate) perSecond(now time.Time) (mean float64) {
	seconds := min(now.Unix()-r.first-1, rateSeconds)
	for _, slot := range r.slots {
		if age := now.Unix() - slot.second; age >= 1 && age <= seconds {
			mean += float64(slot.count) / float64(seconds)
		}
	}
	return mean
}
