package eval

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
)

// NextScores say, in percent, how high a row's lists put what each source linked to next.
type NextScores struct {
	HitRate float64 `json:"hit_rate"`
	NDCG    float64 `json:"ndcg"`
	MRR     float64 `json:"mrr"`
}

// nextScores returns nil where nothing is asked.
func nextScores(next map[string]string, lists map[string][]string) *NextScores {
	if len(next) == 0 {
		return nil
	}
	var s NextScores
	each := 100 / float64(len(next))
	for _, src := range slices.Sorted(maps.Keys(next)) {
		if rank := float64(1 + slices.Index(lists[src], next[src])); rank > 0 {
			s = NextScores{s.HitRate + each, s.NDCG + each/math.Log2(1+rank), s.MRR + each/rank}
		}
	}
	return &s
}

// coverage is the share of the recommendable nodes that are in the list of some source that is asked about.
func (s *split) coverage(lists map[string][]string) float64 {
	listed := map[string]bool{}
	for src := range s.relevant {
		for _, id := range lists[src] {
			if degree(s.graph, graph.In, id) > 0 { // attributes let a list hold others too
				listed[id] = true
			}
		}
	}
	return float64(len(listed)) / float64(max(1, len(s.recommendable)))
}

// findNext notes each tracked source's first held-out insert, and its first to a new target, where a list could hold
// those. The first kind is dropped if it adds nothing.
func (s *split) findNext(held iter.Seq[event.Event], isRecommendable func(string) bool) {
	first, firstNew := map[string]event.Event{}, map[string]event.Event{}
	note := func(table map[string]event.Event, e event.Event) {
		if old, found := table[e.Src]; !found || e.Time < old.Time {
			table[e.Src] = e
		}
	}
	for e := range s.links(held) {
		if _, tracked := slices.BinarySearch(s.tracked, e.Src); !tracked || degree(s.graph, graph.Out, e.Src) == 0 {
			continue
		}
		note(first, e)
		if !hasEdge(s.graph, e.Src, e.Dst) {
			note(firstNew, e)
		}
	}
	foreseeable := func(table map[string]event.Event) map[string]string {
		next := map[string]string{}
		for src, e := range table {
			if isRecommendable(e.Dst) {
				next[src] = e.Dst
			}
		}
		return next
	}
	s.nextNew, s.nextAny = foreseeable(firstNew), foreseeable(first)
	for src, dst := range s.nextAny {
		if hasEdge(s.graph, src, dst) {
			s.NextRepeats++
		}
	}
	if s.NextRepeats == 0 {
		s.nextAny = nil
	}
	s.NextNew, s.NextAny = len(s.nextNew), len(s.nextAny)
}

// links yields the inserts that speak for their targets, and on an undirected graph each from both ends.
func (s *split) links(events iter.Seq[event.Event]) iter.Seq[event.Event] {
	return func(yield func(event.Event) bool) {
		for e := range events {
			if !isLink(e) {
				continue
			}
			if !yield(e) || !s.Directed && !yield(event.Event{Src: e.Dst, Dst: e.Src, Time: e.Time}) {
				return
			}
		}
	}
}

func isLink(e event.Event) bool { return e.Op == event.Insert && e.Weight > 0 && e.Src != e.Dst }

// readHistories returns each node's targets in order of time, with repeats, of the edges that training leaves.
func (ev *evaluation) readHistories() [][]graph.Node {
	type step struct {
		src, dst graph.Node
		time     int64
	}
	var steps []step
	for e := range ev.links(ev.training) {
		if hasEdge(ev.graph, e.Src, e.Dst) {
			ends := ev.nodesOf([]string{e.Src, e.Dst})
			steps = append(steps, step{ends[0], ends[1], e.Time})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.time, b.time) })
	histories := make([][]graph.Node, ev.graph.Len())
	for _, s := range steps {
		histories[s.src] = append(histories[s.src], s.dst)
	}
	return histories
}

// transitions lists what most often came directly after the source's last target.
func (ev *evaluation) transitions() model {
	if ev.NextNew+ev.NextAny == 0 {
		return model{}
	}
	histories, counts := ev.histories(), map[graph.Node]map[graph.Node]int{}
	for _, src := range ev.nodesOf(ev.tracked) {
		if own := histories[src]; len(own) > 0 {
			counts[own[len(own)-1]] = map[graph.Node]int{}
		}
	}
	for _, history := range histories {
		for i := 1; i < len(history); i++ {
			if after := counts[history[i-1]]; after != nil {
				after[history[i]]++
			}
		}
	}
	after := func(history []graph.Node) map[graph.Node]int { return counts[history[len(history)-1]] }
	return model{lists: ev.byRule(false, after), withRepeats: ev.byRule(true, after)}
}

// mostRecent lists the source's own targets, the latest first.
func (ev *evaluation) mostRecent() model {
	return model{withRepeats: ev.byRule(true, func(history []graph.Node) map[graph.Node]int {
		places := map[graph.Node]int{}
		for i, node := range history {
			places[node] = 1 + i
		}
		return places
	})}
}

// byRule ranks by the points that a rule gives for a source's history, and then by in-degree.
func (ev *evaluation) byRule(repeats bool, rule func(history []graph.Node) map[graph.Node]int) func() map[string][]string {
	return func() map[string][]string {
		inDegree := func(node graph.Node) int { return len(ev.graph.Arcs(graph.In, node).Heads) }
		popular, mayList, lists := ev.nodesOf(ev.recommendable), ev.mayList(), map[string][]string{}
		slices.SortStableFunc(popular, func(a, b graph.Node) int { return inDegree(b) - inDegree(a) })
		for _, src := range ev.nodesOf(ev.tracked) {
			history, own, unwalked := ev.histories()[src], ev.graph.Arcs(graph.Out, src), ev.graph.Unwalked(graph.Out, src)
			if len(history) == 0 {
				continue
			}
			points, best := rule(history), topk.New[graph.Node, int64](ev.options.K)
			offer := func(node graph.Node) {
				if mayList[node] && node != src && !unwalked.Has(node) && (repeats || !own.Has(node)) {
					best.Add(node, int64(points[node])<<32+int64(inDegree(node)))
				}
			}
			for node := range points {
				offer(node)
			}
			for _, node := range popular[:min(len(popular), ev.options.K+len(own.Heads)+len(unwalked.Heads)+1)] {
				if points[node] == 0 {
					offer(node)
				}
			}
			for _, node := range best.Keys() {
				lists[ev.graph.Name(src)] = append(lists[ev.graph.Name(src)], ev.graph.Name(node))
			}
		}
		return lists
	}
}
