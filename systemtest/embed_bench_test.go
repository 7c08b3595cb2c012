package systemtest

import (
	"encoding/json"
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

var rebuilds = map[string]time.Duration{}

// reportSpeedup sets a time beside the best of three rebuilds of the same case. TREELINE_BENCH_BASELINE is a shell
// command that takes a case's folder and prints JSON with "rebuild_s". Without it there is no ratio.
func reportSpeedup(b *testing.B, name string, took time.Duration) {
	command := os.Getenv("TREELINE_BENCH_BASELINE")
	if command == "" {
		return
	}
	if rebuilds[name] == 0 {
		var times []time.Duration
		for range 3 {
			var result struct {
				Seconds float64 `json:"rebuild_s"`
			}
			testbed.Must(b, json.Unmarshal(output(b, exec.Command("sh", "-c", command+` "$0"`, filepath.Join(dataDir, "cases", name))), &result))
			times = append(times, time.Duration(result.Seconds*float64(time.Second)))
		}
		rebuilds[name] = slices.Min(times)
	}
	b.ReportMetric(rebuilds[name].Seconds(), "rebuild-s")
	b.ReportMetric(rebuilds[name].Seconds()/took.Seconds(), "times-faster")
}

// embedCase runs the whole process, and returns its log and its peak memory in MB.
func embedCase(b *testing.B, name, subset string, flags ...string) (log []byte, peak float64) {
	if dataDir == "" {
		b.Skip("TREELINE_TEST_DATA is not set")
	}
	folder := filepath.Join(dataDir, "cases", name)
	cmd := exec.Command(binary, append([]string{"embed", filepath.Join(folder, "edges.txt.gz"), "--out", filepath.Join(b.TempDir(), "vectors.txt")}, flags...)...)
	cmd.Env = []string{fmt.Sprint("TREELINE_DIRECTED=", name == "cnr" || name == "wiki")}
	if subset != "" {
		cmd.Env = append(cmd.Env, "TREELINE_SUBSET_FILE="+filepath.Join(folder, subset))
	}
	log, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v\n%s", err, log)
	}
	if peak = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e6; runtime.GOOS == "linux" {
		peak *= 1024
	}
	return log, peak
}

// BenchmarkEmbedCold takes the best of three runs, as the baseline does.
func BenchmarkEmbedCold(b *testing.B) {
	for _, name := range []string{"mathoverflow", "facebook", "cnr"} {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				for range 3 {
					start := time.Now()
					embedCase(b, name, "subset.txt")
					times = append(times, time.Since(start))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Min(times).Seconds(), "seconds")
			reportSpeedup(b, name, slices.Min(times))
		})
	}
}

func BenchmarkEmbedEveryNode(b *testing.B) {
	for _, name := range []string{"mathoverflow", "facebook", "wiki", "cnr"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				start := time.Now()
				_, peak := embedCase(b, name, "")
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(time.Since(start).Seconds(), "seconds")
				b.ReportMetric(peak, "peak-MB")
			}
		})
	}
}

// BenchmarkEmbedWindows takes mathoverflow's last 40,000 events in windows of 1,000.
func BenchmarkEmbedWindows(b *testing.B) {
	for b.Loop() {
		log, peak := embedCase(b, "mathoverflow", "subset.txt", "--initial", "91767", "--window", "1000")
		mean, err := time.ParseDuration(string(regexp.MustCompile(`count=40 mean=(\S+)`).FindSubmatch(log)[1]))
		testbed.Must(b, err)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(mean.Seconds()*1000, "window-ms")
		b.ReportMetric(peak, "peak-MB")
		reportSpeedup(b, "mathoverflow", mean)
	}
}
