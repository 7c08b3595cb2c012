package systemtest

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"example.com/treeline/internal/testbed"
)

// largeNodes is the size of a generated graph: TREELINE_TEST_NODES, or a million.
func largeNodes(b *testing.B) int {
	nodes, err := strconv.Atoi(cmp.Or(os.Getenv("TREELINE_TEST_NODES"), "1000000"))
	testbed.Must(b, err)
	return nodes
}

// BenchmarkPeers embeds every node with both methods and, if TREELINE_BENCH_PYTHON names an interpreter that has
// scripts/peers.txt installed, with the peers. Treeline's time is the whole process. A peer's is reading and embedding.
func BenchmarkPeers(b *testing.B) {
	for _, name := range []string{"mathoverflow", "facebook", "wiki", "cnr"} {
		b.Run(name, func(b *testing.B) { comparePeers(b, realGraph(b, name), true) })
	}
	b.Run("generated", func(b *testing.B) {
		comparePeers(b, benchGraph{edges: testbed.NewPowerLaw(largeNodes(b)).WriteFile(b)}, false)
	})
}

func comparePeers(b *testing.B, g benchGraph, scored bool) {
	folder := b.TempDir()
	vectors, targets := filepath.Join(folder, "x.npy"), filepath.Join(folder, "y.npy")
	for _, method := range []string{"tree", "nrp"} {
		b.Run(method, func(b *testing.B) {
			own := settings{"METHOD": method}
			fastest(b, func() process { return timeProcess(b, g.command(binary, "embed", own, "--out", vectors)) })
			if scored {
				output(b, g.command(binary, "embed", own, "--out", vectors, "--targets", targets))
				g.reportScores(b, vectors, targets)
			}
		})
	}
	for _, peer := range []string{"fastrp", "prone", "cleora"} {
		b.Run(peer, func(b *testing.B) {
			python := os.Getenv("TREELINE_BENCH_PYTHON")
			if python == "" {
				b.Skip("TREELINE_BENCH_PYTHON is not set")
			}
			fastest(b, func() process {
				p := timeProcess(b, exec.Command(python, "../scripts/peers.py", peer, g.edges, vectors))
				p.took = loggedTime(b, p.log, `took=(\S+)`)
				return p
			})
			if scored {
				g.reportScores(b, vectors, vectors)
			}
		})
	}
}

func (g benchGraph) reportScores(b *testing.B, vectors, targets string) {
	flags := []string{"--pairs", g.file("pairs.txt.gz"), "--vectors", vectors, "--targets", targets, "--rows", "popularity", "--json"}
	if _, err := os.Stat(g.file("labels.txt")); err == nil {
		flags = append(flags, "--labels", g.file("labels.txt"))
	}
	var report struct{ Rows []map[string]any }
	testbed.Must(b, json.Unmarshal(output(b, g.command(binary, "eval", g.subset(), flags...)), &report))
	for name, score := range report.Rows[len(report.Rows)-1] {
		if score, isNumber := score.(float64); isNumber {
			b.ReportMetric(score, name)
		}
	}
}
