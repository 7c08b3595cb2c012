package codec

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// Input past these limits is refused.
const (
	MaxRecordBytes = 4 << 20 // a record's key or value
	MaxDepth       = 100     // objects and arrays inside each other
	MaxEdges       = 100_000 // that the lists of one record make
)

// ParseWeight reads a finite number. [Action.Relative] says what it stands for.
func ParseWeight(text string) (float64, error) {
	weight, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("the weight %s is not a number", event.Quote(text))
	}
	return weight, event.CheckWeight(weight)
}

// ParseTime reads a time into Unix milliseconds. It takes ISO 8601, as UTC where no zone is given, and
// Unix time. The unit of a number follows from its size: seconds below 1e11, and then milliseconds,
// microseconds and nanoseconds, which is right for every time from 1974 to the year 5000.
func ParseTime(text string) (int64, error) {
	ms, ok := parseUnixTime(text)
	if !ok {
		ms, ok = parseISOTime(text)
	}
	if !ok || ms < event.MinTime || ms > event.MaxTime {
		return 0, fmt.Errorf("the time %s is neither ISO 8601, such as 2026-03-01T12:00:00Z, nor Unix time", event.Quote(text))
	}
	return ms, nil
}

func parseUnixTime(text string) (int64, bool) {
	if len(text) > 4 && (text[4] == '-' || text[4] == '/') {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	size := math.Abs(x)
	switch {
	case err != nil || !(size < 1e20):
		return 0, false
	case size < 1e11:
		x = math.Round(x * 1e3)
	case size >= 1e17:
		x /= 1e6
	case size >= 1e14:
		x /= 1e3
	}
	return int64(x), true
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 UTC", "2006-01-02T15:04Z07:00", "2006-01-02T15:04",
}

func parseISOTime(text string) (int64, bool) {
	if len(text) > 10 && text[10] == ' ' {
		text = text[:10] + "T" + text[11:]
	}
	text = strings.ReplaceAll(text, "/", "-")
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UnixMilli(), true
		}
	}
	if parts := namedZone.FindStringSubmatch(text); parts != nil {
		return parseISOTime(parts[1])
	}
	return 0, false
}

// namedZone matches the zone's name that Go and Java write after its offset, and Go's monotonic clock.
var namedZone = regexp.MustCompile(`^(.{16,40}?(?:Z|[+-]\d\d:?\d\d))(?: [A-Za-z]{1,5}| [+-]\d{2,4}|\[[\w+:-]+\])(?: m=[+-][\d.]+)?$`)

// BoundTime keeps one wrong clock from expiring the whole graph. It judges an event's time by a reference
// that a replay sees again, such as the timestamp of its record. A time that lies too far past it is
// refused where edges expire, and is replaced by the reference elsewhere. A reference of 0 allows any time.
func (o *Options) BoundTime(ms, reference int64) (int64, error) {
	switch {
	case reference <= 0 || ms-reference <= o.MaxTimeAhead.Milliseconds():
		return ms, nil
	case o.TTL == 0:
		return reference, nil
	}
	return 0, fmt.Errorf("the time %s is more than %s (%sMAX_TIME_AHEAD) after %s, and would expire edges early",
		event.FormatTime(ms), o.MaxTimeAhead, config.Prefix, event.FormatTime(reference))
}
