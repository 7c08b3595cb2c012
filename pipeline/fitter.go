package pipeline

import (
	"math"
	"time"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/ppr"
)

const (
	// A leader takes a new basis once the matrix has moved by DRIFT. A follower waits this much longer, for that one.
	followerDrift = 1.6
	// A draft gives way to windows until the matrix has moved by this share of DRIFT since it began.
	pausingDrift = 0.8
	// Another engine's basis is of use if this share of the landmarks are the same.
	leastOverlap = 0.8
	// A matrix with fewer entries is fitted too quickly to be worth doing in the background.
	backgroundEntries = 1 << 20
)

// fitter gives the landmarks a new basis when they need one: the one in the space if that fits, or else their own.
// In a service it works in the background, for as long as the old basis can serve.
type fitter struct {
	landmarks   *landmarks
	transitions *ppr.Transitions
	space       *spaceKeeper
	options     factor.Options
	targets     bool   // they are published
	wake        func() // nil unless it may work in the background

	regions   newRegions
	running   *draft
	gate      pool.Gate // closed while the running draft should leave the processor to a window
	deferred  bool      // the last Step left its work to this one
	inherited float64   // how far the graph had drifted from a shared basis when that was adopted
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
	if d := f.running; d != nil {
		if !l.outdated && !k.foreign && (!d.isDone() || f.leaveToNextStep(w)) {
			return false
		}
		<-d.done
		f.running = nil
		if l.outdated || k.foreign {
			l.outdated = true // the tree's leaves went with the draft
		} else if f.finish(w, d) {
			if k.newBasis || k.needsAlignment() {
				f.wake() // the space or the role changed meanwhile
			}
			return true
		}
		k.newBasis = k.newBasis || k.role == Follower && d.shared == nil
		return f.renew(w)
	}
	due := l.outdated || k.needsAlignment() || f.drift() > f.driftLimit() || k.role == Leader && f.regions.needBasis(l.subset.tracked)
	k.newBasis = k.newBasis || due && k.role == Follower
	if !due && !k.newBasis || !l.outdated && !k.needsAlignment() && f.leaveToNextStep(w) {
		return false
	}
	return f.renew(w)
}

// leaveToNextStep spares a window the copying of the matrix, or the change to a new basis, and asks for a Step after it.
func (f *fitter) leaveToNextStep(w *window) bool {
	f.deferred = !f.deferred && f.wake != nil && len(w.touched) > 0 && f.landmarks.matrix.Entries() >= backgroundEntries
	if f.deferred {
		f.wake()
	}
	return f.deferred
}

// pauseDraft has a running draft wait until resume is called, unless the basis after it will soon be due.
func (f *fitter) pauseDraft() (resume func()) {
	if f.running == nil || f.drift() > pausingDrift*f.options.Drift {
		return func() {}
	}
	return f.gate.Close()
}

// renew reports false if it has left the work to the background.
func (f *fitter) renew(w *window) bool {
	k := f.space
	var serving *factor.Basis // nil if the old basis cannot serve meanwhile
	if l := f.landmarks; !l.outdated && !l.tree.Basis().IsEmpty() && !k.foreign {
		serving = l.tree.Basis()
	}
	if k.newBasis {
		k.newBasis = false
		if d := f.draftShared(w); d != nil && (f.startInBackground(w, d, serving) || f.finish(w, d.run())) {
			return f.running == nil
		}
	}
	d := f.draftOwn(w)
	return !f.startInBackground(w, d, serving) && f.finish(w, d.run())
}

// startInBackground reports false if no basis can serve meanwhile, or the draft needs the graph.
func (f *fitter) startInBackground(w *window, d *draft, serving *factor.Basis) bool {
	l := f.landmarks
	newSample := l.tree.Basis().IsEmpty()
	// Target vectors are sums over the landmarks that the basis was fitted to.
	if f.wake == nil || serving == nil || newSample && f.targets || l.matrix.Entries() < backgroundEntries || !f.space.current.Anchored(d.ids) {
		return false
	}
	if newSample {
		defer w.time("factor")()
		l.tree.Bridge(serving, d.job)
	}
	d.has, d.background = func(string) bool { return false }, true
	d.options.Workers = int(pool.New(d.options.Workers).Half())
	d.job.RunBeside(d.options.Workers, f.gate.Pass)
	f.running = d
	go func() {
		d.run()
		f.wake()
	}()
	return true
}

// draftOwn prepares a run of Tree-SVD.
func (f *fitter) draftOwn(w *window) *draft {
	l := f.landmarks
	l.addExtra(f.regions.nodes())
	l.outdated = l.outdated || l.sampleIsOld()
	if !l.outdated && l.pending {
		l.update(w)
	}
	if l.outdated {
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
	for node := range l.subset.trackedNodes() {
		if l.inSample(&shared.Sample, node) {
			nodes = append(nodes, node)
		}
	}
	common := len(l.find(shared.Landmarks))
	if float64(common) < leastOverlap*float64(max(1, len(nodes), len(shared.Landmarks))) {
		return nil
	}
	if !l.outdated && l.sample.Cutoff == shared.Sample.Cutoff && l.sample.NamedCutoff == shared.Sample.NamedCutoff {
		l.setExtra(shared.Sample.Extra)
		if l.pending {
			l.update(w)
		}
	} else {
		l.outdated = true
	}
	if l.outdated {
		l.choose(w, func(s *sampler) { s.chooseAgain(shared.Sample, nodes) })
	}
	d := f.newDraft(w)
	d.shared = shared
	return d
}

func (f *fitter) newDraft(w *window) *draft {
	defer w.time("factor")()
	l, g := f.landmarks, f.landmarks.graph
	d := &draft{
		job: l.tree.NewJob(f.regions.nodes()...), rowCount: len(l.nodes), options: f.options, space: *f.space, sample: l.sample,
		edges: g.Edges(), bothWays: w.bothWays, mostDistance: f.driftLimit(), scale: 1, done: make(chan struct{}),
		has: func(id string) bool {
			_, found := g.Find(id)
			return found
		},
		project: func(ids []string, fit *factor.Fit) [][]float32 {
			return projectOnFit(pool.New(f.options.Workers), f.transitions.Walks(), findAll(g, ids), fit, f.options.Dim)
		},
	}
	for _, node := range l.ranked() {
		d.ids, d.rows = append(d.ids, g.Name(node)), append(d.rows, l.rowOf[node])
	}
	// A vector's length falls with the fourth root of the number of rows. This gives it the length that it would have
	// if every tracked node were a landmark, whatever the sample's size.
	if l.count > 0 {
		d.scale = math.Pow(float64(l.count)/float64(l.subset.tracked), 0.25)
	}
	f.regions, f.inherited = newRegions{}, 0
	return d
}

// findAll returns the nodes of ids that are known to have an edge.
func findAll(g *graph.Graph, ids []string) []graph.Node {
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
