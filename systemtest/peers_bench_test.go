package systemtest

import (
	"bytes"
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

// BenchmarkPeers embeds every node with both methods and with the peers. Treeline's time is the whole process, which
// writes vectors and targets. A peer's is reading and embedding. The peers and all scores need TREELINE_BENCH_PYTHON.
func BenchmarkPeers(b *testing.B) {
	for _, name := range []string{"mathoverflow", "facebook", "wiki", "cnr", "github"} {
		b.Run(name, func(b *testing.B) {
			g := realGraph(b, name)
			comparePeers(b, g, g.reportScores, func(b *testing.B, peer string) string {
				if large := name == "cnr" || name == "github"; large && peer != "fastrp" {
					return realGraph(b, "facebook").tune(b, peer) // each trial would take minutes
				}
				return g.tune(b, peer)
			})
		})
	}
	// Tuning for links can cost a peer in classification, and these two recommend more dimensions.
	for _, peer := range []string{"fastrp", "cleora"} {
		b.Run("facebook-untuned-"+peer, func(b *testing.B) {
			g := realGraph(b, "facebook")
			g.reportScores(b, g.runPeer(b, peer, `{"dim": 256}`))
		})
	}
	b.Run("generated", func(b *testing.B) {
		g := benchGraph{edges: testbed.NewPowerLaw(largeNodes(b)).WriteFile(b)}
		comparePeers(b, g, func(*testing.B, ...string) {}, func(*testing.B, string) string { return "{}" })
	})
}

func comparePeers(b *testing.B, g benchGraph, score func(b *testing.B, flags ...string), settingsOf func(b *testing.B, peer string) string) {
	folder := b.TempDir()
	vectors, targets := filepath.Join(folder, "x.npy"), filepath.Join(folder, "y.npy")
	for _, method := range []string{"tree", "nrp"} {
		b.Run(method, func(b *testing.B) {
			fastest(b, func() process {
				return timeProcess(b, g.command(binary, "embed", settings{"METHOD": method}, "--out", vectors, "--targets", targets))
			})
			score(b, vectors, "--targets", targets)
		})
	}
	for _, peer := range []string{"fastrp", "prone", "cleora"} {
		b.Run(peer, func(b *testing.B) { score(b, g.runPeer(b, peer, settingsOf(b, peer))) })
	}
}

// runPeer returns the file of its vectors.
func (g benchGraph) runPeer(b *testing.B, peer, chosen string) string {
	vectors := filepath.Join(b.TempDir(), "x.npy")
	b.Log(chosen)
	fastest(b, func() process {
		p := timeProcess(b, script(b, "peers.py", peer, g.edges, vectors, "--settings", chosen))
		p.took = loggedTime(b, p.log, `took=(\S+)`)
		return p
	})
	return vectors
}

// benchPython is an interpreter that has scripts/peers.txt installed.
var benchPython = os.Getenv("TREELINE_BENCH_PYTHON")

func script(b *testing.B, name string, args ...string) *exec.Cmd {
	if benchPython == "" {
		b.Skip("TREELINE_BENCH_PYTHON is not set")
	}
	return exec.Command(benchPython, append([]string{"../scripts/" + name}, args...)...)
}

// runScript returns what a script prints, and tells it if the graph is directed.
func (g benchGraph) runScript(b *testing.B, name string, args ...string) []byte {
	if g.directed {
		args = append(args, "--directed")
	}
	return bytes.TrimSpace(output(b, script(b, name, args...)))
}

// tune returns a peer's best settings for the graph, as JSON.
func (g benchGraph) tune(b *testing.B, peer string) string {
	return string(g.runScript(b, "tune.py", peer, g.edges))
}

func (g benchGraph) reportScores(b *testing.B, flags ...string) {
	if benchPython == "" {
		return
	}
	var scores map[string]float64
	testbed.Must(b, json.Unmarshal(g.runScript(b, "score.py", append([]string{filepath.Dir(g.edges)}, flags...)...), &scores))
	for name, score := range scores {
		b.ReportMetric(score, name)
	}
}
