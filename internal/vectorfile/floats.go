package vectorfile

import (
	"encoding/binary"
	"math"
	"slices"
)

// A float32's decimal exponent is within ±maxExponent.
const maxExponent = 46

// scales[maxExponent+e] brings a number with decimal exponent e to nine digits before the point.
var scales = func() (s [2*maxExponent + 1]float64) {
	for i := range s {
		s[i] = math.Pow10(8 - (i - maxExponent))
	}
	return s
}()

// appendFloats writes each finite value, after a separator, as -1.23456789e-02. Nine digits give any float32
// back exactly, and a fixed form is several times faster than strconv's search for the shortest.
func appendFloats(out []byte, values []float32, separator byte) []byte {
	const widest = len(" -1.23456789e-02")
	n := len(out)
	out = slices.Grow(out, widest*len(values))[:n+widest*len(values)]
	for _, v := range values {
		if v == 0 {
			out[n], out[n+1] = separator, '0'
			n += 2
			continue
		}
		out[n], out[n+1] = separator, '-'
		n += 1 + int(math.Float32bits(v)>>31)

		size := math.Abs(float64(v))
		exponent := (int(math.Float64bits(size)>>52) - 1023) * 78913 >> 18 // ⌊log₂ size⌋·log₁₀2: right, or one too low
		exponent += int((999_999_999 - int64(size*scales[maxExponent+exponent]+0.5)) >> 63 & 1)
		digits := uint32(size*scales[maxExponent+exponent] + 0.5)

		text := out[n : n+14]
		text[0], text[1] = '0'+byte(digits/1e8), '.'
		binary.LittleEndian.PutUint64(text[2:], eightDigits(digits%1e8))
		negative := exponent >> 63
		magnitude := byte(max(exponent, -exponent))
		text[10], text[11], text[12], text[13] = 'e', '+'+byte(negative&2), '0'+magnitude/10, '0'+magnitude%10
		n += len(text)
	}
	return out[:n]
}

// eightDigits returns the ASCII digits of n < 1e8, the first in the lowest byte, by halving all lanes at once.
func eightDigits(n uint32) uint64 {
	fours := uint64(n/1e4) | uint64(n%1e4)<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000_007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8 | 0x3030_3030_3030_3030
}
