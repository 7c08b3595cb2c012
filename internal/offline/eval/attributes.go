package eval

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/pipeline"
)

const (
	// triedDim is the attribute block's length where ATTRIBUTE_DIM is unset.
	triedDim = 64
	// strippedShare of the nodes that have attributes lose their edges, to stand for new ones.
	strippedShare = 0.1
)

// Stripped is the scores of nodes that have only their attributes. With none, they would have no vector and be in no list.
type Stripped struct {
	Nodes int `json:"nodes"`
	// MicroF1 is that of a model which was trained on half of the others.
	MicroF1 *float64 `json:"micro_f1"`
	// Recall is the share of the held-out edges to them that the lists find, and Chance that of random lists.
	Recall *float64 `json:"recall"`
	Chance *float64 `json:"chance"`
}

// edgesAlone returns settings with no attribute block, and the others as long as they were.
func edgesAlone(cfg *config.Config) *config.Config {
	own := *cfg
	own.Dim, own.AttributeDim = cfg.Dim-cfg.AttributeDim, 0
	return &own
}

// described returns an engine after some events, and the attributes that were known by then.
func (ev *evaluation) described(events iter.Seq[event.Event], subset []string, k int) *pipeline.Engine {
	cfg := *ev.options.Tree
	cfg.AttributeDim = cmp.Or(ev.attributeDim, triedDim)
	cfg.Dim += cfg.AttributeDim
	engine, left := newEngine(&cfg, subset, k, false), ev.attributes
	for e := range events {
		due := 0
		for due < len(left) && (left[due].Time <= e.Time || !ev.timed) {
			due++
		}
		engine.Apply(left[:due])
		engine.Apply([]event.Event{e})
		left = left[due:]
	}
	if ev.Hold == HoldNone || ev.Hold == HoldRandom {
		engine.Apply(left)
	}
	engine.Step()
	return engine
}

func (ev *evaluation) treeAttributes() model {
	if len(ev.attributes) == 0 {
		return model{}
	}
	engine := ev.described(ev.training, ev.tracked, 0)
	m := ev.dotProductModel(maps.Collect(engine.Vectors()), maps.Collect(engine.Targets()))
	m.all = func() Vectors { return maps.Collect(ev.described(ev.training, nil, 0).Vectors()) }
	return m
}

func (ev *evaluation) treeListsAttributes() model {
	if len(ev.attributes) == 0 || ev.Positives == 0 {
		return model{}
	}
	return ev.listModel(ev.described(ev.training, ev.tracked, ev.options.K))
}

// strip takes all edges from some of the nodes that have attributes, and scores those.
func (ev *evaluation) strip(classes classification) (*Stripped, error) {
	stripped, known := map[string]bool{}, 0
	for _, e := range ev.attributes {
		known += min(1, degree(ev.graph, graph.Out, e.Src)+degree(ev.graph, graph.In, e.Src))
		if edgeHash(event.Event{Src: e.Src}, true, ev.Seed+1) < strippedShare {
			stripped[e.Src] = true
		}
	}
	if known == 0 {
		return nil, errors.New("no node that has attributes has an edge: check their ids and prefixes")
	}
	engine := ev.described(func(yield func(event.Event) bool) {
		for e := range ev.training {
			if !stripped[e.Src] && !stripped[e.Dst] && !yield(e) {
				return
			}
		}
	}, ev.tracked, ev.options.K*min(1, ev.Positives))
	s := &Stripped{Nodes: len(stripped), MicroF1: classes.microF1Of(stripped, maps.Collect(engine.Vectors()), ev.Seed)}
	var asked, found float64
	lists := listsOf(engine)
	for _, pair := range ev.pairs {
		if pair.IsEdge && stripped[pair.Dst] && !stripped[pair.Src] {
			if asked++; slices.Contains(lists[pair.Src], pair.Dst) {
				found++
			}
		}
	}
	if asked > 0 {
		s.Recall, s.Chance = percent(found/asked), percent(min(1, float64(ev.options.K)/float64(len(ev.recommendable))))
	}
	return s, nil
}

// microF1Of tests on some nodes, and trains on half of the others. It returns nil if either are none.
func (c classification) microF1Of(tested map[string]bool, vectors Vectors, seed uint64) *float64 {
	var train, test []int
	for _, node := range rand.New(rand.NewPCG(seed, 2)).Perm(len(c.ids)) {
		if tested[c.ids[node]] {
			test = append(test, node)
		} else {
			train = append(train, node)
		}
	}
	if train = train[:len(train)/2]; len(train) == 0 || len(test) == 0 {
		return nil
	}
	return percent(c.accuracy(c.fit(c.features(vectors, train), train), c.features(vectors, test), test))
}
