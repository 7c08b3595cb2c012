package pipeline

import (
	"math"
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/ppr"
	"example.com/treeline/space"
)

const (
	// A leader takes a new basis once the matrix has moved by DRIFT. A follower waits this much longer, for that one.
	followerDrift = 1.6
	// Another engine's basis is of use if this share of the landmarks are the same.
	leastOverlap = 0.8
	// A matrix with fewer entries is fitted too quickly to be worth doing in the background.
	backgroundEntries = 1 << 20
)

// basisState is where the next basis stands. The one in use serves in all of these.
type basisState int

const (
	basisCurrent basisState = iota // none is needed
	basisDue                       // the next Step begins one
	basisFitting                   // a draft runs in the background
	basisFitted                    // the next Step puts the draft to use
)

// fitter gives the landmarks a new basis when they need one: the one in the space if that fits, or else their own.
// In a service it works in the background, for as long as the old basis can serve.
type fitter struct {
	*shared
	landmarks   *landmarks
	transitions *ppr.Transitions
	local       *localSums
	options     factor.Options
	targets     bool // they are published

	state     basisState
	draft     *draft // in the last two states
	regions   newRegions
	inherited float64 // how far the graph had drifted from a shared basis when that was adopted
}

func (f *fitter) drift() float64 { return min(1, math.Hypot(f.inherited, f.landmarks.tree.Drift())) }

func (f *fitter) driftLimit() float64 {
	if f.space.role == Leader {
		return f.options.Drift
	}
	return followerDrift * f.options.Drift
}

// refresh reports whether there is a new basis.
func (f *fitter) refresh(w *window) bool {
	l, k := f.landmarks, f.space
	canServe := !l.isOutdated() && !k.foreign
	switch state := f.state; {
	case state == basisFitting && canServe:
		return false
	case state == basisFitting || state == basisFitted:
		return f.endDraft(w, canServe) || f.renew(w)
	}
	urgent := l.isOutdated() || k.needsAlignment()
	due := urgent || f.drift() > f.driftLimit() || k.role == Leader && f.regions.needBasis(f.subset.counts.linked)
	k.newBasis = k.newBasis || due && k.role == Follower
	switch {
	case !due && !k.newBasis:
		f.state = basisCurrent
		return false
	case !urgent && f.state == basisCurrent && len(w.touched) > 0 && f.isLarge():
		f.state = basisDue // which spares this window the copying of the matrix
		f.askForStep()
		return false
	}
	return f.renew(w)
}

// isLarge reports whether a fit is worth doing in the background, and may be.
func (f *fitter) isLarge() bool {
	return f.jobs != nil && f.landmarks.matrix.Entries() >= backgroundEntries
}

// endDraft reports whether the draft has given a basis. One that is no longer wanted is left to run out.
func (f *fitter) endDraft(w *window, wanted bool) bool {
	d, k := f.draft, f.space
	f.state, f.draft = basisCurrent, nil
	if !wanted {
		f.landmarks.state = matrixOutdated // the tree's leaves went with the draft
	} else if f.finish(w, d) {
		if k.newBasis || k.needsAlignment() {
			f.askForStep() // the space or the role changed meanwhile
		}
		return true
	}
	k.newBasis = k.newBasis || k.role == Follower && d.shared == nil
	return false
}

// renew reports false if it has left the work to the background.
func (f *fitter) renew(w *window) bool {
	k := f.space
	f.state = basisCurrent
	var serving *factor.Basis // nil if the old basis cannot serve meanwhile
	if l := f.landmarks; !l.isOutdated() && !l.tree.Basis().IsEmpty() && !k.foreign {
		serving = l.tree.Basis()
	}
	if k.newBasis {
		k.newBasis = false
		if d := f.draftShared(w); d != nil && (f.startInBackground(w, d, serving) || f.finish(w, d.run())) {
			return f.draft == nil
		}
	}
	d := f.draftOwn(w)
	return !f.startInBackground(w, d, serving) && f.finish(w, d.run())
}

