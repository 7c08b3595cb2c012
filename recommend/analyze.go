package recommend

import (
	"slices"
	"time"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// How much must change, as a share of the edges, before work on the whole graph is done again.
const (
	// The statistics are counted anew after this share, once countRest times the length of the last count has passed or the
	// stream has paused. After any smaller change they are once idleRest times have passed too, so that an erased
	// node's steps do not linger.
	countShare          = 0.01
	countRest, idleRest = 10, 200
	// Every list is renewed after the first share, or after the second once the stream has paused.
	renewalShare, quietRenewalShare = 0.05, 0.005
	quietAfter                      = time.Second
	// A graph that has grown or shrunk by this share gets a new ranker at once. One whose edges have only turned over
	// by as much gets it once fitRest times the length of the last fit has passed.
	fitShare = 0.2
	fitRest  = 100
	// A ranker that was fitted in the middle of a load is fitted again at its end, if it has missed this share.
	loadFitShare = 0.025
	// Lists wait for the statistics if these lack this share of the edges.
	awaitedShare = 0.5
	// leastEdges are needed for a fit.
	leastEdges = 1000
)

// analyzer does what reads every edge, on a view: the statistics, and the fit.
type analyzer struct {
	follows bool // the ranker is another engine's to fit
	job     *analysis
	// outdated is set if the nodes' numbers, or what the ranker needs, have changed since the job's view.
	outdated, counted bool
	adopted           bool // a job has ended since Analyze last said so
	fittedInFlow      bool // the stream had not paused when the last fit began

	edges                              int
	sinceCount, sinceRenewal, sinceFit int // changes
	changedAt, countedAt, restEnds     time.Time
	countTook                          time.Duration
	alarm                              *time.Timer
	fits                               int
}

type analysis struct {
	fits   bool
	renews bool // every list, once it is done
	// awaited says that lists would be poor without it, and would soon be computed again.
	awaited bool

	view            *View
	took, countTook time.Duration
}

// count notes a window of at least so many changes.
func (s *analyzer) count(g *graph.View, changes int) {
	changes = max(changes, g.Edges()-s.edges, s.edges-g.Edges())
	loaded := s.edges == 0
	s.edges = g.Edges()
	if changes > 0 {
		s.sinceCount += changes
		s.sinceRenewal += changes
		s.sinceFit += changes
		s.changedAt = time.Now()
	}
	if loaded { // a ranker that came with the graph was fitted to it
		s.sinceFit = 0
	}
}

func (s *analyzer) exceeds(changes int, share float64) bool {
	return float64(changes) > share*float64(s.edges)
}

func (s *analyzer) awaited() bool { return s.job != nil && s.job.awaited }

// willRenew reports whether every list is about to be due.
func (s *analyzer) willRenew() bool {
	return s.job != nil && (s.job.fits || s.job.renews) || s.exceeds(s.sinceRenewal, renewalShare)
}

// Ranker returns the ranker that was fitted or given last, or nil.
func (l *Lists) Ranker() *Ranker {
	if l.view.ranker == defaultRanker {
		return nil
	}
	return l.view.ranker
}

// SetRanker has every list renewed with a ranker, as from a checkpoint or from another engine.
func (l *Lists) SetRanker(r *Ranker) {
	same := r.output == l.view.ranker.output && slices.Equal(r.hidden.Data, l.view.ranker.hidden.Data)
	needsOthers := r.ordered != l.view.ranker.ordered
	l.view.ranker, l.analyzer.sinceFit = r, 0
	if !same {
		l.markAll()
	}
	if s := &l.analyzer; needsOthers { // statistics, and a renewal once they are counted
		s.counted, s.outdated, s.sinceRenewal = false, true, s.edges
	}
}

// SetFitting says whether the lists fit their own ranker, as they do at first.
func (l *Lists) SetFitting(fits bool) { l.analyzer.follows = !fits && !l.FitsAlone() }

// FitsAlone reports whether they always do: these had to be woken, and those that they follow may never be.
func (l *Lists) FitsAlone() bool { return l.awake && l.options.Length == 0 && !l.options.Queries }

// Analyze keeps the statistics and the ranker current, as Next does too. It reports whether a view would have others
// than at the last call.
func (l *Lists) Analyze() (changed bool) {
	if l.awake && l.updates > 0 {
		l.analyze()
	}
	changed, l.analyzer.adopted = l.analyzer.adopted, false
	return changed
}

// analyze starts a job that is due, or has Next called again when one will be.
func (l *Lists) analyze() {
	s, jobs := &l.analyzer, l.options.Jobs
	if s.job != nil {
		return
	}
	after := func(start time.Time, wait time.Duration) time.Duration {
		if jobs == nil {
			return 0
		}
		return wait - time.Since(start)
	}
	untilQuiet, untilRested := after(s.changedAt, quietAfter), after(s.countedAt, countRest*s.countTook)
	renews := s.exceeds(s.sinceRenewal, renewalShare) || untilQuiet <= 0 && s.exceeds(s.sinceRenewal, quietRenewalShare)
	fits := l.fitIsDue(untilQuiet <= 0)
	var wait time.Duration
	switch {
	case fits || !s.counted || s.exceeds(s.sinceCount, awaitedShare):
	case renews || s.exceeds(s.sinceCount, countShare):
		wait = min(untilRested, untilQuiet)
	case s.exceeds(s.sinceRenewal, quietRenewalShare):
		wait = untilQuiet
	case s.sinceCount > 0 && jobs != nil:
		wait = max(untilQuiet, after(s.countedAt, idleRest*s.countTook))
	default:
		return
	}
	if s.alarm != nil {
		s.alarm.Stop()
	}
	if wait > 0 {
		s.alarm = jobs.After(wait, func() {})
		return
	}
	if fits {
		s.fittedInFlow = untilQuiet > 0
	}
	l.startAnalysis(&analysis{fits: fits, renews: renews, view: l.View()})
}

func (l *Lists) fitIsDue(quiet bool) bool {
	s, r := &l.analyzer, l.view.ranker
	if s.follows || s.edges < leastEdges {
		return false
	}
	share := fitShare
	if quiet && s.fittedInFlow {
		share = loadFitShare
	}
	resized := s.exceeds(max(s.edges-r.edges, r.edges-s.edges), share)
	rested := l.options.Jobs == nil || time.Now().After(s.restEnds)
	redescribed := l.view.index.Nodes() > 2*r.described || 2*l.view.index.Nodes() < r.described
	return resized || redescribed || r.repeats != l.view.repeats || rested && s.exceeds(s.sinceFit, fitShare)
}

func (l *Lists) startAnalysis(job *analysis) {
	s := &l.analyzer
	job.awaited = !s.counted || s.exceeds(s.sinceCount, awaitedShare) || job.fits && s.edges > 2*l.view.ranker.edges
	s.job, s.outdated, s.sinceCount = job, false, 0
	if job.renews || job.fits {
		s.sinceRenewal = 0
	}
	workers := l.options.Workers.At(pool.Background)
	if job.awaited {
		workers = workers.At(pool.Active)
	}
	l.options.Jobs.Start(func() { job.run(workers) }, l.adopt)
}

func (job *analysis) run(workers pool.Pool) {
	started := time.Now()
	s := job.view.of(job.view.graph, workers)
	if job.fits {
		fitStarted := time.Now()
		s.ranker = fit(s, workers)
		job.took = time.Since(fitStarted)
	}
	if s.ranker.ordered {
		s.stats.successors = countSuccessors(s.graph, s.stats, workers)
	}
	job.view, job.countTook = s, time.Since(started)-job.took
}

func (l *Lists) adopt() {
	s := &l.analyzer
	job, usable, sinceStart := s.job, !s.outdated, s.sinceRenewal
	if job.fits && !s.follows {
		s.fits++
		s.restEnds = time.Now().Add(fitRest * job.took)
		l.SetRanker(job.view.ranker)
	}
	s.adopted = true
	s.job, s.countedAt, s.countTook = nil, time.Now(), job.countTook
	s.counted = usable && job.view.ranker.ordered == l.view.ranker.ordered
	if s.counted {
		l.view.stats, l.view.now = job.view.stats, job.view.stats.clock.age(l.view.graph.Time())
		l.reviewPopular(keysOf(job.view.popular))
		l.popular.found = len(l.view.popular)
	}
	if job.renews || job.fits {
		l.markAll()
	}
	s.sinceRenewal = sinceStart // the statistics lack those changes, so they still count towards a renewal
}
