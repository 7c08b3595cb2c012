package eval

import (
	"math"
	"math/rand/v2"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/offline/oracle"
)

// The weights of the powers 0 to 3: of the adjacency matrix for links, and of the transition matrix for features.
var (
	randNELinkWeights    = []float32{1, 0.1, 0.01, 0.001}
	randNEFeatureWeights = []float32{1, 1e2, 1e4, 1e5}
)

// randNE projects a polynomial of the graph's matrix onto random orthogonal directions, one power at a time.
// It ignores the direction of edges, and a node's vector serves on both sides of a link.
func (ev *evaluation) randNE() model {
	g, random := ev.graph, rand.New(rand.NewPCG(ev.Seed, 7))
	power := kernel.NewMatrix(g.Len(), ev.options.Tree.Dim)
	for node := range power.Rows {
		for j := range power.Cols {
			power.Row(node)[j] = float32(random.NormFloat64())
		}
	}
	power = dense.Orthonormal(ev.pool, power)
	embed := func(weights []float32, average bool) (sources, targets Vectors) {
		// Horner's rule needs only the projection and one sum.
		sum := kernel.NewMatrix(power.Rows, power.Cols)
		for _, weight := range slices.Backward(weights) {
			sum = ev.sumNeighbours(sum, average)
			for k, value := range power.Data {
				sum.Data[k] += weight * value
			}
		}
		sources, targets = Vectors{}, Vectors{}
		for _, node := range ev.nodesOf(ev.ids()) {
			targets[g.Name(node)] = sum.Row(int(node))
		}
		for _, id := range ev.tracked {
			sources[id] = targets[id]
		}
		return sources, targets
	}
	m := ev.dotProductModel(embed(randNELinkWeights, false))
	m.vectors = nil
	if ev.options.Labels != nil {
		m.vectors, _ = embed(randNEFeatureWeights, true)
	}
	return m
}

func (ev *evaluation) sumNeighbours(m kernel.Matrix, average bool) kernel.Matrix {
	g, result := ev.graph, kernel.NewMatrix(m.Rows, m.Cols)
	directions := g.Directions()
	ev.pool.Ranges(m.Rows, 1024, func(_, from, to int) {
		var shares []float32
		for node := graph.Node(from); int(node) < to; node++ {
			share := float32(1)
			if average {
				share /= float32(g.Degree(node))
			}
			for _, direction := range directions {
				heads := g.Arcs(direction, node).Heads
				shares = shares[:0]
				for range heads {
					shares = append(shares, share)
				}
				kernel.Gather(result.Row(int(node)), m, heads, shares)
			}
		}
	})
	return result
}

// frede factors the proximity matrix through a Frequent Directions sketch of its rows.
func (ev *evaluation) frede() model {
	m, dim := ev.matrix(), ev.options.Tree.Dim
	sketch, values := ev.frequentDirections(m, dim)
	// The sketch is V·Σ. The targets are V·Σ^(1/2), and a source is its row times V·Σ^(−1/2).
	sources, targets := Vectors{}, Vectors{}
	rescale := func(vector []float32, power float64) []float32 {
		for j, value := range values {
			vector[j] *= float32(math.Pow(value, power))
		}
		return vector
	}
	for row, id := range m.RowIDs {
		vector := kernel.NewMatrix(1, dim).Row(0)
		kernel.Gather(vector, sketch, m.Cols[row], m.Values[row])
		sources[id] = rescale(vector, -1.5)
	}
	for col, id := range m.ColIDs {
		targets[id] = rescale(sketch.Row(col), -0.5)
	}
	return ev.dotProductModel(sources, targets)
}

// frequentDirections returns a sketch of dim rows as the columns of a matrix, and their lengths as far as those are
// above 0. Each round stacks dim more rows of m under the sketch, and shrinks the whole by its first dropped value.
func (ev *evaluation) frequentDirections(m *oracle.Matrix, dim int) (sketch kernel.Matrix, values []float64) {
	sketch = kernel.NewMatrix(len(m.ColIDs), dim)
	next, entries := kernel.NewMatrix(len(m.ColIDs), dim), make([]float32, len(m.ColIDs))
	for first := 0; first < len(m.RowIDs); first += dim {
		cols, rows := m.Cols[first:min(first+dim, len(m.RowIDs))], m.Values[first:]
		gram := kernel.NewMatrix(dim+len(cols), dim+len(cols))
		for j, value := range values {
			gram.Row(j)[j] = float32(value * value)
		}
		for i := range cols {
			products := kernel.NewMatrix(1, dim).Row(0)
			kernel.Gather(products, sketch, cols[i], rows[i])
			for j, product := range products {
				gram.Row(j)[dim+i] = product
			}
			sparseProducts(gram.Row(dim + i)[dim+i:], cols[i:], rows[i:], entries)
		}

		spectrum := dense.NewSpectrum(gram)
		mix, shrink := spectrum.Scaled(dim, 0), 0.0
		if len(spectrum.Values) > dim {
			shrink = spectrum.Values[dim]
		}
		values = nil
		for j, value := range spectrum.Values[:min(dim, len(spectrum.Values))] {
			left := math.Sqrt(value*value - shrink*shrink)
			if left > 0 {
				values = append(values, left)
			}
			for i := range mix.Rows {
				mix.Row(i)[j] *= float32(left / value)
			}
		}
		clear(next.Data)
		dense.MulAdd(ev.pool, next, sketch, mix.Slice(0, dim))
		for i := range cols {
			kernel.Scatter(next, mix.Row(dim+i), cols[i], rows[i])
		}
		sketch, next = next, sketch
	}
	return sketch, values
}

// sparseProducts multiplies the first of some sparse rows by each. entries has a zero for each column.
func sparseProducts(products []float32, cols [][]int32, values [][]float32, entries []float32) {
	for k, col := range cols[0] {
		entries[col] = values[0][k]
	}
	for i := range cols {
		var sum float64
		for k, col := range cols[i] {
			sum += float64(entries[col] * values[i][k])
		}
		products[i] = float32(sum)
	}
	for _, col := range cols[0] {
		entries[col] = 0
	}
}
