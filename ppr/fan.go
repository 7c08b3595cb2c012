package ppr

import "example.com/treeline/graph"

// Fan names the heads of one node's arcs, in the forward walk or the reverse one. Fans are numbered from 0.
type Fan = int32

// FanRow is a row as a sum of single entries and of fans, whose heads all get the fan's value.
// An entry corrects what the fans give its column, and so may be negative.
type FanRow struct {
	Cols      []int32
	Values    []float32
	Fans      []Fan
	FanValues []float32
}

// Fans returns how many fans the graph has.
func (t *Transitions) Fans() int { return t.graph.Len() * len(t.directions) }

// FansOf returns the run of a node's fans.
func (t *Transitions) FansOf(node graph.Node) (from, to Fan) {
	ways := Fan(len(t.directions))
	return node * ways, (node + 1) * ways
}

// Heads returns a fan's nodes. They are read-only.
func (t *Transitions) Heads(fan Fan) []graph.Node {
	ways := Fan(len(t.directions))
	return t.directions[fan%ways].arcs(fan / ways).Heads
}
