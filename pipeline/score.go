package pipeline

import "example.com/treeline/graph"

// Scores returns, after a Step, the score that id's list gives to each of the targets, whether or not it would
// earn a place. The score is 0 where id is not tracked, and for itself, a present neighbour or an unknown node.
func (e *Engine) Scores(id string, targets []string) []float32 {
	scores := make([]float32, len(targets))
	owner, found := e.graph.Find(id)
	if !found || e.subset.row(owner) == noRow || e.method.vector(e.subset.row(owner)) == nil {
		return scores
	}
	// The targets stand in for the popular nodes, which are proposed to every list.
	asked, places := &lists{Engine: e}, map[graph.Node][]int{}
	for i, target := range targets {
		if node, found := e.graph.Find(target); found {
			asked.popular, places[node] = append(asked.popular, node), append(places[node], i)
		}
	}
	c := &candidates{lists: asked, owner: owner, seen: make([]bool, e.graph.Len())}
	e.method.scorer()(e.subset.row(owner), c)
	for k, node := range c.nodes {
		for _, i := range places[node] {
			scores[i] = c.scores[k]
		}
	}
	return scores
}
