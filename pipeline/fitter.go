package pipeline

import (
	"math"
	"math/rand/v2"
	"slices"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/space"
)

const (
	// A leader takes a new basis once the matrix has moved by this share of DRIFT. A follower waits longer, for that one.
	leaderDrift, followerDrift = 0.8, 1.6
	// Another engine's basis is of use if this share of the landmarks are the same.
	leastOverlap = 0.8
	// sharedVectors of the landmarks are enough to turn a shared basis as its maker had it.
	sharedVectors = 4096
	// roundOff is how far the same basis may be from itself, when made from a fresh push and 16-bit weights.
	roundOff = 0.1
)

// fitter gives the landmarks a new basis when they need one: the one in the space if that fits, or else their own.
type fitter struct {
	landmarks *landmarks
	projector *projector
	space     *spaceKeeper
	options   factor.Options

	inherited float64 // how far the graph had drifted from a shared basis when that was adopted
}

func (f *fitter) drift() float64 { return min(1, math.Hypot(f.inherited, f.landmarks.tree.Drift())) }

func (f *fitter) driftLimit() float64 {
	if f.space.role == Leader {
		return leaderDrift * f.options.Drift
	}
	return followerDrift * f.options.Drift
}

// refresh reports whether there is a new basis.
func (f *fitter) refresh(w *window, regions *newRegions) bool {
	l, k := f.landmarks, f.space
	due := l.outdated || k.needsAlignment() || f.drift() > f.driftLimit() || k.role == Leader && regions.needBasis(l.subset.tracked)
	tryShared := k.newBasis || due && k.role == Follower
	k.newBasis = false
	if tryShared && f.adopt(w, k.current.Basis) {
		return true
	}
	if !due && !tryShared {
		return false
	}

	l.addExtra(regions.nodes())
	l.outdated = l.outdated || l.sampleIsOld()
	if !l.outdated && l.pending {
		l.update(w)
	}
	if l.outdated {
		stop := w.time("push")
		l.choose((*sampler).chooseAnew)
		stop()
	}
	f.fitOwn(w)
	return true
}

// fitOwn runs Tree-SVD, rotates the result onto the space's references, and leaves the basis there for others.
func (f *fitter) fitOwn(w *window) {
	l, k := f.landmarks, f.space
	stop := w.time("factor")
	fit := l.tree.Fit()
	w.stats.LeavesRefactored = fit.Refactored
	stop()

	defer w.time("align")()
	f.scale(fit)
	nodes := l.ranked()
	if rotation := k.align(f.embedding(fit, nodes, w.bothWays)); rotation != nil {
		fit.Rotate(rotation)
	}
	l.tree.Use(fit)
	f.inherited = 0
	if k.role == Leader && !k.frozen && len(nodes) > 0 {
		k.current = k.current.WithBasis(f.share(nodes))
	}
}

// scale gives the vectors the length that they would have if every tracked node were a landmark, so that it does not
// depend on the sample's size. Length falls with the fourth root of the number of rows.
func (f *fitter) scale(fit *factor.Fit) {
	if l := f.landmarks; l.count > 0 && l.count < l.subset.tracked {
		fit.Scale(float32(math.Pow(float64(l.count)/float64(l.subset.tracked), 0.25)))
	}
}

func (f *fitter) embedding(fit *factor.Fit, nodes []graph.Node, bothWays bool) *space.Embedding {
	g := f.landmarks.graph
	e := newEmbedding(g, nodes, func(node graph.Node) []float32 { return fit.Vector(f.landmarks.rowOf[node]) }, g.Has,
		func(nodes []graph.Node) [][]float32 { return f.projector.vectors(nodes, f.options.Dim, fit.Project) })
	e.Edges, e.BothWays, e.Workers = g.Edges(), bothWays, f.options.Workers
	return e
}

