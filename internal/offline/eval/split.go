package eval

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"example.com/treeline/event"
	"example.com/treeline/graph"
)

// Summary describes a split.
type Summary struct {
	Hold     Hold   `json:"hold"`
	Seed     uint64 `json:"seed"`
	Directed bool   `json:"directed"`
	// Events, Nodes and Edges are what the methods saw.
	Events   int `json:"events"`
	Nodes    int `json:"nodes"`
	Edges    int `json:"edges"`
	Tracked  int `json:"tracked"`
	Labelled int `json:"labelled"` // of the tracked
	// Subset says how the tracked nodes were chosen: "settings", "pairs", "labels", "chance" or "degree".
	Subset    string `json:"subset"`
	OverLimit int    `json:"over_limit"` // nodes past MAX_TRACKED

	Positives int `json:"positives"` // pairs that are held-out edges
	Negatives int `json:"negatives"`
	// Unpredictable counts the held-out edges of tracked nodes that were left out: the source had no link yet,
	// or no list may hold the target.
	Unpredictable int `json:"unforeseeable"`
	// NextNew and NextAny count the sources that are asked for their next new target, and for their next of any kind.
	// NextRepeats of the latter are repeats. With none, that question is not asked.
	NextNew     int `json:"next_new"`
	NextAny     int `json:"next_any"`
	NextRepeats int `json:"next_repeats"`
	// Of the user's pairs, Leaked are edges that the methods saw, and Untracked start at a node with no vector.
	Leaked    int `json:"leaked"`
	Untracked int `json:"untracked"`
}

// split is the training events and the test pairs.
type split struct {
	Summary
	training         iter.Seq[event.Event]
	graph            *graph.Graph // what training leaves
	tracked          []string
	recommendable    []string // the nodes that a list may hold
	pairs            []Pair
	relevant         map[string][]string // the held-out targets of each source that has any, sorted
	nextNew, nextAny map[string]string   // by source
}

func newSplit(stream *Stream, options *Options) (*split, error) {
	s := &split{Summary: Summary{Hold: options.Hold, Seed: options.Seed, Directed: options.Tree.Directed}}
	training, later, held := holdOut(stream, options)
	s.training = training
	for range s.training {
		s.Events++
	}
	s.graph = graphOf(options.Tree, s.training)
	if err := stream.Err(); err != nil {
		return nil, err
	}
	if options.Held != nil && options.Held.Err() != nil {
		return nil, options.Held.Err()
	}
	s.Nodes, s.Edges = s.graph.Stored()
	if s.graph.Edges() == 0 {
		return nil, errors.New("no edge is left to learn from")
	}
	s.chooseTracked(stream.tracks, options)
	if s.Tracked == 0 {
		return nil, fmt.Errorf("none of the nodes to track, which come from the %s, has an edge to learn from: check their ids and prefixes", s.Subset)
	}
	isRecommendable := func(id string) bool {
		return degree(s.graph, graph.In, id) > 0 && options.Tree.RecommendMatch.Match(id)
	}
	s.recommendable = slices.DeleteFunc(s.ids(), func(id string) bool { return !isRecommendable(id) })
	if options.Pairs != nil {
		s.useGivenPairs(options.Pairs)
	} else {
		s.useHeldOutEdges(held, isRecommendable)
	}
	if later != nil {
		s.findNext(later, isRecommendable)
	}
	s.indexPairs()
	if s.Positives+s.NextAny == 0 && options.Hold != HoldNone {
		return nil, fmt.Errorf("no held-out edge leads from a tracked node to one that could be recommended (%d lead elsewhere): "+
			"hold out more or in another way, or track other nodes", s.Unpredictable)
	}
	if s.Negatives == 0 && len(s.recommendable) > 0 {
		s.sampleNegatives(held)
	}
	return s, nil
}

// ids lists the nodes in order of arrival.
func (s *split) ids() (ids []string) {
	for node := range graph.Node(s.graph.Len()) {
		if s.graph.Has(node) {
			ids = append(ids, s.graph.Name(node))
		}
	}
	return ids
}

