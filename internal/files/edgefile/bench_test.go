package edgefile

import (
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

func BenchmarkReadWebCrawl(b *testing.B) {
	path := realFile(b, "cases/cnr/edges.txt.gz")
	for b.Loop() {
		r, err := Open(b.Context(), path, SettingsOf(config.Default()), Options{})
		if err != nil {
			b.Fatal(err)
		}
		if err := r.Each(func([]event.Event) error { return nil }); err != nil {
			b.Fatal(err)
		}
		r.Close()
	}
}
