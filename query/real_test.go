package query

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

func TestSimilarFindsAsManyHeldOutLinksAsAScan(t *testing.T) {
	for _, name := range []string{"facebook", "wiki"} {
		if search, scan, _ := similarRecall(t, name); search < scan-1 {
			t.Errorf("on %s the search finds %.1f%%, and a scan %.1f%%", name, search, scan)
		}
	}
}

// BenchmarkSimilarRecall gives the share of a node's held-out edges among its 20 nearest non-neighbours, for 500 nodes.
func BenchmarkSimilarRecall(b *testing.B) {
	for _, name := range []string{"facebook", "mathoverflow", "wiki", "github"} {
		b.Run(name, func(b *testing.B) {
			search, scan, took := similarRecall(b, name)
			b.ReportMetric(search, "search-recall")
			b.ReportMetric(scan, "scan-recall")
			b.ReportMetric(float64(took), "ns/op")
		})
	}
}

func similarRecall(t testing.TB, name string) (search, scan float64, took time.Duration) {
	const asked = 500
	r := newRig(t, testbed.Settings{"DIRECTED": strconv.FormatBool(name == "wiki"), "RECOMMEND_K": "0"}, testbed.ReadEvents(t, "cases/"+name+"/edges.txt.gz"))
	g, wanted := r.view.Facts().Graph, map[string][]string{}
	for _, e := range testbed.ReadPairs(t, "cases/"+name+"/pairs.txt.gz") {
		if _, found := g.Find(e.Src); found && e.Op == event.Insert {
			wanted[e.Src] = append(wanted[e.Src], e.Dst)
		}
	}
	sources := slices.Sorted(maps.Keys(wanted))
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(sources), func(i, j int) { sources[i], sources[j] = sources[j], sources[i] })
	nodes := findAll(g, sources[:asked])
	nearest := scanFor(r.view, nodes)
	for i, node := range nodes {
		request := vectors.SimilarRequest{Node: g.Name(node)}
		for _, neighbour := range g.Arcs(graph.Out, node).Heads {
			request.Exclude = append(request.Exclude, g.Name(neighbour))
		}
		began := time.Now()
		found := r.similar(request)
		took += time.Since(began) / asked
		search += 100 * shareIn(wanted[request.Node], found) / asked
		scan += 100 * shareIn(wanted[request.Node], nearest[i].Keys()) / asked
	}
	return search, scan, took
}

// scanFor compares some nodes with every other that they have no edge to.
func scanFor(view *pipeline.View, nodes []graph.Node) (nearest []*topk.Best[string, float32]) {
	g, own := view.Facts().Graph, view.Project(nodes)
	for range nodes {
		nearest = append(nearest, topk.New[string, float32](defaultK))
	}
	columns := dense.FromRows(own, len(own[0])).Transposed()
	for ids := range slices.Chunk(slices.Collect(view.IDs()), 1<<15) {
		others := view.Vectors(ids, false)
		products := dense.Mul(pool.New(0), dense.FromRows(others, columns.Rows), columns)
		for k, other := range findAll(g, ids) {
			scale := float32(1 / dense.Norm(others[k]))
			for i, product := range products.Row(k) {
				if nearest[i].Admits(scale*product) && other != nodes[i] && !g.Arcs(graph.Out, nodes[i]).Has(other) {
					nearest[i].Add(ids[k], scale*product)
				}
			}
		}
	}
	return nearest
}

func shareIn(wanted, found []string) (share float64) {
	for _, id := range wanted {
		if slices.Contains(found, id) {
			share += 1 / float64(len(wanted))
		}
	}
	return share
}

// BenchmarkFilter times a user's list on Gowalla with no filter, and with one that about one place in 300 fits.
func BenchmarkFilter(b *testing.B) {
	events := testbed.ReadEvents(b, "lists/gowalla/train.csv.gz")
	for i := range events {
		events[i].Dst += map[bool]string{true: "!", false: ""}[xxhash.Sum64String(events[i].Dst)%300 == 0]
	}
	r := newRig(b, nil, events)
	for _, match := range [][]string{nil, {"*!"}} {
		b.Run(cmp.Or(strings.Join(match, ""), "none"), func(b *testing.B) {
			timeRequests(b, func(i int) []string {
				ids, _ := r.recommend(vectors.RecommendRequest{Node: events[i*7919%len(events)].Src, Selection: vectors.Selection{Match: match}})
				return ids
			})
		})
	}
}

// timeRequests reports the mean time of some thousands of requests, whose answers must be full.
func timeRequests(b *testing.B, ask func(i int) []string) {
	const count = 3000
	for b.Loop() {
		for i := range count {
			if ids := ask(i); len(ids) != defaultK {
				b.Fatalf("the list is %v", ids)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(count*b.N), "ns/op")
}
