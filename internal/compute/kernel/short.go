package kernel

import "math"

// Short is a dense matrix with 16 bits for each value, and so about three digits. Gathering from a table that
// the cache does not hold is bound by memory, and takes half as long from a Short one.
//
// A word holds, as bfloat16, the values of two columns that lie a block apart: the first in its upper half.
type Short struct{ words Matrix }

// ShortWidth returns the number of floats that a vector needs room for to gather from a table of that many columns.
func ShortWidth(cols int) int { return 2 * Pad(Pad(cols)/2) }

// NewShort returns a matrix of zeros.
func NewShort(rows, cols int) Short { return Short{NewMatrix(rows, ShortWidth(cols)/2)} }

// SetRow rounds values into row i.
func (s Short) SetRow(i int, values []float32) {
	words := s.words.Row(i)
	for at := 0; at < len(words); at += Block {
		var pair [2 * Block]float32
		copy(pair[:], values[min(len(values), 2*at):])
		for j := range Block {
			high, low := math.Float32bits(pair[j])+0x8000, math.Float32bits(pair[Block+j])+0x8000
			words[at+j] = math.Float32frombits(high&^0xFFFF | low>>16)
		}
	}
}

// Gather computes x += Σ values[i]·s[index[i]]. x has room for ShortWidth floats.
func (s Short) Gather(x []float32, index []int32, values []float32) {
	if len(index) == 0 {
		return
	}
	x, values = x[:2*s.words.Stride], values[:len(index)]
	for j := 0; j < s.words.Stride; {
		pairs := min(len(active.shortGathers), (s.words.Stride-j)/Block)
		active.shortGathers[pairs-1](&x[2*j], &s.words.Data[j], &index[0], &values[0], len(index), 2*pairs*Block, s.words.Stride)
		j += pairs * Block
	}
}
