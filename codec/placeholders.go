package codec

import (
	"slices"
	"strconv"
	"strings"
)

// IsSet reports whether the text of a soft-delete column marks its row as deleted. Databases and their exports
// write false and null in several ways, and a column that cannot be null holds a zero or a date that never comes.
func IsSet(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "false", "f", "no", "n", "-", "aa==": // the last is a decimal's zero, or a BIT's, in base64
		return false
	}
	return !IsNullWord(text) && !isZero(text) && !isZeroDate(text)
}

// IsNullWord knows what databases, R, pandas and spreadsheets write for a missing value.
func IsNullWord(text string) bool {
	switch strings.ToLower(text) {
	case `\n`, "null", "(null)", "<null>", "[null]", "nil", "<nil>", "none", "na", "<na>", "n/a", "#n/a", "nan", "nat", "undefined":
		return true
	}
	return false
}

func isZero(text string) bool {
	x, err := strconv.ParseFloat(text, 64)
	return err == nil && x == 0
}

// isZeroDate reports whether text stands for no time: MySQL's zero date, infinity, a time up to the first day of
// 1970 in any zone, or one from the year 2999 on.
func isZeroDate(text string) bool {
	const (
		year2999 = 32472144000000
		lastDay  = 2932896 // 9999-12-31, as a count of days
		infinity = 9.2e18  // Debezium writes Postgres's as nearly the largest int64
	)
	if strings.HasPrefix(text, "0000-00-00") || strings.EqualFold(strings.TrimLeft(text, "+-"), "infinity") {
		return true
	}
	ms, err := ParseTime(text)
	x, notNumber := strconv.ParseFloat(text, 64)
	if notNumber != nil {
		return err == nil && (ms < dayMillis || ms >= year2999)
	}
	// Any other number may be a flag or the row's id, so only the marks of a last day count.
	const lastDayMillis = lastDay * dayMillis
	isLastDay := func(ms float64) bool { return ms >= lastDayMillis-dayMillis && ms < lastDayMillis+2*dayMillis }
	return x == 0 || x < -1 || x >= infinity || x == lastDay ||
		isLastDay(x*1e3) || isLastDay(x) || isLastDay(x/1e3)
}

// isUnavailable knows what Debezium sends for a large column that an update left alone, as text or as bytes.
func isUnavailable(value raw) bool {
	return value == `"__debezium_unavailable_value"` || value == `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
}

// isPlaceholder knows what stands in an old row for a column that the database did not send.
func isPlaceholder(value raw) bool {
	return strings.Trim(value.text(), "0-.") == "" || value == `"AA=="` || isUnavailable(value)
}

// needsPlaceholders reports whether WHERE cannot judge a deleted row without its empty, null and zero columns. A delete
// that has only its key is sent with those, and says nothing of whether the row counted.
func (d *Decoder) needsPlaceholders(c *change) bool {
	if c.isTombstone {
		return len(d.in.where.Fields) > 0
	}
	sent := document{object: slices.DeleteFunc(slices.Clone(c.row.object), func(m member) bool {
		return isPlaceholder(m.value) || m.value == "false"
	})}
	scope := d.scopeOf(&sent)
	if old := c.format.old; old != "" && d.envelope.get(old).isObject() {
		scope.Add(old, sent.json())
	}
	_, err := d.in.where.Test(scope)
	return err != nil
}
