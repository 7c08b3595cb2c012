package eval

import (
	"maps"
	"slices"

	"example.com/treeline/config"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/pipeline"
)

// everyNode returns a method's vectors with every node tracked, since any node may be among the nearest.
func (ev *evaluation) everyNode(method config.Method) Vectors {
	engine := newEngine(ev.settings(method), nil, 0, false)
	for range ev.windows(engine, method) {
		engine.Step()
	}
	sweep(engine, pipeline.Exact)
	return maps.Collect(engine.Vectors())
}

// nearest lists, for each source with held-out edges, the nodes of highest cosine that it has no edge to.
func (ev *evaluation) nearest(vectors Vectors) map[string][]string {
	units := make(Vectors, len(vectors))
	for id, vector := range vectors {
		units[id] = slices.Clone(vector)
		dense.Scale(units[id], float32(1/max(1e-30, dense.Norm(vector))))
	}
	return ev.rankAll(units, units)
}
