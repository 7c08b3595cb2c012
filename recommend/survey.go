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

// surveyor does what reads every edge, on a snapshot: the census, and the fit.
type surveyor struct {
	follows bool // the ranker is another engine's to fit
	ready   chan struct{}
	job     *survey
	gate    pool.Gate
	// renumbered is set if the nodes' numbers have changed since the job's snapshot.
	renumbered, surveyed bool

	edges                               int
	sinceCensus, sinceRenewal, sinceFit int // changes
	changedAt, restEnds                 time.Time
	alarm                               *time.Timer
	fits                                int
}

type survey struct {
	done chan struct{}
	fits bool
	// awaited says that lists would be poor without it, and would soon be computed again.
	awaited bool

	scene  *scene
	ranker *Ranker
	took   time.Duration
}

// count notes a window of at least so many changes.
func (s *surveyor) count(g *graph.Graph, changes int) {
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

func (s *surveyor) wake() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Ready fires, under [Options.Background], when [Lists.Next] may have work again although no window has come.
func (l *Lists) Ready() <-chan struct{} { return l.surveyor.ready }

// Ranker returns the ranker that was fitted or given last, or nil.
func (l *Lists) Ranker() *Ranker {
	if l.ranker == defaultRanker {
		return nil
	}
	return l.ranker
}

// SetRanker has every list renewed with a ranker, as from a checkpoint or from another engine.
func (l *Lists) SetRanker(r *Ranker) {
	same := r.output == l.ranker.output && slices.Equal(r.hidden.Data, l.ranker.hidden.Data)
	l.ranker, l.surveyor.sinceFit = r, 0
	if !same {
		l.markAll()
	}
}

// SetFitting says whether the lists fit their own ranker, as they do at first.
func (l *Lists) SetFitting(fits bool) { l.surveyor.follows = !fits }

// PauseFit has a fit in the background wait until resume is called, unless the lists wait for it.
func (l *Lists) PauseFit() (resume func()) {
	if s := &l.surveyor; s.fitting() && !s.awaited() {
		return s.gate.Close()
	}
	return func() {}
}

// survey takes up a finished job, starts one that is due, and has all lists renewed once enough has changed.
func (l *Lists) survey() {
	s := &l.surveyor
	if s.job != nil {
		select {
		case <-s.job.done:
			l.adopt()
		default:
			return
		}
	}
	quiet := !l.options.Background || time.Since(s.changedAt) >= quietAfter
	renews := s.exceeds(s.sinceRenewal, renewalShare) || quiet && s.exceeds(s.sinceRenewal, quietRenewalShare)
	fits := l.fitIsDue()
	if fits || !s.surveyed || s.exceeds(s.sinceCensus, censusShare) {
		l.start(fits)
	}
	if s.job != nil && !l.options.Background {
		<-s.job.done
		l.adopt()
	}
	switch {
	case renews:
		l.markAll()
	case s.exceeds(s.sinceRenewal, quietRenewalShare) && s.alarm == nil:
		s.alarm = time.AfterFunc(quietAfter, s.wake)
	case s.exceeds(s.sinceRenewal, quietRenewalShare):
		s.alarm.Reset(quietAfter - time.Since(s.changedAt))
	}
}

func (l *Lists) fitIsDue() bool {
	s := &l.surveyor
	if s.follows || s.edges < leastEdges {
		return false
	}
	resized := s.exceeds(max(s.edges-l.ranker.edges, l.ranker.edges-s.edges), fitShare)
	return resized || s.exceeds(s.sinceFit, fitShare) && (!l.options.Background || time.Now().After(s.restEnds))
}

func (l *Lists) start(fits bool) {
	s := &l.surveyor
	job := &survey{done: make(chan struct{}), fits: fits}
	job.awaited = !s.surveyed || s.exceeds(s.sinceCensus, 0.5) || fits && s.edges > 2*l.ranker.edges
	s.job, s.renumbered, s.sinceCensus = job, false, 0
	snapshot, setting, workers := l.graph.View, *l.scene, l.pool
	if l.options.Background && !job.awaited {
		workers = workers.Half()
	}
	setting.barred = slices.Clone(setting.barred)
	go func() {
		started := time.Now()
		job.scene = setting.of(snapshot)
		if fits {
			job.ranker = fit(snapshot, job.scene, workers, s.gate.Pass)
		}
		job.took = time.Since(started)
		close(job.done)
		s.wake()
	}()
}

func (l *Lists) adopt() {
	s := &l.surveyor
	job := s.job
	s.job, s.surveyed = nil, !s.renumbered
	if !s.renumbered {
		l.scene.census, l.scene.now = job.scene.census, job.scene.census.clock.age(l.graph.Time())
		l.reviewPopular(keysOf(job.scene.popular))
		l.popular.found = len(l.scene.popular)
	}
	if job.ranker != nil && !s.follows {
		s.fits++
		s.restEnds = time.Now().Add(fitRest * job.took)
		l.SetRanker(job.ranker)
	}
}
