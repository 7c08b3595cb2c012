package systemtest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// BenchmarkEval logs the tables of `treeline eval` on the small splits, with its subset tracked.
func BenchmarkEval(b *testing.B) {
	const listRows = "tree-lists,popularity,item-knn,exact-ppr"
	const rows = listRows + ",tree,tree-scaled,nrp,degree-product,flat-svd,hashed-ppr,randne,frede"
	for _, name := range []string{"mathoverflow", "facebook", "wiki"} {
		b.Run(name, func(b *testing.B) {
			g := realGraph(b, name)
			given := []string{"--pairs", g.file("pairs.txt.gz")}
			if name == "facebook" {
				given = append(given, "--labels", g.file("labels.txt"))
			}
			b.Run("defaults", func(b *testing.B) { g.eval(b, g.subset(), rows, given...) })
			b.Run("no-local-block", func(b *testing.B) {
				own := g.subset()
				own["LOCAL_DIM"], own["RMAX"] = "0", "1e-5"
				g.eval(b, own, "tree", given...)
			})
			if g.directed {
				b.Run("no-replies", func(b *testing.B) { g.eval(b, g.subset(), listRows, "--pairs", withoutReplies(b, name)) })
			}
		})
	}
}

// BenchmarkReplay streams mathoverflow's last 40,000 edges through `treeline eval`, and draws that in the folder
// TREELINE_BENCH_PLOTS.
func BenchmarkReplay(b *testing.B) {
	g := realGraph(b, "mathoverflow")
	initial := len(testbed.ReadEvents(b, "cases/mathoverflow/edges.txt.gz")) - 40000
	plot := filepath.Join(cmp.Or(os.Getenv("TREELINE_BENCH_PLOTS"), b.TempDir()), "replay.svg")
	g.eval(b, g.subset(), "tree", "--pairs", g.file("pairs.txt.gz"), "--initial", strconv.Itoa(initial), "--window", "1000", "--plot", plot)
}

func (g benchGraph) eval(b *testing.B, own settings, rows string, flags ...string) {
	b.Logf("\n%s", output(b, g.command("eval", own, slices.Concat(flags, []string{"--rows", rows})...)))
}

// withoutReplies writes those of a split's held-out edges that answer no known one, as a file of pairs.
func withoutReplies(b *testing.B, name string) string {
	known := targetsBySource(testbed.ReadEvents(b, "cases/"+name+"/edges.txt.gz"))
	var lines []string
	var replies int
	for _, e := range testbed.ReadPairs(b, "cases/"+name+"/pairs.txt.gz") {
		switch {
		case e.Op != event.Insert:
		case slices.Contains(known[e.Dst], e.Src):
			replies++
		default:
			lines = append(lines, fmt.Sprint(e.Src, " ", e.Dst, " 1"))
		}
	}
	b.ReportMetric(100*float64(replies)/float64(replies+len(lines)), "%-replies")
	return testbed.WriteFile(b, lines...)
}
