// Package memlimit finds how much memory the process may use, and keeps the garbage collector within that.
package memlimit

import (
	"fmt"
	"math"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit is the memory that the kernel allows the process.
type Limit struct {
	Bytes       int64 // 0 if unknown
	OfContainer bool  // and not of the whole machine
}

// Find returns the limit of the process's cgroup, or else the machine's memory.
func Find() Limit {
	machine, _ := memlimit.FromSystem()
	container, err := memlimit.FromCgroup()
	if err == nil && (machine == 0 || container < machine) {
		return Limit{int64(min(container, math.MaxInt64)), true}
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
	if l.OfContainer {
		return fmt.Sprintf("the container's limit is %d MB", l.Bytes/1e6)
	}
	return fmt.Sprintf("the machine has %d MB", l.Bytes/1e6)
}
