package systemtest

import (
	"bufio"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/treeline/internal/testbed"
)

// eachRelease runs a benchmark on release 0.2.0, if TREELINE_TEST_RELEASED names its binary, and then on this one.
func eachRelease(b *testing.B, measure func(b *testing.B, binary string) time.Duration) {
	var before time.Duration
	if releasedBinary != "" {
		b.Run("0.2.0", func(b *testing.B) { before = measure(b, releasedBinary) })
	}
	b.Run("now", func(b *testing.B) {
		took := measure(b, binary)
		if before > 0 {
			b.ReportMetric(before.Seconds()/took.Seconds(), "times-0.2.0")
		}
	})
}

// benchGraph is a file of edges. A real one has pairs.txt.gz and subset.txt beside it, and perhaps labels.txt.
type benchGraph struct {
	edges    string
	directed bool
}

func realGraph(b *testing.B, name string) benchGraph {
	return benchGraph{testbed.DataPath(b, "cases/"+name+"/edges.txt.gz"), name == "cnr" || name == "wiki"}
}

func (g benchGraph) file(name string) string { return filepath.Join(filepath.Dir(g.edges), name) }

func (g benchGraph) subset() settings { return settings{"SUBSET_FILE": g.file("subset.txt")} }

func (g benchGraph) command(name string, own settings, flags ...string) *exec.Cmd {
	cmd := exec.Command(binary, append([]string{name, g.edges}, flags...)...)
	cmd.Env = []string{fmt.Sprint("TREELINE_DIRECTED=", g.directed), "GODEBUG=" + os.Getenv("GODEBUG")}
	for name, value := range own {
		cmd.Env = append(cmd.Env, "TREELINE_"+name+"="+value)
	}
	return cmd
}

// process is a command that has run.
type process struct {
	log  []byte
	took time.Duration
	peak float64 // MB
}

func timeProcess(b *testing.B, cmd *exec.Cmd) process {
	start := time.Now()
	log, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v\n%s", err, log)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e6
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	return process{log, time.Since(start), peak}
}

// fastest takes the best of three runs, or of fewer once they have taken six seconds.
func fastest(b *testing.B, run func() process) process {
	var runs []process
	for b.Loop() {
		for start := time.Now(); len(runs) < 3 && time.Since(start) < 6*time.Second; {
			runs = append(runs, run())
		}
	}
	best := slices.MinFunc(runs, func(a, b process) int { return cmp.Compare(a.took, b.took) })
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(best.took.Seconds(), "seconds")
	b.ReportMetric(best.peak, "peak-MB")
	return best
}

// embed times the whole process.
func (g benchGraph) embed(b *testing.B, own settings, flags ...string) {
	flags = append(flags, "--out", filepath.Join(b.TempDir(), "x.npy"))
	fastest(b, func() process { return timeProcess(b, g.command("embed", own, flags...)) })
}

// BenchmarkEmbed measures what a subset saves, and what workers, the portable kernel and attributes cost.
func BenchmarkEmbed(b *testing.B) {
	for _, name := range []string{"facebook", "cnr"} {
		b.Run("subset/"+name, func(b *testing.B) {
			g := realGraph(b, name)
			g.embed(b, g.subset())
		})
	}
	for _, workers := range []string{"2", "64"} {
		b.Run("workers/"+workers, func(b *testing.B) { realGraph(b, "github").embed(b, settings{"WORKERS": workers}) })
	}
	b.Run("kernel/best", func(b *testing.B) { realGraph(b, "facebook").embed(b, nil) })
	b.Run("kernel/portable", func(b *testing.B) {
		b.Setenv("GODEBUG", "cpu.avx2=off,cpu.avx512f=off")
		realGraph(b, "facebook").embed(b, nil)
	})
	b.Run("attributes", func(b *testing.B) {
		g := benchGraph{edges: testbed.NewPowerLaw(largeNodes(b)).WriteFile(b)}
		b.Run("none", func(b *testing.B) { g.embed(b, nil) })
		b.Run("ten-tags", func(b *testing.B) {
			g.embed(b, settings{"ATTRIBUTE_DIM": "64"}, "--nodes", writeTags(b, largeNodes(b)))
		})
	})
}

// writeTags gives each node ten of 20,000 tags, of which the first are the most common.
func writeTags(b *testing.B, nodes int) string {
	path, random := filepath.Join(b.TempDir(), "nodes.jsonl"), rand.New(rand.NewPCG(1, 1))
	file, err := os.Create(path)
	testbed.Must(b, err)
	lines, tags := bufio.NewWriter(file), make([]string, 10)
	for node := range nodes {
		for i := range tags {
			tags[i] = fmt.Sprintf(`"t%.0f"`, 20000*random.Float64()*random.Float64())
		}
		fmt.Fprintf(lines, `{"id": "%d", "tags": [%s]}`+"\n", node, strings.Join(tags, ","))
	}
	testbed.Must(b, cmp.Or(lines.Flush(), file.Close()))
	return path
}
