package expression

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
	"github.com/tidwall/gjson"
)

// Scope is the record that expressions see. Only what they ask for is converted. One goroutine at a time may use it.
type Scope struct {
	value   object
	key     ref.Val
	keyJSON func() string
	headers map[string]string
	buffer  []byte
}

// Reset starts on a record. Its value is null until a member is added. keyJSON is called only if the key is needed.
func (s *Scope) Reset(keyJSON func() string, headers map[string]string) {
	s.value = object{members: s.value.members[:0]}
	s.key, s.keyJSON, s.headers = nil, keyJSON, headers
}

// Add gives the value a member, as valid JSON. Of two with one name the last counts.
func (s *Scope) Add(name, json string) { s.value.add(name, json) }

// AddText is Add for a string.
func (s *Scope) AddText(name, text string) {
	s.value.members = append(s.value.members, member{name: name, value: types.String(text)})
}

// ResolveName implements [interpreter.Activation].
func (s *Scope) ResolveName(name string) (any, bool) {
	switch {
	case name == "value" && len(s.value.members) == 0:
		return types.NullValue, true
	case name == "value":
		return &s.value, true
	case name == "key" && s.key == nil:
		s.key = fromJSON(s.keyJSON())
		return s.key, true
	case name == "key":
		return s.key, true
	case name == "headers":
		return s.headers, true
	}
	return nil, false
}

// Parent implements [interpreter.Activation].
func (*Scope) Parent() interpreter.Activation { return nil }

func fromJSON(json string) ref.Val {
	if len(json) > 1 && json[0] == '"' && !strings.Contains(json, `\`) {
		return types.String(json[1 : len(json)-1])
	}
	switch parsed := gjson.Parse(json); {
	case parsed.Type == gjson.String:
		return types.String(parsed.Str)
	case parsed.Type == gjson.Number:
		return number(parsed.Raw)
	case parsed.IsBool():
		return types.Bool(parsed.Bool())
	case parsed.IsObject():
		o := &object{members: make([]member, 0, 8)}
		parsed.ForEachRaw(o.add)
		return o
	case parsed.IsArray():
		var items []ref.Val
		parsed.ForEachRaw(func(_, item string) bool {
			items = append(items, fromJSON(item))
			return true
		})
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	}
	return types.NullValue
}

// number leaves as text what is no number, and an integer too long to be exact, which may be an id.
func number(text string) ref.Val {
	if !strings.ContainsAny(text, ".eE") {
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return types.Int(whole)
		}
	} else if x, err := strconv.ParseFloat(text, 64); err == nil {
		return types.Double(x)
	}
	return types.String(text)
}

// object is a CEL map whose members are converted when they are first read.
type object struct {
	members []member
	whole   traits.Mapper // made when all members are needed
}

type member struct {
	name, json string
	value      ref.Val
}

func (o *object) add(name, json string) bool {
	o.members = append(o.members, member{name: name, json: json})
	return true
}

func (m *member) get() ref.Val {
	if m.value == nil {
		m.value = fromJSON(m.json)
	}
	return m.value
}

func (o *object) all() traits.Mapper {
	if o.whole == nil {
		entries := make(map[ref.Val]ref.Val, len(o.members))
		for i := range o.members {
			entries[types.String(o.members[i].name)] = o.members[i].get()
		}
		o.whole = types.NewRefValMap(types.DefaultTypeAdapter, entries)
	}
	return o.whole
}

// Find also takes the members user.id and user.name for an object user, since a table's columns are flat.
func (o *object) Find(key ref.Val) (ref.Val, bool) {
	const mostSearched = 1000 // keeps a loop over the keys from taking quadratic time
	name, isText := key.(types.String)
	if !isText || len(o.members) > mostSearched {
		return o.all().Find(key)
	}
	for i := len(o.members) - 1; i >= 0; i-- {
		if o.members[i].name == string(name) {
			return o.members[i].get(), true
		}
	}
	var inner []member
	for _, m := range o.members {
		if rest, found := strings.CutPrefix(m.name, string(name)); found && strings.HasPrefix(rest, ".") {
			inner = append(inner, member{name: rest[1:], json: m.json})
		}
	}
	if inner == nil {
		return nil, false
	}
	return &object{members: inner}, true
}

func (o *object) Contains(key ref.Val) ref.Val {
	_, found := o.Find(key)
	return types.Bool(found)
}

func (o *object) Get(key ref.Val) ref.Val                     { return o.all().Get(key) }
func (o *object) Size() ref.Val                               { return o.all().Size() }
func (o *object) Equal(other ref.Val) ref.Val                 { return o.all().Equal(other) }
func (o *object) ConvertToNative(t reflect.Type) (any, error) { return o.all().ConvertToNative(t) }
func (o *object) ConvertToType(t ref.Type) ref.Val            { return o.all().ConvertToType(t) }
func (o *object) Type() ref.Type                              { return types.MapType }
func (o *object) Value() any                                  { return o.all().Value() }

// Iterator keeps the record's order, so that every member of a deployment gets the same result.
func (o *object) Iterator() traits.Iterator {
	names := make([]string, len(o.members))
	for i, m := range o.members {
		names[i] = m.name
	}
	return types.NewStringList(types.DefaultTypeAdapter, names).Iterator()
}

func appendJSON(out []byte, value ref.Val) (_ []byte, err error) {
	if len(out) > largestValue {
		return nil, fmt.Errorf("its result is longer than the limit of %d bytes", largestValue)
	}
	switch v := value.(type) {
	case types.String:
		if !utf8.ValidString(string(v)) {
			return nil, errors.New("its result is not valid UTF-8")
		}
		return gjson.AppendJSONString(out, string(v)), nil
	case types.Bytes:
		return appendJSON(out, types.String(v))
	case types.Timestamp:
		return appendJSON(out, types.String(v.Format(time.RFC3339Nano)))
	case types.Int, types.Uint, types.Bool:
		return fmt.Append(out, v.Value()), nil
	case types.Double:
		if math.Abs(float64(v)) < 1<<53 { // a larger one may be a rounded id, and its exponent shows that
			return strconv.AppendFloat(out, float64(v), 'f', -1, 64), nil
		}
		return strconv.AppendFloat(out, float64(v), 'e', -1, 64), nil
	case types.Null:
		return append(out, "null"...), nil
	case *types.Optional:
		if !v.HasValue() {
			return append(out, "null"...), nil
		}
		return appendJSON(out, v.GetValue())
	case *object:
		out, comma := append(out, '{'), ""
		for _, m := range v.members {
			out, comma = append(append(gjson.AppendJSONString(append(out, comma...), m.name), ':'), m.json...), ","
		}
		return append(out, '}'), nil
	case traits.Lister:
		out, comma := append(out, '['), ""
		for i := types.IntZero; i < v.Size().(types.Int) && err == nil; i++ {
			out, err = appendJSON(append(out, comma...), v.Get(i))
			comma = ","
		}
		return append(out, ']'), err
	}
	return nil, fmt.Errorf("its result is of the type %s", value.Type().TypeName())
}
