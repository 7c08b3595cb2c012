package recommend

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"example.com/treeline/graph"
)

// insert is one event of an owner's history, with the weight that it left its pair at.
type insert struct {
	head    graph.Node
	inserts uint32 // of the pair, this one included
	time    int64
	weight  float64
}

const (
	ownArcs = 512 // the newest of an owner's edges, which its list goes by
	// repeatArcs, the newest of those, may be listed again.
	repeatArcs = 96
)

// sorter puts arcs in order of time.
type sorter struct{ keys []uint64 }

// newest returns the indexes of up to n arcs, the newest first. They are valid until the next call.
// Arcs of one time are scrambled, since the order of their heads' numbers would pass for a pattern.
func (s *sorter) newest(arcs graph.Arcs, n int) []uint64 {
	const scramble, unscramble = 0x9E3779B97F4A7C15, 0xF1DE83E19937733D // their product is 1
	if len(arcs.Heads) == 0 {
		return nil
	}
	first, last := arcs.Time(0), arcs.Time(0)
	for i := range arcs.Heads {
		first, last = min(first, arcs.Time(i)), max(last, arcs.Time(i))
	}
	// A key has an arc's age above its index, since plain numbers sort several times as fast as pairs.
	indexBits := bits.Len(uint(len(arcs.Heads)))
	coarsen := max(0, bits.Len64(uint64(last-first))+indexBits-64)
	mask, salt := uint64(1)<<indexBits-1, uint64(arcs.Heads[len(arcs.Heads)/2])
	keys, bar := s.keys[:0], ^uint64(0)
	for i := range arcs.Heads {
		key := uint64(last-arcs.Time(i))>>coarsen<<indexBits | (uint64(i)*scramble^salt)&mask
		if key > bar {
			continue
		}
		keys = append(keys, key)
		if len(keys) == 2*n {
			slices.Sort(keys)
			keys, bar = keys[:n], keys[n-1]
		}
	}
	slices.Sort(keys)
	s.keys = keys[:min(n, len(keys))]
	for i, key := range s.keys {
		s.keys[i] = (key ^ salt) * unscramble & mask
	}
	return s.keys
}

// appendHistory appends what the graph knows of a node's latest inserts, the newest first.
// It takes up to so many inserts of one pair.
func (s *sorter) appendHistory(history []insert, g *graph.View, owner graph.Node, visits int) []insert {
	arcs, from := g.Arcs(graph.Out, owner), len(history)
	order := s.newest(arcs, ownArcs)
	for _, i := range order {
		history = append(history, insert{arcs.Heads[i], 1, arcs.Time(int(i)), arcs.Weight(int(i))})
	}
	for i := range min(len(order), repeatArcs) {
		last := history[from+i]
		earlier := g.Earlier(owner, last.head)
		for _, e := range slices.Backward(earlier[max(0, len(earlier)+1-visits):]) {
			history[from+i].inserts = max(history[from+i].inserts, e.Inserts+1)
			history = append(history, insert{last.head, e.Inserts, min(e.Time, last.time), max(e.Weight, math.SmallestNonzeroFloat32)})
		}
	}
	if len(history) > from+len(order) {
		slices.SortStableFunc(history[from:], func(a, b insert) int { return cmp.Compare(b.time, a.time) })
	}
	return history
}

// seed is a node that the owner links to.
type seed struct {
	insert           // the last
	relative float32 // its weight over the mean of the owner's
	rank     float32 // how many seeds are newer. Those of one time share the mean of their ranks.
	visits   int     // in the history, up to usedVisits
	faded    float32 // counts those, the later the more
}

// usedVisits of one pair describe it. The graph keeps more, so that a fit can take some back and still have as many.
const usedVisits = 4

// readSeeds sums a history up by node, the newest first.
func (w *walker) readSeeds(history []insert) {
	w.visits = w.visits[:0]
	for _, e := range history {
		w.visits = append(w.visits, e.head)
	}
	w.numbering.number(w.visits)
	w.seeds = w.seeds[:0]
	fade, heaviest := float32(1), 0.0
	for i, e := range history {
		if int(w.visits[i]) == len(w.seeds) {
			w.seeds, heaviest = append(w.seeds, seed{insert: e}), max(heaviest, e.weight)
		}
		if s := &w.seeds[w.visits[i]]; s.visits < usedVisits {
			s.visits, s.faded, fade = s.visits+1, s.faded+fade, max(1e-4, 0.8*fade)
		}
	}
	total := 0.0
	for _, s := range w.seeds {
		total += s.weight / heaviest
	}
	for first := 0; first < len(w.seeds); {
		end := first + 1
		for end < len(w.seeds) && w.seeds[end].time == w.seeds[first].time {
			end++
		}
		for rank := float32(first+end-1) / 2; first < end; first++ {
			s := &w.seeds[first]
			s.rank, s.relative = rank, relative(s.weight/heaviest, total/float64(len(w.seeds)))
		}
	}
	w.visits = w.visits[:0]
}
