// Package gctune paces the garbage collector for a heap that is mostly tables of numbers.
//
// By default Go lets garbage grow as large as the live heap, because it assumes that a collection costs as much
// as the heap is large. It costs only as much as the part that holds pointers, so the allowance can follow that.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastAllowance bytes of garbage are always allowed, which spares a small heap from constant collections.
const leastAllowance = 96 << 20

// Start sets the pace now and after every collection, unless the user has set GOGC.
func Start() {
	if os.Getenv("GOGC") == "" {
		retune(struct{}{})
	}
}

func retune(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(percent(samples[0].Value.Uint64(), samples[1].Value.Uint64()))
	runtime.AddCleanup(new(*byte), retune, struct{}{}) // runs after the next collection
}

// percent allows three to eight times the memory that holds pointers. Those of a graph lead to small pages all over the
// heap and are slow to follow, so it takes the upper end while that is within a quarter of the live heap.
func percent(live, scanned uint64) int {
	allowance := max(leastAllowance, 3*scanned, min(8*scanned, live/4))
	return int(min(400, max(10, 100*allowance/max(1, live))))
}
