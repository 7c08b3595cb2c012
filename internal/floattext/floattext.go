// Package floattext writes vectors as text, for files and for the output topic.
//
// It always writes nine digits, which give any float32 back exactly. That is several times faster than
// strconv's search for the shortest form, on which writing many vectors would spend most of its time.
package floattext

import (
	"math"
	"slices"
)

// A float32's decimal exponent is within ±maxExponent.
const maxExponent = 46

// The pieces of a number's text. The last two are indexed by maxExponent plus a decimal exponent.
var (
	triples   [1000][4]byte // "123", and a byte that the next piece overwrites
	exponents [2*maxExponent + 1][4]byte
	scales    [2*maxExponent + 1]float64 // what brings such a number to nine digits before the point
)

func init() {
	digit := func(n int) byte { return '0' + byte(n%10) }
	for n := range triples {
		triples[n] = [4]byte{digit(n / 100), digit(n / 10), digit(n)}
	}
	for e := range maxExponent + 1 {
		exponents[maxExponent-e] = [4]byte{'e', '-', digit(e / 10), digit(e)}
		exponents[maxExponent+e] = [4]byte{'e', '+', digit(e / 10), digit(e)}
		scales[maxExponent-e] = math.Pow10(8 + e)
		scales[maxExponent+e] = math.Pow10(8 - e)
	}
}

// AppendJSON appends the values, which must be finite, as a JSON array.
func AppendJSON(out []byte, values []float32) []byte {
	if len(values) == 0 {
		return append(out, "[]"...)
	}
	start := len(out)
	out = Append(out, values, ',')
	out[start] = '['
	return append(out, ']')
}

// Append appends each value, after a separator, as -0.0123456789, or outside 0.0001 to 10 as -1.23456789e+02.
// The values must be finite.
func Append(out []byte, values []float32, separator byte) []byte {
	const mostZeros, longest = 4, len("0.000123456789") + 1 // the last piece writes a byte too many
	n, most := len(out), (longest+2)*len(values)
	out = slices.Grow(out, most)[:n+most]
	for _, v := range values {
		if v == 0 {
			out[n], out[n+1] = separator, '0'
			n += 2
			continue
		}
		out[n], out[n+1] = separator, '-'
		n += 1 + int(math.Float32bits(v)>>31)

		size := math.Abs(float64(v))
		e := maxExponent + (int(math.Float64bits(size)>>52)-1023)*78913>>18 + 1 // ⌊log₂ size⌋·log₁₀2 + 1: right, or one too high
		digits := uint32(int64(size*scales[e] + 0.5))
		if finer := uint64(int64(size*scales[e-1] + 0.5)); finer < 1e9 {
			digits, e = uint32(finer), e-1
		}

		zeros := uint(maxExponent - e) // before the first digit, with that before the point
		if zeros > mostZeros {
			zeros = 0
		}
		text := (*[longest]byte)(out[n:])
		copy(text[:], "0.000000")
		figures := text[1+zeros:]
		*(*[4]byte)(figures) = triples[digits/1e6%1000]
		*(*[4]byte)(figures[3:]) = triples[digits/1e3%1000]
		*(*[4]byte)(figures[6:]) = triples[digits%1000]
		if zeros == 0 {
			text[0], text[1] = text[1], '.'
		}
		n += 10 + int(zeros)
		if zeros == 0 && e != maxExponent {
			*(*[4]byte)(text[10:]) = exponents[e]
			n += 4
		}
	}
	return out[:n]
}
