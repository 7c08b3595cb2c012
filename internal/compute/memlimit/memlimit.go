// Package memlimit finds how much memory the process may use, and keeps the garbage collector within that.
package memlimit

import (
	"fmt"
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit is the memory that the process may use.
type Limit struct {
	Bytes       int64 // 0 if unknown
	OfContainer bool  // and not of the whole machine
	OfRuntime   bool  // it follows from GOMEMLIMIT, which is lower than either
}

// Find returns the least of the cgroup's limit, the machine's memory, and the limit that GOMEMLIMIT is 90% of.
// Past GOMEMLIMIT the process lives, but spends half its time collecting garbage.
func Find() Limit {
	kernel, heap := ofKernel(), debug.SetMemoryLimit(-1)
	if os.Getenv("GOMEMLIMIT") == "" || heap == math.MaxInt64 || kernel.Bytes > 0 && heap >= kernel.Bytes/10*9 {
		return kernel
	}
	return Limit{Bytes: heap / 9 * 10, OfRuntime: true}
}

func ofKernel() Limit {
	machine, _ := memlimit.FromSystem()
	container, err := memlimit.FromCgroup()
	if err == nil && (machine == 0 || container < machine) {
		return Limit{Bytes: int64(min(container, math.MaxInt64)), OfContainer: true}
	}
	return Limit{Bytes: int64(machine)}
}

// Enforce has the collector work harder as the heap nears a container's limit, unless GOMEMLIMIT is set.
func (l Limit) Enforce() {
	if l.OfContainer && debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(l.Bytes / 10 * 9)
	}
}

// LandmarkShare is the most that landmarks should take by default, so that a small container has room for the graph.
func (l Limit) LandmarkShare(wanted int64) int64 {
	if l.Bytes == 0 {
		return wanted
	}
	return min(wanted, l.Bytes/4)
}

// IsNear reports whether an estimate of the peak leaves little room.
func (l Limit) IsNear(estimate int64) bool { return l.Bytes > 0 && estimate > l.Bytes/10*9 }

// Check fails if an estimate of the peak is too far past the limit to be the estimate's own error.
func (l Limit) Check(estimate int64) error {
	if l.Bytes == 0 || estimate <= l.Bytes/4*5 {
		return nil
	}
	return fmt.Errorf("the graph will not fit in memory: it needs about %d MB, and %s", estimate/1e6, l)
}

func (l Limit) String() string {
	if l.OfRuntime {
		return fmt.Sprintf("GOMEMLIMIT is %d MB", l.Bytes/10*9/1e6)
	}
	if l.OfContainer {
		return fmt.Sprintf("the container's limit is %d MB", l.Bytes/1e6)
	}
	return fmt.Sprintf("the machine has %d MB", l.Bytes/1e6)
}
