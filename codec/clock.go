package codec

import (
	"time"

	"example.com/treeline/event"
)

// clock knows real time, and the newest timestamp of a record.
type clock struct {
	real   int64 // when it was last looked up
	newest int64 // never past real
}

// stamp is what a record's timestamp is good for.
type stamp struct {
	time      int64 // what the record counts as; 0 where that is unknown
	reference int64 // the latest that its event can have happened; 0 for any time
}

// notAfterNow returns a time, or real time if that is earlier.
func (c *clock) notAfterNow(ms int64) int64 {
	if ms > c.real {
		c.real = time.Now().UnixMilli()
	}
	return min(ms, c.real)
}

// stampOf judges a record's timestamp. One that is far in the future says nothing, so the record counts as the one
// before it in its partition does.
func (c *clock) stampOf(timestamp, previous int64) stamp {
	ms := max(event.Millis(timestamp), 0)
	past := c.notAfterNow(ms)
	if ms > past && event.RepairTime(ms, past) != ms {
		return stamp{previous, past}
	}
	return stamp{ms, ms}
}

// read is stampOf for a record of an input, which moves the clock.
func (c *clock) read(timestamp, previous int64) stamp {
	s := c.stampOf(timestamp, previous)
	c.newest = max(c.newest, c.notAfterNow(s.time))
	return s
}

// limit keeps an event from happening after its record was written. Both times are in the topic, so every member
// gets the same.
func (s stamp) limit(ms int64) int64 {
	if s.reference == 0 {
		return ms
	}
	return min(ms, s.reference)
}
