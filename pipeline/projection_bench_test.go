package pipeline_test

import (
	"testing"
	"time"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/space"
)

// BenchmarkProjection times a build of the basis, and then the projection of every node, or of one in ten on CNR.
func BenchmarkProjection(b *testing.B) {
	for name, every := range map[string]uint64{"mathoverflow": 1, "facebook": 1, "cnr": 10} {
		b.Run(name, func(b *testing.B) {
			events := testbed.ReadEvents(b, "cases/"+name+"/edges.txt.gz")
			for b.Loop() {
				e := only(newEngine(b, nil, "DIRECTED", name == "cnr", "RECOMMEND_K", 0), nil)
				basis := timeWindow(e, events)
				e.SetShare(func(id string) bool { return space.Rank(id)%every == 0 })
				start := time.Now()
				u := e.Step()
				report(b, map[string]float64{
					"basis-ms": milliseconds(basis), "µs/node": 1e3 * milliseconds(time.Since(start)) / float64(len(renewed(u))),
					"entries/row": float64(u.Stats.Entries) / float64(u.Stats.Landmarks),
				})
			}
		})
	}
}
