package codec

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/event"
)

// document is a key, a value or a table row, with what its schema says of its columns.
type document struct {
	object
	schema *connectSchema // nil where the record has none
	isRow  bool
	faults []fault
}

// unwrap steps inside Kafka Connect's {"schema": ..., "payload": ...} if that is what the members are.
func (doc *document) unwrap(cache *schemaCache) (wrapped bool, err error) {
	doc.schema, doc.isRow, doc.faults = nil, false, nil
	if len(doc.object) != 2 {
		return false, nil
	}
	schema := doc.get("schema")
	if !schema.isObject() && schema != "null" {
		return false, nil
	}
	payload, err := doc.get("payload").unquoted()
	if !payload.isObject() && payload != "null" {
		return false, err
	}
	doc.split(payload)
	doc.schema = cache.parse(schema)
	return true, nil
}

// setRow makes the document a table row, which may be an object or one in a string.
func (doc *document) setRow(value raw, schema *connectSchema) error {
	value, err := value.unquoted()
	doc.split(value)
	doc.schema, doc.isRow, doc.faults = schema, true, nil
	return err
}

// column returns a field with a database's encodings undone: a decimal as a number, and a date or a timestamp whose
// unit is declared in ISO 8601.
func (doc *document) column(p *path) raw {
	value, found := doc.locate(p)
	switch {
	case value.isObject():
		return unboxed(value)
	case doc.schema == nil || value.isNull():
		return value
	}
	t := doc.schema.types[found.whole]
	switch {
	case t.isDecimal && value.isString():
		return decimal(value.text(), t.scale, value)
	case t.unit != 0 && value.isInteger():
		return instant(value, t.unit)
	}
	return value
}

// idColumn also takes the 1001.00 of a row's numeric column for 1001.
func (doc *document) idColumn(p *path) raw {
	value := doc.column(p)
	if !doc.isRow || value.isString() {
		return value
	}
	whole, fraction, hasPoint := strings.Cut(string(value), ".")
	if hasPoint && strings.Trim(fraction, "0") == "" {
		return raw(whole)
	}
	return value
}

// timeColumn also knows a DATE column that has no schema, by a count that in seconds would end on the second day of 1970.
func (doc *document) timeColumn(p *path) raw {
	value := doc.column(p)
	const mostDigits = 5
	if doc.isRow && doc.schema == nil && value.isInteger() && len(value) <= mostDigits {
		return instant(value, dayMillis)
	}
	return value
}

// unboxed reads Debezium's decimal of no fixed scale, and the values of MongoDB's extended JSON.
func unboxed(value raw) raw {
	var members object
	members.split(value)
	if scale := members.get("scale"); len(members) == 2 && scale.isInteger() {
		digits, _ := strconv.Atoi(string(scale))
		return decimal(members.get("value").text(), digits, value)
	}
	if binary := members.get("$binary"); binary != "" {
		text, subtype := cmp.Or(binary.member("base64"), binary).text(), cmp.Or(binary.member("subType"), members.get("$type")).text()
		if b, _ := base64.StdEncoding.DecodeString(text); len(b) == 16 && strings.TrimPrefix(subtype, "0") == "4" {
			text = fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
		return quoted(text)
	}
	if len(members) != 1 {
		return value
	}
	inner := members[0].value
	switch members[0].name {
	case "$oid", "$uuid", "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal":
		return inner
	case "$date":
		if inner.isObject() {
			inner = raw(unboxed(inner).text())
		}
		if inner.isInteger() {
			return instant(inner, 1)
		}
		return inner
	}
	return value
}

const (
	longestDecimal = 128 // bytes: as much as a float64 can hold
	largestScale   = 1000
)

// mayBeDecimal reports whether text could be a decimal's bytes in base64.
func mayBeDecimal(text string) bool {
	unscaled, err := base64.StdEncoding.DecodeString(text)
	return err == nil && len(unscaled) > 0 && len(unscaled) <= longestDecimal
}

// decimal writes a number that is given as two's complement in base64, with no needless zeros.
func decimal(text string, scale int, otherwise raw) raw {
	if !mayBeDecimal(text) || scale > largestScale || scale < -largestScale {
		return otherwise
	}
	unscaled, _ := base64.StdEncoding.DecodeString(text)
	number := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	exact, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", number, -scale))
	digits, _ := exact.FloatPrec()
	return raw(exact.FloatString(digits))
}

const dayMillis = 24 * 60 * 60 * 1000

// instant writes a count of some unit since 1970 in ISO 8601. A placeholder for "never" stays within the years 1 to 9999.
func instant(count raw, unitMillis float64) raw {
	x, _ := strconv.ParseFloat(string(count), 64)
	ms := min(max(math.Floor(x*unitMillis+1e-4), event.MinTime), event.MaxTime)
	return raw(strconv.Quote(event.FormatTime(int64(ms))))
}

// connectSchema is what matters of a Kafka Connect schema.
type connectSchema struct {
	name     string
	types    map[string]columnType // by dotted path, within the row if the schema is an envelope's
	defaults []string              // the columns that may be null and have a default
}

type columnType struct {
	isDecimal bool
	scale     int
	unit      float64 // of a date or a timestamp, in milliseconds
}

var timeUnits = map[string]float64{
	"io.debezium.time.Date":                   dayMillis,
	"org.apache.kafka.connect.data.Date":      dayMillis,
	"io.debezium.time.Timestamp":              1,
	"org.apache.kafka.connect.data.Timestamp": 1,
	"io.debezium.time.MicroTimestamp":         1e-3,
	"io.debezium.time.NanoTimestamp":          1e-6,
}

// schemaCache holds the last schema, which a topic's records nearly always repeat.
type schemaCache struct {
	text   raw
	schema *connectSchema
}

func (c *schemaCache) parse(text raw) *connectSchema {
	if text != c.text {
		c.text, c.schema = raw(strings.Clone(string(text))), nil
		if root := gjson.Parse(string(c.text)); root.IsObject() {
			c.schema = &connectSchema{name: root.Get("name").Str, types: map[string]columnType{}}
			c.schema.addFields(root, "")
		}
	}
	return c.schema
}

func (s *connectSchema) addFields(parent gjson.Result, prefix string) {
	for _, field := range parent.Get("fields").Array() {
		path := prefix + field.Get("field").Str
		typeName := field.Get("name").Str
		if prefix == "" && field.Get("optional").Bool() && field.Get("default").Type != gjson.Null {
			s.defaults = append(s.defaults, path)
		}
		switch {
		case len(path) > event.MaxIDBytes:
		case path == "after" || path == "before":
			s.addFields(field, "")
		case field.Get("parameters.scale").Exists() && field.Get("type").Str != "string":
			s.types[path] = columnType{isDecimal: true, scale: int(field.Get("parameters.scale").Int())}
		case timeUnits[typeName] != 0:
			s.types[path] = columnType{unit: timeUnits[typeName]}
		default:
			s.addFields(field, path+".")
		}
	}
}
