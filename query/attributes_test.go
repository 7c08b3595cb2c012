package query

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

var setNode = testbed.SetNode

// catalogued is tastes, with attributes that tell them.
func catalogued() (events []event.Event) {
	for i := range 36 {
		events = append(events, setNode(fmt.Sprint("item:", i%3, "-", i/3), `{"shelf":"s%d","brand":"b%d","price":%d,"in_stock":true}`, i%3, i%6, i))
	}
	for user := range 60 {
		events = append(events, setNode(fmt.Sprint("user:", user), `{"country":"c%d"}`, user%3))
	}
	return append(events, tastes()...)
}

func allHave(ids []string, prefix string) bool {
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
}

func TestWhereFillsTheAnswerAndFollowsAChangeAtOnce(t *testing.T) {
	r := newRig(t, nil, catalogued())
	where := vectors.Selection{K: new(50), Where: map[string]any{"shelf": []string{"s1"}, "price": map[string]int{"max": 20}, "in_stock": true}}
	for _, want := range []int{7, 6} {
		listed, _ := r.recommend(vectors.RecommendRequest{Node: "user:0", Selection: where})
		similar := r.similar(vectors.SimilarRequest{Node: "item:0-0", Selection: where})
		if len(listed) != want || len(similar) != want || !allHave(slices.Concat(listed, similar), "item:1-") {
			t.Errorf("got %v and %v, want %d of each", listed, similar, want)
		}
		r.step(setNode("item:1-0", `{"shelf":"s1","price":1,"in_stock":false}`))
	}
}

func TestNodesWithNoEdge(t *testing.T) {
	for _, dim := range []string{"0", "16"} {
		r := newRig(t, testbed.Settings{"ATTRIBUTE_DIM": dim}, catalogued())
		r.step(setNode("item:1-new", `{"shelf":"s1","brand":"b1","price":13}`), setNode("user:new", `{"country":"c2"}`))
		if ids, answer := r.recommend(vectors.RecommendRequest{Node: "user:new", Selection: vectors.Selection{K: new(8)}}); !allHave(ids, "item:2-") || answer.Source != vectors.Personal {
			t.Errorf("%s: the new user gets %v", dim, answer)
		}
		if ids := r.similar(vectors.SimilarRequest{Node: "item:1-new", Selection: vectors.Selection{K: new(4)}}); !allHave(ids, "item:1-") {
			t.Errorf("%s: the new item is like %v", dim, ids)
		}
		if ids, _ := r.recommend(vectors.RecommendRequest{Node: "user:1", Selection: vectors.Selection{K: new(100)}}); slices.Index(ids, "item:1-new") > 12 || !slices.Contains(ids, "item:1-new") || !allHave(ids, "item:") {
			t.Errorf("%s: its users get %v", dim, ids)
		}
		if _, answer := r.recommend(vectors.RecommendRequest{Items: []string{"item:1-0"}, Explain: true, Selection: vectors.Selection{Match: []string{"*new"}}}); len(answer.Items) != 1 || !slices.Equal(answer.Items[0].Because, []string{"item:1-0"}) {
			t.Errorf("%s: its reasons are %v", dim, answer)
		}
		if ids := r.similar(vectors.SimilarRequest{Node: "item:1-new", Selection: vectors.Selection{Where: map[string]any{"shelf": "s0"}}}); len(ids) != 12 {
			t.Errorf("%s: on another shelf it is like %v", dim, ids)
		}
		if got := Vectors(r.view, []string{"item:1-new"}).Vectors; (len(got) == 1) != (dim != "0") {
			t.Errorf("%s: it has the vectors %v", dim, got)
		}
		r.step(event.Event{Src: "item:1-new", Op: event.DeleteNode})
		if ids, _ := r.recommend(vectors.RecommendRequest{Node: "user:1", Selection: vectors.Selection{K: new(100)}}); slices.Contains(ids, "item:1-new") || Attributes(r.view, "item:1-new") != "" {
			t.Errorf("%s: it outlives its deletion", dim)
		}
	}
}

