package eval

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

func streamOf(t *testing.T, events []event.Event) *Stream {
	t.Helper()
	file, err := os.CreateTemp(t.TempDir(), "")
	testbed.Must(t, err)
	stream := NewStream(file)
	t.Cleanup(stream.Close)
	for batch := range slices.Chunk(events, 1000) {
		testbed.Must(t, stream.Add(batch))
	}
	return stream
}

// optionsOf takes the names and values of settings in turn.
func optionsOf(t *testing.T, hold Hold, settings ...any) Options {
	t.Helper()
	load := func(method config.Method) *config.Config {
		environ := map[string]string{config.Prefix + "METHOD": string(method)}
		for pair := range slices.Chunk(settings, 2) {
			environ[fmt.Sprint(config.Prefix, pair[0])] = fmt.Sprint(pair[1])
		}
		cfg, err := config.Load(environ)
		testbed.Must(t, err)
		return cfg
	}
	return Options{Tree: load(config.MethodTree), NRP: load(config.MethodNRP), Top: 3000, Hold: hold, Share: 0.3, Seed: 1, K: 20}
}

func splitOf(t *testing.T, events []event.Event, options Options) *split {
	t.Helper()
	s, err := newSplit(streamOf(t, events), &options)
	testbed.Must(t, err)
	return s
}

func run(t *testing.T, events []event.Event, options Options) (*Report, map[string]Row) {
	t.Helper()
	report, err := Run(streamOf(t, events), options)
	testbed.Must(t, err)
	rows := map[string]Row{}
	for _, row := range report.Rows {
		rows[row.Name] = row
	}
	return report, rows
}

func link(src, dst any) event.Event {
	return event.Event{Src: fmt.Sprint(src), Dst: fmt.Sprint(dst), Weight: 1}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, tolerance)
	}
}

func atLeast(t *testing.T, what string, got, want float64) {
	t.Helper()
	if t.Logf("%s: %.3f", what, got); !(got >= want) {
		t.Errorf("%s is %v, below %v", what, got, want)
	}
}
