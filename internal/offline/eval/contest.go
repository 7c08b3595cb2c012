package eval

import (
	"maps"
	"sync"

	"example.com/treeline/config"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/pipeline"
)

// model is what a row is scored on. Each part may be nil, but scores and lists come together.
type model struct {
	scores  func([]Pair) []float64
	lists   func() map[string][]string // the best new links of the sources that have held-out ones
	vectors Vectors                    // features for classification
}

type entrant struct {
	name  string
	build func(*contest) model
}

var entrants = []entrant{
	{"tree", (*contest).tree},
	{"tree-scaled", (*contest).treeScaled},
	{"tree-lists", (*contest).treeLists},
	{"nrp", (*contest).nrp},
	{"popularity", (*contest).popularity},
	{"degree-product", (*contest).degreeProduct},
	{"exact-ppr", (*contest).exactEntries},
	{"flat-svd", (*contest).flatSVD},
	{"hashed-ppr", (*contest).hashedRows},
}

// RowNames lists the rows of a report: Treeline's own, and then the baselines.
func RowNames() (names []string) {
	for _, e := range entrants {
		names = append(names, e.name)
	}
	return names
}

// contest builds the models of one split, and what several of them share only once.
type contest struct {
	*split
	options *Options
	pool    pool.Pool
	engines map[config.Method]*pipeline.Engine
	matrix  func() *oracle.Matrix
}

func newContest(s *split, options *Options) *contest {
	c := &contest{split: s, options: options, pool: pool.New(options.Tree.Workers), engines: map[config.Method]*pipeline.Engine{}}
	c.matrix = sync.OnceValue(func() *oracle.Matrix {
		snapshot := s.graph.Snapshot()
		return c.proximity(snapshot.Names, snapshot.Edges())
	})
	return c
}

func (c *contest) settings(method config.Method) *config.Config {
	if method == config.MethodNRP {
		return c.options.NRP
	}
	return c.options.Tree
}

// engine returns the method's engine after the training events: from the replay, or else in one window.
func (c *contest) engine(method config.Method) *pipeline.Engine {
	if c.engines[method] == nil {
		c.engines[method] = newEngine(c.settings(method), c.tracked, c.options.K)
		apply(c.engines[method], c.training)
		c.engines[method].Step()
	}
	return c.engines[method]
}

// lastUse returns the method's engine and lets go of it, so that the next row has its memory.
func (c *contest) lastUse(method config.Method) *pipeline.Engine {
	defer delete(c.engines, method)
	return c.engine(method)
}

func (c *contest) embedding(method config.Method) (sources, targets Vectors) {
	engine := c.engine(method)
	return maps.Collect(engine.Vectors()), maps.Collect(engine.Targets())
}

func (c *contest) tree() model { return c.products(c.embedding(config.MethodTree)) }

// treeScaled scales each source's vector so that its scores add up to its out-degree.
func (c *contest) treeScaled() model {
	sources, targets := c.embedding(config.MethodTree)
	total := make([]float64, Dim(sources))
	for _, id := range c.ids() {
		for j, value := range targets[id] {
			total[j] += float64(value)
		}
	}
	for id, vector := range sources {
		var sum float64
		for j, value := range vector {
			sum += float64(value) * total[j]
		}
		// A row of the matrix adds up to more than 1, so a smaller sum means that the basis has missed it.
		factor := float64(degree(c.graph, graph.Out, id)) / max(1, sum)
		sources[id] = make([]float32, len(vector))
		for j, value := range vector {
			sources[id][j] = float32(factor) * value
		}
	}
	return c.products(sources, targets).withoutFeatures()
}

func (c *contest) treeLists() model {
	engine := c.lastUse(config.MethodTree)
	return model{lists: func() map[string][]string { return listsOf(engine) }, scores: bySource(engine.Scores)}
}

func (c *contest) nrp() model {
	m := c.products(c.embedding(config.MethodNRP))
	engine := c.lastUse(config.MethodNRP)
	m.lists = func() map[string][]string { return listsOf(engine) }
	return m
}

func (c *contest) yours() model {
	if c.options.Targets == nil {
		return model{vectors: c.options.Vectors}
	}
	return c.products(c.options.Vectors, c.options.Targets)
}

func (m model) withoutFeatures() model {
	m.vectors = nil
	return m
}

// listsOf returns the lists that a service would publish.
func listsOf(engine *pipeline.Engine) map[string][]string {
	lists := map[string][]string{}
	for batch, more := engine.Lists(); more; batch, more = engine.Lists() {
		for _, list := range batch {
			lists[list.ID] = make([]string, len(list.Items))
			for i, item := range list.Items {
				lists[list.ID][i] = item.ID
			}
		}
	}
	return lists
}

// bySource scores pairs with one call for each source.
func bySource(score func(src string, targets []string) []float32) func([]Pair) []float64 {
	return func(pairs []Pair) []float64 {
		places, targets := map[string][]int{}, map[string][]string{}
		for i, pair := range pairs {
			places[pair.Src], targets[pair.Src] = append(places[pair.Src], i), append(targets[pair.Src], pair.Dst)
		}
		scores := make([]float64, len(pairs))
		for src := range places {
			for k, value := range score(src, targets[src]) {
				scores[places[src][k]] = float64(value)
			}
		}
		return scores
	}
}
