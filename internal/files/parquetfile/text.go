package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"example.com/treeline/internal/decimal"
)

// formatter appends a value that is not null.
type formatter func(out []byte, v parquet.Value) []byte

const secondsInDay = 24 * 60 * 60

// formatterOf writes decimals as plain numbers, and dates and timestamps in ISO 8601.
func formatterOf(t parquet.Type) formatter {
	switch logical := logicalType(t).(type) {
	case *format.DateType:
		return func(out []byte, v parquet.Value) []byte {
			return time.Unix(signed(v)*secondsInDay, 0).UTC().AppendFormat(out, time.DateOnly)
		}
	case *format.TimestampType:
		unit, layout := int64(logical.Unit.Value.Duration()), timestampLayout(logical)
		perSecond := int64(time.Second) / unit
		return func(out []byte, v parquet.Value) []byte {
			return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*unit).UTC().AppendFormat(out, layout)
		}
	case *format.DecimalType:
		return func(out []byte, v parquet.Value) []byte {
			if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
				return decimal.Append(out, big.NewInt(signed(v)), int(logical.Scale))
			}
			return decimal.Append(out, decimal.FromBytes(v.ByteArray()), int(logical.Scale))
		}
	case *format.UUIDType:
		return func(out []byte, v parquet.Value) []byte {
			b := v.ByteArray()
			return fmt.Appendf(out, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
	case *format.IntType:
		if !logical.IsSigned {
			return appendUnsigned
		}
	}
	return appendPlain
}

func logicalType(t parquet.Type) any {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func timestampLayout(t *format.TimestampType) string {
	if t.IsAdjustedToUTC {
		return time.RFC3339Nano
	}
	return "2006-01-02T15:04:05.999999999"
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(out []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(out, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(out, v.Uint64(), 10)
}

func appendPlain(out []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(out, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(out, signed(v), 10)
	case parquet.Float:
		return appendFloat(out, float64(v.Float()), 32, 1<<24)
	case parquet.Double:
		return appendFloat(out, v.Double(), 64, 1<<53)
	case parquet.Int96: // Spark's and Hive's timestamp: nanoseconds, and a Julian day
		const julianDayOfUnixEpoch = 2440588
		b := v.ByteArray()
		day := int64(binary.LittleEndian.Uint32(b[8:])) - julianDayOfUnixEpoch
		return time.Unix(day*secondsInDay, int64(binary.LittleEndian.Uint64(b))).UTC().AppendFormat(out, time.RFC3339Nano)
	}
	return append(out, v.ByteArray()...)
}

// appendFloat writes 12.0 as 12, since pandas stores integers with gaps as floats. From exactBelow on, a float may
// be a rounded integer, and the exponent in its text shows that. NaN is pandas' null.
func appendFloat(out []byte, x float64, bits int, exactBelow float64) []byte {
	switch {
	case math.IsNaN(x):
		return out
	case math.Abs(x) >= exactBelow:
		return strconv.AppendFloat(out, x, 'E', -1, bits)
	}
	return strconv.AppendFloat(out, x, 'f', -1, bits)
}

// IsNumber reports whether the text of a type's values is a number.
func IsNumber(t parquet.Type) bool {
	switch logicalType(t).(type) {
	case nil:
		return t.Kind() == parquet.Int32 || t.Kind() == parquet.Int64 || t.Kind() == parquet.Float || t.Kind() == parquet.Double
	case *format.IntType, *format.DecimalType:
		return true
	}
	return false
}

// TimeColumn returns what is needed to write the dates or timestamps of a column back: their node, and a function
// from a value's text to the integer that stores it. The node is nil for any other type.
func TimeColumn(t parquet.Type) (node parquet.Node, parse func(text string) int64) {
	if t.Kind() == parquet.Int96 {
		t = parquet.Timestamp(parquet.Microsecond).Type()
	}
	switch logical := logicalType(t).(type) {
	case *format.DateType:
		return parquet.Date(), func(text string) int64 {
			day, _ := time.Parse(time.DateOnly, text) // the formatter wrote it
			return day.Unix() / secondsInDay
		}
	case *format.TimestampType:
		unit, layout := int64(logical.Unit.Value.Duration()), timestampLayout(logical)
		return parquet.Leaf(t), func(text string) int64 {
			at, _ := time.Parse(layout, text)
			return at.Unix()*(int64(time.Second)/unit) + int64(at.Nanosecond())/unit
		}
	}
	return nil, nil
}
