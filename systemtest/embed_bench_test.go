package systemtest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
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

// everyNode is the default, spelled out.
var everyNode = settings{"TRACK_MATCH": "*", "MAX_TRACKED": "100000000"}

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

func (g benchGraph) command(binary, name string, own settings, flags ...string) *exec.Cmd {
	cmd := exec.Command(binary, append([]string{name, g.edges}, flags...)...)
	cmd.Env = []string{fmt.Sprint("TREELINE_DIRECTED=", g.directed)}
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

// fastest takes the best of three runs, or of fewer once they have taken ten seconds.
func fastest(b *testing.B, run func() process) process {
	var runs []process
	for b.Loop() {
		for start := time.Now(); len(runs) < 3 && time.Since(start) < 10*time.Second; {
			runs = append(runs, run())
		}
	}
	best := slices.MinFunc(runs, func(a, b process) int { return cmp.Compare(a.took, b.took) })
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(best.took.Seconds(), "seconds")
	b.ReportMetric(best.peak, "peak-MB")
	return best
}

// embed runs the whole process, and writes text.
func (g benchGraph) embed(b *testing.B, binary string, own settings, flags ...string) process {
	out := filepath.Join(b.TempDir(), "vectors.txt")
	defer os.Remove(out)
	return timeProcess(b, g.command(binary, "embed", own, append(flags, "--out", out)...))
}

func BenchmarkEmbedSubset(b *testing.B) {
	for _, name := range []string{"mathoverflow", "facebook", "cnr"} {
		b.Run(name, func(b *testing.B) {
			g := realGraph(b, name)
			eachRelease(b, func(b *testing.B, binary string) time.Duration {
				took := fastest(b, func() process { return g.embed(b, binary, g.subset()) }).took
				return took
			})
		})
	}
}

func BenchmarkEmbedEveryNode(b *testing.B) {
	for _, name := range []string{"mathoverflow", "cnr"} {
		b.Run(name, func(b *testing.B) {
			g := realGraph(b, name)
			eachRelease(b, func(b *testing.B, binary string) time.Duration {
				return fastest(b, func() process { return g.embed(b, binary, everyNode) }).took
			})
		})
	}
}

// BenchmarkEmbedWindows takes mathoverflow's last 40,000 events in windows of 1,000. Its time is their mean.
func BenchmarkEmbedWindows(b *testing.B) {
	g := realGraph(b, "mathoverflow")
	eachRelease(b, func(b *testing.B, binary string) time.Duration {
		mean := fastest(b, func() process {
			p := g.embed(b, binary, g.subset(), "--initial", "91767", "--window", "1000")
			p.took = loggedTime(b, p.log, `count=40 mean=(\S+)`)
			return p
		}).took
		return mean
	})
}

func loggedTime(b *testing.B, log []byte, pattern string) time.Duration {
	took, err := time.ParseDuration(string(regexp.MustCompile(pattern).FindSubmatch(log)[1]))
	testbed.Must(b, err)
	return took
}
