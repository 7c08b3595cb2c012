package edgefile

import (
	"fmt"
	"iter"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/event"
)

// spelling reads a column whose values are all written in one of two ways, such as 1,234.5 or 1.234,5.
// The first value that fits only one way settles the column. Before that, a value that fits both is read in the
// first way if it has a point, as 1.234 and 01.02.2026 have, and is otherwise ambiguous.
type spelling[T comparable] struct {
	// read says same if the value is spelled alike in both ways.
	read            func(text string, second bool) (value T, same bool, err error)
	write           func(T) string // as JSON that a record may have
	settled, second bool
	special         bool   // some of the first values cannot be read as a record's are
	question        string // what is wrong with an ambiguous value
}

// settle looks among the first values for one that fits only one way, and searches on while any is ambiguous.
// asRecord is how a record would read them.
func (s *spelling[T]) settle(values iter.Seq[string], asRecord func(string) (T, error)) *spelling[T] {
	seen, ambiguous := 0, false
	for text := range values {
		seen++
		if seen > sampleRows && (s.settled || !ambiguous) {
			break
		}
		value, twoWays, err := s.observe(text)
		plain, plainErr := asRecord(text)
		ambiguous = ambiguous || twoWays && !strings.Contains(text, ".")
		s.special = s.special || twoWays || err == nil && (plainErr != nil || plain != value)
	}
	return s
}

// observe reads a value in its column's way, and settles the column if the value fits only one.
func (s *spelling[T]) observe(text string) (value T, twoWays bool, err error) {
	value, same, err := s.read(text, s.second)
	if same || s.settled && err == nil {
		return value, false, err
	}
	other, _, otherErr := s.read(text, !s.second)
	switch {
	case otherErr != nil:
		s.settled = s.settled || err == nil
	case s.settled:
		err = fmt.Errorf("%s is not spelled like the others in its column, where one like it %s", event.Quote(text), s.question)
	case err != nil:
		s.settled, s.second = true, true
		value, err = other, nil
	}
	return value, !s.settled && err == nil && value != other, err
}

func (s *spelling[T]) parse(text string) (T, error) {
	value, twoWays, err := s.observe(text)
	if twoWays && !strings.Contains(text, ".") {
		return value, fmt.Errorf("%s %s", event.Quote(text), s.question)
	}
	s.settled = s.settled || twoWays
	return value, err
}

// respell returns JSON for a value that files may have and records may not, and otherwise "".
func (s *spelling[T]) respell(text string) (json string, err error) {
	if s == nil || !s.special || text == "" {
		return "", nil
	}
	value, err := s.parse(text)
	if err != nil {
		return "", err
	}
	return s.write(value), nil
}

// tell sets the two flags for a column's spelling, once that is settled, so that a folder's next file is read alike.
func (s *spelling[T]) tell(first, second *bool) {
	if s != nil && s.settled {
		*first, *second = !s.second, s.second
	}
}

func (s *spelling[T]) canParse(text string) bool {
	_, err := s.parse(text)
	return err == nil
}

func newWeights(opts *Options, values iter.Seq[string]) *spelling[float64] {
	s := &spelling[float64]{read: readWeight, settled: opts.DecimalPoint || opts.DecimalComma, second: opts.DecimalComma}
	s.write = func(weight float64) string { return fmt.Sprint(weight) }
	s.question = "may have a mark for thousands or for decimals: pass --decimal-comma if 1,234 is a little above 1, or else --decimal-point"
	return s.settle(values, codec.ParseWeight)
}

var groupedDigits = pattern(`^-?[1-9]\d{0,2}([,. '’\x{a0}\x{202f}]\d{2,3})*[,. '’\x{a0}\x{202f}]\d{3}$`)

func readWeight(text string, decimalComma bool) (weight float64, same bool, err error) {
	if n, ok := wholeNumber(text); ok {
		return float64(n), true, nil
	}
	mark := "."
	if decimalComma {
		mark = ","
	}
	whole, fraction, hasMark := strings.Cut(text, mark)
	switch {
	case !isInteger(whole) && groupedDigits().MatchString(whole):
		whole = strings.Join(strings.FieldsFunc(whole, func(r rune) bool { return r != '-' && (r < '0' || r > '9') }), "")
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
