package codec

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"

	"github.com/tidwall/gjson"
)

// decodeWeight reads a number, a number in a string, or a Kafka Connect decimal. The base64 of a positive
// decimal starts with a letter from A to f, so it is never taken for a number.
func decodeWeight(value raw, column string, schema raw) (float64, error) {
	if value.isNull() {
		return 1, nil
	}
	weight, err := ParseWeight(value.text())
	if err == nil {
		return weight, nil
	}
	digits, scale := value.text(), scaleOf(column, gjson.Parse(string(schema)))
	if value.isObject() { // a NUMERIC column with no fixed scale
		digits, scale = gjson.Get(string(value), "value").Str, gjson.Get(string(value), "scale")
	}
	const longest = 128 // bytes: as much as a float64 can hold
	unscaled, notBase64 := base64.StdEncoding.DecodeString(digits)
	switch {
	case !value.isString() && !value.isObject() || notBase64 != nil || len(unscaled) == 0 || len(unscaled) > longest:
		return 0, err
	case !scale.Exists():
		return 0, fmt.Errorf("%w: if it is a Debezium decimal, set the connector's decimal.handling.mode to string", err)
	}
	number := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 { // two's complement
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	return ParseWeight(number.String() + "e" + strconv.FormatInt(-scale.Int(), 10))
}

// scaleOf finds a decimal column's scale in the schema of a row, or of an envelope around one.
func scaleOf(column string, schema gjson.Result) gjson.Result {
	for _, field := range schema.Get("fields").Array() {
		switch field.Get("field").Str {
		case "after":
			return scaleOf(column, field)
		case column:
			return field.Get("parameters.scale")
		}
	}
	return gjson.Result{}
}
