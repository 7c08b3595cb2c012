package eval

import (
	"maps"
	"math"
	"slices"
	"sort"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// dotProductModel scores a link by a source's vector times a target's. A missing vector counts as zero.
func (ev *evaluation) dotProductModel(sources, targets Vectors) model {
	return model{
		vectors: sources,
		lists:   func() map[string][]string { return ev.rankAll(sources, targets) },
		scores: func(pairs []Pair) []float64 {
			scores := make([]float64, len(pairs))
			for i, pair := range pairs {
				x, y := sources[pair.Src], targets[pair.Dst]
				for j := range min(len(x), len(y)) {
					scores[i] += float64(x[j]) * float64(y[j])
				}
			}
			return scores
		},
	}
}

// rankAll scores every recommendable node for each source that has a vector and held-out edges.
func (ev *evaluation) rankAll(sources, targets Vectors) map[string][]string {
	const sourceBlock, targetBlock = 64, 384 // their scores stay in cache
	asked := slices.DeleteFunc(slices.Sorted(maps.Keys(ev.relevant)), func(id string) bool { return sources[id] == nil })
	table, best := matrixOf(targets, ev.recommendable, Dim(sources)), make([]topList, len(asked))
	ev.pool.Ranges(len(asked), sourceBlock, func(_, from, to int) {
		best, columns := best[from:to], matrixOf(sources, asked[from:to], table.Cols).Transposed()
		for i := range best {
			best[i] = ev.newTopList(asked[from+i])
		}
		var scores kernel.Matrix
		for first := 0; first < table.Rows; first += targetBlock {
			part := table.Slice(first, min(table.Rows, first+targetBlock))
			scores.Reset(part.Rows, len(best))
			kernel.MulAdd(scores, part, columns)
			for row := range part.Rows {
				for i, score := range scores.Row(row) {
					if score > best[i].threshold {
						best[i].offer(ev.recommendable[first+row], score)
					}
				}
			}
		}
	})
	lists := make(map[string][]string, len(asked))
	for _, list := range best {
		lists[list.owner] = list.ids
	}
	return lists
}

func matrixOf(vectors Vectors, ids []string, dim int) kernel.Matrix {
	m := kernel.NewMatrix(len(ids), dim)
	for i, id := range ids {
		copy(m.Row(i), vectors[id])
	}
	return m
}

// topList keeps the best new links that are offered to one source. Only a score above threshold has a chance.
type topList struct {
	threshold float32
	size      int
	owner     string
	graph     *graph.Graph
	ids       []string
	scores    []float32
}

func (ev *evaluation) newTopList(owner string) topList {
	return topList{threshold: float32(math.Inf(-1)), size: ev.options.K, owner: owner, graph: ev.graph}
}

func (l *topList) offer(id string, score float32) {
	if id == l.owner || hasEdge(l.graph, l.owner, id) {
		return
	}
	place := sort.Search(len(l.scores), func(i int) bool { return l.scores[i] < score })
	l.ids, l.scores = slices.Insert(l.ids, place, id), slices.Insert(l.scores, place, score)
	if len(l.ids) >= l.size {
		l.ids, l.scores, l.threshold = l.ids[:l.size], l.scores[:l.size], l.scores[l.size-1]
	}
}
