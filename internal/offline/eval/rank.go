package eval

import (
	"maps"
	"math"
	"slices"
	"sort"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// products scores a link by a source's vector times a target's. A missing vector counts as zero.
func (c *contest) products(sources, targets Vectors) model {
	return model{
		vectors: sources,
		lists:   func() map[string][]string { return c.rankAll(sources, targets) },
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

// rankAll scores every listable node for each source that has a vector and held-out edges.
func (c *contest) rankAll(sources, targets Vectors) map[string][]string {
	const sourcesAtOnce, targetsAtOnce = 64, 384 // their scores stay in cache
	asked := slices.DeleteFunc(slices.Sorted(maps.Keys(c.wanted)), func(id string) bool { return sources[id] == nil })
	table, best := matrixOf(targets, c.listable, Dim(sources)), make([]shortlist, len(asked))
	c.pool.Ranges(len(asked), sourcesAtOnce, func(_, from, to int) {
		best, columns := best[from:to], matrixOf(sources, asked[from:to], table.Cols).Transposed()
		for i := range best {
			best[i] = c.newShortlist(asked[from+i])
		}
		var scores kernel.Matrix
		for first := 0; first < table.Rows; first += targetsAtOnce {
			part := table.Slice(first, min(table.Rows, first+targetsAtOnce))
			scores.Reset(part.Rows, len(best))
			kernel.MulAdd(scores, part, columns)
			for row := range part.Rows {
				for i, score := range scores.Row(row) {
					if score > best[i].bar {
						best[i].offer(c.listable[first+row], score)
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

// shortlist keeps the best new links that are offered to one source. Only a score above bar has a chance.
type shortlist struct {
	bar    float32
	size   int
	owner  string
	graph  *graph.Graph
	ids    []string
	scores []float32
}

func (c *contest) newShortlist(owner string) shortlist {
	return shortlist{bar: float32(math.Inf(-1)), size: c.options.K, owner: owner, graph: c.graph}
}

func (l *shortlist) offer(id string, score float32) {
	if id == l.owner || hasEdge(l.graph, l.owner, id) {
		return
	}
	place := sort.Search(len(l.scores), func(i int) bool { return l.scores[i] < score })
	l.ids, l.scores = slices.Insert(l.ids, place, id), slices.Insert(l.scores, place, score)
	if len(l.ids) >= l.size {
		l.ids, l.scores, l.bar = l.ids[:l.size], l.scores[:l.size], l.scores[l.size-1]
	}
}
