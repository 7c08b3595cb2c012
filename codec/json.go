package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// raw is the text of one valid JSON value, or empty where there is none.
type raw string

func (r raw) isNull() bool   { return r == "" || r == "null" }
func (r raw) isObject() bool { return r != "" && r[0] == '{' }
func (r raw) isArray() bool  { return r != "" && r[0] == '[' }
func (r raw) isString() bool { return r != "" && r[0] == '"' }

// says reports whether the value is a word, in any letter case.
func (r raw) says(word string) bool {
	return len(r) == len(word)+2 && strings.EqualFold(r.text(), word)
}

func (r raw) isInteger() bool {
	for i := range len(r) {
		if r[i]-'0' > 9 && r[i] != '-' {
			return false
		}
	}
	return r != ""
}

// text is the content of a string, the source of any other value, and empty for null.
func (r raw) text() string {
	switch {
	case r.isNull():
		return ""
	case !r.isString():
		return string(r)
	case strings.IndexByte(string(r), '\\') < 0:
		return string(r[1 : len(r)-1])
	}
	return gjson.Parse(string(r)).Str
}

// unquoted returns the object inside a string, as a document or an outbox's payload comes, and any other value as it is.
func (r raw) unquoted() (raw, error) {
	if !r.isString() {
		return r, nil
	}
	text := strings.TrimLeft(r.text(), jsonSpace)
	if !raw(text).isObject() {
		return r, nil
	}
	if err := checkJSON(text); err != nil {
		return "", err
	}
	return raw(text), nil
}

// items appends the items of an array, or else the value itself.
func (r raw) items(items []raw) []raw {
	if !r.isArray() {
		return append(items, r)
	}
	gjson.Parse(string(r)).ForEachRaw(func(_, item string) bool {
		items = append(items, raw(item))
		return true
	})
	return items
}

func quoted(text string) raw { return raw(gjson.AppendJSONString(nil, text)) }

// id is the text of a string or the digits of an integer.
func (r raw) id() (string, error) {
	text := r.text()
	switch {
	case r.isNull():
		return "", errors.New("the id is missing")
	case r.isString():
		// Half a surrogate pair decodes to U+FFFD, which would make different ids one node.
		if len(text) != len(r)-2 && strings.Count(text, "\uFFFD") > strings.Count(string(r), "\uFFFD")+strings.Count(strings.ToLower(string(r)), `\ufffd`) {
			return "", fmt.Errorf("the id %s is not valid Unicode", event.Quote(string(r)))
		}
	case !r.isInteger():
		return "", fmt.Errorf("the id must be a string or an integer, not %s", event.Quote(text))
	}
	return text, nil
}

type member struct {
	name  string
	value raw
}

// object is the members of a JSON object, in order.
type object []member

// split replaces the members with those of r. A value that is no object has none.
func (o *object) split(r raw) {
	*o = (*o)[:0]
	if r.isObject() {
		gjson.Result{Type: gjson.JSON, Raw: string(r)}.ForEachRaw(func(name, value string) bool {
			*o = append(*o, member{name, raw(value)})
			return true
		})
	}
}

// splitFlat is split for a text that has not been checked, in one pass. It is a short cut for most records: it takes
// only an object of plain ASCII strings and unsigned decimals, and reports whether the text is one.
func (o *object) splitFlat(text string) bool {
	*o = (*o)[:0]
	if len(text) < 2 || len(text) > MaxRecordBytes || text[0] != '{' || text[len(text)-1] != '}' {
		return false
	}
	for i := 0; i < len(text)-1; { // the closing brace ends every loop below
		name := skipSpace(text, i+1)
		colon := skipString(text, name)
		if colon == name || text[colon] != ':' {
			return false
		}
		value := skipSpace(text, colon+1)
		if i = skipString(text, value); i == value {
			i = skipNumber(text, value)
		}
		if i == value || text[i] != ',' && i != len(text)-1 {
			return false
		}
		*o = append(*o, member{text[name+1 : colon-1], raw(text[value:i])})
	}
	return true
}

func skipSpace(text string, i int) int {
	if text[i] == ' ' {
		i++
	}
	return i
}

