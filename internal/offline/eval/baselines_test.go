package eval

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/testbed"
)

func evaluationOf(t *testing.T, events []event.Event, settings ...any) *evaluation {
	t.Helper()
	options := optionsOf(t, HoldNone, settings...)
	return newEvaluation(splitOf(t, events, options), &options)
}

func TestItemKNNAddsUpCosines(t *testing.T) {
	ev := evaluationOf(t, []event.Event{
		link("ann", "hat"), link("ann", "cap"), link("bob", "hat"), link("bob", "scarf"),
		link("cy", "hat"), link("cy", "cap"), link("cy", "scarf"), link("cy", "boots"), link("di", "fan"),
	})
	ev.relevant = map[string][]string{"ann": {"scarf"}}
	m := ev.itemKNN()
	got := m.scores([]Pair{{Src: "ann", Dst: "scarf"}, {Src: "ann", Dst: "boots"}, {Src: "ann", Dst: "fan"}})
	near(t, "scarf", got[0], 2/math.Sqrt(3*2)+1/math.Sqrt(2*2), 1e-6)
	near(t, "boots", got[1], 1/math.Sqrt(3)+1/math.Sqrt(2), 1e-6)
	near(t, "fan", got[2], 0, 0)
	if list := m.lists()["ann"]; !slices.Equal(list, []string{"scarf", "boots"}) {
		t.Errorf("the list is %v", list)
	}
}

func TestRecentPopularityFollowsTheOrderOfAFileWithNoTimes(t *testing.T) {
	var events []event.Event
	for user := range 100 {
		events = append(events, link(user, map[bool]string{true: "old", false: "new"}[user < 90]))
	}
	options := optionsOf(t, HoldGiven)
	events = append([]event.Event{link("ann", "other")}, events...)
	options.K, options.Pairs = 1, []Pair{{"ann", "new", true}}
	options.Rows = []string{"popularity", "recent-popularity"}
	_, rows := run(t, events, options)
	near(t, "the recall of popularity", *rows["popularity"].Recall, 0, 0)
	near(t, "the recall of recent popularity", *rows["recent-popularity"].Recall, 100, 0)
}

// Frequent Directions promises 0 ≤ MᵀM − BᵀB ≤ ‖M − Mₖ‖²/(dim − k) for every k below dim.
func TestTheSketchKeepsTheBoundOfFrequentDirections(t *testing.T) {
	const dim, k = 12, 3
	ev := evaluationOf(t, testbed.Churn(1, 100, 900), "DIRECTED", false)
	m := ev.matrix()
	full := mat.NewDense(len(m.RowIDs), len(m.ColIDs), nil)
	for row := range m.RowIDs {
		for i, col := range m.Cols[row] {
			full.Set(row, int(col), float64(m.Values[row][i]))
		}
	}
	sketch, _ := ev.frequentDirections(m, dim)
	var exact, sketched, difference mat.Dense
	exact.Mul(full.T(), full)
	sketched.Mul(dense.Widen(sketch), dense.Widen(sketch).T())
	difference.Sub(&exact, &sketched)
	eigenvalues := func(a *mat.Dense) []float64 {
		var eigen mat.EigenSym
		eigen.Factorize(mat.NewSymDense(len(m.ColIDs), a.RawMatrix().Data), false)
		return eigen.Values(nil)
	}
	all, errors, tail := eigenvalues(&exact), eigenvalues(&difference), 0.0
	for _, value := range all[:len(all)-k] {
		tail += value
	}
	if least, most := slices.Min(errors), slices.Max(errors); least < -1e-5*slices.Max(all) || most > tail/(dim-k) {
		t.Errorf("the errors run from %g to %g, and the bound is %g", least, most, tail/(dim-k))
	}
}

// With as many directions as nodes the projection loses nothing, so the scores are those of the polynomial itself.
func TestRandNEOfFullRankScoresThePolynomial(t *testing.T) {
	ev := evaluationOf(t, []event.Event{link(0, 1), link(1, 2), link(2, 0), link(2, 3)}, "DIM", 4)
	step := mat.NewDense(4, 4, []float64{0, 1, 1, 0, 1, 0, 1, 0, 1, 1, 0, 1, 0, 0, 1, 0})
	sum := mat.NewDense(4, 4, nil)
	for i, weight := range randNELinkWeights {
		var term mat.Dense
		term.Pow(step, i)
		term.Scale(float64(weight), &term)
		sum.Add(sum, &term)
	}
	got := ev.randNE().scores([]Pair{{Src: "0", Dst: "3"}})
	near(t, "the score over the exact one", got[0]/mat.Dot(sum.RowView(0), sum.RowView(3)), 1, 1e-3)
}
