package eval

import (
	"maps"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/topk"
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
	asked := slices.DeleteFunc(ev.asked(), func(id string) bool { return sources[id] == nil })
	nodes := ev.nodesOf(ev.recommendable)
	table, best := matrixOf(targets, ev.recommendable, Dim(sources)), make([]*topList, len(asked))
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
					if best[i].best.Admits(score) {
						best[i].offer(nodes[first+row], score)
					}
				}
			}
		}
	})
	lists := make(map[string][]string, len(asked))
	for i, list := range best {
		lists[asked[i]] = list.ids()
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

// topList keeps the best new links that are offered to one source.
type topList struct {
	best       *topk.Best[graph.Node, float32]
	graph      *graph.Graph
	owner      graph.Node
	neighbours graph.Arcs
}

// newTopList takes the id of a node that has an edge.
func (ev *evaluation) newTopList(id string) *topList {
	owner, _ := ev.graph.Find(id)
	return &topList{topk.New[graph.Node, float32](ev.options.K), ev.graph, owner, ev.graph.Arcs(graph.Out, owner)}
}

func (l *topList) offer(node graph.Node, score float32) {
	if l.best.Admits(score) && node != l.owner && !l.neighbours.Has(node) && !l.graph.Unwalked(graph.Out, l.owner).Has(node) {
		l.best.Add(node, score)
	}
}

func (l *topList) ids() (ids []string) {
	for _, node := range l.best.Keys() {
		ids = append(ids, l.graph.Name(node))
	}
	return ids
}

// asked returns the sources that have held-out edges, and an edge to go by.
func (ev *evaluation) asked() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(ev.relevant)), func(id string) bool {
		_, found := ev.graph.Find(id)
		return !found
	})
}

// nodesOf numbers ids that have an edge.
func (ev *evaluation) nodesOf(ids []string) []graph.Node {
	nodes := make([]graph.Node, len(ids))
	for i, id := range ids {
		nodes[i], _ = ev.graph.Find(id)
	}
	return nodes
}

// mayList says, by node, whether a list may hold it.
func (ev *evaluation) mayList() []bool {
	table := make([]bool, ev.graph.Len())
	for _, node := range ev.nodesOf(ev.recommendable) {
		table[node] = true
	}
	return table
}
