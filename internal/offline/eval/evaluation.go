package eval

import (
	"maps"
	"slices"
	"sync"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/pipeline"
)

// model is what a row is scored on. Each part may be nil.
type model struct {
	scores      func([]Pair) []float64
	lists       func() map[string][]string // the best new links of the sources that have held-out ones
	withRepeats func() map[string][]string // lists that may hold present links too
	vectors     Vectors                    // features for classification
	all         func() Vectors             // those of every node, for similar nodes
}

type candidate struct {
	name  string
	build func(*evaluation) model
}

var candidates = []candidate{
	{"tree", (*evaluation).tree},
	{"tree-scaled", (*evaluation).treeScaled},
	{"tree-lists", (*evaluation).treeLists},
	{"tree-attributes", (*evaluation).treeAttributes},
	{"tree-lists-attributes", (*evaluation).treeListsAttributes},
	{"nrp", (*evaluation).nrp},
	{"popularity", (*evaluation).popularity},
	{"recent-popularity", (*evaluation).recentPopularity},
	{"transitions", (*evaluation).transitions},
	{"most-recent", (*evaluation).mostRecent},
	{"degree-product", (*evaluation).degreeProduct},
	{"item-knn", (*evaluation).itemKNN},
	{"exact-ppr", (*evaluation).exactEntries},
	{"flat-svd", (*evaluation).flatSVD},
	{"hashed-ppr", (*evaluation).hashedRows},
	{"randne", (*evaluation).randNE},
	{"frede", (*evaluation).frede},
}

// RowNames lists the rows of a report: Treeline's own, and then the baselines.
func RowNames() (names []string) {
	for _, e := range candidates {
		names = append(names, e.name)
	}
	return names
}

// evaluation builds the models of one split, and what several of them share only once.
type evaluation struct {
	*split
	options   *Options
	pool      pool.Pool
	engines   map[config.Method]*pipeline.Engine
	matrix    func() *oracle.Matrix
	histories func() [][]graph.Node
	lists     map[string][]string

	// Only the rows of attributes see these.
	attributes   []event.Event
	attributeDim int
	timed        bool // the edges have times, by which attributes fall before or after them
}

func newEvaluation(s *split, options *Options) *evaluation {
	ev := &evaluation{split: s, options: options, pool: pool.New(options.Tree.Workers), engines: map[config.Method]*pipeline.Engine{}}
	ev.matrix, ev.histories = sync.OnceValue(ev.proximity), sync.OnceValue(ev.readHistories)
	return ev
}

func (ev *evaluation) settings(method config.Method) *config.Config {
	if method == config.MethodNRP {
		return ev.options.NRP
	}
	return ev.options.Tree
}

// engine returns the method's engine after the training events: from the replay, or else in one window.
func (ev *evaluation) engine(method config.Method) *pipeline.Engine {
	if ev.engines[method] == nil {
		ev.engines[method] = newEngine(ev.settings(method), ev.tracked, ev.options.K, false)
		apply(ev.engines[method], ev.training)
		ev.engines[method].Step()
	}
	return ev.engines[method]
}

// releaseEngine returns the method's engine and lets go of it, so that the next row has its memory.
func (ev *evaluation) releaseEngine(method config.Method) *pipeline.Engine {
	defer delete(ev.engines, method)
	return ev.engine(method)
}

func (ev *evaluation) embedding(method config.Method) (sources, targets Vectors) {
	engine := ev.engine(method)
	return maps.Collect(engine.Vectors()), maps.Collect(engine.Targets())
}

func (ev *evaluation) tree() model { return ev.methodModel(config.MethodTree) }

func (ev *evaluation) methodModel(method config.Method) model {
	m := ev.dotProductModel(ev.embedding(method))
	m.all = func() Vectors { return ev.everyNode(method) }
	return m
}

// treeScaled scales each source's vector so that its scores add up to its out-degree.
func (ev *evaluation) treeScaled() model {
	sources, targets := ev.embedding(config.MethodTree)
	total := make([]float64, Dim(sources))
	for _, id := range ev.ids() {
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
		factor := float64(degree(ev.graph, graph.Out, id)) / max(1, sum)
		sources[id] = make([]float32, len(vector))
		for j, value := range vector {
			sources[id][j] = float32(factor) * value
		}
	}
	return ev.dotProductModel(sources, targets).withoutFeatures()
}

func (ev *evaluation) treeLists() model {
	engine := ev.releaseEngine(config.MethodTree)
	m := ev.listModel(engine)
	m.lists, m.withRepeats = ev.serviceLists(engine), ev.listsWithRepeats
	return m
}

func (ev *evaluation) listModel(engine *pipeline.Engine) model {
	engine.Analyze()
	facts := engine.View().Facts()
	scores := bySource(ev.pool, func(src string, targets []string) []float32 {
		if owner, found := facts.Graph.Find(src); found && facts.Tracked.Has(owner) {
			return facts.Lists.Scores(owner, targets)
		}
		return nil
	})
	return model{scores: scores, lists: func() map[string][]string { return listsOf(engine) }}
}

func (ev *evaluation) listsWithRepeats() map[string][]string {
	engine := newEngine(ev.options.Tree, slices.Sorted(maps.Keys(ev.nextAny)), ev.options.K, true)
	apply(engine, ev.training)
	engine.Step()
	return listsOf(engine)
}

func (ev *evaluation) nrp() model {
	m := ev.methodModel(config.MethodNRP)
	m.lists = ev.serviceLists(ev.releaseEngine(config.MethodNRP))
	return m
}

// serviceLists computes the lists once, since they are the same under both methods.
func (ev *evaluation) serviceLists(engine *pipeline.Engine) func() map[string][]string {
	return func() map[string][]string {
		if ev.lists == nil {
			ev.lists = listsOf(engine)
		}
		return ev.lists
	}
}

func (ev *evaluation) userVectors() model {
	m := model{vectors: ev.options.Vectors}
	if ev.options.Targets != nil {
		m = ev.dotProductModel(ev.options.Vectors, ev.options.Targets)
	}
	m.all = func() Vectors { return ev.options.Vectors }
	return m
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

// bySource scores pairs with one call for each source. A missing score is 0.
func bySource(workers pool.Pool, score func(src string, targets []string) []float32) func([]Pair) []float64 {
	return func(pairs []Pair) []float64 {
		places, targets := map[string][]int{}, map[string][]string{}
		for i, pair := range pairs {
			places[pair.Src], targets[pair.Src] = append(places[pair.Src], i), append(targets[pair.Src], pair.Dst)
		}
		scores, sources := make([]float64, len(pairs)), slices.Collect(maps.Keys(places))
		workers.For(len(sources), func(_, i int) {
			for k, value := range score(sources[i], targets[sources[i]]) {
				scores[places[sources[i]][k]] = float64(value)
			}
		})
		return scores
	}
}
