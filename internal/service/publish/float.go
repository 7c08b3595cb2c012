package publish

import (
	"math"
	"strconv"
)

// triples holds the digits of 000 to 999.
var triples = func() (table [1000][3]byte) {
	for n := range table {
		table[n] = [3]byte{'0' + byte(n/100), '0' + byte(n/10%10), '0' + byte(n%10)}
	}
	return table
}()

// appendFloat appends a JSON number that reads back as x. Nine digits always do, and in the range where nearly all of
// a vector lies they are several times quicker to write than the shortest form, on which a window's publication
// would otherwise spend most of its time.
func appendFloat(out []byte, x float32) []byte {
	size := math.Abs(float64(x))
	if size < 1e-5 || size >= 10 {
		return strconv.AppendFloat(out, float64(x), 'g', -1, 32)
	}
	if x < 0 {
		out = append(out, '-')
	}
	scale, zeros := 1e8, 0
	for ; size*scale < 1e8; zeros++ {
		scale *= 10
	}
	n := uint32(size*scale + 0.5) // no float32 lies so close below a power of ten that this has ten digits
	high, middle, low := &triples[n/1e6], &triples[n/1e3%1e3], &triples[n%1e3]
	if zeros == 0 {
		out = append(out, high[0], '.')
	} else {
		out = append(append(out, "0.0000"[:zeros+1]...), high[0])
	}
	return append(out, high[1], high[2], middle[0], middle[1], middle[2], low[0], low[1], low[2])
}
