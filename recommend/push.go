package recommend

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// push is a signal for the heads of some arcs.
type push struct {
	arcs       graph.Arcs
	first, end int
	origin     int32 // the index of their tail, among the seeds or in the level before
	signal     signal
}

// push notes a signal for the heads of the last few arcs, which are the newest nodes.
func (w *walker) push(origin int32, arcs graph.Arcs, limit int, s signal) {
	if first := max(0, len(arcs.Heads)-limit); first < len(arcs.Heads) {
		w.pushes = append(w.pushes, push{arcs, first, len(arcs.Heads), origin, s})
	}
}

// spread makes a level of the pushes.
func (w *walker) spread(from, to *level) {
	visits := w.visits[:0]
	for i := range w.pushes {
		kernel.Prefetch(w.pushes[i].arcs.Heads[w.pushes[i].first:w.pushes[i].end])
	}
	for i := range w.pushes {
		visits = append(visits, w.pushes[i].arcs.Heads[w.pushes[i].first:w.pushes[i].end]...)
	}
	to.reset(visits)
	w.visits = visits[:0]
	if w.explains {
		to.notePushes(from, w.pushes, visits)
	}
	for i := range w.pushes {
		visits = w.pushes[i].addTo(to.signals, visits)
	}
	w.pushes = w.pushes[:0]
}

// addTo takes its heads' indexes off the front of a list, and returns the rest.
func (s *push) addTo(signals []signal, indexes []int32) []int32 {
	own, amount := indexes[:s.end-s.first], s.signal
	if !s.arcs.Weighted() {
		for _, index := range own {
			signals[index].add(amount)
		}
		return indexes[len(own):]
	}
	mean := s.arcs.Total().Mean(len(s.arcs.Heads))
	for i, index := range own {
		weight := relative(s.arcs.Weight(s.first+i), mean)
		signals[index].add(signal{weight * amount.chance, weight * amount.broad, weight * amount.sharp, weight * amount.fresh})
	}
	return indexes[len(own):]
}