func (s *split) chooseTracked(overrides map[string]bool, options *Options) {
	cfg, named := options.Tree, map[string]bool{}
	for _, id := range options.Subset {
		named[id] = true
	}
	wants := func(id string) bool {
		track, overridden := overrides[id]
		return track || !overridden && (named[id] || cfg.TrackMatch.Match(id))
	}
	limit := min(options.Top, cfg.MaxTracked)
	switch {
	case len(named)+len(overrides) > 0 || len(cfg.TrackMatch) > 0:
		s.Subset, limit = "settings", cfg.MaxTracked
	case options.Pairs != nil:
		s.Subset, limit = "pairs", cfg.MaxTracked
		for _, pair := range options.Pairs {
			named[pair.Src] = true
		}
	case options.Labels != nil:
		s.Subset, wants = "labels", func(id string) bool { return options.Labels[id] != nil }
	case options.Hold == HoldLast:
		s.Subset, wants = "chance", func(id string) bool { return degree(s.graph, graph.Out, id) > 0 }
	default:
		s.Subset, wants = "degree", func(string) bool { return true }
	}
	s.tracked = slices.DeleteFunc(s.ids(), func(id string) bool { return !wants(id) })
	rank := func(id string) int { return degree(s.graph, graph.Out, id) + degree(s.graph, graph.In, id) }
	if s.Subset == "settings" || s.Subset == "pairs" { // as in the engine: named nodes first, then by arrival
		s.OverLimit = max(0, len(s.tracked)-limit)
		rank = func(id string) int {
			if named[id] || overrides[id] {
				return 1
			}
			return 0
		}
	}
	if s.Subset == "chance" {
		rank = func(id string) int { return int(edgeHash(event.Event{Src: id}, true, options.Seed) * (1 << 30)) }
	}
	ranks := make(map[string]int, len(s.tracked))
	for _, id := range s.tracked {
		ranks[id] = rank(id)
	}
	slices.SortStableFunc(s.tracked, func(a, b string) int { return ranks[b] - ranks[a] })
	s.Tracked = min(limit, len(s.tracked))
	s.tracked = s.tracked[:s.Tracked]
	slices.Sort(s.tracked)
}

func (s *split) useGivenPairs(pairs []Pair) {
	s.pairs = slices.Clone(pairs)
	for _, pair := range pairs {
		if hasEdge(s.graph, pair.Src, pair.Dst) {
			s.Leaked++
		}
		if _, tracked := slices.BinarySearch(s.tracked, pair.Src); !tracked {
			s.Untracked++
		}
	}
}

// useHeldOutEdges tests the held-out edges that a list could have predicted. An undirected one is tested from both ends.
func (s *split) useHeldOutEdges(held *graph.Graph, isRecommendable func(string) bool) {
	for _, src := range s.tracked {
		node, found := held.Find(src)
		if !found {
			continue
		}
		for _, head := range held.Arcs(graph.Out, node).Heads {
			switch dst := held.Name(head); {
			case hasEdge(s.graph, src, dst): // a repeat
			case degree(s.graph, graph.Out, src) == 0 || !isRecommendable(dst):
				s.Unpredictable++
			default:
				s.pairs = append(s.pairs, Pair{src, dst, true})
			}
		}
	}
}

func (s *split) indexPairs() {
	s.relevant = map[string][]string{}
	for _, pair := range s.pairs {
		if pair.IsEdge {
			s.Positives++
			s.relevant[pair.Src] = append(s.relevant[pair.Src], pair.Dst)
		}
	}
	for src, targets := range s.relevant {
		slices.Sort(targets)
		s.relevant[src] = slices.Compact(targets)
	}
	s.Negatives = len(s.pairs) - s.Positives
}

// sampleNegatives adds as many distinct non-edges as there are held-out edges, or all that it finds in a dense graph.
// Their ends are drawn evenly from the nodes that could be a held-out edge's.
func (s *split) sampleNegatives(held *graph.Graph) {
	sources := slices.DeleteFunc(slices.Clone(s.tracked), func(id string) bool { return degree(s.graph, graph.Out, id) == 0 })
	isRelevant := func(src, dst string) bool {
		_, found := slices.BinarySearch(s.relevant[src], dst)
		return found
	}
	rng, drawn := rand.New(rand.NewPCG(s.Seed, 1)), map[Pair]bool{}
	for tries := 20*s.Positives + 1000; tries > 0 && s.Negatives < s.Positives && len(sources) > 0; tries-- {
		src, dst := sources[rng.IntN(len(sources))], s.recommendable[rng.IntN(len(s.recommendable))]
		pair := Pair{Src: src, Dst: dst}
		if src == dst || drawn[pair] || hasEdge(s.graph, src, dst) || hasEdge(held, src, dst) || isRelevant(src, dst) || !s.Directed && isRelevant(dst, src) {
			continue
		}
		drawn[pair] = true
		s.pairs = append(s.pairs, pair)
		s.Negatives++
	}
}
