package recommend

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// sequences has each source's targets in order of time.
type sequences struct {
	heads []graph.Node // with endOfSequence before and after each source's
	tied  graph.Set    // the places whose time is that of the one before
	step  int64        // the median time from one place to the next
}

const endOfSequence = -1

func readSequences(g *graph.View, stats *statistics, workers pool.Pool) *sequences {
	since := int64(math.MinInt64)
	if stats.arcs > countedArcs {
		since = stats.clock[len(stats.clock)*(stats.arcs-countedArcs)/stats.arcs]
	}
	q := &sequences{heads: append(make([]graph.Node, 0, min(stats.arcs, countedArcs)+g.Len()+1), endOfSequence)}
	var s sorter
	var steps []int64
	turn := workers.Begin()
	for node := range graph.Node(g.Len()) {
		if node%256 == 0 {
			turn.GiveWay()
		}
		arcs := g.Arcs(graph.Out, node)
		order := s.newest(arcs, mostSequence)
		for len(order) > 0 && arcs.Time(int(order[len(order)-1])) < since {
			order = order[:len(order)-1]
		}
		if len(order) < 2 || len(q.heads)+len(order) >= cap(q.heads) { // where many share one time, since is no bound
			continue
		}
		for k, i := range slices.Backward(order) {
			if k+1 < len(order) {
				step := arcs.Time(int(i)) - arcs.Time(int(order[k+1]))
				q.tied.Put(int32(len(q.heads)), step == 0)
				if len(q.heads)%(1+stats.arcs/4096) == 0 {
					steps = append(steps, step)
				}
			}
			q.heads = append(q.heads, arcs.Heads[i])
		}
		q.heads = append(q.heads, endOfSequence)
	}
	if slices.Sort(steps); len(steps) > 0 {
		q.step = steps[len(steps)/2]
	}
	return q
}

// places lists where each node stands. Those of a node lie between its entry in ends and the next.
func (q *sequences) places(nodes int) (places, ends []int32) {
	ends = make([]int32, nodes+2)
	for _, head := range q.heads {
		if head != endOfSequence {
			ends[head+2]++
		}
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	places = make([]int32, ends[nodes+1])
	for place, head := range q.heads {
		if head != endOfSequence {
			places[ends[head+1]] = int32(place)
			ends[head+1]++
		}
	}
	return places, ends
}

// haveOrder reports whether what a source linked to says something of what it linked to next: the same two nodes must
// follow each other more often than they do once each sequence is shuffled. It leaves them shuffled.
// A dump that is sorted by id passes that test too, and is told by its ids.
func (q *sequences) haveOrder(g *graph.View) bool {
	const margin, deviations, sortedShare = 1.1, 3, 0.95
	var steps, byText, byNumber float64
	for i := 1; i < len(q.heads); i += 1 + len(q.heads)/8192 {
		if q.heads[i-1] != endOfSequence && q.heads[i] != endOfSequence && !q.tied.Has(int32(i)) {
			a, b := g.Name(q.heads[i-1]), g.Name(q.heads[i])
			steps++
			byText += float64(oneIf(a < b))
			byNumber += float64(oneIf(cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) < 0))
		}
	}
	if max(byText, byNumber) >= sortedShare*steps {
		return false
	}
	inOrder := q.recurringSteps()
	random := rand.New(rand.NewPCG(1, 2))
	for rest := q.heads[1:]; len(rest) > 0; {
		own := rest[:slices.Index(rest, endOfSequence)]
		random.Shuffle(len(own), func(a, b int) { own[a], own[b] = own[b], own[a] })
		rest = rest[len(own)+1:]
	}
	shuffled := q.recurringSteps()
	return inOrder > margin*shuffled+deviations*math.Sqrt(shuffled+1)
}

// recurringSteps counts the steps from one node to another that some other source took too, for a sample of the nodes.
func (q *sequences) recurringSteps() float64 {
	var steps []uint64
	every := graph.Node(1 + len(q.heads)>>18)
	for i, to := range q.heads[1:] {
		if from := q.heads[i]; from != endOfSequence && to != endOfSequence && from%every == 0 && !q.tied.Has(int32(i+1)) {
			steps = append(steps, uint64(from)<<32|uint64(to))
		}
	}
	slices.Sort(steps)
	return float64(len(steps) - len(slices.Compact(steps)))
}
