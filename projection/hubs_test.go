package projection

import (
	"math"
	"slices"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/testbed"
)

// distance is a share of the length of want.
func distance(got, want []float32) (off float64) {
	for j := range want {
		off = math.Hypot(off, float64(got[j]-want[j]))
	}
	return off / dense.Norm(want)
}

func TestAHubsRunningSumShowsEachChangeAndStaysNearItsPush(t *testing.T) {
	for _, directed := range []bool{false, true} {
		b, stream := newBench(directed), testbed.NewPowerLaw(4000)
		old := stream.Edges(40000)
		b.commit(old)
		p, hubs := b.fit(64, nil), []graph.Node(nil)
		for node := range graph.Node(b.graph.Len()) {
			if p.IsHub(b.graph.View, node) {
				hubs = append(hubs, node)
			}
		}
		last, worst, spared := p.On(b.transitions.Walks(), nil).Vectors(pool.New(2), hubs, nil, true), 0.0, 0
		for window := range 40 {
			events := stream.Edges(100)
			for _, e := range old[30*window:][:30] {
				events = append(events, event.Event{Op: event.Delete, Src: e.Src, Dst: e.Dst})
			}
			delta := b.commit(events)
			p.Follow(b.transitions.Walks(), delta)
			now := p.On(b.transitions.Walks(), nil)
			quick, exact := now.Vectors(pool.New(2), hubs, nil, true), OnBasis(pool.New(2), now.walks, hubs, p.basis, dim)
			for i, hub := range hubs {
				worst = max(worst, distance(quick[i], exact[i]))
				if slices.Contains(delta.Nodes, hub) && slices.Equal(quick[i], last[i]) {
					t.Fatalf("window %d does not show in hub %d", window, hub)
				}
				if kept := p.hubs.blocks[hub]; slices.Contains(delta.Nodes, hub) && kept != nil && kept.changed > 0 {
					spared++
				}
			}
			last = quick
		}
		if worst > 0.25 || spared < 200 {
			t.Errorf("directed %t: a hub was %.3f off, and %d pushes were spared", directed, worst, spared)
		}
	}
}

func TestAHubsBlockFromAnOldViewIsNotKept(t *testing.T) {
	b, edges := newBench(false), testbed.NewPowerLaw(4000).Edges(40000)
	b.commit(edges)
	p := b.fit(64, nil)
	before := p.On(b.transitions.Walks(), nil)
	hub, _ := b.graph.Find("1")
	edges = slices.DeleteFunc(edges, func(e event.Event) bool { return e.Src != "1" })
	for i := range edges {
		edges[i].Op = event.Delete
	}
	delta := b.commit(edges)
	p.Follow(b.transitions.Walks(), delta)

	before.Vectors(pool.New(1), []graph.Node{hub}, nil, true)
	now := p.On(b.transitions.Walks(), nil)
	quick := now.Vectors(pool.New(1), []graph.Node{hub}, nil, true)[0]
	if exact := now.Vectors(pool.New(1), []graph.Node{hub}, nil, false)[0]; !p.IsHub(b.graph.View, hub) || !slices.Equal(quick, exact) {
		t.Errorf("the hub's block is %.3f off", distance(quick, exact))
	}
}
