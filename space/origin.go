package space

import (
	"math"
	"math/rand/v2"
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

const (
	// An origin has a centroid for each nodesPerCentroid nodes, within these bounds and the dimension. More would learn the sample's noise.
	nodesPerCentroid, leastCentroids, mostCentroids = 16, 4, 32
	kMeansSteps, pullSteps                          = 6, 4
	// The origin's weight against the present frame's is this many times the turnover. With less the frame lags behind.
	originPull = 100
	// A node that is no closer than this to any centroid is drawn to none, or a new community would take a dead one's place.
	leastPulledCosine = 0.3
)

// Origin is where a space's vectors lay when it began. It names no node, and so outlasts them all.
//
// References alone cannot hold a frame while nodes come and go. A node is recorded when it is new, and moves as it
// ages. The rotation undoes the part of that which all nodes share, and the next newcomers are recorded in the turned
// frame. So the frame turns at a steady rate, although the graph as a whole stays as it was. Local blocks drift too,
// since they are made of the ids of whoever is there.
type Origin struct {
	// Nodes and Edges are the sizes of the sample and of the graph.
	Nodes int `json:"nodes"`
	Edges int `json:"edges"`
	// Centroids are those of k-means on the global blocks. Each is the mean of its nodes, with each block at length 1.
	Centroids [][]float32 `json:"centroids"`
	// Nearness is that of the nodes which k-means did not see.
	Nearness float64 `json:"nearness"`
}

// blocks is some vectors, with a row for each in both matrices.
type blocks struct{ global, local kernel.Matrix }

// split gives zeros for a vector that is nil.
func split(vectors [][]float32, settings Settings) blocks {
	locals := make([][]float32, len(vectors))
	for i, vector := range vectors {
		locals[i] = vector[min(len(vector), settings.GlobalDim()):]
	}
	return blocks{dense.FromRows(vectors, settings.GlobalDim()), dense.FromRows(locals, settings.LocalDim)}
}

func (b blocks) slice(from, to int) blocks {
	return blocks{b.global.Slice(from, to), b.local.Slice(from, to)}
}

func (b blocks) joined() [][]float32 {
	vectors := make([][]float32, b.global.Rows)
	for i := range vectors {
		vectors[i] = slices.Concat(b.global.Row(i), b.local.Row(i))
	}
	return vectors
}

// newOrigin takes a random sample with each block at length 1. It returns nil if that is too small.
func newOrigin(workers pool.Pool, sample blocks, edges int) *Origin {
	k := min(mostCentroids, max(2*leastCentroids, sample.global.Cols), sample.global.Rows/nodesPerCentroid)
	if k < leastCentroids {
		return nil
	}
	seen := sample.global.Rows * 3 / 4
	sample, unseen := sample.slice(0, seen), sample.slice(seen, sample.global.Rows)
	var members kernel.Matrix
	centroids := sample.slice(0, k)
	for range kMeansSteps {
		members = assign(workers, sample.global, centroids.global, -1)
		centroids.global = dense.NormalizeRows(dense.Cross(workers, members, sample.global))
	}
	if sample.local.Cols > 0 {
		centroids.local = dense.NormalizeRows(dense.Cross(workers, members, sample.local))
	}
	o := &Origin{Nodes: seen + unseen.global.Rows, Edges: edges}
	o.Centroids = slices.DeleteFunc(centroids.joined(), func(centroid []float32) bool { return dense.Norm(centroid[:sample.global.Cols]) == 0 })
	if len(o.Centroids) == 0 {
		return nil
	}
	o.Nearness = o.nearnessOf(workers, unseen)
	return o
}

// assign returns a row for each direction, which is zero but for its nearest centroid. There it is by how much their
// cosine is above the least.
func assign(workers pool.Pool, directions, centroids kernel.Matrix, least float32) kernel.Matrix {
	members := dense.Mul(workers, directions, centroids.Transposed())
	for _, cosines := range dense.Rows(members) {
		highest := slices.Max(cosines)
		nearest := slices.Index(cosines, highest)
		clear(cosines)
		cosines[nearest] = max(0, highest-least)
	}
	return members
}

// pull returns a rotation for each block that brings a sample closer to where it belongs. That is a node's home if it
// has one, and otherwise the nearest centroid, by iterated closest points: so a community keeps its place whatever its
// size. Turnover is the share of the nodes that have left since the last pull.
func (o *Origin) pull(workers pool.Pool, sample blocks, homes [][]float32, settings Settings, turnover float64) (global, local [][]float32) {
	centroids, known := split(o.Centroids, settings), split(homes, settings)
	turn := func(directions, members, centroids, known kernel.Matrix) [][]float32 {
		targets := dense.Mul(workers, members, centroids)
		for i, home := range homes {
			if home != nil {
				copy(targets.Row(i), known.Row(i))
			}
		}
		dense.Scale(targets.Data, float32(originPull*turnover))
		dense.Add(targets, directions)
		return Rotation(dense.Rows(directions), dense.Rows(targets), directions.Cols, workers.Size())
	}
	dense.NormalizeRows(known.global)
	var members kernel.Matrix
	from, onto := centred(dense.Rows(sample.global)), centred(dense.Rows(centroids.global))
	for range pullSteps {
		members = assign(workers, rotated(workers, from, global), onto, leastPulledCosine)
		global = turn(sample.global, members, centroids.global, known.global)
	}
	if settings.LocalDim > 0 {
		local = turn(sample.local, members, centroids.local, known.local)
	}
	return global, local
}

// fit is 1 for a sample that lies as near to the centroids as the origin's own, and 0 for one in a random frame.
func (o *Origin) fit(workers pool.Pool, sample blocks) float64 {
	// Below this the origin had no structure that could be lost.
	const leastNearness = 0.1
	if o.Nearness < leastNearness {
		return 1
	}
	// Both a node and a centroid have a part that lasts, and their cosine is the product of the two.
	return math.Sqrt(min(1, max(0, o.nearnessOf(workers, sample)/o.Nearness)))
}

// nearnessOf returns the mean cosine from a node to the nearest centroid, less what it would be by chance.
func (o *Origin) nearnessOf(workers pool.Pool, sample blocks) float64 {
	nodes, centroids := centred(sample.joined()), centred(o.Centroids)
	scrambled := kernel.NewMatrix(centroids.Rows, centroids.Cols)
	for j, from := range rand.New(rand.NewPCG(1, 1)).Perm(centroids.Cols) {
		for i := range centroids.Rows {
			scrambled.Row(i)[j] = centroids.Row(i)[from] * float32(1-2*(j%2))
		}
	}
	return meanOfHighest(dense.Mul(workers, nodes, centroids.Transposed())) - meanOfHighest(dense.Mul(workers, nodes, scrambled.Transposed()))
}

// centred returns the directions of vectors from their mean, which says nothing about any of them.
func centred(vectors [][]float32) kernel.Matrix {
	m := dense.FromRows(vectors, len(vectors[0]))
	mean := make([]float32, m.Cols)
	for _, vector := range vectors {
		for j, value := range vector {
			mean[j] += value / float32(len(vectors))
		}
	}
	for _, row := range dense.Rows(m) {
		for j := range row {
			row[j] -= mean[j]
		}
	}
	return dense.NormalizeRows(m)
}

func meanOfHighest(m kernel.Matrix) (mean float64) {
	for _, row := range dense.Rows(m) {
		mean += float64(slices.Max(row)) / float64(m.Rows)
	}
	return mean
}

// rotated returns m itself for a rotation of nil.
func rotated(workers pool.Pool, m kernel.Matrix, rotation [][]float32) kernel.Matrix {
	if rotation == nil {
		return m
	}
	return dense.Mul(workers, m, dense.FromRows(rotation, m.Cols))
}