func TestACopyStaysBehindItsOriginal(t *testing.T) {
	r := newRig(t, nil, catalogued())
	for i := range 30 {
		r.step(event.Describing(fmt.Sprint("item:copy", i), Attributes(r.view, "item:0-3"), 0))
	}
	for user := range 60 {
		ids, _ := r.recommend(vectors.RecommendRequest{Node: fmt.Sprint("user:", user), Repeats: new(true)})
		copies := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !strings.HasPrefix(id, "item:copy") })
		if original := slices.Index(ids, "item:0-3"); len(copies) > 1 || len(copies) == 1 && (original < 0 || slices.Index(ids, copies[0]) < original) {
			t.Fatalf("user %d gets %v", user, ids)
		}
	}
}

// BenchmarkAttributeLists scores Beauty's lists with its attributes, and again with a twentieth of its items new.
func BenchmarkAttributeLists(b *testing.B) {
	train, test := testbed.ReadEvents(b, "lists/beauty/train.csv.gz"), testbed.ReadEvents(b, "lists/beauty/test.csv.gz")
	nodes := testbed.ReadNodes(b, "lists/beauty/nodes.jsonl.gz")
	isNew := func(e event.Event) bool { return xxhash.Sum64String(e.Dst)%20 == 0 }
	stripped := slices.DeleteFunc(slices.Clone(train), isNew)
	run := func(name string, events ...[]event.Event) {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, nil, slices.Concat(events...))
			var asked, found [2]float64
			for _, e := range test {
				kind := map[bool]int{true: 1}[isNew(e)]
				asked[kind]++
				if ids, _ := r.recommend(vectors.RecommendRequest{Node: e.Src}); slices.Contains(ids[:10], e.Dst) {
					found[kind]++
				}
			}
			b.ReportMetric(100*(found[0]+found[1])/(asked[0]+asked[1]), "hit-rate@10")
			b.ReportMetric(100*found[0]/asked[0], "others")
			b.ReportMetric(100*found[1]/asked[1], "twentieth")
			b.ReportMetric(100*10/float64(len(nodes)), "chance")
		})
	}
	run("edges", train)
	run("attributes", nodes, train)
	run("stripped", nodes, stripped)
}

// BenchmarkWhere asks for lists under filters that one item in 300 fits. Each request's differs from the last 300.
func BenchmarkWhere(b *testing.B) {
	events := testbed.ReadEvents(b, "lists/beauty/train.csv.gz")
	asked := len(events)
	for i, e := range testbed.ReadNodes(b, "lists/beauty/nodes.jsonl.gz") {
		tags := e.Attributes().AppendJSON(nil)
		events = append(events, setNode(e.Src, `{"shelf":"s%d","price":%[1]d,%s`, i%300, tags[1:]))
	}
	r := newRig(b, testbed.Settings{"VECTOR_ATTRIBUTES": "tags"}, events)
	for _, name := range []string{"none", "text", "range"} {
		selection := func(i int) vectors.Selection {
			return vectors.Selection{Where: map[string]map[string]any{
				"text": {"shelf": fmt.Sprint("s", i%300)}, "range": {"price": map[string]int{"min": i % 300, "max": i % 300}},
			}[name]}
		}
		b.Run("recommend/"+name, func(b *testing.B) {
			timeRequests(b, func(i int) []string {
				ids, _ := r.recommend(vectors.RecommendRequest{Node: events[i*7919%asked].Src, Selection: selection(i)})
				return ids
			})
		})
		b.Run("similar/"+name, func(b *testing.B) {
			timeRequests(b, func(i int) []string {
				return r.similar(vectors.SimilarRequest{Node: events[i*7919%asked].Dst, Selection: selection(i)})
			})
		})
	}
}
