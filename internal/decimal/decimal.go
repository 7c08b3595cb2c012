// Package decimal writes the decimals of Avro, Protobuf and Parquet, an integer and a scale, as plain numbers.
package decimal

import (
	"bytes"
	"math/big"
	"strconv"
)

// FromBytes reads a big-endian integer in two's complement.
func FromBytes(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// Append appends unscaled × 10^-scale as a JSON number. It writes no zeros at the end of a fraction, so that an id
// is the same at any scale.
func Append(out []byte, unscaled *big.Int, scale int) []byte {
	const maxZeros = 100
	switch {
	case unscaled.Sign() == 0:
		return append(out, '0')
	case scale > maxZeros || scale < -maxZeros:
		return strconv.AppendInt(append(unscaled.Append(out, 10), 'e'), -int64(scale), 10)
	case scale <= 0:
		return append(unscaled.Append(out, 10), bytes.Repeat([]byte{'0'}, -scale)...)
	}
	digits, negative := bytes.CutPrefix(unscaled.Append(nil, 10), []byte{'-'})
	if negative {
		out = append(out, '-')
	}
	digits = append(bytes.Repeat([]byte{'0'}, max(0, scale+1-len(digits))), digits...)
	point := len(digits) - scale
	out = append(out, digits[:point]...)
	if fraction := bytes.TrimRight(digits[point:], "0"); len(fraction) > 0 {
		out = append(append(out, '.'), fraction...)
	}
	return out
}