// newEmbedding names the nodes for package space.
func newEmbedding(g *graph.Graph, atHand []graph.Node, vector func(graph.Node) []float32, has func(graph.Node) bool,
	compute func([]graph.Node) [][]float32,
) *space.Embedding {
	e := &space.Embedding{
		Has: func(id string) bool {
			node, found := g.Find(id)
			return found && has(node)
		},
		Compute: func(ids []string) [][]float32 {
			nodes := make([]graph.Node, len(ids))
			for i, id := range ids {
				nodes[i], _ = g.Find(id)
			}
			return compute(nodes)
		},
	}
	for _, node := range atHand {
		e.IDs, e.Vectors = append(e.IDs, g.Name(node)), append(e.Vectors, vector(node))
	}
	return e
}

// share describes the basis in use for other engines.
func (f *fitter) share(nodes []graph.Node) *space.Basis {
	l := f.landmarks
	shared, weights := &space.Basis{Revision: rand.Int64N(1 << 53), Edges: l.graph.Edges(), Sample: l.sample}, l.tree.Basis().Weights(f.options.Workers)
	for i, node := range nodes {
		shared.Landmarks = append(shared.Landmarks, l.graph.Name(node))
		shared.Weights = append(shared.Weights, weights[l.rowOf[node]])
		if i < sharedVectors {
			shared.Vectors = append(shared.Vectors, slices.Clone(l.tree.Vector(l.rowOf[node])))
		}
	}
	return shared
}

// adopt makes the basis that another engine shared, unless the landmarks or the graph have changed too much since.
func (f *fitter) adopt(w *window, shared *space.Basis) bool {
	l, k := f.landmarks, f.space
	if shared == nil || k.current.BothWays != w.bothWays {
		return false
	}
	var nodes []graph.Node
	for node := range l.subset.trackedNodes() {
		if l.inSample(&shared.Sample, node) {
			nodes = append(nodes, node)
		}
	}
	common := len(l.find(shared.Landmarks))
	if float64(common) < leastOverlap*float64(max(1, len(nodes), len(shared.Landmarks))) {
		return false
	}
	stop := w.time("push")
	l.choose(func(s *sampler) { s.chooseAgain(shared.Sample, nodes) })
	stop()

	defer w.time("factor")()
	weights, wanted := make([][]float32, len(l.nodes)), make([][]float32, len(l.nodes))
	for i, id := range shared.Landmarks {
		if node, found := l.graph.Find(id); found && l.alive.has(node) {
			weights[l.rowOf[node]] = shared.Weights[i]
			if i < len(shared.Vectors) {
				wanted[l.rowOf[node]] = shared.Vectors[i]
			}
		}
	}
	fit := l.tree.Refit(weights)
	distance := f.turnOnto(fit, wanted)
	if distance > max(roundOff, f.driftLimit()) {
		return false
	}
	l.tree.Use(fit)
	f.inherited, k.aligned = min(distance, f.driftLimit()), true
	a := k.current.Align(f.embedding(fit, l.ranked(), w.bothWays))
	k.fit, k.lost = a.Fit, nil
	return true
}

// turnOnto scales and rotates a fit to the wanted vectors of its rows, and returns how far from them it then is, as
// a share of their norm.
func (f *fitter) turnOnto(fit *factor.Fit, wanted [][]float32) (distance float64) {
	vectors := make([][]float32, len(wanted))
	var norm float64
	for row := range wanted {
		if wanted[row] != nil {
			vectors[row] = fit.Vector(row)
			norm = math.Hypot(norm, dense.Norm(wanted[row]))
		}
	}
	rotation := space.Rotation(vectors, wanted, f.options.Dim, f.options.Workers)
	if rotation == nil {
		return 1
	}
	f.scale(fit)
	fit.Rotate(rotation)
	var squares float64
	for row := range wanted {
		for j, value := range wanted[row] {
			off := float64(fit.Vector(row)[j] - value)
			squares += off * off
		}
	}
	return math.Sqrt(squares) / norm
}
