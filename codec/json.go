package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"example.com/treeline/event"
)

// raw is the text of one valid JSON value, or empty where there is none.
type raw string

func (r raw) isNull() bool   { return r == "" || r == "null" }
func (r raw) isObject() bool { return r != "" && r[0] == '{' }
func (r raw) isString() bool { return r != "" && r[0] == '"' }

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

// get finds a member. Of two with one name the last counts, as in most parsers.
func (o object) get(name string) raw {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].name == name {
			return o[i].value
		}
	}
	return ""
}

// unwrap steps inside Kafka Connect's {"schema": ..., "payload": ...}, and returns the schema.
func (o *object) unwrap() (schema raw, wrapped bool) {
	if len(*o) != 2 {
		return "", false
	}
	schema, payload := o.get("schema"), o.get("payload")
	if !schema.isObject() && schema != "null" || !payload.isObject() && payload != "null" {
		return "", false
	}
	o.split(payload)
	return schema, true
}

// path is a field's dotted path.
type path struct {
	whole string // a member may have the dots in its name
	first string
	rest  string // in gjson's syntax
}

func newPath(dotted string) path {
	names := strings.Split(dotted, ".")
	for i := 1; i < len(names); i++ {
		names[i] = gjson.Escape(names[i])
	}
	return path{dotted, names[0], strings.Join(names[1:], ".")}
}

func (o object) find(p *path) raw {
	if p.whole == "" {
		return ""
	}
	if value := o.get(p.whole); value != "" || p.rest == "" {
		return value
	}
	if outer := o.get(p.first); !outer.isString() {
		return raw(gjson.Get(string(outer), p.rest).Raw)
	}
	return ""
}

// parseObject checks that data is one JSON object within the limits, and returns a copy.
func parseObject(data []byte) (raw, error) {
	switch {
	case len(data) > MaxRecordBytes:
		return "", fmt.Errorf("the record has %d bytes, and the limit is %d", len(data), MaxRecordBytes)
	case hasSchemaID(data):
		return "", errors.New("the record has the framing of a schema registry (Avro, Protobuf or JSON Schema), and no registry is set")
	case !utf8.Valid(data):
		return "", errors.New("the record is not valid UTF-8")
	}
	text := string(data)
	if !raw(text).isObject() {
		text = strings.TrimLeft(strings.TrimPrefix(text, "\uFEFF"), " \t\r\n")
	}
	switch {
	case tooDeep(text):
		return "", fmt.Errorf("the record is nested deeper than the limit of %d", MaxDepth)
	case !gjson.Valid(text):
		// The slower parser says where the fault is.
		return "", fmt.Errorf("malformed JSON: %w", json.Unmarshal([]byte(text), new(json.RawMessage)))
	case !raw(text).isObject():
		return "", fmt.Errorf("the record is %s, not a JSON object", event.Quote(text))
	}
	return raw(text), nil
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
