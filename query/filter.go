package query

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"weak"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/treeline/attribute"
	"example.com/treeline/graph"
	"example.com/treeline/pattern"
	"example.com/treeline/vectors"
)

// A Filter says whether an answer may hold a node, and nil allows all. It applies before candidates are cut, so it is
// asked about thousands of nodes: all that a walk reaches, and then others until the answer is full. It should therefore
// be a look-up in a table by node, which takes a few nanoseconds.
type Filter = func(graph.Node) bool

// Conditions are those that a request sets for the nodes of its answer. The zero value has none.
type Conditions struct {
	Further Filter // of the caller's own

	match    pattern.List
	where    *attribute.Filter
	whereKey string
}

// ConditionsOf reads a selection's Match and Where. It fails only for the second.
func ConditionsOf(selection *vectors.Selection) (c Conditions, err error) {
	if c.match = selection.Match; len(selection.Where) == 0 {
		return c, nil
	}
	text, err := json.Marshal(selection.Where)
	if c.whereKey = string(text); err == nil {
		c.where, err = attribute.ParseFilter(c.whereKey)
	}
	return c, err
}

// filter returns all of the conditions as one. Both lists and similar nodes go by it.
func (a *Answerer) filter(g *graph.View, c Conditions) (all Filter) {
	if len(c.match) > 0 {
		key := "match" + strings.Join(c.match, "\xff") // which no text holds
		all = a.matches.filter(g, key, 0, func(node graph.Node) bool { return c.match.Match(g.Name(node)) })
	}
	if c.where != nil {
		all = both(all, a.matches.filter(g, c.whereKey, g.AttributeRevision(), func(node graph.Node) bool { return g.Fits(node, c.where) }))
	}
	return both(all, c.Further)
}

func both(first, second Filter) Filter {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	return func(node graph.Node) bool { return first(node) && second(node) }
}

// keptMatches filters are remembered, at two bits for each node.
const keptMatches = 32

// matchCache remembers which nodes fit the filters of recent requests, since reading an id or attributes misses the cache twice.
type matchCache struct{ recent *lru.Cache[string, *matches] }

type matches struct {
	// names tells the numbering that the bits are of. Ids are only ever appended to one array, until nodes are renumbered.
	names    weak.Pointer[string]
	revision uint64          // of the attributes, if they count
	bits     []atomic.Uint32 // for each node: it was tested, and it fits
}

func newMatchCache() *matchCache {
	recent, _ := lru.New[string, *matches](keptMatches) // the size is positive
	return &matchCache{recent}
}

func (c *matchCache) filter(g *graph.View, key string, revision uint64, test Filter) Filter {
	const nodesInWord, tested, fits = 16, 1, 2
	names := g.Names()
	if len(names) == 0 {
		return nil
	}
	m, found := c.recent.Get(key)
	if !found || m.names.Value() != &names[0] || m.revision != revision || len(m.bits)*nodesInWord < len(names) {
		m = &matches{weak.Make(&names[0]), revision, make([]atomic.Uint32, (len(names)+len(names)/4)/nodesInWord+1)}
		c.recent.Add(key, m)
	}
	bits := m.bits
	return func(node graph.Node) bool {
		word, shift := &bits[uint32(node)/nodesInWord], 2*(uint32(node)%nodesInWord)
		known := word.Load() >> shift
		if known&tested == 0 {
			known = tested
			if test(node) {
				known |= fits
			}
			word.Or(known << shift)
		}
		return known&fits != 0
	}
}
