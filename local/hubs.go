package local

import (
	"math"

	"example.com/treeline/graph"
)

// HubChange is the share of a hub's weight that changes before its sums are taken anew, which costs each change 32
// edges' work.
const HubChange = 1.0 / 32

// hub has what spares a window the sums over a hub's edges. A follows each change, since a sum of random signs
// moves with the root of the share that changed. B moves only with that share, and so can wait. C could too, but
// follows so that each edge shows, even one to a node that the basis does not know.
type hub struct {
	sumR           []float32
	largest        float64 // the unit of the weights in sumR, total and changed
	total, changed float64
	c              []float32 // C before it is scaled; all that readers see
	cLargest       float64   // the unit of the weights in c
}

func (t *Table) isHub(node graph.Node) bool { return t.hubs[node] != nil }

// keepsSums reports whether a node is a hub that has changed too little to be summed anew.
func (t *Table) keepsSums(node graph.Node) bool {
	h := t.hubs[node]
	return h != nil && h.changed < HubChange*h.total
}

// followHubs adds the changed edges of hubs to their running sums.
func (t *Table) followHubs(delta *graph.Delta) {
	s := t.borrow(t.view)
	defer t.release(s)
	for _, tails := range delta.Tails {
		for _, tail := range tails {
			h := t.hubs[tail.Node]
			if h == nil {
				continue
			}
			for _, arc := range tail.Arcs {
				change := (arc.After - arc.Before) / h.largest
				h.changed += math.Abs(change)
				for j, sign := range s.drawR(t.seeds[arc.Head]) {
					h.sumR[j] += float32(change) * sign
				}
			}
			if t.keepsSums(tail.Node) {
				round(t.a.Row(int(tail.Node)), h.sumR)
			}
		}
	}
}

// followC takes from the hubs' C the weight that their edges lost, or with gains adds what they gained. A loss must
// count with B as it was, and a gain with B as it is, since a node with no edge has none.
func (t *Table) followC(delta *graph.Delta, gains bool) {
	t.shared.Lock()
	defer t.shared.Unlock()
	for _, tails := range delta.Tails {
		for _, tail := range tails {
			h := t.hubs[tail.Node]
			if !t.keepsSums(tail.Node) || h.changed == 0 { // it is summed anew
				continue
			}
			for _, arc := range tail.Arcs {
				if change := (arc.After - arc.Before) / h.cLargest; change > 0 == gains {
					weight := float32(change) * *damping(t.b, arc.Head)
					for j, value := range t.b.Row(int(arc.Head))[:len(h.c)] {
						h.c[j] += weight * float32(value)
					}
				}
			}
		}
	}
}
