package edgefile

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/event"
)

// findTimes returns how to read a column of times. One that isGuess is only called a time, and may hold years, hours
// or durations: the result is nil if it does, or if nothing uses the times and some cannot be read.
func (f *file) findTimes(values iter.Seq[string], column string, isGuess, hasRemovals bool) (*spelling[int64], error) {
	times, err := newTimes(&f.opts, values, column)
	sample := firstValues(values, sampleRows)
	holdsTimes := len(sample) == 0 || most(sample, isTime)
	switch {
	case err != nil || !isGuess || f.opts.SpreadsheetDates || holdsTimes && (f.opts.UsesTimes || hasRemovals || f.settings.TTL > 0):
		return times, err
	case f.settings.TTL > 0:
		return nil, fmt.Errorf("the column %s holds neither dates nor recent Unix times: pass --time with the column that edges expire by", column)
	case all(sample, isTime) && all(sample, times.canParse):
		return times, nil
	}
	return nil, nil
}

// newTimes takes numbers for Unix times, unless most of the first ones look like dates.
func newTimes(opts *Options, values iter.Seq[string], column string) (*spelling[int64], error) {
	s := &spelling[int64]{read: readTime, settled: opts.DayFirst || opts.MonthFirst, second: opts.MonthFirst}
	s.write = func(ms int64) string { return strconv.Quote(event.FormatTime(ms)) }
	s.question = "may start with the day or the month: pass --day-first or --month-first"
	switch sample := firstValues(values, sampleRows); {
	case opts.SpreadsheetDates:
		s.read = readSpreadsheetDate
	case most(sample, compactTime().MatchString):
		s.read = readCompactTime
	case most(sample, isSpreadsheetDate) && opts.Time == "":
		return nil, fmt.Errorf("times like %s may be a spreadsheet's days or Unix seconds: pass --spreadsheet-dates, or --time %s for seconds, "+
			"or --time none", event.Quote(sample[0]), column)
	}
	return s.settle(values, codec.ParseTime), nil
}

func isTime(text string) bool {
	return isEpoch(text) || isDate(text) || compactTime().MatchString(text)
}

func isDate(text string) bool {
	if len(text) < len("1/2/06") || !hasDigit(text) || isNumber(text) {
		return false
	}
	_, same, dayFirst := readTime(text, false)
	_, _, monthFirst := readTime(text, true)
	return same || dayFirst == nil || monthFirst == nil
}

// marksDeletion is [codec.IsSet] for a file, where a date that never comes may be spelled 31.12.9999 or 1/1/1900.
func marksDeletion(text string) bool {
	isNever := func(monthFirst bool) bool {
		ms, _, err := readTime(text, monthFirst)
		return err == nil && !codec.IsSet(event.FormatTime(ms))
	}
	return codec.IsSet(text) && (strings.IndexAny(text, "./- ") < 1 || isNumber(text) || !isNever(false) && !isNever(true))
}

// isEpoch reports whether text is a number that, as Unix time, falls between 1990 and 2040.
func isEpoch(text string) bool {
	ms, err := codec.ParseTime(text)
	return err == nil && isNumber(text) && ms > 631e9 && ms < 2209e9
}

// isSpreadsheetDate reports whether text is a number that, as a spreadsheet's days, falls between 1970 and 2040.
func isSpreadsheetDate(text string) bool {
	ms, _, err := readSpreadsheetDate(text, false)
	return err == nil && ms >= 0 && ms < 2209e9
}

func readSpreadsheetDate(text string, _ bool) (ms int64, same bool, err error) {
	const daysBefore1970, lastDay = 25569, 2958465
	days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || !(days > 0 && days <= lastDay) {
		return 0, true, fmt.Errorf("the time %s is no spreadsheet's number of days", event.Quote(text))
	}
	return int64(math.Round((days-daysBefore1970)*86400)) * 1000, true, nil
}

var compactTime = pattern(`^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{6})?$`)

func readCompactTime(text string, _ bool) (ms int64, same bool, err error) {
	at, ok := parseAny(text, "20060102", "20060102150405")
	if !ok {
		return 0, true, fmt.Errorf("the time %s is no date like 20260327, as the others in its column are", event.Quote(text))
	}
	return at.UnixMilli(), true, nil
}

// dateAndClock cuts "Fri, 27 Mar 2026 2:05 PM UTC" into the date, the clock and the zone.
var dateAndClock = pattern(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)\w*,? )?([\w ,./-]+?)(?:[ ,T]+(\d\d?:\d\d[\d:.]* ?(?:[AP]M)?) ?(?:Z|UTC|GMT)?([+-][\d:]+)?)?$`)

func readTime(text string, monthFirst bool) (ms int64, same bool, err error) {
	if seconds, ok := wholeNumber(text); ok && len(text) <= len("1774569600") {
		return 1000 * seconds, true, nil
	}
	ms, err = codec.ParseTime(text)
	if err == nil {
		return ms, true, nil
	}
	for _, decimalComma := range []bool{false, true} { // a spreadsheet formats Unix time as it does any number
		if number, _, err := readWeight(text, decimalComma); err == nil && isEpoch(fmt.Sprint(number)) {
			return readTime(fmt.Sprint(number), false)
		}
	}
	parts := dateAndClock().FindStringSubmatch(text)
	date := strings.Join(strings.FieldsFunc(field(parts, 1), func(r rune) bool { return strings.ContainsRune(" ,./-", r) }), " ")
	day, same := parseAny(date, "2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006", "2006 1 2", "2006 Jan 2", "2 Jan 06")
	isDay := same
	if !same {
		order := map[bool]string{false: "2 1 ", true: "1 2 "}[monthFirst]
		day, isDay = parseAny(date, order+"2006", order+"06")
	}
	if _, yearFirst := parseAny(field(parts, 1), "06/01/02", "06-01-02"); yearFirst {
		return 0, true, fmt.Errorf("the date %s may start or end with its year: write the year with four digits", event.Quote(text))
	}
	clock, isClock := parseAny(strings.ToUpper(strings.ReplaceAll(cmp.Or(field(parts, 2), "0:00"), " ", "")), "15:04", "15:04:05", "3:04PM", "3:04:05PM")
	zone, isZone := parseAny(cmp.Or(field(parts, 3), "+00"), "-07", "-0700", "-07:00")
	if !isDay || !isClock || !isZone {
		return 0, false, err
	}
	midnight, _ := parseAny("0", "15")
	return day.Add(clock.Sub(midnight) + zone.Sub(midnight)).UnixMilli(), same, nil
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
