package pipeline

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/ppr"
	"example.com/treeline/projection"
	"example.com/treeline/space"
)

const (
	// sharedVectors of the landmarks are enough to turn a shared basis as its maker had it.
	sharedVectors = 4096
	// roundOff is how far the same basis may be from itself, when made from a fresh push and 16-bit weights.
	roundOff = 0.1
)

// draft is a basis in the making. It reads only a view and copies, so it can run beside the engine.
type draft struct {
	job      *factor.Job
	options  factor.Options
	space    spaceKeeper
	shared   *space.Basis // the one to make again, or nil to run Tree-SVD
	sample   space.Sample
	ids      []string // of the landmarks, the lowest rank first
	rows     []int    // theirs
	rowCount int
	blocks   [][]float32 // the local ones, of the first landmarks

	edges               int
	bothWays            bool
	scale, mostDistance float64
	walks               *ppr.Walks // for the references that are no landmarks
	background          bool

	fit               *factor.Fit // nil if the shared basis did not fit
	distance          float64     // from the shared vectors, as a share of their norm
	fitting, aligning time.Duration
}

func (d *draft) run() *draft {
	start := time.Now()
	if d.shared == nil {
		d.runTreeSVD()
	} else {
		d.makeShared()
	}
	if d.fit != nil && d.background {
		d.fit.Basis().Prepare()
	}
	d.job, d.fitting = nil, time.Since(start)-d.aligning
	return d
}

// runTreeSVD rotates its result onto the space's references, and leaves the basis there for other engines.
func (d *draft) runTreeSVD() {
	d.fit = d.job.Fit()
	defer func(start time.Time) { d.aligning = time.Since(start) }(time.Now())
	if d.scale != 1 {
		d.fit.Scale(float32(d.scale))
	}
	d.align()
	if d.space.role != Leader || d.space.alone || len(d.ids) == 0 {
		return
	}
	basis := &space.Basis{Revision: rand.Int64N(1 << 53), Edges: d.edges, Time: d.space.time, Landmarks: d.ids, Sample: d.sample}
	weights := d.fit.Basis().Weights(d.options.Workers)
	for i, row := range d.rows {
		basis.Weights = append(basis.Weights, weights[row])
		if i < sharedVectors {
			basis.Vectors = append(basis.Vectors, slices.Clone(d.fit.Vector(row)))
		}
	}
	d.space.current = d.space.current.WithBasis(basis)
}

// makeShared makes the basis that another engine shared, unless the graph has changed too much since.
func (d *draft) makeShared() {
	rowOf := make(map[string]int, len(d.ids))
	for i, id := range d.ids {
		rowOf[id] = d.rows[i]
	}
	weights, wanted := make([][]float32, d.rowCount), make([][]float32, d.rowCount)
	for i, id := range d.shared.Landmarks {
		if row, found := rowOf[id]; found {
			weights[row] = d.shared.Weights[i]
			if i < len(d.shared.Vectors) {
				wanted[row] = d.shared.Vectors[i]
			}
		}
	}
	fit := d.job.Refit(weights)
	fit.Scale(float32(d.scale))
	d.distance = d.turnOnto(fit, wanted)
	if d.distance <= max(roundOff, d.mostDistance) {
		d.fit = fit
		d.space.fit, d.space.lost, d.space.aligned = d.space.current.Align(d.embedding(fit)).Fit, nil, true
	}
}

// turnOnto rotates a fit onto the wanted vectors of its rows, and returns how far from them it then is.
func (d *draft) turnOnto(fit *factor.Fit, wanted [][]float32) (distance float64) {
	vectors := make([][]float32, len(wanted))
	for row := range wanted {
		vectors[row] = fit.Vector(row)
	}
	rotation := space.Rotation(vectors, wanted, d.options.Dim, d.options.Workers.Size())
	if rotation == nil {
		return math.Inf(1)
	}
	fit.Rotate(rotation)
	var norm, squares float64
	for row := range wanted {
		norm = math.Hypot(norm, dense.Norm(wanted[row]))
		for j, value := range wanted[row] {
			off := float64(fit.Vector(row)[j] - value)
			squares += off * off
		}
	}
	return math.Sqrt(squares) / norm
}

// embedding is what a space aligns: the landmarks' vectors, and the means to compute others.
func (d *draft) embedding(fit *factor.Fit) *space.Embedding {
	e := &space.Embedding{
		IDs: d.ids, LocalBlocks: d.blocks, Edges: d.edges, BothWays: d.bothWays, Workers: d.options.Workers.Size(),
		Has: func(id string) bool {
			_, found := d.walks.View().Find(id)
			return found
		},
		Compute: func(ids []string) [][]float32 {
			return projection.OnBasis(d.options.Workers, d.walks, findAll(d.walks.View(), ids), fit.Basis(), d.options.Dim)
		},
	}
	for _, row := range d.rows {
		e.Vectors = append(e.Vectors, fit.Vector(row))
	}
	return e
}
