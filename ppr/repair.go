package ppr

import "example.com/treeline/graph"

// repair restores the invariant after the arcs of one node changed. With p the walk's estimate at the tail,
// it multiplies p by scale, and adds ownGain·p to the tail's residue and gain·p to each head's.
type repair struct {
	scale, ownGain float32
	from, to       int32 // its run of gains
}

// repairList holds a window's repairs in two arrays, which every row then finds in the cache.
type repairList struct {
	repairs []repair
	gains   []nodeGift
}

func (l *repairList) addGain(head graph.Node, gain float64) {
	l.gains = append(l.gains, nodeGift{head, float32(gain)})
}

// add chooses between two exact rules.
func (l *repairList) add(tail graph.Tail, now graph.Arcs, alpha float64) {
	r, growth := repair{scale: 1, from: int32(len(l.gains))}, 0.0
	if before, after := tail.TotalBefore, now.Total(); !before.IsZero() && !after.IsZero() && len(now.Heads) > 4*len(tail.Arcs) {
		growth = after.Over(before)
	}
	if growth > 0.5 && growth < 2 {
		r.scale, r.ownGain = l.rescale(tail, growth, alpha)
	} else {
		l.redistribute(tail, now, alpha)
	}
	r.to = int32(len(l.gains))
	l.repairs = append(l.repairs, r)
}

// rescale is the rule of Zhang, Lofgren and Goel: it lets p grow with the total weight, so that unchanged
// arcs keep their flow and cost nothing. In float32 it holds only while the total changes little.
func (l *repairList) rescale(tail graph.Tail, growth, alpha float64) (scale, ownGain float32) {
	for _, arc := range tail.Arcs {
		l.addGain(arc.Head, (1-alpha)/alpha*tail.TotalBefore.Share(arc.After-arc.Before))
	}
	return float32(growth), float32((1 - growth) / alpha)
}

// redistribute keeps p, and gives every head the change in its share. It visits all the tail's arcs,
// and holds for any weights and for dead ends.
func (l *repairList) redistribute(tail graph.Tail, now graph.Arcs, alpha float64) {
	add := func(head graph.Node, before, after float64) {
		l.addGain(head, (1-alpha)/alpha*(now.Total().Share(after)-tail.TotalBefore.Share(before)))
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
}
