package local

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
)

// A row of A or B ends in its node's damping, 1/√degree, which then costs no cache miss of its own.
const dampingBytes = 4

// rowBytes keeps a row from lying across more lines of the cache than it must.
func rowBytes(dim int) int {
	return min(1<<bits.Len(uint(kernel.Pad(dim+dampingBytes)-1)), (dim+dampingBytes+63)/64*64)
}

func newRows(count, dim int) kernel.Int8Matrix { return kernel.NewInt8Matrix(count, rowBytes(dim)) }

func damping(rows kernel.Int8Matrix, node graph.Node) *float32 {
	row := rows.Row(int(node))
	return (*float32)(unsafe.Pointer(&row[len(row)-dampingBytes]))
}

// scratch is what one goroutine needs for sums. Its size does not depend on the graph's, since it takes a node's edges
// a batch at a time.
type scratch struct {
	view    *graph.View
	dim     int
	sum     []float32
	weights [batch]float32
	rows    kernel.Int8Matrix
	seeds   [batch]uint64
}

func (t *Table) borrow(view *graph.View) *scratch {
	s, found := t.idle.Get().(*scratch)
	if dim := t.options.Dim; !found {
		s = &scratch{dim: dim, sum: make([]float32, rowBytes(dim)), rows: newRows(batch, dim)}
	}
	s.view = view
	return s
}

func (t *Table) release(s *scratch) {
	s.view = nil
	t.idle.Put(s)
}

// result is the sum without its padding.
func (s *scratch) result() []float32 { return s.sum[:s.dim] }

// gatherFunc adds to sum a row for each of the nodes, times its weight.
type gatherFunc func(sum []float32, nodes []graph.Node, weights []float32)

// sumOverEdges leaves in s.sum what gather makes of a node's edges. Their weights are divided by the largest, which
// it returns, so that they fit a float32. It is the only reader of the graph's edges.
func (s *scratch) sumOverEdges(node graph.Node, gather gatherFunc) (largest float64) {
	g := s.view
	sides := []graph.Arcs{g.Arcs(graph.Out, node), {}}
	if g.Directed() {
		sides[1] = g.Arcs(graph.In, node)
	}
	for _, arcs := range sides {
		largest = max(largest, largestWeight(arcs))
	}
	clear(s.sum)
	for _, arcs := range sides {
		for first := 0; first < len(arcs.Heads); first += batch {
			heads := arcs.Heads[first:min(len(arcs.Heads), first+batch)]
			weights := s.weights[:len(heads)]
			if largest == 1 && !arcs.Weighted() {
				copy(weights, ones)
			} else {
				for i := range weights {
					weights[i] = float32(arcs.Weight(first+i) / largest)
				}
			}
			gather(s.sum, heads, weights)
		}
	}
	return largest
}

var ones, firstRows = slices.Repeat([]float32{1}, batch), dense.Indexes(batch)

func largestWeight(arcs graph.Arcs) (largest float64) {
	if !arcs.Weighted() {
		return float64(min(1, len(arcs.Heads)))
	}
	for i := range arcs.Heads {
		largest = max(largest, arcs.Weight(i))
	}
	return largest
}

// dampedSum is sumOverEdges of a table's rows. A neighbour of many says less about each.
func (s *scratch) dampedSum(node graph.Node, rows kernel.Int8Matrix) (largest float64) {
	return s.sumOverEdges(node, func(sum []float32, heads []graph.Node, weights []float32) {
		for i, head := range heads {
			weights[i] *= *damping(rows, head)
		}
		rows.Gather(sum, heads, weights)
	})
}

// gatherR adds R of each node to sum, times its weight.
func (s *scratch) gatherR(sum []float32, nodes []graph.Node, weights []float32, seeds []uint64) {
	for i, node := range nodes { // a loop of its own, whose cache misses overlap
		s.seeds[i] = seeds[node]
	}
	for i, seed := range s.seeds[:len(nodes)] {
		drawInto(s.rows.Row(i), seed)
	}
	s.rows.Gather(sum, firstRows[:len(nodes)], weights)
}

// drawR returns R of one node.
func (s *scratch) drawR(seed uint64) []float32 {
	clear(s.sum)
	s.gatherR(s.sum, firstRows[:1], ones, []uint64{seed})
	return s.result()
}

// drawInto sets a row, with its padding, to R of an id's hash. Every space with a local block rests on it, so it must
// never change.
func drawInto(row []int8, state uint64) {
	for len(row) > 0 {
		// SplitMix64. The hash's own bits would not do: it also picks landmarks, whose top bits are all 0.
		state += 0x9E3779B97F4A7C15
		bits := (state ^ state>>30) * 0xBF58476D1CE4E5B9
		bits = (bits ^ bits>>27) * 0x94D049BB133111EB
		bits ^= bits >> 31
		for i := 0; i < 8 && len(row) > 0; i, bits = i+1, bits>>8 {
			*(*[8]int8)(row), row = signs[uint8(bits)], row[8:]
		}
	}
}

// signs has 1 for each bit of a byte that is set, and −1 for the others, the lowest first.
var signs = func() (signs [256][8]int8) {
	for bits := range signs {
		for j := range 8 {
			signs[bits][j] = int8(2*(bits>>j&1) - 1)
		}
	}
	return signs
}()

// round stores a sum's direction in a row. A typical value is 28, so that hardly any is cut off at 127.
func round(row []int8, sum []float32) {
	const typical = 28
	scale := typical * float32(math.Sqrt(float64(len(sum)))) * inverseNorm(sum)
	for j, value := range sum {
		row[j] = int8(max(1, min(255, int32(scale*value+128.5))) - 128)
	}
}

// inverseNorm is 0 for a vector of about zero.
func inverseNorm(vector []float32) float32 {
	if norm := dense.Norm(vector); norm > 1e-20 {
		return float32(1 / norm)
	}
	return 0
}
