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

// spelling reads a column whose values are all written in one of two ways, such as 1,234.5 or 1.234,5.
// The first value that fits only one way settles the column. Before that, a value that fits both is read in the
// first way if it has a point, as 1.234 and 01.02.2026 have, and is otherwise ambiguous.
type spelling[T comparable] struct {
	// read says same if the value is spelled alike in both ways.
	read            func(text string, second bool) (value T, same bool, err error)
	settled, second bool
	question        string // what is wrong with an ambiguous value
}

// settle looks among the first values for one that fits only one way, and searches on while any is ambiguous.
// It reports whether all that it saw can be read.
func (s *spelling[T]) settle(values iter.Seq[string]) bool {
	seen, ambiguous := 0, false
	for text := range values {
		if s.settled || seen >= sampleRows && !ambiguous {
			break
		}
		seen++
		ambiguous = s.observe(text) && !strings.Contains(text, ".") || ambiguous
	}
	return s.settled || !ambiguous
}

// observe settles the column if the value fits only one way, and reports whether it has two meanings.
func (s *spelling[T]) observe(text string) (twoMeanings bool) {
	first, same, firstErr := s.read(text, false)
	if same {
		return false
	}
	second, _, secondErr := s.read(text, true)
	s.settled, s.second = (firstErr == nil) != (secondErr == nil), firstErr != nil && secondErr == nil
	return firstErr == nil && secondErr == nil && first != second
}

func (s *spelling[T]) parse(text string) (T, error) {
	value, same, err := s.read(text, s.second)
	if same || s.settled && err == nil {
		return value, err
	}
	if s.settled {
		if _, _, otherErr := s.read(text, !s.second); otherErr == nil {
			err = fmt.Errorf("%s is not spelled like the others in its column, where one like it %s", event.Quote(text), s.question)
		}
		return value, err
	}
	if s.observe(text) {
		if !strings.Contains(text, ".") {
			return value, fmt.Errorf("%s %s", event.Quote(text), s.question)
		}
		s.settled = true
	}
	value, _, err = s.read(text, s.second)
	return value, err
}

func newWeights(opts *Options) *spelling[float64] {
	return &spelling[float64]{readWeight, opts.DecimalPoint || opts.DecimalComma, opts.DecimalComma,
		"may have a mark for thousands or for decimals: pass --decimal-comma if 1,234 is a little above 1, or else --decimal-point"}
}

var groupedDigits = pattern(`^[1-9]\d{0,2}([,. '’\x{a0}\x{202f}]\d{2,3})*[,. '’\x{a0}\x{202f}]\d{3}$`)

func readWeight(text string, decimalComma bool) (weight float64, same bool, err error) {
	mark := "."
	if decimalComma {
		mark = ","
	}
	whole, fraction, hasMark := strings.Cut(text, mark)
	switch {
	case !isInteger(whole) && groupedDigits().MatchString(whole):
		whole = strings.Join(strings.FieldsFunc(whole, func(r rune) bool { return r < '0' || r > '9' }), "")
	case !hasMark && strings.ContainsAny(text, ".,"):
		return 0, false, fmt.Errorf("the weight %s is not a number", event.Quote(text))
	case !decimalComma:
		weight, err = codec.ParseWeight(text)
		return weight, !hasMark, err
	}
	if hasMark {
		whole += "." + fraction
	}
	weight, err = codec.ParseWeight(whole)
	return weight, false, err
}

var compactTime = pattern(`^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{6})?$`)

// newTimes takes a column in which every value of the sample is like 20260327 for dates, and not for Unix times.
func newTimes(opts *Options, sample []string) *spelling[int64] {
	s := &spelling[int64]{readTime, opts.DayFirst || opts.MonthFirst, opts.MonthFirst, "may start with the day or the month: pass --day-first or --month-first"}
	switch {
	case opts.SpreadsheetDates:
		s.read = func(text string, _ bool) (int64, bool, error) {
			const daysBefore1970, lastDay = 25569, 2958465
			days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
			if err != nil || !(days > 0 && days <= lastDay) {
				return 0, true, fmt.Errorf("the time %s is no spreadsheet's number of days", event.Quote(text))
			}
			return int64(math.Round((days-daysBefore1970)*86400)) * 1000, true, nil
		}
	case len(sample) > 0 && all(sample, compactTime().MatchString):
		s.read = func(text string, _ bool) (int64, bool, error) {
			const layout = "20060102150405"
			at, err := time.Parse(layout[:min(len(layout), len(text))], text)
			return at.UnixMilli(), true, err
		}
	}
	return s
}

// dateAndClock cuts "Fri, 27 Mar 2026 2:05 PM UTC" into the date, the clock and the zone.
var dateAndClock = pattern(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)\w*,? )?([\w ,./-]+?)(?:[ ,T]+(\d\d?:\d\d[\d:.]* ?(?:[AP]M)?) ?(?:Z|UTC|GMT)?([+-][\d:]+)?)?$`)

func readTime(text string, monthFirst bool) (ms int64, same bool, err error) {
	ms, err = codec.ParseTime(text)
	if err == nil {
		return ms, true, nil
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
