package testbed

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"example.com/treeline/event"
)

// Churn returns events on an undirected graph with communities of 20 nodes. A quarter of them delete a present edge.
func Churn(seed uint64, nodes, count int) []event.Event {
	const community = 20
	random := rand.New(rand.NewPCG(seed, 0))
	events, live := make([]event.Event, 0, count), []event.Event(nil)
	for len(events) < count {
		if len(live) > 0 && random.IntN(4) == 0 {
			i := random.IntN(len(live))
			events = append(events, event.Event{Src: live[i].Dst, Dst: live[i].Src, Op: event.Delete})
			live[i], live = live[len(live)-1], live[:len(live)-1]
			continue
		}
		a, b := random.IntN(nodes), random.IntN(nodes)
		if random.IntN(10) > 0 {
			b = a - a%community + b%community
		}
		if a != b {
			e := event.Event{Src: strconv.Itoa(a), Dst: strconv.Itoa(b), Weight: 1}
			events, live = append(events, e), append(live, e)
		}
	}
	return events
}

// Model is the undirected graph that some events leave: the weight of each pair of ids, the lesser first.
type Model map[[2]string]float64

// Play applies events in the plainest way.
func Play(events []event.Event) Model {
	m := Model{}
	for _, e := range events {
		if pair := [2]string{min(e.Src, e.Dst), max(e.Src, e.Dst)}; e.Op == event.Delete {
			delete(m, pair)
		} else if e.Op == event.Insert && e.Src != e.Dst {
			m[pair] = e.Weight
		}
	}
	return m
}

// Nodes lists the ids that have an edge, in order.
func (m Model) Nodes() []string {
	var ids []string
	for pair := range m {
		ids = append(ids, pair[:]...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
