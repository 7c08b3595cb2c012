package service

import (
	"slices"
	"time"
)

// recentSeconds is how far back a stage's work counts as recent.
const recentSeconds = 20

// Stage is one stage of the work.
type Stage struct {
	Name   string
	Recent time.Duration // spent in it within the last recentSeconds
	Took   time.Duration // by its last run
	At     time.Time     // when that was reported
}

// stageTimes keeps the last run and the recent work of every stage.
type stageTimes struct {
	stages  []*timedStage
	windows int // computed so far
}

type timedStage struct {
	Stage
	window int
	work   [recentSeconds]secondOfWork // a ring
}

type secondOfWork struct {
	second int64
	took   time.Duration
}

func (s *stageTimes) set(name string, took time.Duration) {
	s.find(name).Took = 0
	s.extend(name, took)
}

// extend is for work that is done a few milliseconds at a time: all between two windows counts as one run.
func (s *stageTimes) extend(name string, took time.Duration) {
	stage, now := s.find(name), time.Now()
	if stage.window != s.windows {
		stage.Took = 0
	}
	stage.Took, stage.At, stage.window = stage.Took+took, now, s.windows

	work := &stage.work[now.Unix()%recentSeconds]
	if work.second != now.Unix() {
		*work = secondOfWork{second: now.Unix()}
	}
	work.took += min(took, recentSeconds*time.Second) // the start of a longer run is not recent
}

func (s *stageTimes) find(name string) *timedStage {
	i := slices.IndexFunc(s.stages, func(stage *timedStage) bool { return stage.Name == name })
	if i < 0 {
		i = len(s.stages)
		s.stages = append(s.stages, &timedStage{Stage: Stage{Name: name}})
	}
	return s.stages[i]
}

func (s *stageTimes) list() (stages []Stage) {
	now := time.Now().Unix()
	for _, timed := range s.stages {
		stage := timed.Stage
		for _, work := range timed.work {
			if now-work.second < recentSeconds {
				stage.Recent += work.took
			}
		}
		stages = append(stages, stage)
	}
	return stages
}
