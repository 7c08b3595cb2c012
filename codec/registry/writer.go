package registry

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/event"
	"example.com/treeline/internal/decimal"
)

var (
	errDamaged = errors.New("the record is cut short, or was not written with this schema")
	errTooDeep = fmt.Errorf("it is nested deeper than the limit of %d", codec.MaxDepth)
	errTooLong = fmt.Errorf("as JSON the record is longer than the limit of %d bytes", codec.MaxRecordBytes)
)

// writer builds a record's JSON. A few bytes can stand for any number of empty values, so it bounds the result.
type writer struct {
	json  []byte
	start int
	depth int

	occurrences []occurrence  // Protobuf's stack
	fields      [4]occurrence // of one of its standard types
}

func (w *writer) reset(dst []byte) {
	w.json, w.start, w.depth, w.occurrences = dst, len(dst), 0, w.occurrences[:0]
}

func (w *writer) checkLength() error {
	if len(w.json)-w.start > codec.MaxRecordBytes {
		return errTooLong
	}
	return nil
}

// open starts an object or an array. Each of its members is then followed by a comma.
func (w *writer) open(bracket byte) error {
	w.json = append(w.json, bracket)
	w.depth++
	if w.depth > codec.MaxDepth {
		return errTooDeep
	}
	return nil
}

func (w *writer) comma() error {
	w.json = append(w.json, ',')
	return w.checkLength()
}

func (w *writer) close(bracket byte) {
	w.depth--
	if last := len(w.json) - 1; w.json[last] == ',' {
		w.json = w.json[:last]
	}
	w.json = append(w.json, bracket)
}

func (w *writer) raw(text string) { w.json = append(w.json, text...) }
func (w *writer) integer(n int64) { w.json = strconv.AppendInt(w.json, n, 10) }
func (w *writer) boolean(b bool)  { w.json = strconv.AppendBool(w.json, b) }

// float gives an exponent to a number that may be a rounded integer, so that it is not taken for an id.
func (w *writer) float(x float64, bits int) {
	exactBelow := float64(1 << 53)
	if bits == 32 {
		exactBelow = 1 << 24
	}
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		w.json = strconv.AppendQuote(w.json, fmt.Sprint(x))
	case size >= exactBelow || size < 1e-6 && x != 0:
		w.json = strconv.AppendFloat(w.json, x, 'e', -1, bits)
	default:
		w.json = strconv.AppendFloat(w.json, x, 'f', -1, bits)
	}
}

// text leaves bytes that are not UTF-8 as they are, for codec to refuse: replacing them would merge ids.
func (w *writer) text(text []byte) {
	const hex = "0123456789abcdef"
	out, start := w.json, 0
	out = append(out, '"')
	for i, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(append(out, text[start:i]...), '\\', c)
			start = i + 1
		case c < ' ':
			out = append(append(out, text[start:i]...), '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
			start = i + 1
		}
	}
	w.json = append(append(out, text[start:]...), '"')
}

func quoted(text string) string {
	var w writer
	w.text([]byte(text))
	return string(w.json)
}

func (w *writer) bytes(data []byte) {
	w.json = append(base64.StdEncoding.AppendEncode(append(w.json, '"'), data), '"')
}

func (w *writer) decimal(unscaled []byte, scale int) error {
	const maxBytes = 1024
	if len(unscaled) > maxBytes {
		return fmt.Errorf("a decimal is past the limit of %d bytes", maxBytes)
	}
	w.json = decimal.Append(w.json, decimal.FromBytes(unscaled), scale)
	return nil
}

const day = 24 * time.Hour

// instant writes a count of some unit since 1970. A placeholder for "never" stays within the years 1 to 9999.
func (w *writer) instant(count int64, unit time.Duration) {
	if unit < time.Second {
		perSecond := int64(time.Second / unit)
		w.timestamp(count/perSecond, count%perSecond*int64(unit))
		return
	}
	w.timestamp(min(max(count, math.MinInt32), math.MaxInt32)*int64(unit/time.Second), 0)
}

func (w *writer) timestamp(seconds, nanos int64) {
	at := time.Unix(min(max(seconds, event.MinTime/1000), event.MaxTime/1000), nanos)
	w.json = append(at.UTC().AppendFormat(append(w.json, '"'), time.RFC3339Nano), '"')
}

// timeUnits has Avro's logical types, and the names that Kafka Connect and Debezium give to theirs.
var timeUnits = map[string]time.Duration{
	"date": day, "io.debezium.time.Date": day, "org.apache.kafka.connect.data.Date": day,
	"timestamp-millis": time.Millisecond, "local-timestamp-millis": time.Millisecond,
	"timestamp-micros": time.Microsecond, "local-timestamp-micros": time.Microsecond,
	"timestamp-nanos": time.Nanosecond, "local-timestamp-nanos": time.Nanosecond,
	"org.apache.kafka.connect.data.Timestamp": time.Millisecond, "io.debezium.time.Timestamp": time.Millisecond,
	"io.debezium.time.MicroTimestamp": time.Microsecond, "io.debezium.time.NanoTimestamp": time.Nanosecond,
}
