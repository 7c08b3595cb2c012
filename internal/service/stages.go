package service

import (
	"slices"
	"time"
)

// Stage is the last run of one stage of the work.
type Stage struct {
	Name string
	Took time.Duration
	At   time.Time // when it was reported

	window int
}

// stageTimes keeps the last run of every stage.
type stageTimes struct {
	stages  []Stage
	windows int // computed so far
}

func (s *stageTimes) set(name string, took time.Duration) {
	*s.find(name) = Stage{Name: name, Took: took, At: time.Now(), window: s.windows}
}

// extend is for work that is done a few milliseconds at a time: all between two windows counts as one run.
func (s *stageTimes) extend(name string, took time.Duration) {
	if last := s.find(name); last.window == s.windows {
		took += last.Took
	}
	s.set(name, took)
}

func (s *stageTimes) find(name string) *Stage {
	i := slices.IndexFunc(s.stages, func(stage Stage) bool { return stage.Name == name })
	if i < 0 {
		i = len(s.stages)
		s.stages = append(s.stages, Stage{Name: name})
	}
	return &s.stages[i]
}

func (s *stageTimes) list() []Stage { return slices.Clone(s.stages) }
