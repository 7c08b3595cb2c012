package pipeline

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/ppr"
)

const (
	// Pushing in groups pays if each node that a group reaches is in this many of its rows, on average.
	leastSharing = 4.5
	// Laying the graph out for the cache pays for a job of so many nodes.
	longJob = 1 << 17
)

// fillInBulk does what pays only for many nodes at once. It returns those that are left, in a good order.
func (p *projector) fillInBulk(store *vectorStore, nodes []graph.Node) (left []graph.Node) {
	nodes = p.fillByGroups(store, p.transitions.ByLocality(nodes, int(p.pool)))
	if p.fans == nil {
		return p.fillTwins(store, nodes)
	}
	if len(nodes) < longJob {
		return nodes
	}
	p.fillByLayout(store, nodes)
	return nil
}

// fillByLayout pushes on a copy of the graph that suits the cache, one community after another.
func (p *projector) fillByLayout(store *vectorStore, nodes []graph.Node) {
	layout := p.transitions.NewLayout(int(p.pool))
	for i := range p.workers {
		p.workers[i].fan.UseLayout(layout)
		defer p.workers[i].fan.UseLayout(nil)
	}
	p.fillEach(store, layout.ByCommunity(nodes))
}

// fillTwins pushes once for all the nodes that have the same neighbours, and returns the other nodes.
func (p *projector) fillTwins(store *vectorStore, nodes []graph.Node) (left []graph.Node) {
	groups, left := p.transitions.Twins(nodes)
	p.pool.For(len(groups), func(worker, i int) {
		w, twins := &p.workers[worker], groups[i]
		w.cols, w.values = w.pusher.AppendRow(twins[0], w.cols[:0], w.values[:0])
		// The rows share all but what a source has over its twins.
		own := slices.Index(w.cols, twins[0])
		lead := []float32{w.values[own]}
		if other := slices.Index(w.cols, twins[1]); other >= 0 {
			lead[0] -= w.values[other]
		}
		w.values[own] -= lead[0]
		shared := make([]float32, store.dim)
		p.basis.Project(shared, w.cols, w.values)
		for k, twin := range twins {
			vector := store.get(twin)
			p.basis.Project(vector, twins[k:k+1], lead)
			for j := range vector {
				vector[j] += shared[j]
			}
			if p.fallback.neededBy(vector) {
				w.projectAlone(twin, vector, p.projectRow)
			}
		}
	})
	return left
}

// fillByGroups returns the nodes that are better pushed alone.
func (p *projector) fillByGroups(store *vectorStore, nodes []graph.Node) (left []graph.Node) {
	for i := range p.workers {
		p.workers[i].group = p.transitions.NewGroupPusher()
		defer func() { p.workers[i].group = nil }()
	}
	if !p.groupsPay(nodes) {
		return nodes
	}
	tooLarge := make([]bool, len(nodes)/ppr.GroupSize)
	p.pool.Ranges(len(tooLarge), 16, func(worker, from, to int) {
		w := &p.workers[worker]
		for i := from; i < to; i++ {
			sources := groupOf(nodes, i)
			tooLarge[i] = !w.group.Push(sources)
			for lane := 0; lane < len(sources) && !tooLarge[i]; lane++ {
				w.cols, w.values = w.group.AppendRow(lane, w.cols[:0], w.values[:0])
				p.projectRow(store.get(sources[lane]), w.cols, w.values)
			}
		}
	})
	for i := range tooLarge {
		if tooLarge[i] {
			left = append(left, groupOf(nodes, i)...)
		}
	}
	return append(left, nodes[len(tooLarge)*ppr.GroupSize:]...)
}

func groupOf(nodes []graph.Node, i int) []graph.Node { return nodes[i*ppr.GroupSize:][:ppr.GroupSize] }

func (p *projector) groupsPay(nodes []graph.Node) bool {
	var entries, reached [trials]int
	p.pool.For(trials, func(worker, i int) {
		group := p.workers[worker].group
		if group.Push(groupOf(nodes, i*(len(nodes)/ppr.GroupSize)/trials)) {
			entries[i] = group.Entries()
		}
		reached[i] = group.Reached()
	})
	return float64(sum(entries[:])) >= leastSharing*float64(sum(reached[:]))
}
