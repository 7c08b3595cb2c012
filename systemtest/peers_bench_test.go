package systemtest

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"example.com/treeline/internal/testbed"
)

// BenchmarkPeers embeds every node with both methods and with the peers. Treeline's time is the whole process, which
// writes vectors and targets. A peer's is reading and embedding. The peers and all scores need TREELINE_BENCH_PYTHON.
func BenchmarkPeers(b *testing.B) {
	for _, name := range []string{"facebook", "github", "mathoverflow", "wiki", "cnr"} {
		b.Run(name, func(b *testing.B) {
			g := realGraph(b, name)
			b.Run("tree", func(b *testing.B) { g.reportScores(b, g.runMethod(b, "tree")...) })
			if name != "github" {
				b.Run("nrp", func(b *testing.B) { g.reportScores(b, g.runMethod(b, "nrp")...) })
			}
			for _, peer := range []string{"fastrp", "prone", "cleora"} {
				b.Run(peer, func(b *testing.B) { g.reportScores(b, g.runPeer(b, peer, tuned(b, name, peer))) })
			}
		})
	}
	// Tuning for links can cost a peer in classification, and these two recommend more dimensions.
	for _, peer := range []string{"fastrp", "cleora"} {
		b.Run("facebook-untuned/"+peer, func(b *testing.B) {
			g := realGraph(b, "facebook")
			g.reportScores(b, g.runPeer(b, peer, `{"dim": 256}`))
		})
	}
	b.Run("generated", func(b *testing.B) {
		g := benchGraph{edges: testbed.NewPowerLaw(largeNodes(b)).WriteFile(b)}
		b.Run("tree", func(b *testing.B) { g.runMethod(b, "tree") })
		b.Run("fastrp", func(b *testing.B) { g.runPeer(b, "fastrp", "{}") })
	})
}

// tuned returns the settings that scripts/tune.py chose for a peer, as JSON. Where it was not run, they are Facebook's.
func tuned(b *testing.B, graph, peer string) string {
	text, err := os.ReadFile("../scripts/tuned.json")
	testbed.Must(b, err)
	var table map[string]json.RawMessage
	testbed.Must(b, json.Unmarshal(text, &table))
	return cmp.Or(string(table[graph+"/"+peer]), string(table["facebook/"+peer]))
}

// runMethod returns the arguments that give score.py its vectors.
func (g benchGraph) runMethod(b *testing.B, method string) []string {
	vectors, targets := filepath.Join(b.TempDir(), "x.npy"), filepath.Join(b.TempDir(), "y.npy")
	fastest(b, func() process {
		return timeProcess(b, g.command("embed", settings{"METHOD": method}, "--out", vectors, "--targets", targets))
	})
	return []string{vectors, "--targets", targets}
}

// runPeer returns the file of its vectors.
func (g benchGraph) runPeer(b *testing.B, peer, chosen string) string {
	vectors := filepath.Join(b.TempDir(), "x.npy")
	fastest(b, func() process {
		p := timeProcess(b, script(b, "peers.py", peer, g.edges, vectors, "--settings", chosen))
		var err error
		p.took, err = time.ParseDuration(string(regexp.MustCompile(`took=(\S+)`).FindSubmatch(p.log)[1]))
		testbed.Must(b, err)
		return p
	})
	return vectors
}

func (g benchGraph) reportScores(b *testing.B, args ...string) {
	if benchPython == "" {
		return
	}
	args = append([]string{filepath.Dir(g.edges)}, args...)
	if g.directed {
		args = append(args, "--directed")
	}
	reportScript(b, "score.py", args...)
}

// BenchmarkALS tunes implicit's ALS on the splits that the lists are scored on.
func BenchmarkALS(b *testing.B) {
	run := func(split, train, test string, flags ...string) {
		b.Run(split, func(b *testing.B) {
			folder := testbed.DataPath(b, split)
			reportScript(b, "als.py", append(flags, filepath.Join(folder, train), filepath.Join(folder, test))...)
		})
	}
	run("lists/gowalla", "train.csv.gz", "test.csv.gz")
	run("lists/mathoverflow", "train.csv.gz", "test.csv.gz", "--undirected", "--validate", "latest")
	run("cases/mathoverflow", "edges.txt.gz", "pairs.txt.gz", "--undirected")
	run("cases/facebook", "edges.txt.gz", "pairs.txt.gz", "--undirected")
}

// BenchmarkAttributeVectors classifies nodes that have tags, by their vectors and by a graph convolutional network.
func BenchmarkAttributeVectors(b *testing.B) {
	for _, name := range []string{"cora", "facebook"} {
		b.Run(name, func(b *testing.B) { reportScript(b, "attributes.py", binary, testbed.DataPath(b, "attributed/"+name)) })
	}
}

// BenchmarkDistrust foresees Bitcoin OTC's negative ratings from the features of pairs.
func BenchmarkDistrust(b *testing.B) {
	reportScript(b, "distrust.py", binary, testbed.DataPath(b, "files/soc-sign-bitcoinotc.csv.gz"))
}

// benchPython is an interpreter that has scripts/peers.txt installed.
var benchPython = os.Getenv("TREELINE_BENCH_PYTHON")

func script(b *testing.B, name string, args ...string) *exec.Cmd {
	if benchPython == "" {
		b.Skip("TREELINE_BENCH_PYTHON is not set")
	}
	return exec.Command(benchPython, append([]string{"../scripts/" + name}, args...)...)
}

// reportScript runs a script that prints its figures as a JSON object.
func reportScript(b *testing.B, name string, args ...string) {
	var figures map[string]float64
	testbed.Must(b, json.Unmarshal(output(b, script(b, name, args...)), &figures))
	b.ReportMetric(0, "ns/op")
	for name, figure := range figures {
		b.ReportMetric(figure, name)
	}
}
