package graph

import (
	"iter"
	"math"
	"slices"
)

// Earlier is what a pair was until it was inserted again.
type Earlier struct {
	head    Node
	Inserts uint32 // that it had had
	Weight  float64
	Time    int64
}

func (e Earlier) other() Node { return e.head }

func (e Earlier) withOther(head Node) Earlier {
	e.head = head
	return e
}

// KeptEarlier is the most earlier states that a pair keeps, under [Options.KeepRepeats].
const KeptEarlier = 15

// Earlier returns the last few states that a pair had before its present one, the oldest first. They are read-only.
func (v *View) Earlier(src, dst Node) []Earlier {
	holder, other := holderFirst(v.directed, src, dst)
	_, states, _ := cut(v.earlier.of(holder), other)
	return states
}

// Repeat is one earlier state of a pair.
type Repeat struct {
	Src, Dst Node
	Earlier
}

// Repeats yields the earlier states of all pairs, sorted by Src, Dst and time. It is what [Graph.RestoreRepeats] takes.
func (v *View) Repeats() iter.Seq[Repeat] {
	return func(yield func(Repeat) bool) {
		for holder := range Node(len(v.earlier) * chunkNodes) {
			for _, e := range v.earlier.of(holder) {
				if !yield(Repeat{holder, e.head, e.withOther(0)}) {
					return
				}
			}
		}
	}
}

// RestoreRepeats must directly follow [Restore]. It does nothing unless the graph keeps repeats.
func (g *Graph) RestoreRepeats(repeats iter.Seq[Repeat]) {
	if !g.options.KeepRepeats || repeats == nil {
		return
	}
	g.earlier = g.earlier.forWriting(len(g.known.list))
	for r := range repeats {
		g.earlier.put(nil, r.Src, append(g.earlier.of(r.Src), r.withOther(r.Dst)))
	}
}

// repeated returns a pair's earlier states once it is inserted again, from its present parts.
func repeated(states []Earlier, pair []part, time int64) []Earlier {
	present := sumOf(pair)
	inserts := uint32(0)
	if len(states) > 0 {
		inserts = min(states[len(states)-1].Inserts, math.MaxUint32-2)
	}
	// An insert that comes late is itself the earlier one. The counts and weights stay in order of arrival.
	states = append(states, Earlier{pair[0].head, inserts + 1, present.weight, min(present.time, time)})
	for i := len(states) - 1; i > 0 && states[i].Time < states[i-1].Time; i-- {
		states[i].Time, states[i-1].Time = states[i-1].Time, states[i].Time
	}
	return slices.Delete(states, 0, max(0, len(states)-KeptEarlier))
}
