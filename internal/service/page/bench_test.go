package page

import (
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/query"
	"example.com/treeline/vectors"
)

// engineOf returns an engine that tracks the nodes and makes no vector for them. The first is linked to every tenth.
func engineOf(b *testing.B, nodes []*vectors.Vector) *pipeline.Engine {
	cfg, err := config.Load(map[string]string{"TREELINE_DIM": "4", "TREELINE_RECOMMEND_K": "0"})
	testbed.Must(b, err)
	options := pipeline.OptionsOf(cfg, nil)
	options.Live, options.LandmarkMemory = true, 1e6
	engine := pipeline.New(options)
	engine.SetShare(func(string) bool { return false })
	for i := 1; i < len(nodes); i++ {
		src := i - 1
		if i%10 == 0 {
			src = 0
		}
		engine.Apply([]event.Event{{Src: nodes[src].ID, Dst: nodes[i].ID, Weight: 1, Time: int64(i)}})
	}
	engine.Step()
	return engine
}

// BenchmarkPage times each of the page's jobs on a million nodes. Its vectors are in memory, and not in Redis.
func BenchmarkPage(b *testing.B) {
	member := &fakeMember{vectors: clustered(1_000_000, 128)}
	engine, first := engineOf(b, member.vectors), member.vectors[0]
	ids := engine.View().TrackedIDs()
	cache := newMapCache(member)
	seen := cache.current(b.Context())
	for _, job := range []struct {
		name string
		run  func()
	}{
		{"edges", func() { query.Inspect(engine.View(), first.ID, maxEdges) }},
		{"layout", func() { new(view).next(1, seen.shown) }},
		{"map", func() {
			member.status.Version++
			cache.refresh(b.Context(), new(member.Status()), ids)
		}},
		{"search", func() { search(ids, "499") }},
	} {
		b.Run(job.name, func(b *testing.B) {
			for b.Loop() {
				job.run()
			}
		})
	}
}