// startInBackground reports false if no basis can serve meanwhile.
func (f *fitter) startInBackground(w *window, d *draft, serving *factor.Basis) bool {
	l := f.landmarks
	newSample := l.tree.Basis().IsEmpty()
	// Target vectors are sums over the landmarks that the basis was fitted to.
	if !f.isLarge() || serving == nil || newSample && f.targets {
		return false
	}
	if newSample {
		defer w.time("factor")()
		l.tree.Bridge(serving, d.job)
	}
	d.background = true
	d.options.Workers = f.workers.At(pool.Active)
	d.job.RunAt(pool.Active)
	f.state, f.draft = basisFitting, d
	f.jobs.Start(func() { d.run() }, func() {
		if f.draft == d {
			f.state = basisFitted
			f.askForStep()
		}
	})
	return true
}

// draftOwn prepares a run of Tree-SVD.
func (f *fitter) draftOwn(w *window) *draft {
	l := f.landmarks
	l.addExtra(f.regions.nodes())
	if l.sampleIsOld() {
		l.state = matrixOutdated
	}
	if l.state == matrixPending {
		l.update(w)
	}
	if l.isOutdated() {
		l.choose(w, (*sampler).chooseAnew)
	}
	return f.newDraft(w)
}

// draftShared prepares to make the basis in the space. It returns nil if the landmarks have changed too much since.
func (f *fitter) draftShared(w *window) *draft {
	l, current := f.landmarks, f.space.current
	shared := current.Basis
	if shared == nil || current.BothWays != w.bothWays {
		return nil
	}
	var nodes []graph.Node
	for node := range l.subset.linked.All() {
		if l.inSample(&shared.Sample, node) {
			nodes = append(nodes, node)
		}
	}
	common := len(l.find(shared.Landmarks))
	if float64(common) < leastOverlap*float64(max(1, len(nodes), len(shared.Landmarks))) {
		return nil
	}
	if !l.isOutdated() && l.sample.Cutoff == shared.Sample.Cutoff && l.sample.NamedCutoff == shared.Sample.NamedCutoff {
		l.setExtra(shared.Sample.Extra)
		if l.state == matrixPending {
			l.update(w)
		}
	} else {
		l.state = matrixOutdated
	}
	if l.isOutdated() {
		l.choose(w, func(s *sampler) { s.chooseAgain(shared.Sample, nodes) })
	}
	d := f.newDraft(w)
	d.shared = shared
	return d
}

func (f *fitter) newDraft(w *window) *draft {
	defer w.time("factor")()
	l, g := f.landmarks, f.graph.View
	d := &draft{
		job: l.tree.NewJob(f.regions.nodes()...), rowCount: len(l.nodes), options: f.options, space: *f.space, sample: l.sample,
		edges: g.Edges(), bothWays: w.bothWays, mostDistance: f.driftLimit(), scale: 1,
		walks: f.transitions.Walks(),
	}
	ranked := l.ranked()
	for _, node := range ranked {
		d.ids, d.rows = append(d.ids, g.Name(node)), append(d.rows, l.rowOf[node])
	}
	d.blocks = f.local.blocks(ranked[:min(len(ranked), space.Sampled)])
	// A vector's length falls with the fourth root of the number of rows. This gives it the length that it would have
	// if every tracked node were a landmark, whatever the sample's size.
	if l.count > 0 {
		d.scale = math.Pow(float64(l.count)/float64(l.subset.counts.linked), 0.25)
	}
	f.regions, f.inherited = newRegions{}, 0
	return d
}

// findAll returns the nodes of ids that are known to have an edge.
func findAll(g *graph.View, ids []string) []graph.Node {
	nodes := make([]graph.Node, len(ids))
	for i, id := range ids {
		nodes[i], _ = g.Find(id)
	}
	return nodes
}

// finish puts a draft's basis to use, unless it is a shared one that did not fit.
func (f *fitter) finish(w *window, d *draft) bool {
	if d.fit == nil {
		return false
	}
	start := time.Now()
	f.landmarks.tree.Use(d.fit)
	f.space.takeOver(&d.space)
	f.inherited = min(d.distance, f.driftLimit())
	w.stats.LeavesRefactored = d.fit.Refactored
	w.addTime("factor", d.fitting+time.Since(start))
	w.addTime("align", d.aligning)
	return true
}
