package pipeline

import (
	"cmp"
	"math"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/space"
)

const (
	// A sample grows by half while more than this share of another node's row would lie outside its columns.
	mostUncovered = 0.02
	// A row is oversized if it is this many times the median, and too large for a sample that can fix the basis.
	oversizedTimes = 8
)

// sampler chooses the landmarks and pushes them, a few at a time, since only a push tells what a row costs.
type sampler struct {
	landmarks *landmarks

	sample  space.Sample
	nodes   []graph.Node // by row
	entries int
	full    bool // the budget is spent
	strict  bool // it has been, so oversized rows stay out
}

// chooseAnew takes all tracked nodes if they were asked for and fit the budget. Otherwise it takes the named ones, and
// a uniform sample of the others that is no larger than helps.
func (s *sampler) chooseAnew() {
	l := s.landmarks
	var named, others []graph.Node
	for node := range l.subset.linked.All() {
		if l.subset.named.Has(node) {
			named = append(named, node)
		} else {
			others = append(others, node)
		}
	}
	named, others = byRank(l.graph, named), byRank(l.graph, others)

	least := l.budget.leastSample()
	s.extend(&named, &s.sample.NamedCutoff, least)
	if s.wouldFit(len(named)) {
		s.extend(&named, &s.sample.NamedCutoff, len(named))
	}
	s.extend(&others, &s.sample.Cutoff, least)
	if !l.subset.takesAll() && s.wouldFit(len(named)+len(others)) {
		s.extend(&named, &s.sample.NamedCutoff, len(named))
		s.extend(&others, &s.sample.Cutoff, len(others))
	}
	for len(named)+len(others) > 0 && !s.full && l.matrix.Uncovered() > mostUncovered {
		more := len(s.nodes) / 2
		more -= s.extend(&named, &s.sample.NamedCutoff, more)
		s.extend(&others, &s.sample.Cutoff, max(1, more))
	}
	if len(named)+len(others) > 0 {
		s.takeExtra(l.sample.Extra)
		s.dropOversized()
	}
}

// chooseAgain follows the rule of an earlier choice.
func (s *sampler) chooseAgain(sample space.Sample, nodes []graph.Node) {
	s.sample = sample
	s.take(byRank(s.landmarks.graph, nodes))
	s.takeExtra(sample.Extra)
	if len(s.nodes) < s.landmarks.subset.counts.linked {
		s.dropOversized()
	}
}

func (s *sampler) takeExtra(ids []string) {
	l := s.landmarks
	nodes := distinctInOrder(slices.DeleteFunc(l.find(ids), func(node graph.Node) bool { return l.inSample(&s.sample, node) }))
	s.sample.Extra = nil
	for _, node := range nodes[:s.take(nodes)] {
		s.sample.Extra = append(s.sample.Extra, l.graph.Name(node))
	}
}

func distinctInOrder(nodes []graph.Node) []graph.Node {
	seen := map[graph.Node]bool{}
	return slices.DeleteFunc(nodes, func(node graph.Node) bool {
		repeated := seen[node]
		seen[node] = true
		return repeated
	})
}

// extend takes up to count nodes off a list in order of rank, moves the cutoff past them, and returns their number.
func (s *sampler) extend(candidates *[]graph.Node, cutoff *uint64, count int) int {
	taken := s.take((*candidates)[:min(count, len(*candidates))])
	if taken > 0 {
		*cutoff = space.Rank(s.landmarks.graph.Name((*candidates)[taken-1]))
	}
	*candidates = (*candidates)[taken:]
	if len(*candidates) == 0 {
		*cutoff = math.MaxUint64
	}
	return taken
}

// take pushes nodes until the budget is spent, and returns how many it got past.
func (s *sampler) take(nodes []graph.Node) (taken int) {
	l := s.landmarks
	for taken < len(nodes) && !s.full {
		batch := nodes[taken:min(len(nodes), taken+s.batchSize())]
		l.matrix.Append(batch)
		s.nodes, s.entries = append(s.nodes, batch...), l.matrix.Entries()
		s.strict = s.strict || !s.wouldFit(0)
		if s.strict {
			s.dropOversized()
		}
		for !s.wouldFit(0) && len(s.nodes) > 1 {
			last := len(s.nodes) - 1
			batch = batch[:max(0, slices.Index(batch, s.nodes[last]))]
			s.nodes, s.entries, s.full = s.nodes[:last], s.entries-l.matrix.RowEntries(last), true
		}
		if s.full {
			s.keep(func(int) bool { return true })
		}
		taken += len(batch)
	}
	return taken
}

// batchSize is small where rows may be large, so that a batch cannot go far past the budget.
func (s *sampler) batchSize() int {
	size := 512
	for size > 32 && (len(s.nodes) < size/4 || !s.wouldFit(2*size)) {
		size /= 2
	}
	return size
}

// wouldFit reports whether the budget has room for so many more rows of the mean size.
func (s *sampler) wouldFit(more int) bool {
	return s.landmarks.budget.fits(len(s.nodes)+more, s.entries+more*s.entries/max(1, len(s.nodes)))
}

// dropOversized leaves the largest rows to projection, where they take no memory.
func (s *sampler) dropOversized() {
	l := s.landmarks
	sizes := make([]int, len(s.nodes))
	for row := range sizes {
		sizes[row] = l.matrix.RowEntries(row)
	}
	if len(sizes) > 0 {
		most := max(l.budget.rowShare(), oversizedTimes*slices.Sorted(slices.Values(sizes))[len(sizes)/2])
		s.keep(func(row int) bool { return sizes[row] <= most })
	}
}

func (s *sampler) keep(wanted func(row int) bool) {
	var rows []int
	var nodes []graph.Node
	for row, node := range s.nodes {
		if wanted(row) {
			rows, nodes = append(rows, row), append(nodes, node)
		}
	}
	s.landmarks.matrix.Keep(rows)
	s.nodes, s.entries = nodes, s.landmarks.matrix.Entries()
}

// bounds says how far the number of landmarks may move, as nodes come and go, before the sample is the wrong size.
func (s *sampler) bounds() (least, most int) {
	l, size := s.landmarks, len(s.nodes)-len(s.sample.Extra)
	if size == l.subset.counts.linked && !l.subset.takesAll() {
		return 0, math.MaxInt
	}
	return size - size/5, max(size, l.budget.leastSample()) * 5 / 4
}

// byRank returns nodes in the order in which they enter a sample.
func byRank(g *graph.Graph, nodes []graph.Node) []graph.Node {
	type ranked struct {
		rank uint64
		node graph.Node
	}
	list := make([]ranked, len(nodes))
	for i, node := range nodes {
		list[i] = ranked{space.Rank(g.Name(node)), node}
	}
	slices.SortFunc(list, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	sorted := make([]graph.Node, len(nodes))
	for i := range list {
		sorted[i] = list[i].node
	}
	return sorted
}
