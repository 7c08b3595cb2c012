package ppr

import "example.com/treeline/graph"

// repair restores the invariant after the arcs of one node changed. With p the walk's estimate at the tail,
// it multiplies p by scale, and adds ownGain·p to the tail's residue and gain·p to each head's.
type repair struct {
	tail           graph.Node
	scale, ownGain float32
	heads          []graph.Node
	gains          []float32
}

func (r *repair) add(head graph.Node, gain float64) {
	r.heads, r.gains = append(r.heads, head), append(r.gains, float32(gain))
}

// newRepair chooses between two exact rules.
func newRepair(tail graph.Tail, now graph.Arcs, alpha float64) repair {
	if before, after := tail.TotalBefore, now.Total(); !before.IsZero() && !after.IsZero() && len(now.Heads) > 4*len(tail.Arcs) {
		if growth := after.Over(before); growth > 0.5 && growth < 2 {
			return rescaling(tail, growth, alpha)
		}
	}
	return redistributing(tail, now, alpha)
}

// rescaling is the rule of Zhang, Lofgren and Goel: it lets p grow with the total weight, so that unchanged
// arcs keep their flow and cost nothing. In float32 it holds only while the total changes little.
func rescaling(tail graph.Tail, growth, alpha float64) repair {
	r := repair{tail: tail.Node, scale: float32(growth), ownGain: float32((1 - growth) / alpha)}
	for _, arc := range tail.Arcs {
		r.add(arc.Head, (1-alpha)/alpha*tail.TotalBefore.Share(arc.After-arc.Before))
	}
	return r
}

// redistributing keeps p, and gives every head the change in its share. It visits all the tail's arcs,
// and holds for any weights and for dead ends.
func redistributing(tail graph.Tail, now graph.Arcs, alpha float64) repair {
	r := repair{tail: tail.Node, scale: 1}
	add := func(head graph.Node, before, after float64) {
		r.add(head, (1-alpha)/alpha*(now.Total().Share(after)-tail.TotalBefore.Share(before)))
	}
	changed := tail.Arcs
	for i, head := range now.Heads {
		for len(changed) > 0 && changed[0].Head < head {
			changed = changed[1:]
		}
		if len(changed) == 0 || changed[0].Head != head {
			add(head, now.Weight(i), now.Weight(i))
		}
	}
	for _, arc := range tail.Arcs {
		add(arc.Head, arc.Before, arc.After)
	}
	return r
}
