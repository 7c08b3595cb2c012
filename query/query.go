// Package query answers the requests of the query API from one view of an engine. It knows no server, and any
// goroutine may call it. A request must be within the limits that the API checks.
package query

import (
	"example.com/treeline/config"
	"example.com/treeline/graph"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
	"example.com/treeline/vectors"
)

// defaultK is the length of a list whose request names none.
const defaultK = 20

// Answerer holds what one deployment's queries share.
type Answerer struct {
	repeats  bool
	hasBlock bool // vectors have one of attributes
	features *Features
	matches  *matchCache
}

// New returns one for a deployment's settings.
func New(cfg *config.Config) *Answerer {
	return &Answerer{repeats: cfg.RecommendRepeats, hasBlock: cfg.AttributeDim > 0, features: NewFeatures(cfg), matches: newMatchCache()}
}

// Recommend needs a view that has lists: see [pipeline.Facts]. The request's Match and Where count by way of [ConditionsOf].
func (a *Answerer) Recommend(view *pipeline.View, request *vectors.RecommendRequest, conditions Conditions) vectors.RecommendAnswer {
	facts := view.Facts()
	g := facts.Graph
	q := recommend.Query{
		Owner: recommend.NoOwner, Session: findAll(g, request.Items), Length: lengthOf(&request.Selection),
		Repeats: a.repeats, Exclude: findAll(g, request.Exclude), Allows: a.filter(g, conditions), Explain: request.Explain,
	}
	if owner, found := g.FindKnown(request.Node); found {
		q.Owner = owner
	}
	if request.Repeats != nil {
		q.Repeats = *request.Repeats
	}
	list := facts.Lists.Recommend(q)

	answer := vectors.RecommendAnswer{Items: make([]vectors.Recommended, len(list.Items)), Source: vectors.Popular}
	if list.Personal {
		answer.Source = vectors.Personal
	}
	for i, item := range list.Items {
		answer.Items[i].Scored = vectors.Scored{ID: item.ID, Score: float64(item.Score)}
	}
	for i, reasons := range list.Reasons {
		because := []string{}
		for _, node := range reasons {
			if id := g.Name(node); !facts.Hidden[id] {
				because = append(because, id)
			}
		}
		answer.Items[i].Because = because
	}
	return answer
}

// Vectors leaves out the ids that have none.
func Vectors(view *pipeline.View, ids []string) vectors.LookupAnswer {
	facts := view.Facts()
	nodes := graph.Distinct(findAll(facts.Graph, ids))
	answer := vectors.LookupAnswer{Space: facts.Space, Vectors: make(map[string][]float32, len(nodes))}
	for i, vector := range view.Project(nodes) {
		if vector != nil {
			answer.Vectors[facts.Graph.Name(nodes[i])] = vector
		}
	}
	return answer
}

// Pairs describes each pair.
func (a *Answerer) Pairs(view *pipeline.View, pairs []vectors.Pair) vectors.PairsAnswer {
	answer := vectors.PairsAnswer{Pairs: make([]vectors.PairFeatures, len(pairs))}
	for i, values := range a.features.Of(view.Facts().Graph, view.Project, pairs) {
		answer.Pairs[i] = vectors.PairFeatures{Pair: pairs[i], Features: a.features.named(values)}
	}
	return answer
}

func lengthOf(selection *vectors.Selection) int {
	if selection.K == nil {
		return defaultK
	}
	return *selection.K
}

// findAll returns, in order, the nodes of those ids that have an edge or attributes.
func findAll(g *graph.View, ids []string) (nodes []graph.Node) {
	for _, id := range ids {
		if node, found := g.FindKnown(id); found && (g.Has(node) || g.Described().Has(node)) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
