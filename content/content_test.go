package content

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/treeline/attribute"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/pattern"
	"example.com/treeline/space"
)

func TestRidgeSolvesTheNormalEquations(t *testing.T) {
	const rows, cols = 200, 30
	random, x, whole, y := rand.New(rand.NewPCG(1, 2)), new(sparse), mat.NewDense(rows, cols, nil), kernel.NewMatrix(rows, 1)
	for i := range rows {
		for _, col := range random.Perm(cols)[:4] {
			x.index, x.values = append(x.index, int32(col)), append(x.values, 0.5)
			whole.Set(i, col, 0.5)
		}
		x.endRow()
		y.Row(i)[0] = float32(random.NormFloat64())
	}
	var gram, moments, want mat.Dense
	gram.Mul(whole.T(), whole)
	for i := range cols {
		gram.Set(i, i, gram.At(i, i)+ridgePenalty)
	}
	moments.Mul(whole.T(), dense.Widen(y))
	if err := want.Solve(&gram, &moments); err != nil || !mat.EqualApprox(&want, dense.Widen(ridge(pool.New(2), x, cols, y)), 1e-3) {
		t.Errorf("the weights differ from gonum's, or: %v", err)
	}
}

func TestOddAttributesGiveFiniteVectors(t *testing.T) {
	for _, objects := range []string{
		`{"a":"x"}`, `{"a":1} {"a":1} {"a":1}`, `{"a":1e308} {"a":-1e308} {"a":0} {"a":5e-324}`, `{"a":[]} {"b":[]}`,
		`{"a":[0,0]} {"a":[0,0]}`, `{"a":[1e300,1]} {"a":[1]} {"a":[1,2,3]} {"a":"x"}`, `{"a":[1,2]} {"a":[1,2]} {"a":true}`,
	} {
		g := graph.New(graph.Options{})
		for i, object := range strings.Fields(objects) {
			set, _ := attribute.Parse(object)
			g.SetAttributes(string(rune('a'+i)), set)
		}
		g.Commit()
		none := func(pool.Pool, []graph.Node, bool) [][]float32 { return nil }
		tracker := &Tracker{Options: Options{Dim: 4, StructureDim: 4, Names: pattern.List{"*"}}}
		tracker.Refresh(Window{Graph: g.View, Structure: func() Structure { return none }, Space: new(space.Space), Leads: true, Indexed: true})
		for _, vector := range tracker.View(g.View).Vectors(pool.Alone(), dense.Indexes(g.Len()), false, none) {
			if length := dense.Norm(vector); len(vector) != 8 || !(length > 0) || math.IsInf(length, 0) {
				t.Errorf("%s gives %v", objects, vector)
			}
		}
	}
}

func TestAKnotIsNoSingleNodesNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{leastNodes, 12, 40, 1000} {
		salaries := make([]float64, count)
		for i := range salaries {
			salaries[i] = math.Round(5e6*math.Exp(random.NormFloat64())) / 100
		}
		knots := knotsOf(salaries)
		if len(knots) == 0 || slices.ContainsFunc(knots, func(x float64) bool { return slices.Contains(salaries, x) }) {
			t.Errorf("the knots of %d salaries are %v", count, knots)
		}
		for i := 0; count == 1000 && i < mostKnots; i++ {
			if place, _ := slices.BinarySearch(salaries, knots[i]); math.Abs(float64(place)/1000-(float64(i)+0.5)/mostKnots) > 0.01 {
				t.Errorf("knot %d is above %d of 1,000 salaries", i, place)
			}
		}
	}
	common := []float64{-math.MaxFloat64, 0, 4.25, 19.99}
	if knots := knotsOf(append(slices.Repeat(common, leastNodes), 123456.78)); !slices.Equal(knots, append(common, 20)) {
		t.Errorf("the knots of common values and a rare one are %v", knots)
	}
}
