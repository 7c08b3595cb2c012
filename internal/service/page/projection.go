package page

import (
	"math"
	"math/rand/v2"
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/vectors"
)

const (
	maxAnchors = 256
	// A vector is placed among this many anchors.
	placeAmong = 24
	// What they leave unexplained of it moves it by about this much, so that a dense cluster is a cloud and not a dot.
	jitter = 0.05
	// A projection is drawn anew when the nodes have grown by this factor, or its fit has fallen to this share.
	maxGrowth, minFit = 1.5, 0.8
)

// point is a node's place on the map, from -1 to 1 each way.
type point struct {
	ID string  `json:"id"`
	X  float64 `json:"x"`
	Y  float64 `json:"y"`
}

// projection2D is a fixed, continuous function from vectors to the plane, so a point moves only when its vector does.
// A few anchors are laid out by t-SNE, and a vector lies at a weighted mean of those nearest to it in angle.
// A nil projection, or one of another space, puts everything at the centre.
type projection2D struct {
	space   string
	mean    []float32     // of the unit vectors; what all share says nothing about any
	anchors kernel.Matrix // a unit vector in each column
	places  []complex128  // less their own jitter
	jitter  []complex128  // a random projection
	nodes   int           // that it was drawn for
	fit     float64       // their mean cosine with the nearest anchor
}

// newProjection2D draws a projection for vectors in random order, keeping near to where they were before.
func newProjection2D(sample []*vectors.Vector, before []point) *projection2D {
	m := &projection2D{space: sample[0].Space, mean: make([]float32, len(sample[0].Values)), nodes: len(sample)}
	units := m.directions(sample)
	for i := range units.Rows {
		addScaled(m.mean, 1/float32(units.Rows), units.Row(i))
	}
	centres, owners := cluster(m.directions(sample), min(maxAnchors, len(sample)))
	m.anchors = centres.Transposed()

	was := make(map[string]complex128, len(before))
	for _, p := range before {
		was[p.ID] = complex(p.X, p.Y)
	}
	start, known := make([]complex128, centres.Rows), make([]complex128, centres.Rows)
	for i, v := range sample {
		if place, ok := was[v.ID]; ok {
			known[owners[i]]++
			start[owners[i]] += (place - start[owners[i]]) / known[owners[i]]
		}
	}
	m.places = layOut(dense.Mul(pool.Alone(), centres, m.anchors), start)
	random := rand.New(rand.NewPCG(2, 2))
	for range m.mean {
		m.jitter = append(m.jitter, jitter*complex(random.NormFloat64(), random.NormFloat64()))
	}
	for i, place := range m.places {
		m.places[i] = scaled(place, 1-2*jitter) - m.jitterOf(centres.Row(i))
	}
	_, m.fit = m.place(sample)
	return m
}

// isFor reports that the projection was made for a vector's space.
func (m *projection2D) isFor(v *vectors.Vector) bool { return m != nil && m.space == v.Space }

func (m *projection2D) stillFits(sample []*vectors.Vector, fit float64) bool {
	return m.isFor(sample[0]) && float64(len(sample)) < maxGrowth*float64(m.nodes) && fit >= minFit*m.fit
}

// place returns the points of some vectors, and how well the anchors fit them.
func (m *projection2D) place(all []*vectors.Vector) (points []point, fit float64) {
	points = make([]point, len(all))
	for i, v := range all {
		points[i].ID = v.ID
	}
	if !m.isFor(all[0]) {
		return points, 0
	}
	directions := m.directions(all)
	cosines := dense.Mul(pool.Alone(), directions, m.anchors)
	for i := range points {
		place := m.jitterOf(directions.Row(i))
		near, weights := weighNearest(cosines.Row(i), placeAmong)
		for k, anchor := range near {
			place += scaled(m.places[anchor], weights[k])
		}
		points[i].X, points[i].Y = coordinate(real(place)), coordinate(imag(place))
		fit += float64(cosines.Row(i)[near[0]]) / float64(len(all))
	}
	return points, fit
}

func (m *projection2D) placeOne(v *vectors.Vector) point {
	points, _ := m.place([]*vectors.Vector{v})
	return points[0]
}

func (m *projection2D) jitterOf(direction []float32) (shift complex128) {
	for i, x := range direction {
		shift += scaled(m.jitter[i], float64(x))
	}
	return shift
}

// coordinate keeps no more digits than a screen can show.
func coordinate(x float64) float64 { return math.Round(min(max(x, -1), 1)*1e4) / 1e4 }

// weighNearest gives the k highest cosines weights that sum to 1. They fade to nothing at the next highest,
// so that nothing jumps when that one overtakes.
func weighNearest(cosines []float32, k int) (near []int, weights []float64) {
	best := topk.New[int, float32](k + 1)
	for i, cosine := range cosines {
		best.Add(i, cosine)
	}
	for _, item := range best.Sorted() {
		near = append(near, item.Key)
		weights = append(weights, float64(item.Score))
	}
	floor, sum := weights[len(weights)-1], 0.0
	for i, cosine := range weights {
		lead := cosine - floor + 1e-6
		weights[i] = lead * lead * lead * lead
		sum += weights[i]
	}
	for i := range weights {
		weights[i] /= sum
	}
	return near, weights
}

// directions returns the vectors as the projection compares them, one a row.
func (m *projection2D) directions(all []*vectors.Vector) kernel.Matrix {
	rows := kernel.NewMatrix(len(all), len(m.mean))
	for i, v := range all {
		row := rows.Row(i)
		copy(row, v.Values)
		dense.Normalize(row)
		addScaled(row, -1, m.mean)
		dense.Normalize(row)
	}
	return rows
}

// cluster is spherical k-means from the first k rows. It returns the centres, and the centre of each row.
func cluster(rows kernel.Matrix, k int) (centres kernel.Matrix, owners []int) {
	const rounds = 4
	centres, owners = kernel.NewMatrix(k, rows.Cols), make([]int, rows.Rows)
	dense.Add(centres, rows.Slice(0, k))
	for range rounds {
		cosines := dense.Mul(pool.Alone(), rows, centres.Transposed())
		dense.Scale(centres.Data, 1e-3) // a centre that wins no row stays where it is
		for i := range owners {
			owners[i] = slices.Index(cosines.Row(i), slices.Max(cosines.Row(i)))
			addScaled(centres.Row(owners[i]), 1, rows.Row(i))
		}
		for i := range k {
			dense.Normalize(centres.Row(i))
		}
	}
	return centres, owners
}

func addScaled(sum []float32, factor float32, x []float32) {
	for i := range sum {
		sum[i] += factor * x[i]
	}
}
