package edgefile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

func BenchmarkReadWebCrawl(b *testing.B) {
	benchmarkRead(b, realFile(b, "cases/cnr/edges.txt.gz"), config.Default(), Options{})
}

func benchmarkRead(b *testing.B, path string, cfg *config.Config, opts Options) {
	for b.Loop() {
		r, err := Open(b.Context(), path, SettingsOf(cfg), opts)
		if err != nil {
			b.Fatal(err)
		}
		if err := r.Each(func([]event.Event) error { return nil }); err != nil {
			b.Fatal(err)
		}
		r.Close()
	}
}

// BenchmarkReadEvents reads rows with ops, weights and times, which wait for their turn unless the times are ignored.
func BenchmarkReadEvents(b *testing.B) {
	const rows = 2_000_000
	for _, c := range []struct {
		name, settings, time string
		stride               int // from one row's time to the next
	}{{"no times", "", none, 1}, {"in order", "", "", 1}, {"shuffled", "", "", 1_234_567}, {"WHERE", "WHERE=value.weight>1", "", 1}} {
		b.Run(c.name, func(b *testing.B) {
			content := []byte("src,dst,op,weight,ts\n")
			for i := range rows {
				content = fmt.Appendf(content, "n%d,n%d,%s,%d,%d\n", i*7919%200_000, i%199_999, []string{"view", "buy"}[i%2], 1+i%5, 1_700_000_000+i*c.stride%rows)
			}
			path := filepath.Join(b.TempDir(), "events.csv")
			must(0, os.WriteFile(path, content, 0o600))
			benchmarkRead(b, path, settings("ACTIONS=view:1,buy:5 "+c.settings), Options{Time: c.time})
		})
	}
}
