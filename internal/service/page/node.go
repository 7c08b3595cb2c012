package page

import (
	"context"
	"fmt"
	"net/http"

	"example.com/treeline/attribute"
	"example.com/treeline/config"
	"example.com/treeline/internal/service"
	"example.com/treeline/query"
	"example.com/treeline/vectors"
)

const (
	maxEdges  = 20 // each way
	maxListed = 20 // similar nodes, and recommended ones
)

// graphBody is what the graph says of a node. It is empty if the engine was too busy to ask.
type graphBody struct {
	State query.NodeState `json:"state,omitzero"`
	Out   *edges          `json:"out,omitzero"`
	In    *edges          `json:"in,omitzero"` // only on a directed graph

	Attributes  attribute.Set         `json:"attributes,omitzero"`
	Recommended []vectors.Recommended `json:"recommended"` // nil for a node of which nothing is known, and where no lists are made
}

type edges struct {
	Total int    `json:"total"`
	Edges []edge `json:"edges"`
}

type edge struct {
	ID     string  `json:"id"`
	Weight float64 `json:"weight"`
}

type nodeBody struct {
	point
	graphBody
	Version int64       `json:"version"`
	Vector  []float32   `json:"vector"`
	Similar []neighbour `json:"similar"`
}

type neighbour struct {
	point
	Score float64 `json:"score"`
}

// missingBody is a node with no vector.
type missingBody struct {
	graphBody
	Error string `json:"error"`
}

func (p *page) serveNode(w http.ResponseWriter, r *http.Request) {
	ctx, id := r.Context(), r.FormValue("id")
	info, infoErr := p.member.Inspect(id, maxEdges)
	inGraph := p.graphOf(info)
	if inGraph.Out != nil || info.Attributes != "" {
		p.lookups.spend(ctx, func() { inGraph.Recommended = p.member.List(id, maxListed) })
	}
	found, vectorErr := p.member.Vectors(ctx, id)
	vector, hasVector := found[id]
	switch {
	case hasVector:
		seen := p.maps.current(ctx)
		var similar []vectors.Scored
		p.lookups.spend(ctx, func() { similar = p.member.Similar(id, maxListed) })
		writeJSON(w, http.StatusOK, nodeBody{seen.projection.placeOne(&vector), inGraph, vector.Version, vector.Values, p.placed(ctx, similar, seen)})
	case infoErr != nil:
		writeError(w, http.StatusServiceUnavailable, infoErr)
	case vectorErr != nil && info.State == query.NodeTracked:
		writeJSON(w, http.StatusServiceUnavailable, missingBody{inGraph, "Its vector cannot be read from Redis at present."})
	default:
		writeJSON(w, http.StatusNotFound, missingBody{inGraph, p.whyNoVector(info)})
	}
}

// placed puts nodes on the map by their published vectors, and leaves out those that have none yet.
func (p *page) placed(ctx context.Context, nodes []vectors.Scored, seen *view) []neighbour {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.ID
	}
	published, _ := p.member.Vectors(ctx, ids...)
	neighbours := []neighbour{}
	for _, node := range nodes {
		if vector, found := published[node.ID]; found {
			neighbours = append(neighbours, neighbour{seen.projection.placeOne(&vector), node.Score})
		}
	}
	return neighbours
}

func (p *page) graphOf(info query.NodeInfo) graphBody {
	body := graphBody{State: info.State, Attributes: info.Attributes}
	if info.Out.Total+info.In.Total == 0 {
		return body
	}
	body.Out = edgesOf(info.Out)
	if p.cfg.Directed {
		body.In = edgesOf(info.In)
	}
	return body
}

func edgesOf(sample query.EdgeSample) *edges {
	all := &edges{Total: sample.Total, Edges: []edge{}}
	for _, other := range sample.Edges {
		all.Edges = append(all.Edges, edge(other))
	}
	return all
}

// whyNoVector names the cause, and what to do about it.
func (p *page) whyNoVector(info query.NodeInfo) string {
	var cause string
	switch info.State {
	case query.NodeUnknown:
		cause = "No edge of the graph has this id. Check its spelling, and that it includes any prefix that the service adds."
		if info.Attributes != "" {
			cause = "It has attributes, but no edge, and it is not tracked."
		}
	case query.NodeUnseen:
		cause = "It is tracked, but has no edge. It will have a vector as soon as an event gives it one."
	case query.NodeUntracked:
		cause = "It is in the graph, but is not tracked. To give it a vector, run “treeline track” with its id."
	case query.NodeOverLimit:
		cause = fmt.Sprintf("It is in the graph, but %sMAX_TRACKED=%d is reached. Raise that, or make room with “treeline untrack”.", config.Prefix, p.cfg.MaxTracked)
	case query.NodeTracked:
		cause = "It is tracked, and its vector is not published yet. If that lasts, see whether its shard has a member."
	}
	if p.member.Status().State == service.CatchingUp {
		cause += " This member has not read all records yet."
	}
	return cause
}
