package attribute

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

// A filter past these limits is refused. Each node that is tested costs a look at each condition and each range.
const (
	MaxConditions = 32
	MaxChoices    = 1000 // values in all conditions together
	MaxRanges     = 32
)

// Filter is conditions on attributes, all of which must hold.
type Filter struct {
	conditions []condition // in order of name
}

// condition holds if the value, or an item of it, is any of the choices.
type condition struct {
	name    string
	texts   []string  // sorted
	numbers []float64 // sorted
	ranges  [][2]float64
	bools   [2]bool
	// masks has the bits that each choice sets in a signature. It is nil where a signature cannot tell.
	masks []Signature
}

// Signature is a Bloom filter of a set's texts and booleans. It spares most tests a read of the set, which misses the cache.
type Signature uint64

// Hash stands for one text of one attribute, given the hash of that one's name. It is the same on every machine.
func Hash(name uint64, text string) uint64 {
	hash := (name ^ xxhash.Sum64String(text)*0xBF58476D1CE4E5B9) * 0x9E3779B97F4A7C15
	return hash ^ hash>>32
}

func maskOf(name uint64, text string) Signature {
	hash := Hash(name, text)
	return 1<<(hash%64) | 1<<(hash>>6%64)
}

// Signature returns that of the set.
func (s Set) Signature() (signature Signature) {
	for name, value := range s.All {
		hash := xxhash.Sum64String(name)
		if value.Type == Bool {
			signature |= maskOf(hash, strconv.FormatBool(value.IsTrue()))
		}
		for text := range value.Texts() {
			signature |= maskOf(hash, text)
		}
	}
	return signature
}

// ParseFilter reads a valid JSON object such as {"tags": "wool", "brand": ["acme", "apex"], "price": {"max": 20}}.
func ParseFilter(object string) (*Filter, error) {
	const mostMasks = 8 // with more, nearly any signature has one
	f := new(Filter)
	choices, ranges := 0, 0
	for name, value := range gjson.Parse(object).Map() {
		c, list := condition{name: name}, []gjson.Result{value}
		if value.IsArray() {
			list = value.Array()
		}
		choices += len(list)
		switch {
		case name == "" || len(name) > MaxNameBytes:
			return nil, fmt.Errorf("a name must have from 1 to %d bytes", MaxNameBytes)
		case len(f.conditions) == MaxConditions:
			return nil, fmt.Errorf("it has more names than the limit of %d", MaxConditions)
		case choices > MaxChoices:
			return nil, fmt.Errorf("it has more values than the limit of %d", MaxChoices)
		}
		for _, choice := range list {
			if err := c.add(choice); err != nil {
				return nil, fmt.Errorf("%.60q: %w", name, err)
			}
		}
		if ranges += len(c.ranges); ranges > MaxRanges {
			return nil, fmt.Errorf("it has more ranges than the limit of %d", MaxRanges)
		}
		if len(c.masks) < len(list) || len(c.masks) > mostMasks {
			c.masks = nil
		}
		slices.Sort(c.texts)
		slices.Sort(c.numbers)
		f.conditions = append(f.conditions, c)
	}
	slices.SortFunc(f.conditions, func(a, b condition) int { return strings.Compare(a.name, b.name) })
	return f, nil
}

func (c *condition) add(choice gjson.Result) error {
	if isCode(choice) {
		choice = asText(choice)
	}
	switch {
	case choice.Type == gjson.String:
		c.texts = append(c.texts, choice.Str)
	case choice.Type == gjson.True:
		c.bools[1] = true
	case choice.Type == gjson.False:
		c.bools[0] = true
	case choice.Type == gjson.Number:
		c.numbers = append(c.numbers, choice.Num)
		return nil
	case choice.IsObject():
		return c.addRange(choice.Map())
	default:
		return errors.New(`must be a text, a number, a boolean, a range such as {"min": 5, "max": 20}, or a list of those`)
	}
	c.masks = append(c.masks, maskOf(xxhash.Sum64String(c.name), choice.String()))
	return nil
}

func (c *condition) addRange(bounds map[string]gjson.Result) error {
	span, known := [2]float64{math.Inf(-1), math.Inf(1)}, 0
	for i, name := range [2]string{"min", "max"} {
		if bounds[name].Type == gjson.Number {
			span[i] = bounds[name].Num
			known++
		}
	}
	if known == 0 || known < len(bounds) {
		return errors.New("a range must have a number as its min, its max or both, and nothing else")
	}
	c.ranges = append(c.ranges, span)
	return nil
}

// MayFit is false for most sets that do not fit, and for none that does.
func (f *Filter) MayFit(signature Signature) bool {
	for i := range f.conditions {
		masks := f.conditions[i].masks
		found := masks == nil
		for _, mask := range masks {
			found = found || signature&mask == mask
		}
		if !found {
			return false
		}
	}
	return true
}

// Fits reports whether a set meets every condition. One on an attribute that the set lacks is not met.
func (f *Filter) Fits(s Set) bool {
	left := f.conditions
	for name, value := range s.All {
		if len(left) == 0 {
			break
		}
		if name == left[0].name {
			if !left[0].holds(value) {
				return false
			}
			left = left[1:]
		}
	}
	return len(left) == 0
}

func (c *condition) holds(v Value) bool {
	if v.Type == Bool {
		return c.bools[len(v.data)%2]
	}
	for text := range v.Texts() {
		if _, found := slices.BinarySearch(c.texts, text); found {
			return true
		}
	}
	// Databases send decimals as text, so as not to round them.
	if v.Type == Text && len(c.ranges) > 0 {
		x, err := strconv.ParseFloat(v.data, 64)
		return err == nil && !math.IsInf(x, 0) && c.spans(x, false)
	}
	for i := 0; i < v.Len() && len(c.numbers)+len(c.ranges) > 0; i++ {
		if c.has(v.At(i), v.Type == Numbers) {
			return true
		}
	}
	return false
}

// stored rounds a number as a list of Numbers would have, if narrow is set.
func stored(x float64, narrow bool) float64 {
	if narrow && x != math.Trunc(x) {
		return float64(float32(x))
	}
	return x
}

func (c *condition) has(x float64, narrow bool) bool {
	_, found := slices.BinarySearchFunc(c.numbers, x, func(choice, x float64) int { return cmp.Compare(stored(choice, narrow), x) })
	return found || c.spans(x, narrow)
}

func (c *condition) spans(x float64, narrow bool) bool {
	return slices.ContainsFunc(c.ranges, func(span [2]float64) bool { return stored(span[0], narrow) <= x && x <= stored(span[1], narrow) })
}
