package page

import (
	"math"
	"slices"
	"testing"

	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/vectors"
)

func distance(a, b point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

// draw is the view that follows v, when these vectors are published.
func (v *view) draw(version int64, all []*vectors.Vector) *view {
	chosen, _ := sample(idsOf(all))
	var shown []*vectors.Vector
	for _, id := range chosen {
		shown = append(shown, all[slices.IndexFunc(all, func(v *vectors.Vector) bool { return v.ID == id })])
	}
	return v.next(version, shown)
}

func pointsByID(v *view) map[string]point {
	points := map[string]point{}
	for _, p := range v.Points {
		points[p.ID] = p
	}
	return points
}

func TestGroupsLieApart(t *testing.T) {
	for _, n := range []int{24, 100, 1200} {
		all := clustered(n, 32)
		points, together := pointsByID(new(view).draw(1, all)), 0
		for i, v := range all {
			nearest := topk.New[int, float64](1)
			for j, other := range all {
				if j != i {
					nearest.Add(j, -distance(points[v.ID], points[other.ID]))
				}
			}
			if nearest.Keys()[0]%groups == i%groups {
				together++
			}
		}
		if together < n*95/100 {
			t.Errorf("only %d of %d points lie next to one of their group", together, n)
		}
	}
}

func TestOnlyTheVectorThatMovedMovesOnTheMap(t *testing.T) {
	all := clustered(600, 32)
	first := new(view).draw(1, all[:550])
	all[0] = &vectors.Vector{ID: all[0].ID, Values: all[1].Values, Space: "one"}
	before, after := pointsByID(first), pointsByID(first.draw(2, all))
	for _, v := range all[1:550] {
		if distance(before[v.ID], after[v.ID]) > 1e-3 {
			t.Fatalf("%v went to %v", before[v.ID], after[v.ID])
		}
	}
	if distance(after["n0"], after["n1"]) > 1e-3 {
		t.Errorf("equal vectors are at %v and %v", after["n0"], after["n1"])
	}
}

func TestANewProjectionKeepsTheOldShape(t *testing.T) {
	all := clustered(1200, 32)
	first := new(view).draw(1, all[:600])
	turned, respaced := make([]*vectors.Vector, 600), make([]*vectors.Vector, 600)
	for i, v := range all[:600] {
		values := slices.Clone(v.Values)
		slices.Reverse(values)
		turned[i] = &vectors.Vector{ID: v.ID, Values: values, Space: "one"}
		respaced[i] = &vectors.Vector{ID: v.ID, Values: values[16:], Space: "two"}
	}
	for why, changed := range map[string][]*vectors.Vector{"grown": all, "turned": turned, "in a new space": respaced} {
		next := first.draw(2, changed)
		var moved float64
		after := pointsByID(next)
		for _, p := range first.Points {
			moved += distance(p, after[p.ID]) / float64(len(first.Points))
		}
		if next.Layout != first.Layout+1 || moved > 0.2 {
			t.Errorf("%s: layout %d follows %d, and a point moves by %.2f", why, next.Layout, first.Layout, moved)
		}
	}
}

func TestDegenerateVectorsHavePlaces(t *testing.T) {
	same := clustered(300, 8)
	for _, v := range same {
		v.Values = same[0].Values
	}
	for _, all := range [][]*vectors.Vector{clustered(1, 8), clustered(2, 8), clustered(3, 1), clustered(300, 2), same} {
		first := new(view).draw(1, all)
		for _, p := range first.Points {
			if !(math.Abs(p.X) <= 1 && math.Abs(p.Y) <= 1) {
				t.Fatalf("of %d vectors, one is at %v", len(all), p)
			}
		}
		if next := first.draw(2, all); next.Layout != first.Layout || !slices.Equal(next.Points, first.Points) {
			t.Errorf("%d vectors that did not change were laid out again", len(all))
		}
	}
}
