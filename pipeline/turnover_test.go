package pipeline_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

const seats, parties = 2000, 8

// parliament is a graph whose nodes are replaced while its communities last. Node i has seat i % seats, and is in
// community i % parties, as are 9 in 10 of the nodes that it links to when it comes.
type parliament struct {
	rng     *rand.Rand
	members [seats]int
	oldest  int
	// regrouped seats have left their community for one of eight others, which cut across the first.
	regrouped [seats]bool
}

func newParliament() (*parliament, []event.Event) {
	p := &parliament{rng: rand.New(rand.NewPCG(1, 16))}
	for seat := range seats {
		p.members[seat] = seat
	}
	return p, p.link(0, seats)
}

func (p *parliament) party(seat int) int {
	if p.regrouped[seat] {
		return parties + seat/parties%parties
	}
	return seat % parties
}

func (p *parliament) link(from, to int) (events []event.Event) {
	for seat := from; seat < to; seat++ {
		for range 8 {
			other, loyal := p.rng.IntN(seats), p.rng.IntN(10) > 0
			for other == seat || loyal && p.party(other) != p.party(seat) {
				other = p.rng.IntN(seats)
			}
			events = append(events, edge(p.members[seat], p.members[other]))
		}
	}
	return events
}

// replace gives the oldest tenth of the seats to new nodes.
func (p *parliament) replace(regroup bool) (events []event.Event) {
	from, to := p.oldest, p.oldest+seats/10
	for seat := from; seat < to; seat++ {
		events = append(events, event.Event{Src: strconv.Itoa(p.members[seat]), Op: event.DeleteNode})
		p.members[seat] += seats
		p.regrouped[seat] = regroup
	}
	p.oldest = to % seats
	return append(events, p.link(from, to)...)
}

func partyOf(id string) int {
	number, _ := strconv.Atoi(id)
	return number % parties
}

// partyModel is each community's mean vector.
type partyModel [parties][]float32

func trainParties(all map[string][]float32) (m partyModel) {
	for id, vector := range all {
		mean := &m[partyOf(id)]
		if *mean == nil {
			*mean = make([]float32, len(vector))
		}
		for j, value := range vector {
			(*mean)[j] += value
		}
	}
	return m
}

func (m partyModel) accuracy(all map[string][]float32) (share float64) {
	for id, vector := range all {
		best := 0
		for party := range m {
			if vectors.Cosine(vector, m[party]) > vectors.Cosine(vector, m[best]) {
				best = party
			}
		}
		if best == partyOf(id) {
			share += 1 / float64(len(all))
		}
	}
	return share
}

// Edges run from newer nodes to older ones, so a node's vector moves as it ages.
func TestAModelOutlastsTheNodesThatItWasTrainedOn(t *testing.T) {
	for name, own := range map[string][]any{
		"defaults":       nil,
		"saved":          nil,
		"no local block": {"DIM", 16, "LOCAL_DIM", 0},
		"nrp":            {"DIM", 16, "LOCAL_DIM", 0, "METHOD", "nrp", "DIRECTED", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := pipeline.OptionsOf(settings(t, append(own, "RECOMMEND_K", 0)...), nil)
			p, events := newParliament()
			e := start(options)
			settle(e, timed(events))
			model, id := trainParties(vectorsOf(e)), e.Space().ID
			if name == "saved" {
				testbed.Must(t, e.SetSpace(copied(t, e.Space().Saved())))
				e.PinSpace()
			}
			for range 24 {
				e.Apply(p.replace(false))
				stats := e.Step().Stats
				// In 16 dimensions the nodes' ages, which the first graph lacks, take half of the basis.
				if alerts := stats.SpaceFit < 0.6 && options.Dim > 16; alerts || stats.SpaceLost != nil || e.Space().ID != id {
					t.Fatalf("the space has changed, or its fit is %.2f: %v", stats.SpaceFit, stats.SpaceLost)
				}
			}
			sweep(e, pipeline.Exact)
			atLeast(t, "accuracy", model.accuracy(vectorsOf(e)), 0.9)

			restored := restore(options, e.Snapshot())
			testbed.Must(t, restored.SetSpace(copied(t, e.Space())))
			settle(restored, nil)
			atLeast(t, "cosine after a restart", medianCosine(vectorsOf(e), vectorsOf(restored)), 0.97)
		})
	}
}

// The graph is so sparse that many nodes lose all of their edges for a while, and has more communities than centroids.
func TestNodesThatLeaveAndReturnDoNotTurnTheSpace(t *testing.T) {
	e, events, rng := newEngine(t, nil, "DIM", 64, "DIRECTED", false, "RECOMMEND_K", 0), communities(3, 1500, 100, 2400), rand.New(rand.NewPCG(1, 18))
	settle(e, events)
	first := vectorsOf(e)
	for range 12 {
		rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		stepThrough(e, append(deletes(events[:600]), events[:600]...), 600)
	}
	atLeast(t, "cosine to the first vectors", medianCosine(first, vectorsOf(e)), 0.97)
}

func TestNewCommunitiesThatComeSlowlyStartANewSpace(t *testing.T) {
	p, events := newParliament()
	e := only(newEngine(t, nil, "RECOMMEND_K", 0), nil)
	settle(e, events)
	for range 10 {
		e.Apply(p.replace(true))
		if e.Step().NewSpace {
			return
		}
	}
	t.Error("no node or community is left, and the space is the same")
}

func TestAGraphThatDoublesKeepsItsSpaceUnlessItIsAnother(t *testing.T) {
	first, grown := communities(1, 2000, 8, 8000), communities(1, 2000, 8, 17600)
	var unrelated []event.Event
	for _, ev := range grown {
		src, _ := strconv.Atoi(ev.Src)
		dst, _ := strconv.Atoi(ev.Dst)
		unrelated = append(unrelated, edge(src/8+src%8*250, dst/8+dst%8*250))
	}
	for related, events := range map[bool][]event.Event{true: grown, false: unrelated} {
		e := only(newEngine(t, nil, "RECOMMEND_K", 0), nil)
		settle(e, first)
		if u := settle(e, slices.Concat(deletes(first), events)); u.NewSpace == related {
			t.Errorf("related %v: the fit is %.2f, and the space ended for this reason: %v", related, u.Stats.SpaceFit, u.SpaceEnded)
		}
	}
}
