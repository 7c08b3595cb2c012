package recommend

import (
	"slices"
	"time"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// How much must change, as a share of the edges, before work on the whole graph is done again.
const (
	censusShare = 0.01
	// Every list is renewed after the first share, or after the second once the stream has paused.
	renewalShare, quietRenewalShare = 0.05, 0.005
	quietAfter                      = time.Second
	// A graph that has grown or shrunk by this share gets a new ranker at once. One whose edges have only turned over
	// by as much gets it once fitRest times the length of the last fit has passed.
	fitShare = 0.2
	fitRest  = 100
	// leastEdges are needed for a fit.
	leastEdges = 1000
)

// surveyor does what reads every edge, on a view: the census, and the fit.
type surveyor struct {
	follows bool // the ranker is another engine's to fit
	job     *survey
	// renumbered is set if the nodes' numbers have changed since the job's view.
	renumbered, surveyed bool

	edges                               int
	sinceCensus, sinceRenewal, sinceFit int // changes
	changedAt, restEnds                 time.Time
	alarm                               *time.Timer
	fits                                int
}

type survey struct {
	fits bool
	// awaited says that lists would be poor without it, and would soon be computed again.
	awaited bool

	view   *View
	ranker *Ranker
	took   time.Duration
}

// count notes a window of at least so many changes.
func (s *surveyor) count(g *graph.View, changes int) {
	changes = max(changes, g.Edges()-s.edges, s.edges-g.Edges())
	loaded := s.edges == 0
	s.edges = g.Edges()
	if changes > 0 {
		s.sinceCensus += changes
		s.sinceRenewal += changes
		s.sinceFit += changes
		s.changedAt = time.Now()
	}
	if loaded { // a ranker that came with the graph was fitted to it
		s.sinceFit = 0
	}
}

func (s *surveyor) exceeds(changes int, share float64) bool {
	return float64(changes) > share*float64(s.edges)
}

func (s *surveyor) awaited() bool { return s.job != nil && s.job.awaited }

func (s *surveyor) fitting() bool { return s.job != nil && s.job.fits }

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
	l.view.ranker, l.surveyor.sinceFit = r, 0
	if !same {
		l.markAll()
	}
}

// SetFitting says whether the lists fit their own ranker, as they do at first.
func (l *Lists) SetFitting(fits bool) { l.surveyor.follows = !fits }

// survey starts a job that is due, and has all lists renewed once enough has changed.
func (l *Lists) survey() {
	s, jobs := &l.surveyor, l.options.Jobs
	if s.job != nil {
		return
	}
	quiet := jobs == nil || time.Since(s.changedAt) >= quietAfter
	renews := s.exceeds(s.sinceRenewal, renewalShare) || quiet && s.exceeds(s.sinceRenewal, quietRenewalShare)
	fits := l.fitIsDue()
	if fits || !s.surveyed || s.exceeds(s.sinceCensus, censusShare) {
		l.startSurvey(fits)
	}
	switch {
	case renews:
		l.markAll()
	case s.exceeds(s.sinceRenewal, quietRenewalShare) && s.alarm == nil:
		s.alarm = jobs.After(quietAfter-time.Since(s.changedAt), func() { s.alarm = nil })
	}
}

func (l *Lists) fitIsDue() bool {
	s, fitted := &l.surveyor, l.view.ranker.edges
	if s.follows || s.edges < leastEdges {
		return false
	}
	resized := s.exceeds(max(s.edges-fitted, fitted-s.edges), fitShare)
	rested := l.options.Jobs == nil || time.Now().After(s.restEnds)
	return resized || rested && s.exceeds(s.sinceFit, fitShare)
}

func (l *Lists) startSurvey(fits bool) {
	s := &l.surveyor
	job := &survey{fits: fits, view: l.View()}
	job.awaited = !s.surveyed || s.exceeds(s.sinceCensus, 0.5) || fits && s.edges > 2*l.view.ranker.edges
	s.job, s.renumbered, s.sinceCensus = job, false, 0
	workers := l.options.Workers.At(pool.Background)
	if job.awaited {
		workers = workers.At(pool.Active)
	}
	l.options.Jobs.Start(func() {
		started := time.Now()
		job.view = job.view.of(job.view.graph, workers)
		if fits {
			job.ranker = fit(job.view, workers)
		}
		job.took = time.Since(started)
	}, l.adopt)
}

func (l *Lists) adopt() {
	s := &l.surveyor
	job := s.job
	s.job, s.surveyed = nil, !s.renumbered
	if !s.renumbered {
		l.view.census, l.view.now = job.view.census, job.view.census.clock.age(l.view.graph.Time())
		l.reviewPopular(keysOf(job.view.popular))
		l.popular.found = len(l.view.popular)
	}
	if job.ranker != nil && !s.follows {
		s.fits++
		s.restEnds = time.Now().Add(fitRest * job.took)
		l.SetRanker(job.ranker)
	}
}
