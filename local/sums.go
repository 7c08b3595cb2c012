package local

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
)

// run edges are summed at a time, so that a hub needs no more scratch memory than any other node.
const run = 128

// Scratch is what one goroutine needs to read a table. Its size does not depend on the graph's.
type Scratch struct {
	table   *Table
	sum     []float32
	weights [run]float32
	hashes  kernel.Int8Matrix
}

// NewScratch returns scratch memory for one goroutine.
func (t *Table) NewScratch() *Scratch {
	return &Scratch{table: t, sum: make([]float32, kernel.Pad(t.dim)), hashes: kernel.NewInt8Matrix(run, t.dim)}
}

// gatherFunc adds to sum a row for each of the nodes, times its weight.
type gatherFunc func(sum []float32, nodes []graph.Node, weights []float32)

// sumOverEdges leaves in s.sum what gather makes of a node's edges. Their weights are divided by the largest, which
// it returns, so that they fit a float32. It is the only reader of the graph's edges.
func (s *Scratch) sumOverEdges(node graph.Node, gather gatherFunc) (largest float64) {
	g := s.table.graph
	sides := []graph.Arcs{g.Arcs(graph.Out, node), {}}
	if g.Directed() {
		sides[1] = g.Arcs(graph.In, node)
	}
	for _, arcs := range sides {
		largest = max(largest, largestWeight(arcs))
	}
	clear(s.sum)
	for _, arcs := range sides {
		for first := 0; first < len(arcs.Heads); first += run {
			heads := arcs.Heads[first:min(len(arcs.Heads), first+run)]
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

var ones, firstRows = slices.Repeat([]float32{1}, run), dense.Indexes(run)

func largestWeight(arcs graph.Arcs) (largest float64) {
	if !arcs.Weighted() {
		return float64(min(1, len(arcs.Heads)))
	}
	for i := range arcs.Heads {
		largest = max(largest, arcs.Weight(i))
	}
	return largest
}

// renewA sums R, which gatherR gives, over a node's edges. It counts the degree as (Σw)²/Σw², so that an edge of
// next to no weight changes nothing.
func (s *Scratch) renewA(node graph.Node, gatherR gatherFunc) {
	var total, squares float64
	largest := s.sumOverEdges(node, func(sum []float32, heads []graph.Node, weights []float32) {
		for _, weight := range weights {
			total, squares = total+float64(weight), squares+float64(weight*weight)
		}
		gatherR(sum, heads, weights)
	})
	t := s.table
	t.damping[node] = float32(math.Sqrt(squares) / max(1, total))
	if h := t.hubs[node]; h != nil {
		*h = hub{sumR: slices.Clone(s.sum[:t.dim]), largest: largest, total: total}
	}
	t.store(t.a, node, s.sum[:t.dim])
}

// dampedSum returns the sum of a table's rows over a node's edges. A neighbour of many says less about each.
func (s *Scratch) dampedSum(node graph.Node, rows kernel.Int8Matrix) []float32 {
	damping := s.table.damping
	s.sumOverEdges(node, func(sum []float32, heads []graph.Node, weights []float32) {
		for i, head := range heads {
			weights[i] *= damping[head]
		}
		rows.Gather(sum, heads, weights)
	})
	return s.sum[:s.table.dim]
}

// gatherHashes is the gatherFunc of R.
func (s *Scratch) gatherHashes(sum []float32, nodes []graph.Node, weights []float32) {
	for i, node := range nodes {
		hashInto(s.hashes.Row(i)[:s.table.dim], s.table.graph.Name(node))
	}
	s.hashes.Gather(sum, firstRows[:len(nodes)], weights)
}

// hash returns R of a node.
func (s *Scratch) hash(node graph.Node) []float32 {
	clear(s.sum)
	s.gatherHashes(s.sum, []graph.Node{node}, ones)
	return s.sum[:s.table.dim]
}

// hashInto sets row to R of an id. It is part of every space with a local block, and so must never change.
func hashInto(row []int8, id string) {
	state := xxhash.Sum64String(id)
	for len(row) > 0 {
		// SplitMix64. The hash's own bits would not do: it also picks landmarks, whose top bits are all 0.
		state += 0x9E3779B97F4A7C15
		bits := (state ^ state>>30) * 0xBF58476D1CE4E5B9
		bits = (bits ^ bits>>27) * 0x94D049BB133111EB
		bits ^= bits >> 31
		for i := 0; i < 8 && len(row) > 0; i, bits = i+1, bits>>8 {
			row = row[copy(row, signs[uint8(bits)][:]):]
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

// store rounds a sum's direction into a node's row. A typical value is 28, so that hardly any is cut off at 127.
func (t *Table) store(rows kernel.Int8Matrix, node graph.Node, sum []float32) {
	const typical = 28
	setLength(sum, typical*math.Sqrt(float64(t.dim)))
	row := rows.Row(int(node))[:len(sum)]
	for j, value := range sum {
		row[j] = int8(max(1, min(255, int32(value+128.5))) - 128)
	}
}

// setLength reports false for a vector of zeros, which it leaves.
func setLength(vector []float32, length float64) bool {
	norm := dense.Norm(vector)
	if norm < 1e-20 {
		clear(vector)
		return false
	}
	dense.Scale(vector, float32(length/norm))
	return true
}
