package loop

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"example.com/treeline/pipeline"
)

// copiedSource is a [publish.Source] over copies of the engine's results, since only the loop may call the engine.
type copiedSource struct {
	mu               sync.Mutex
	vectors, targets map[string][]float32
	lists            map[string][]pipeline.Scored
}

func (s *copiedSource) copyEngine(engine *pipeline.Engine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vectors, s.targets = map[string][]float32{}, map[string][]float32{}
	if s.lists == nil {
		s.lists = map[string][]pipeline.Scored{}
	}
	for id, values := range engine.Vectors() {
		s.vectors[id] = slices.Clone(values)
	}
	for id, values := range engine.Targets() {
		s.targets[id] = slices.Clone(values)
	}
}

// follow returns the ids of an update's vectors.
func (s *copiedSource) follow(update *pipeline.Update) (touched, moved, targets []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range update.Removed {
		delete(s.vectors, id)
		delete(s.lists, id)
	}
	for _, id := range update.RemovedTargets {
		delete(s.targets, id)
	}
	for _, v := range update.Vectors {
		if s.vectors[v.ID] = slices.Clone(v.Values); v.Touched {
			touched = append(touched, v.ID)
		} else {
			moved = append(moved, v.ID)
		}
	}
	for _, v := range update.Targets {
		s.targets[v.ID], targets = slices.Clone(v.Values), append(targets, v.ID)
	}
	return touched, moved, targets
}

func (s *copiedSource) followLists(lists []pipeline.List) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, list := range lists {
		s.lists[list.ID] = list.Items
	}
}

func (s *copiedSource) IDs() iter.Seq[string]       { return maps.Keys(s.vectors) }
func (s *copiedSource) TargetIDs() iter.Seq[string] { return maps.Keys(s.targets) }

func (s *copiedSource) Vectors(ids []string, _ bool) [][]float32 { return s.pick(&s.vectors, ids) }
func (s *copiedSource) Targets(ids []string, _ bool) [][]float32 { return s.pick(&s.targets, ids) }

func (s *copiedSource) pick(from *map[string][]float32, ids []string) (picked [][]float32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		picked = append(picked, (*from)[id])
	}
	return picked
}

func (s *copiedSource) Lists(ids []string) (lists []pipeline.List) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		lists = append(lists, pipeline.List{ID: id, Items: s.lists[id]})
	}
	return lists
}
