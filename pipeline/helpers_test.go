package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/space"
	"example.com/treeline/vectors"
)

// settings takes names and values in turn.
func settings(t testing.TB, pairs ...any) *config.Config {
	t.Helper()
	variables := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		variables[fmt.Sprint(config.Prefix, pair[0])] = fmt.Sprint(pair[1])
	}
	if dim, err := strconv.Atoi(variables[config.Prefix+"DIM"]); err == nil && variables[config.Prefix+"LOCAL_DIM"] == "" {
		variables[config.Prefix+"LOCAL_DIM"] = strconv.Itoa(dim * 5 / 16) // so that short vectors have both blocks too
	}
	cfg, err := config.Load(variables)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// engine keeps the vectors that its updates name, as Redis does for a service.
type engine struct {
	*pipeline.Engine
	published map[string][]float32
}

func start(options pipeline.Options) *engine {
	return &engine{pipeline.New(options), map[string][]float32{}}
}

func restore(options pipeline.Options, state *pipeline.State) *engine {
	return &engine{pipeline.Restore(options, state), map[string][]float32{}}
}

func (e *engine) Step() *pipeline.Update { return e.publish(e.Engine.Step(), true) }

func (e *engine) Sweep(pace pipeline.Pace) *pipeline.Update {
	return e.publish(e.Engine.Sweep(pace), false)
}

func (e *engine) publish(u *pipeline.Update, urgent bool) *pipeline.Update {
	if u == nil {
		return nil
	}
	for _, id := range u.Removed {
		delete(e.published, id)
	}
	ids := renewed(u)
	for i, vector := range u.View.Vectors(ids, urgent) {
		e.published[ids[i]] = vector
	}
	return u
}

func renewed(u *pipeline.Update) []string { return slices.Concat(u.Due, u.Moved) }

func newEngine(t testing.TB, subset []string, pairs ...any) *engine {
	return start(pipeline.OptionsOf(settings(t, pairs...), subset))
}

// live returns a service's options.
func live(cfg *config.Config, subset ...string) pipeline.Options {
	options := pipeline.OptionsOf(cfg, subset)
	options.Live = true
	return options
}

// vectorsOf returns the published vectors of the nodes that the engine serves.
func vectorsOf(e *engine) map[string][]float32 {
	vectors := map[string][]float32{}
	if e.View() == nil {
		return vectors
	}
	for id := range e.View().IDs() {
		vectors[id] = e.published[id]
	}
	return vectors
}

// settle applies events as one window, and sweeps until no vector is stale.
func settle(e *engine, events []event.Event) *pipeline.Update {
	e.Apply(events)
	u := e.Step()
	sweep(e, pipeline.Exact)
	return u
}

// sweep returns the number of vectors that it renewed.
func sweep(e *engine, pace pipeline.Pace) (count int) {
	for u := e.Sweep(pace); u != nil; u = e.Sweep(pace) {
		count += len(u.Moved)
	}
	return count
}

// only keeps an engine from computing vectors that a test does not look at.
func only(e *engine, ids []string) *engine {
	wanted := map[string]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	e.SetShare(func(id string) bool { return wanted[id] })
	return e
}

func deletes(events []event.Event) []event.Event {
	events = slices.Clone(events)
	for i := range events {
		events[i].Op = event.Delete
	}
	return events
}

func edge(src, dst any) event.Event {
	return event.Event{Src: fmt.Sprint(src), Dst: fmt.Sprint(dst), Weight: 1}
}

// communities returns distinct edges in random order. Node i is in community i % count, as are 9 in 10 of its neighbours.
func communities(seed uint64, nodes, count, edges int) (events []event.Event) {
	rng, seen := rand.New(rand.NewPCG(seed, 13)), map[[2]int]bool{}
	for len(events) < edges {
		a, b := rng.IntN(nodes), rng.IntN(nodes)
		if rng.IntN(10) > 0 {
			b = b - b%count + a%count
		}
		if pair := [2]int{min(a, b), max(a, b)}; a != b && b < nodes && !seen[pair] {
			events, seen[pair] = append(events, edge(a, b)), true
		}
	}
	return events
}

// medianCosine compares the ids of a. One that b lacks counts as 0.
func medianCosine(a, b map[string][]float32) float64 {
	var cosines []float64
	for id, vector := range a {
		if b[id] == nil {
			cosines = append(cosines, 0)
		} else {
			cosines = append(cosines, vectors.Cosine(vector, b[id]))
		}
	}
	slices.Sort(cosines)
	return cosines[len(cosines)/2]
}

// copied passes a space through its encoding, as it goes from one process to another.
func copied(t testing.TB, s *space.Space) *space.Space {
	t.Helper()
	data, err := s.MarshalBinary()
	testbed.Must(t, err)
	s, err = space.Parse(data)
	testbed.Must(t, err)
	return s
}

// newGroups returns ten groups of 12 nodes, in which the given share of pairs are linked, and so many members of each
// have an edge to an old node.
func newGroups(old string, density float64, attached int) (events []event.Event) {
	rng := rand.New(rand.NewPCG(1, 14))
	for group := range 10 {
		name := func(i int) string { return fmt.Sprintf("group%d-%d", group, i) }
		for i := range 12 {
			for j := range i {
				if j == i-1 || rng.Float64() < density {
					events = append(events, edge(name(i), name(j)))
				}
			}
			if i < attached {
				events = append(events, edge(name(i), old))
			}
		}
	}
	return events
}

// ownGroupShare is the share of the new groups' ten nearest nodes that are in their own group.
func ownGroupShare(all map[string][]float32) (share float64) {
	for id, vector := range all {
		if !strings.HasPrefix(id, "group") {
			continue
		}
		nearest := topk.New[string, float64](10)
		for other, values := range all {
			if other != id {
				nearest.Add(other, vectors.Cosine(vector, values))
			}
		}
		for _, other := range nearest.Keys() {
			if strings.HasPrefix(other, id[:len("group0")]) {
				share += 1.0 / 1200
			}
		}
	}
	return share
}
