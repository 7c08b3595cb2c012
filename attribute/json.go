package attribute

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	errType     = errors.New("a value must be a text, a number, a boolean, a list of texts or a list of numbers")
	errInfinite = errors.New("a number is too large")
)

// Parse reads a JSON object, which must be valid.
func Parse(object string) (Set, error) {
	var b Builder
	b.AddObject(object)
	return b.Set()
}

// AddObject adds each member of a valid JSON object.
func (b *Builder) AddObject(object string) {
	gjson.Parse(object).ForEach(func(name, value gjson.Result) bool {
		b.add(name.Str, value)
		return b.err == nil
	})
}

// AddJSON adds a valid JSON value. Null adds nothing.
func (b *Builder) AddJSON(name, value string) { b.add(name, gjson.Parse(value)) }

// isCode reports whether a value is a whole number that a float64 may round, as a database's id. It counts as text.
func isCode(value gjson.Result) bool {
	return value.Type == gjson.Number && math.Abs(value.Num) >= 1<<53 && !strings.ContainsAny(value.Raw, ".eE")
}

func asText(number gjson.Result) gjson.Result {
	return gjson.Result{Type: gjson.String, Str: number.Raw}
}

func (b *Builder) add(name string, value gjson.Result) {
	if isCode(value) {
		value = asText(value)
	}
	switch value.Type {
	case gjson.Null:
	case gjson.String:
		b.AddText(name, value.Str)
	case gjson.False:
		b.begin(name, Bool)
	case gjson.True:
		b.begin(name, Bool)
		b.data = append(b.data, 1)
	case gjson.Number:
		b.addNumbers(name, Number, []float64{value.Num})
	default:
		b.addList(name, value)
	}
}

func (b *Builder) addList(name string, list gjson.Result) {
	if !list.IsArray() {
		b.fail(name, errType)
		return
	}
	items, hasCode := 0, false
	list.ForEach(func(_, item gjson.Result) bool { hasCode = isCode(item); return !hasCode })
	b.numbers = b.numbers[:0]
	list.ForEach(func(_, item gjson.Result) bool {
		if hasCode && item.Type == gjson.Number {
			item = asText(item)
		}
		switch {
		case items == MaxItems:
			b.fail(name, fmt.Errorf("a list has more items than the limit of %d", MaxItems))
		case item.Type == gjson.Number && items == len(b.numbers):
			b.numbers = append(b.numbers, item.Num)
		case item.Type != gjson.String || len(b.numbers) > 0:
			b.fail(name, errType)
		case b.checkText(name, item.Str):
			if items == 0 {
				b.begin(name, Texts)
			}
			b.data = appendText(b.data, item.Str)
		}
		items++
		return b.err == nil
	})
	isRounded := func(x float64) bool { return x == math.Trunc(x) && float64(float32(x)) != x }
	switch {
	case items == 0:
		b.begin(name, Texts)
	case slices.ContainsFunc(b.numbers, isRounded):
		b.addNumbers(name, Wide, b.numbers)
	case len(b.numbers) > 0:
		b.addNumbers(name, Numbers, b.numbers)
	}
}

func (b *Builder) addNumbers(name string, t Type, numbers []float64) {
	b.begin(name, t)
	for _, x := range numbers {
		switch {
		case math.IsInf(x, 0) || math.IsNaN(x):
			b.fail(name, errInfinite)
		case t == Numbers:
			b.data = binary.LittleEndian.AppendUint32(b.data, math.Float32bits(float32(x)))
		default:
			b.data = binary.LittleEndian.AppendUint64(b.data, math.Float64bits(x))
		}
	}
}

// AppendJSON appends the object that [Parse] reads back.
func (s Set) AppendJSON(out []byte) []byte {
	out = append(out, '{')
	for name, value := range s.All {
		out = append(value.appendJSON(append(gjson.AppendJSONString(out, name), ':')), ',')
	}
	return closeWith(out, '}')
}

// MarshalJSON is AppendJSON for package json.
func (s Set) MarshalJSON() ([]byte, error) { return s.AppendJSON(nil), nil }

func (v Value) appendJSON(out []byte) []byte {
	switch v.Type {
	case Text:
		return gjson.AppendJSONString(out, v.data)
	case Bool:
		return strconv.AppendBool(out, v.IsTrue())
	case Number:
		return appendNumber(out, v.At(0), 64)
	case Unchanged:
		return append(out, "null"...)
	}
	out = append(out, '[')
	for text := range v.Texts() {
		out = append(gjson.AppendJSONString(out, text), ',')
	}
	for x := range v.Numbers() {
		if v.Type == Numbers && x != math.Trunc(x) {
			out = append(appendNumber(out, x, 32), ',')
		} else {
			out = append(appendNumber(out, x, 64), ',')
		}
	}
	return closeWith(out, ']')
}

func appendNumber(out []byte, x float64, bits int) []byte {
	if x == math.Trunc(x) && math.Abs(x) < 1<<53 {
		return strconv.AppendFloat(out, x, 'f', -1, bits)
	}
	return strconv.AppendFloat(out, x, 'g', -1, bits)
}

// closeWith puts a bracket in the place of the last comma.
func closeWith(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}
