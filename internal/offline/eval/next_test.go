package eval

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/treeline/event"
)

func TestNextScoresByTheirDefinitions(t *testing.T) {
	s := nextScores(map[string]string{"a": "x", "b": "x", "c": "x", "d": "x"}, map[string][]string{"a": {"x"}, "b": {"y", "z", "x"}, "c": {"y"}})
	near(t, "the hit rate", s.HitRate, 50, 1e-9)
	near(t, "NDCG", s.NDCG, 100*(1+1/math.Log2(4))/4, 1e-9)
	near(t, "MRR", s.MRR, 100*(1+1.0/3)/4, 1e-9)
}

// Each user watches a series in order, from some episode on. At the end, every other one sees its last episode again.
func TestTheNextEventWithAndWithoutRepeats(t *testing.T) {
	const users, episodes, watched = 400, 60, 6
	random, order := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, 2)).Perm(episodes)
	var events []event.Event
	for user := range users {
		first := random.IntN(episodes)
		for i := range watched {
			if user%2 == 0 {
				i = min(i, watched-2)
			}
			events = append(events, link(1000+user, order[(first+i)%episodes]))
		}
	}
	options := optionsOf(t, HoldLast, "DIM", 16, "LOCAL_DIM", 5)
	options.K, options.Rows = 2, []string{"tree-lists", "popularity", "transitions", "most-recent"}
	report, rows := run(t, events, options)
	if s := report.Split; s.Events != users*(watched-1) || s.NextNew != users/2 || s.NextAny != users || s.NextRepeats != users/2 {
		t.Fatalf("the split is %+v", s)
	}
	near(t, "the MRR of transitions", rows["transitions"].NextNew.MRR, 100, 1e-6)
	near(t, "the MRR of most recent first", rows["most-recent"].NextAny.MRR, 50, 1e-6)
	near(t, "popularity's hit rate", rows["popularity"].NextNew.HitRate, 100*2/episodes, 5)
	near(t, "popularity's coverage", *rows["popularity"].Coverage, 100*4/episodes, 4)
	atLeast(t, "the lists' hit rate", rows["tree-lists"].NextNew.HitRate, 95)
	atLeast(t, "the lists' hit rate with repeats", rows["tree-lists"].NextAny.HitRate, 45)
	atLeast(t, "the lists' coverage", *rows["tree-lists"].Coverage, 90)

	var text strings.Builder
	if err := report.Print(&text); err != nil || !strings.Contains(text.String(), "next target of 400, with 200 repeats  hit rate@2") {
		t.Errorf("the report is\n%s", &text)
	}
}
