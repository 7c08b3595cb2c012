package query

import (
	"example.com/treeline/attribute"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/pipeline"
)

// NodeState says whether a node should have a vector, and if not, why.
type NodeState string

// The first two have no edge. The others have one, or under ATTRIBUTE_DIM attributes.
const (
	NodeUnknown   NodeState = "unknown"
	NodeUnseen    NodeState = "unseen" // tracked by name
	NodeUntracked NodeState = "untracked"
	NodeOverLimit NodeState = "over_limit" // it would be tracked but for MAX_TRACKED
	NodeTracked   NodeState = "tracked"
)

// NodeInfo describes one node. It shares no memory that the engine changes.
type NodeInfo struct {
	State      NodeState
	Attributes attribute.Set
	Out, In    EdgeSample // on an undirected graph, all edges are in Out
}

// EdgeSample is some of a node's edges in one direction.
type EdgeSample struct {
	Total int
	Edges []Neighbour
}

// Neighbour is the other end of an edge.
type Neighbour struct {
	ID     string
	Weight float64
}

// Inspect describes a node with up to limit edges each way, the newest first where their times are kept.
// It takes microseconds, whatever the node's degree.
func Inspect(view *pipeline.View, id string, limit int) NodeInfo {
	v := view.Facts()
	node, found := findSeen(&v, id)
	attributes := Attributes(view, id)
	if !found && v.Named[id] {
		return NodeInfo{State: NodeUnseen, Attributes: attributes}
	}
	if !found {
		return NodeInfo{State: NodeUnknown, Attributes: attributes}
	}
	info := NodeInfo{State: NodeUntracked, Attributes: attributes, Out: sampleEdges(v.Graph, graph.Out, node, limit)}
	if v.Graph.Directed() {
		info.In = sampleEdges(v.Graph, graph.In, node, limit)
	}
	switch {
	case v.Tracked.Has(node):
		info.State = NodeTracked
	case v.OverLimit.Has(node):
		info.State = NodeOverLimit
	}
	return info
}

// Unseen returns the ids in the state NodeUnseen, in no order.
func Unseen(view *pipeline.View) (ids []string) {
	v := view.Facts()
	for id := range v.Named {
		if _, found := findSeen(&v, id); !found {
			ids = append(ids, id)
		}
	}
	return ids
}

// findSeen finds a node that has an edge, or stands by its attributes.
func findSeen(v *pipeline.Facts, id string) (graph.Node, bool) {
	node, found := v.Graph.FindKnown(id)
	return node, found && (v.Graph.Has(node) || v.Tracked.Has(node) || v.OverLimit.Has(node))
}

func sampleEdges(g *graph.View, direction graph.Direction, node graph.Node, limit int) EdgeSample {
	const mostRead = 4096 // of a hub's edges: those to the youngest nodes
	arcs := g.Arcs(direction, node)
	newest := topk.New[int, int64](limit)
	for i := max(len(arcs.Heads)-mostRead, 0); i < len(arcs.Heads); i++ {
		newest.Add(i, arcs.Time(i))
	}
	sample := EdgeSample{Total: len(arcs.Heads)}
	for _, i := range newest.Keys() {
		sample.Edges = append(sample.Edges, Neighbour{g.Name(arcs.Heads[i]), arcs.Weight(i)})
	}
	return sample
}
