package eval

import (
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/config"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/offline/oracle"
)

// popularity scores a link by its target's in-degree.
func (ev *evaluation) popularity() model {
	m := ev.byDegrees(func(string) int { return 1 })
	m.withRepeats = ev.byRule(true, func([]graph.Node) map[graph.Node]int { return nil })
	return m
}

// recentPopularity scores a link by its target's in-degree among the newest tenth of the edges, and then among all.
func (ev *evaluation) recentPopularity() model {
	var times []int64
	for e := range ev.graph.Pairs() {
		times = append(times, e.Time)
	}
	slices.Sort(times)
	since, recent := times[len(times)*9/10], make([]float32, ev.graph.Len())
	for node := range graph.Node(ev.graph.Len()) {
		arcs := ev.graph.Arcs(graph.Out, node)
		for i, head := range arcs.Heads {
			if arcs.Time(i) >= since {
				recent[head]++
			}
		}
	}
	sources, targets := Vectors{}, Vectors{}
	for _, id := range ev.tracked {
		sources[id] = []float32{1}
	}
	for _, node := range ev.nodesOf(ev.ids()) {
		all := float32(len(ev.graph.Arcs(graph.In, node).Heads))
		targets[ev.graph.Name(node)] = []float32{recent[node] + all/(1+all)}
	}
	return ev.dotProductModel(sources, targets).withoutFeatures()
}

// degreeProduct is preferential attachment: the source's out-degree times the target's in-degree.
func (ev *evaluation) degreeProduct() model {
	return ev.byDegrees(func(id string) int { return degree(ev.graph, graph.Out, id) })
}

func (ev *evaluation) byDegrees(ofSource func(string) int) model {
	sources, targets := Vectors{}, Vectors{}
	for _, id := range ev.tracked {
		sources[id] = []float32{float32(ofSource(id))}
	}
	for _, id := range ev.ids() {
		targets[id] = []float32{float32(degree(ev.graph, graph.In, id))}
	}
	return ev.dotProductModel(sources, targets).withoutFeatures()
}

// oracleInput describes a graph and the settings to package oracle, which has none of the engine's code.
func (ev *evaluation) oracleInput(names []string, edges iter.Seq[graph.Edge]) (named []oracle.Edge, options oracle.Options) {
	for e := range edges {
		named = append(named, oracle.Edge{Src: names[e.Src], Dst: names[e.Dst], Weight: e.Weight})
	}
	cfg := ev.options.Tree
	return named, oracle.Options{Directed: cfg.Directed, Alpha: cfg.Alpha, RMax: cfg.RMax, Dim: cfg.Dim, LocalDim: cfg.LocalDim}
}

// proximity is the baselines' matrix. They have no local block, so unless RMAX is set they get the longer push that suits that.
func (ev *evaluation) proximity() *oracle.Matrix {
	edges, options := ev.oracleInput(ev.graph.Names(), ev.graph.Pairs())
	if !ev.options.Tree.IsSet("RMAX") {
		options.RMax = config.FormerRMax
	}
	return oracle.Proximity(edges, ev.tracked, options)
}

// flatSVD is Subset-STRAP: one randomized SVD of the whole matrix.
func (ev *evaluation) flatSVD() model {
	const powerSteps = 2
	return ev.dotProductModel(ev.matrix().Factor(ev.options.Tree.Dim, powerSteps))
}

// hashedRows is DynPPE's embedding of the same matrix: each column is added, with a sign, to one coordinate.
// DynPPE has no target side. Reading that coordinate back, as in a count sketch, gives it a link score.
func (ev *evaluation) hashedRows() model {
	m, dim := ev.matrix(), ev.options.Tree.Dim
	coordinates, signs := make([]int, len(m.ColIDs)), make([]float32, len(m.ColIDs))
	sources, targets, units := Vectors{}, Vectors{}, make([][]float32, 2*dim)
	for col, id := range m.ColIDs {
		slot := int(xxhash.Sum64String(id) % uint64(2*dim))
		coordinates[col], signs[col] = slot/2, float32(1-2*(slot%2))
		if units[slot] == nil {
			units[slot] = make([]float32, dim)
			units[slot][coordinates[col]] = signs[col]
		}
		targets[id] = units[slot]
	}
	for row, id := range m.RowIDs {
		vector := make([]float32, dim)
		for i, col := range m.Cols[row] {
			vector[coordinates[col]] += signs[col] * m.Values[row][i]
		}
		sources[id] = vector
	}
	return ev.dotProductModel(sources, targets)
}

// exactEntries scores by the matrix itself, with no factorization. On a directed graph it includes the reverse walk.
func (ev *evaluation) exactEntries() model {
	m, colOf := ev.matrix(), map[string]int{}
	nodes, mayList := ev.nodesOf(m.ColIDs), ev.mayList()
	for col, id := range m.ColIDs {
		colOf[id] = col
	}
	entries := make([]float32, len(m.ColIDs)) // of one row; zero between calls
	scores := bySource(pool.Alone(), func(src string, targets []string) []float32 {
		scores := make([]float32, len(targets))
		row, tracked := slices.BinarySearch(m.RowIDs, src)
		if !tracked {
			return scores
		}
		for i, col := range m.Cols[row] {
			entries[col] = m.Values[row][i]
		}
		for i, id := range targets {
			if col, found := colOf[id]; found {
				scores[i] = entries[col]
			}
		}
		for _, col := range m.Cols[row] {
			entries[col] = 0
		}
		return scores
	})
	return model{scores: scores, lists: func() map[string][]string {
		lists := map[string][]string{}
		for row, src := range m.RowIDs {
			best := ev.newTopList(src)
			for i, col := range m.Cols[row] {
				if mayList[nodes[col]] {
					best.offer(nodes[col], m.Values[row][i])
				}
			}
			lists[src] = best.ids()
		}
		return lists
	}}
}
