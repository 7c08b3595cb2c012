package event

import "time"

// FormatTime writes Unix milliseconds as RFC 3339, in UTC.
func FormatTime(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }

// MinTime and MaxTime bound the times that RFC 3339 can write, the years 1 to 9999, in Unix milliseconds.
const (
	MinTime = -62135596800000
	MaxTime = 253402300799999
)

// Millis takes a record's timestamp, which should be in Unix milliseconds, and converts one whose size shows that it
// is in another unit.
func Millis(timestamp int64) int64 {
	if timestamp >= 1e9 && timestamp < 4e9 { // as seconds, the years 2001 to 2096
		return timestamp * 1e3
	}
	return fromSmallerUnits(timestamp)
}

func fromSmallerUnits(timestamp int64) int64 {
	switch {
	case timestamp >= 1e17:
		return timestamp / 1e6
	case timestamp >= 1e14:
		return timestamp / 1e3
	}
	return timestamp
}

// RepairTime returns a time that was stored at the moment now, without the harm of a wrong unit or a wrong clock:
// in milliseconds, and no later than now if it lies more than a day ahead.
func RepairTime(stored, now int64) int64 {
	const day = 24 * 60 * 60 * 1000
	ms := fromSmallerUnits(stored)
	if ms > now+day {
		return now
	}
	return ms
}
