package service

import (
	"fmt"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/internal/compute/memlimit"
	"example.com/treeline/pipeline"
)

// EstimateMemory returns about the most bytes that a member takes: the engine, and the ids of what it publishes.
func EstimateMemory(options pipeline.Options, size pipeline.Size) int64 {
	const buffers, perID = 48 << 20, 72
	published := size.Served
	if options.Targets {
		published = size.Nodes
	}
	return buffers + pipeline.EstimateMemory(options, size) + perID*int64(published)
}

// memoryGuard says that the graph will not fit, before the kernel does. One goroutine at a time may use it.
type memoryGuard struct {
	limit    memlimit.Limit
	engine   pipeline.Options
	monitor  *monitor
	warnedAt time.Time
}

const memoryRemedy = "Give the member more memory, track fewer nodes, or lower " + config.Prefix + "LANDMARK_MEMORY or " + config.Prefix + "DIM"

func (g *memoryGuard) check(size pipeline.Size) error {
	estimate := EstimateMemory(g.engine, size)
	g.monitor.estimatedMemory(estimate, g.limit.Bytes)
	if err := g.limit.Check(estimate); err != nil {
		return fmt.Errorf("%w, for %d nodes, %d edges and %d vectors. %s", err, size.Nodes, size.Edges, size.Served, memoryRemedy)
	}
	if g.limit.IsNear(estimate) && time.Since(g.warnedAt) > repeatAfter {
		g.warnedAt = time.Now()
		g.monitor.log.Warn("the graph may soon not fit in memory. "+memoryRemedy, "estimate_mb", estimate/1e6, "limit_mb", g.limit.Bytes/1e6, "limit", g.limit.String())
	}
	return nil
}
