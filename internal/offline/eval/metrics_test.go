package eval

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/testbed"
)

func TestLinkScoresMatchTheirDefinitions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, levels := range []int{1, 3, 20, 1 << 40} { // from all tied to none
		pairs, scores, edges := make([]Pair, 90), make([]float64, 90), 35
		for i := range pairs {
			pairs[i].IsEdge, scores[i] = i < edges, float64(rng.IntN(levels))
			if pairs[i].IsEdge {
				scores[i] = max(scores[i], float64(rng.IntN(levels)))
			}
		}
		var wins float64
		for _, a := range scores[:edges] {
			for _, b := range scores[edges:] {
				wins += float64(cmp.Compare(a, b)+1) / 2
			}
		}
		const orders = 2000
		var hits float64
		for range orders {
			order := rng.Perm(len(pairs))
			slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
			hits += float64(len(slices.DeleteFunc(order[:edges], func(i int) bool { return i >= edges })))
		}
		precision, auc := linkScores(pairs, scores)
		near(t, "AUC", auc, wins/float64(edges*(len(pairs)-edges)), 1e-12)
		near(t, "precision", precision, hits/orders/float64(edges), 0.005)
	}
}

func TestRecallGivesEverySourceOneVote(t *testing.T) {
	relevant := map[string][]string{"a": {"w", "x", "y", "z"}, "b": {"x"}, "unlisted": {"x"}}
	lists := map[string][]string{"a": {"z", "q"}, "b": {"q", "x"}, "unasked": {"x"}}
	near(t, "recall", recall(relevant, lists), (0.25+1+0)/3, 1e-12)
}

func TestRankingMatchesASortOfAllNodes(t *testing.T) {
	events, options := testbed.Churn(1, 500, 4000), optionsOf(t, HoldRandom, "DIRECTED", false)
	options.K = 7
	c := newEvaluation(splitOf(t, events, options), &options)
	seen := testbed.Play(slices.Collect(c.training))
	rng, sources, targets := rand.New(rand.NewPCG(2, 2)), Vectors{}, Vectors{}
	for _, id := range seen.Nodes() { // whole numbers, so that float32 is exact
		sources[id], targets[id] = []float32{1000, float32(rng.IntN(9) - 4), 1}, []float32{float32(-rng.IntN(9)), float32(1000 * rng.IntN(9)), float32(len(targets))}
	}
	lists := c.rankAll(sources, targets)
	if len(lists) < 100 {
		t.Fatalf("only %d lists", len(lists))
	}
	for src, got := range lists {
		score := func(id string) float32 { return 1000*targets[id][0] + sources[src][1]*targets[id][1] + targets[id][2] }
		want := slices.DeleteFunc(slices.Clone(c.recommendable), func(id string) bool { return id == src || seen[ends(src, id)] > 0 })
		slices.SortFunc(want, func(a, b string) int { return cmp.Compare(score(b), score(a)) })
		if !slices.Equal(got, want[:options.K]) {
			t.Fatalf("the list of %s is %v, want %v", src, got, want[:options.K])
		}
	}
}

// The weights are those of scikit-learn's LogisticRegression(C=10, tol=1e-10) on these rows.
func TestTheClassifierMatchesScikitLearn(t *testing.T) {
	x := mat.NewDense(6, 3, []float64{1, 0, 1, 0.8, 0.6, 1, 0, 1, 1, -0.6, 0.8, 1, -1, 0, 1, 0.6, -0.8, 1})
	for _, c := range []struct {
		classes [][]int
		want    []float64 // class 1's weights and intercept, less class 0's
	}{
		{[][]int{{0}, {1}, {0}, {1}, {1}, {0}}, []float64{-1.3412, 0.6706, -0.0000}},
		{[][]int{{0}, {1}, {1}, {2}, {2}, {0}}, []float64{-0.2889, 4.0897, -0.9177}},
	} {
		count := 1 + slices.Max(slices.Concat(c.classes...))
		weights := classification{classes: c.classes, count: count}.fit(x, []int{0, 1, 2, 3, 4, 5})
		for j, want := range c.want {
			near(t, fmt.Sprint(count, " classes, weight ", j), weights.At(1, j)-weights.At(0, j), want, 0.01)
		}
	}
}

func TestMicroF1(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var ids []string
	telling, noise, single, several := Vectors{}, Vectors{}, map[string][]string{}, map[string][]string{}
	for i := range 600 {
		id := fmt.Sprint(i)
		ids, telling[id], noise[id] = append(ids, id), make([]float32, 4), []float32{rng.Float32(), rng.Float32()}
		telling[id][i%4], single[id], several[id] = 1e-4*(1+rng.Float32()), []string{fmt.Sprint(i % 4)}, []string{fmt.Sprint(i % 4)}
		if i%2 == 0 {
			several[id] = append(several[id], "even")
		}
	}
	score := func(vectors Vectors, labels map[string][]string) float64 {
		c, err := newClassification(ids, labels)
		testbed.Must(t, err)
		return c.microF1(vectors, 1, pool.New(2))
	}
	near(t, "telling vectors", score(telling, single), 1, 1e-12)
	near(t, "several labels", score(telling, several), 1, 1e-12)
	near(t, "noise", score(noise, single), 0.25, 0.05)
	near(t, "missing vectors", score(Vectors{"other": {1, 2}}, single), 0.25, 0.05)
}
