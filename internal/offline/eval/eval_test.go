package eval

import (
	"encoding/xml"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

// communities returns a graph of ten communities, and their members' labels.
func communities() ([]event.Event, map[string][]string) {
	labels := map[string][]string{}
	for node := range 200 {
		labels[strconv.Itoa(node)] = []string{strconv.Itoa(node / 20)}
	}
	return testbed.Churn(1, 200, 2400), labels
}

func smallOptions(t *testing.T, hold Hold, settings ...any) Options {
	return optionsOf(t, hold, append(settings, "DIRECTED", false, "DIM", 16, "LOCAL_DIM", 5, "RMAX", 1e-4)...)
}

func TestMethodsFindCommunitiesAndPopularityDoesNot(t *testing.T) {
	events, labels := communities()
	options := smallOptions(t, HoldRandom, "WORKERS", 1)
	options.Labels = labels
	report, rows := run(t, events, options)
	if len(rows) != len(RowNames())-4 { // a random split has no next event, and no node has attributes
		t.Fatalf("the rows are %v", slices.Collect(maps.Keys(rows)))
	}
	for _, name := range []string{"tree", "tree-scaled", "tree-lists", "nrp", "exact-ppr", "flat-svd", "item-knn", "frede"} {
		atLeast(t, name+" AUC", *rows[name].LinkAUC, 80)
		atLeast(t, name+" recall", *rows[name].Recall, 65)
	}
	for _, name := range []string{"tree", "nrp", "flat-svd", "frede", "randne"} {
		atLeast(t, name+" micro-F1", *rows[name].MicroF1, 90)
	}
	atLeast(t, "hashed micro-F1", *rows["hashed-ppr"].MicroF1, 50)
	atLeast(t, "hashed AUC", *rows["hashed-ppr"].LinkAUC, 55)
	near(t, "popularity's AUC", *rows["popularity"].LinkAUC, 50, 8)
	near(t, "the scaled recall", *rows["tree-scaled"].Recall, *rows["tree"].Recall, 0.5)

	again := smallOptions(t, HoldRandom, "WORKERS", 3)
	again.Labels = labels
	if other, _ := run(t, events, again); !reflect.DeepEqual(report, other) {
		t.Error("the report depends on the workers, or on chance")
	}
}

func TestScaledScoresAddUpToTheDegree(t *testing.T) {
	events, _ := communities()
	options := smallOptions(t, HoldRandom)
	ev := newEvaluation(splitOf(t, events, options), &options)
	seen := testbed.Play(slices.Collect(ev.training))
	var pairs []Pair
	var degree, sum float64
	for _, id := range seen.Nodes() {
		pairs, degree = append(pairs, Pair{Src: "7", Dst: id}), degree+seen[ends("7", id)]
	}
	for _, score := range ev.treeScaled().scores(pairs) {
		sum += score
	}
	near(t, "the sum of the scores", sum, degree, 1e-3)
}

func TestOwnVectorsAreScoredOnOwnPairs(t *testing.T) {
	options := optionsOf(t, HoldGiven)
	options.K, options.Rows = 1, []string{"popularity"}
	options.Pairs = []Pair{{"a", "c", true}, {"a", "d", false}, {"b", "d", true}, {"b", "new", false}, {"a", "b", false}, {"new", "a", true}}
	options.Vectors = Vectors{"a": {1, 0}, "b": {0, 1}}
	options.Targets = Vectors{"b": {-1, 0}, "c": {5, 9}, "d": {4, 2}, "new": {0, 1}}
	report, rows := run(t, []event.Event{link("a", "b"), link("b", "c"), link("c", "d")}, options)
	// The edges score 5, 2 and 0, and the non-edges 4, 1 and -1. b's best new link is d, since it has c.
	near(t, "precision", *rows["yours"].LinkPrecision, 200.0/3, 1e-9)
	near(t, "AUC", *rows["yours"].LinkAUC, 600.0/9, 1e-9)
	near(t, "recall", *rows["yours"].Recall, 200.0/3, 1e-9)
	if s := report.Split; s.Leaked != 1 || s.Untracked != 1 || len(rows) != 2 {
		t.Errorf("%+v and %d rows", s, len(rows))
	}
}

func TestAReplayMatchesOneDoneByHand(t *testing.T) {
	events, _ := communities()
	options := smallOptions(t, HoldNone)
	options.Replay = &Schedule{Method: config.MethodTree, Initial: 150, Window: 500, Checks: 2}
	report, _ := run(t, events, options)
	if len(report.History) != 6 {
		t.Fatalf("%d windows", len(report.History))
	}

	subset := testbed.Play(events).Nodes()
	engine, done := newEngine(options.Tree, subset, 0, false), 0
	var first, before Vectors
	for i, end := range []int{150, 650, 1150, 1650, 2150, 2400} {
		engine.Apply(events[done:end])
		engine.Step()
		now, window, model := Vectors{}, report.History[i], testbed.Play(events[:end])
		var cosines, kept float64
		for id, vector := range engine.Vectors() {
			if now[id] = slices.Clone(vector); before[id] != nil {
				cosines, kept = cosines+vectors.Cosine(before[id], vector), kept+1
			}
		}
		if done, before = end, now; i == 0 {
			first = now
		} else {
			near(t, "steadiness", *window.Steadiness, cosines/kept, 1e-9)
		}
		if window.Events != end || window.Edges != len(model) || (window.Agreement != nil) != slices.Contains([]int{0, 3, 5}, i) {
			t.Fatalf("window %d is %+v", i, window)
		}
		if window.Agreement != nil && i > 0 {
			var edges []oracle.Edge
			for _, edge := range slices.SortedFunc(maps.Keys(model), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
				edges = append(edges, oracle.Edge{Src: edge[0], Dst: edge[1], Weight: 1})
			}
			rebuilt := oracle.Rebuild(edges, subset, oracle.Options{Alpha: 0.5, RMax: 1e-4, Dim: 16, LocalDim: 5})
			near(t, "agreement", *window.Agreement, oracle.Agreement(now, rebuilt), 0.03)
			near(t, "agreement without updates", *window.Frozen, oracle.Agreement(first, rebuilt), 0.03)
			atLeast(t, "the gain of updates", *window.Agreement-*window.Frozen, 0.2)
		}
	}

	var svg strings.Builder
	testbed.Must(t, report.History.Plot(&svg))
	var drawing struct {
		Texts []string `xml:"g>text"`
	}
	testbed.Must(t, xml.Unmarshal([]byte(svg.String()), &drawing))
	if !slices.Contains(drawing.Texts, "agreement with a rebuild") {
		t.Errorf("the plot's texts are %q", drawing.Texts)
	}
}

func TestTinyAndDenseGraphsGiveScoresOrAnError(t *testing.T) {
	for nodes := 1; nodes <= 6; nodes++ {
		var events []event.Event
		for a := range nodes {
			for b := range a + 1 {
				events = append(events, link(a, b), link(b, a))
			}
		}
		for _, hold := range []Hold{HoldLatest, HoldRandom, HoldNone} {
			for _, method := range []config.Method{config.MethodTree, config.MethodNRP} {
				options := optionsOf(t, hold, "DIM", 8, "RMAX", 1e-3)
				options.Replay = &Schedule{Method: method, Initial: 1, Window: 7, Checks: 2}
				report, err := Run(streamOf(t, events), options)
				if err != nil {
					if hold == HoldNone && nodes > 1 {
						t.Errorf("%d nodes: %v", nodes, err)
					}
					continue
				}
				var text strings.Builder
				testbed.Must(t, report.Print(&text))
				testbed.Must(t, report.History.Plot(&text))
				if strings.Contains(text.String(), "NaN") || report.Split.Negatives > 0 && hold == HoldRandom {
					t.Errorf("%d nodes, %s:\n%s", nodes, hold, &text)
				}
			}
		}
	}
}