// skipString and skipNumber return start if none begins there.
func skipString(text string, start int) int {
	if text[start] != '"' {
		return start
	}
	for i := start + 1; i < len(text) && text[i]-' ' < 0x60 && text[i] != '\\'; i++ {
		if text[i] == '"' {
			return i + 1
		}
	}
	return start
}

func skipNumber(text string, start int) int {
	i, point := start, 0
	for ; text[i]-'0' <= 9 || text[i] == '.' && point == 0 && i > start; i++ {
		if text[i] == '.' {
			point = i
		}
	}
	if point == i-1 || text[start] == '0' && text[start+1]-'0' <= 9 {
		return start
	}
	return i
}

// json writes the members as an object.
func (o object) json() string {
	text := []byte{'{'}
	for _, m := range o {
		text = append(append(append(gjson.AppendJSONString(text, m.name), ':'), m.value...), ',')
	}
	return strings.TrimSuffix(string(text), ",") + "}"
}

// get finds a member. Of two with one name the last counts, as in most parsers.
func (o object) get(name string) raw {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].name == name {
			return o[i].value
		}
	}
	return ""
}

// path is a field's dotted path.
type path struct {
	whole     string // a member may have the dots in its name
	first     string
	rest      []string // in gjson's syntax
	otherwise *path    // tried where this finds nothing
}

func newPath(dotted string) path {
	if config.IsExpression(dotted) {
		return path{whole: dotted, first: dotted}
	}
	names := strings.Split(dotted, ".")
	for i := 1; i < len(names); i++ {
		names[i] = gjson.Escape(names[i])
	}
	return path{whole: dotted, first: names[0], rest: names[1:]}
}

// startsAt reports whether the path may lead into a member.
func (p *path) startsAt(name string) bool {
	return p != nil && (p.first == name || p.otherwise.startsAt(name))
}

func (o object) find(p *path) raw {
	value, _ := o.locate(p)
	return value
}

// locate also returns the path that led to the value.
func (o object) locate(p *path) (raw, *path) {
	if p.whole == "" {
		return "", p
	}
	value := o.get(p.whole)
	if value == "" && len(p.rest) > 0 {
		value = o.get(p.first)
		for _, name := range p.rest {
			value = value.member(name)
		}
	}
	if value == "" && p.otherwise != nil {
		return o.locate(p.otherwise)
	}
	return value, p
}

// member steps into an object, an array, or an object in a string. Inside null, and inside a column that was not
// sent, everything is the same.
func (r raw) member(name string) raw {
	if r == "null" || isUnavailable(r) {
		return r
	}
	r, _ = r.unquoted() // what is malformed has no members
	if !r.isObject() && !r.isArray() {
		return ""
	}
	return raw(gjson.Get(string(r), name).Raw)
}

const jsonSpace = " \t\r\n"

// parseObject checks that a text is one JSON object within the limits, or a string that holds one, and returns the object.
func parseObject(text string) (raw, error) {
	switch {
	case len(text) > MaxRecordBytes:
		return "", fmt.Errorf("the record has %d bytes, and the limit is %d", len(text), MaxRecordBytes)
	case hasSchemaID(text):
		return "", errNoRegistry
	case !utf8.ValidString(text):
		return "", errors.New("the record is not valid UTF-8")
	}
	if !raw(text).isObject() {
		text = strings.Trim(strings.TrimPrefix(text, "\uFEFF"), jsonSpace)
	}
	if err := checkJSON(text); err != nil {
		return "", err
	}
	value, err := raw(text).unquoted()
	if err == nil && !value.isObject() {
		return "", fmt.Errorf("the record is %s, not a JSON object", event.Quote(text))
	}
	return value, err
}

func checkJSON(text string) error {
	switch {
	case tooDeep(text):
		return fmt.Errorf("the record is nested deeper than the limit of %d", MaxDepth)
	case !gjson.Valid(text):
		// The slower parser says where the fault is.
		return fmt.Errorf("malformed JSON: %w", json.Unmarshal([]byte(text), new(json.RawMessage)))
	}
	return nil
}

func tooDeep(text string) bool {
	if len(text) <= MaxDepth || strings.Count(text, "{")+strings.Count(text, "[") <= MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= MaxDepth; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > MaxDepth
}
