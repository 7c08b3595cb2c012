package graph

import "slices"

// Time returns the time of arc i's last insert. It is 0 for an edge that came before any time was seen, and where
// times are not kept: without [Options.KeepTimes], and against the edges of a directed graph.
func (a Arcs) Time(i int) int64 { return a.time(i) }

// Len is above every node's number.
func (s *Snapshot) Len() int { return len(s.Names) }

// Without returns a snapshot that lacks some of s's edges. Each must be given once, in either direction if it has none.
func (s *Snapshot) Without(edges [][2]Node) *Snapshot {
	result := *s
	result.sides = nil
	removed := batch{ends: edges}
	var edits []edit
	for direction, lists := range s.sides {
		lists = slices.Clone(lists)
		tailEnds := []int{direction}
		if !s.Directed {
			tailEnds = []int{0, 1}
		}
		removed.byTail(len(lists), tailEnds, func(node Node, changes []change) {
			list := lists[node]
			edits = edits[:0]
			for _, c := range changes {
				at, _ := slices.BinarySearch(list.Heads, c.head())
				edits = append(edits, edit{at: at, head: c.head(), before: list.Weight(at)})
			}
			lists[node] = list.edited(edits, true, list.times != nil)
		})
		result.sides = append(result.sides, lists)
	}
	return &result
}
