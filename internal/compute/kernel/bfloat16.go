package kernel

import "math"

// ToBFloat16 rounds x to the upper half of its bits.
func ToBFloat16(x float32) uint16 { return uint16((math.Float32bits(x) + 0x8000) >> 16) }

// FromBFloat16 returns the number that those bits stand for.
func FromBFloat16(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

// BFloat16Matrix is a dense matrix with 16 bits for each value, and so about three digits. Reading a table that the
// cache does not hold is bound by memory, and takes half as long from one of these.
//
// A word holds the values of two columns that lie a block apart: the first in its upper half.
type BFloat16Matrix struct{ words Matrix }

// BFloat16Width returns the number of floats that a vector needs room for, to be used with that many columns.
func BFloat16Width(cols int) int { return 2 * Pad(Pad(cols)/2) }

// NewBFloat16Matrix returns a matrix of zeros.
func NewBFloat16Matrix(rows, cols int) BFloat16Matrix {
	return BFloat16Matrix{NewMatrix(rows, BFloat16Width(cols)/2)}
}

// SetRow rounds values into row i.
func (m BFloat16Matrix) SetRow(i int, values []float32) {
	words := m.words.Row(i)
	for at := 0; at < len(words); at += Block {
		var pair [2 * Block]float32
		copy(pair[:], values[min(len(values), 2*at):])
		for j := range Block {
			high, low := math.Float32bits(pair[j])+0x8000, math.Float32bits(pair[Block+j])+0x8000
			words[at+j] = math.Float32frombits(high&^0xFFFF | low>>16)
		}
	}
}

// Prefetch starts to load row i.
func (m BFloat16Matrix) Prefetch(i int) { Prefetch(m.words.Row(i)) }

// Gather computes x += Σ values[i]·m[index[i]]. x has room for BFloat16Width floats.
func (m BFloat16Matrix) Gather(x []float32, index []int32, values []float32) {
	if len(index) == 0 {
		return
	}
	x, values = x[:2*m.words.Stride], values[:len(index)]
	for j := 0; j < m.words.Stride; {
		pairs := min(len(active.bfloatGathers), (m.words.Stride-j)/Block)
		active.bfloatGathers[pairs-1](&x[2*j], &m.words.Data[j], &index[0], &values[0], len(index), 2*pairs*Block, m.words.Stride)
		j += pairs * Block
	}
}
