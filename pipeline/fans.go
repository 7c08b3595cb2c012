package pipeline

import (
	"runtime"
	"slices"
	"sync/atomic"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/ppr"
)

// fanSums keeps, for each fan that has been asked for, the sum of its heads' rows of the basis. A fan of any size
// then costs a vector one row. A sum follows from the basis and the present arcs alone, whoever computed it.
type fanSums struct {
	transitions *ppr.Transitions
	basis       *factor.Basis
	dim         int
	table       kernel.BFloat16Matrix
	// These have a bit for each fan.
	begun, ready []atomic.Uint64
}

// useBasis forgets all sums.
func (f *fanSums) useBasis(basis *factor.Basis) {
	f.basis = basis
	clear(f.begun)
	clear(f.ready)
}

// resize makes the table fit the graph, with room to grow. That forgets all sums, and so is rare.
func (f *fanSums) resize() {
	if fans, room := f.transitions.Fans(), 64*len(f.ready); fans > room || fans < room/2-64 {
		words := (fans+fans/16)/64 + 1
		f.table = kernel.NewBFloat16Matrix(64*words, f.dim)
		f.begun, f.ready = make([]atomic.Uint64, words), make([]atomic.Uint64, words)
	}
}

// forget drops the sums of nodes whose arcs changed.
func (f *fanSums) forget(nodes []graph.Node) {
	for _, node := range nodes {
		for fan, end := f.transitions.FansOf(node); fan < end; fan++ {
			if word, bit := int(fan/64), uint64(1)<<(fan%64); word < len(f.ready) {
				f.begun[word].And(^bit)
				f.ready[word].And(^bit)
			}
		}
	}
}

// fanScratch is one goroutine's.
type fanScratch struct{ sum, ones []float32 }

// project sets vector to that of a row. It may be called concurrently.
func (f *fanSums) project(vector []float32, row *ppr.FanRow, s *fanScratch) {
	s.sum = slices.Grow(s.sum[:0], kernel.BFloat16Width(f.dim))[:kernel.BFloat16Width(f.dim)]
	for _, fan := range row.Fans {
		if f.ready[fan/64].Load()&(1<<(fan%64)) == 0 {
			f.compute(fan, s)
		}
	}
	clear(s.sum)
	f.basis.Project(s.sum[:f.dim], row.Cols, row.Values)
	f.table.Gather(s.sum, row.Fans, row.FanValues)
	copy(vector, s.sum)
}

// compute returns once a fan's sum is in the table.
func (f *fanSums) compute(fan ppr.Fan, s *fanScratch) {
	word, bit := fan/64, uint64(1)<<(fan%64)
	if f.begun[word].Or(bit)&bit != 0 {
		for f.ready[word].Load()&bit == 0 {
			runtime.Gosched() // another worker needs microseconds more
		}
		return
	}
	heads := f.transitions.Heads(fan)
	for len(s.ones) < len(heads) {
		s.ones = append(s.ones, 1)
	}
	f.basis.Project(s.sum[:f.dim], heads, s.ones)
	f.table.SetRow(int(fan), s.sum[:f.dim])
	f.ready[word].Or(bit)
}
