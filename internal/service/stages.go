package service

import (
	"slices"
	"time"
)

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
	work   ring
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

	stage.work.add(now, int64(min(took, recentSeconds*time.Second))) // the start of a longer run is not recent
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
	for _, timed := range s.stages {
		stage := timed.Stage
		stage.Recent = time.Duration(timed.work.sum(time.Now(), recentSeconds))
		stages = append(stages, stage)
	}
	return stages
}
