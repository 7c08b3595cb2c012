// Package kernel holds the float32 products that all large computations reduce to: dense×dense, and
// sparse×dense one sparse row at a time. The widest instruction set of the processor is chosen at start.
//
// Every function runs on the calling goroutine. A vector x comes from Matrix.Row, since its padding is used.
// Indexes must name rows of the table: the assembly does not check them.
package kernel

import "unsafe"

//go:generate go run ./gen -out asm_amd64.s -stubs asm_amd64.go -pkg kernel
//go:generate go run ./gen/neon

type (
	tileFunc   func(c, a, b *float32, depth, cStride, aDown, aAcross, bStride int)
	sparseFunc func(x, table *float32, index *int32, values *float32, count, width, tableStride int)
)

// set is the routines of one instruction set. Each list is indexed by width in blocks, less one.
type set struct {
	name              string
	tileRows          int
	tiles, rowTiles   []tileFunc
	gathers, scatters []sparseFunc
	bfloatGathers     []sparseFunc // by width in pairs of blocks
	int8Gathers       []sparseFunc
	log1p             func(x *float32, blocks int, scale float32, constants *[9]float32)
}

var active = available()[0]

// Name says which instruction set is in use.
func Name() string { return active.name }

// MulAdd computes c += a·b.
func MulAdd(c, a, b Matrix) {
	mustFit(c.Rows == a.Rows && a.Cols == b.Rows && b.Cols == c.Cols)
	active.product(c, a.Data, a.Stride, 1, b)
}

// MulAddT computes c += aᵀ·b.
func MulAddT(c, a, b Matrix) {
	mustFit(c.Rows == a.Cols && a.Rows == b.Rows && b.Cols == c.Cols)
	active.product(c, a.Data, 1, a.Stride, b)
}

// Gather computes x += Σ values[i]·table[index[i]]: a sparse row times a dense matrix.
func Gather(x []float32, table Matrix, index []int32, values []float32) {
	strips(active.gathers, x, table, index, values)
}

// Scatter computes table[index[i]] += values[i]·x: a sparse column times a dense row.
func Scatter(table Matrix, x []float32, index []int32, values []float32) {
	strips(active.scatters, x, table, index, values)
}

// Prefetch starts to load a list into the cache. Unlike a load, it holds up nothing that follows.
func Prefetch[T any](list []T) {
	if len(list) > 0 {
		prefetch((*byte)(unsafe.Pointer(&list[0])), len(list)*int(unsafe.Sizeof(list[0])))
	}
}

func mustFit(ok bool) {
	if !ok {
		panic("kernel: shapes do not fit")
	}
}

// panelDepth rows of b stay in cache while the rows of a stream past them.
const panelDepth = 256

// product computes c += a·b, where a(i, k) is a[i·down + k·across].
func (s *set) product(c Matrix, a []float32, down, across int, b Matrix) {
	for k := 0; k < b.Rows; k += panelDepth {
		depth := min(panelDepth, b.Rows-k)
		for i := 0; i < c.Rows; {
			tiles, height := s.tiles, s.tileRows
			if c.Rows-i < height {
				tiles, height = s.rowTiles, 1
			}
			for j := 0; j < c.Stride; {
				blocks := min(len(tiles), (c.Stride-j)/Block)
				tiles[blocks-1](&c.Data[i*c.Stride+j], &a[i*down+k*across], &b.Data[k*b.Stride+j], depth, c.Stride, down, across, b.Stride)
				j += blocks * Block
			}
			i += height
		}
	}
}

// strips runs a sparse routine over as many columns at a time as the registers hold.
func strips(routines []sparseFunc, x []float32, table Matrix, index []int32, values []float32) {
	if len(index) == 0 {
		return
	}
	x, values = x[:table.Stride], values[:len(index)]
	for j := 0; j < len(x); {
		blocks := min(len(routines), (len(x)-j)/Block)
		routines[blocks-1](&x[j], &table.Data[j], &index[0], &values[0], len(index), blocks*Block, table.Stride)
		j += blocks * Block
	}
}
