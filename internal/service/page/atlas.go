package page

import (
	"math"
	"math/rand/v2"
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/service/publish"
)

const (
	mostLandmarks = 256
	// A vector is placed among this many landmarks.
	placeAmong = 24
	// What they leave unexplained of it moves it by about this much, so that a dense cluster is a cloud and not a dot.
	grain = 0.05
	// An atlas is drawn anew when the nodes have grown by this factor, or its fit has fallen to this share.
	outgrownAt, outwornAt = 1.5, 0.8
)

// point is a node's place on the map, from -1 to 1 each way.
type point struct {
	ID string  `json:"id"`
	X  float64 `json:"x"`
	Y  float64 `json:"y"`
}

// atlas is a fixed, continuous function from vectors to the plane, so a point moves only when its vector does.
// A few landmarks are laid out by t-SNE, and a vector lies at a weighted mean of those nearest to it in angle.
// A nil atlas puts everything at the centre.
type atlas struct {
	space     string
	mean      []float32     // of the unit vectors; what all share says nothing about any
	landmarks kernel.Matrix // a unit vector in each column
	places    []complex128  // less their own grain
	grain     []complex128  // a random projection
	nodes     int           // that it was drawn for
	fit       float64       // their mean cosine with the nearest landmark
}

// newAtlas draws an atlas for vectors in random order, keeping near to where they were before.
func newAtlas(sample []*publish.Vector, before []point) *atlas {
	a := &atlas{space: sample[0].Space, mean: make([]float32, len(sample[0].Values)), nodes: len(sample)}
	units := a.directions(sample)
	for i := range units.Rows {
		addScaled(a.mean, 1/float32(units.Rows), units.Row(i))
	}
	centres, owners := cluster(a.directions(sample), min(mostLandmarks, len(sample)))
	a.landmarks = centres.Transposed()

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
	a.places = layOut(dense.Mul(1, centres, a.landmarks), start)
	random := rand.New(rand.NewPCG(2, 2))
	for range a.mean {
		a.grain = append(a.grain, grain*complex(random.NormFloat64(), random.NormFloat64()))
	}
	for i, place := range a.places {
		a.places[i] = scaled(place, 1-2*grain) - a.grainOf(centres.Row(i))
	}
	_, a.fit = a.place(sample)
	return a
}

func (a *atlas) suits(sample []*publish.Vector, fit float64) bool {
	return a != nil && a.space == sample[0].Space && float64(len(sample)) < outgrownAt*float64(a.nodes) && fit >= outwornAt*a.fit
}

// place returns the points of some vectors, and how well the landmarks fit them.
func (a *atlas) place(all []*publish.Vector) (points []point, fit float64) {
	points = make([]point, len(all))
	for i, v := range all {
		points[i].ID = v.ID
	}
	if a == nil {
		return points, 0
	}
	directions := a.directions(all)
	cosines := dense.Mul(1, directions, a.landmarks)
	for i := range points {
		place := a.grainOf(directions.Row(i))
		near, weights := weighNearest(cosines.Row(i), placeAmong)
		for k, landmark := range near {
			place += scaled(a.places[landmark], weights[k])
		}
		points[i].X, points[i].Y = coordinate(real(place)), coordinate(imag(place))
		fit += float64(cosines.Row(i)[near[0]]) / float64(len(all))
	}
	return points, fit
}

func (a *atlas) grainOf(direction []float32) (shift complex128) {
	for i, x := range direction {
		shift += scaled(a.grain[i], float64(x))
	}
	return shift
}

// coordinate keeps no more digits than a screen can show.
func coordinate(x float64) float64 { return math.Round(min(max(x, -1), 1)*1e4) / 1e4 }

// weighNearest gives the k highest cosines weights that sum to 1. They fade to nothing at the next highest,
// so that nothing jumps when that one overtakes.
func weighNearest(cosines []float32, k int) (near []int, weights []float64) {
	best := top[int]{k + 1, make([]int, 0, k+1), make([]float64, 0, k+1)}
	for i, cosine := range cosines {
		best.offer(i, float64(cosine))
	}
	near, weights = best.items, best.scores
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

// directions returns the vectors as the atlas compares them, one a row.
func (a *atlas) directions(all []*publish.Vector) kernel.Matrix {
	rows := kernel.NewMatrix(len(all), len(a.mean))
	for i, v := range all {
		row := rows.Row(i)
		copy(row, v.Values)
		normalize(row)
		addScaled(row, -1, a.mean)
		normalize(row)
	}
	return rows
}

// cluster is spherical k-means from the first k rows. It returns the centres, and the centre of each row.
func cluster(rows kernel.Matrix, k int) (centres kernel.Matrix, owners []int) {
	const rounds = 4
	centres, owners = kernel.NewMatrix(k, rows.Cols), make([]int, rows.Rows)
	dense.Add(centres, rows.Slice(0, k))
	for range rounds {
		cosines := dense.Mul(1, rows, centres.Transposed())
		dense.Scale(centres.Data, 1e-3) // a centre that wins no row stays where it is
		for i := range owners {
			owners[i] = slices.Index(cosines.Row(i), slices.Max(cosines.Row(i)))
			addScaled(centres.Row(owners[i]), 1, rows.Row(i))
		}
		for i := range k {
			normalize(centres.Row(i))
		}
	}
	return centres, owners
}

func normalize(x []float32) {
	if norm := dense.Norm(x); norm > 1e-30 {
		dense.Scale(x, float32(1/norm))
	}
}

func addScaled(sum []float32, factor float32, x []float32) {
	for i := range sum {
		sum[i] += factor * x[i]
	}
}
