package projection

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/hugepage"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/ppr"
)

const (
	// Fans pay if they make a row this many times shorter, and this share of the nodes is projected, so that
	// a fan's sum serves many rows.
	leastShortening, leastProjected = 3, 1.0 / 32
	// So many trials tell. They count and take no times, so that every machine decides alike.
	trials = 48
)

// FanBytes returns the most memory that the sums of fans take.
func FanBytes(nodes, tracked, global int, directed bool) int64 {
	if float64(tracked) < leastProjected*float64(nodes) {
		return 0
	}
	return int64(fanRows(nodes, directed)) * int64(2*kernel.BFloat16Width(global)+8)
}

// fanRows leaves room for new nodes. Those past it share rows.
func fanRows(nodes int, directed bool) int { return ways(directed) * (nodes + nodes/16 + 1) }

func ways(directed bool) int {
	if directed {
		return 2
	}
	return 1
}

// fansPay tries them on the landmarks, which stand for all tracked nodes.
func fansPay(walks *ppr.Walks, landmarks []graph.Node, tracked int) bool {
	if float64(tracked-len(landmarks)) < max(bulkNodes, leastProjected*float64(walks.View().Len())) {
		return false
	}
	s := idleScratch.Get().(*scratch)
	defer idleScratch.Put(s)
	var entries, terms int
	for i := range min(trials, len(landmarks)) {
		node := landmarks[i*len(landmarks)/trials]
		whole := len(s.pusher.Push(walks, node).Cols)
		entries, terms = entries+whole, terms+whole
		if row := s.pushFans(walks, node, nil); row != nil {
			terms += len(row.Cols) + len(row.Fans) - whole
		}
	}
	return entries > leastShortening*terms
}

// fanSums caches, for the fans that have been asked for, the sum of their heads' rows of one basis. A fan of any size
// then costs a vector one row. A sum is tagged with a hash of the heads, so it serves every view that has them, and no
// commit need tell the cache. It is safe for concurrent use.
type fanSums struct {
	basis      *factor.Basis
	dim        int
	ways       uint32
	generation uint64 // is added to each hash, and so tells apart the bases that share a table
	table      kernel.BFloat16Matrix
	// tags are sequence locks: a reader takes no lock, and keeps what it has read if the tags are the same after.
	// Each has the hash, and in its low bits a count that is odd while the row is written.
	tags []atomic.Uint64
}

const countBits = 1<<16 - 1

// newFanSums shares the memory of an earlier basis's, which may be nil, while that is large enough.
func newFanSums(basis *factor.Basis, dim int, view *graph.View, earlier *fanSums) *fanSums {
	f := &fanSums{basis: basis, dim: dim, ways: uint32(ways(view.Directed()))}
	if earlier != nil && len(earlier.tags) >= int(f.ways)*view.Len() {
		f.table, f.tags, f.generation = earlier.table, earlier.tags, earlier.generation+1
		return f
	}
	rows := fanRows(view.Len(), view.Directed())
	f.table, f.tags = kernel.NewBFloat16Matrix(rows, dim), hugepage.Make[atomic.Uint64](rows)
	return f
}

func (f *fanSums) rowOf(fan ppr.Fan) uint32 {
	return (uint32(fan.Tail)*f.ways + uint32(fan.Way)) % uint32(len(f.tags))
}

// Prefetch starts to load what a fan will need, while the push goes on.
func (f *fanSums) Prefetch(fan ppr.Fan) {
	row := f.rowOf(fan)
	kernel.Prefetch(f.tags[row : row+1])
	f.table.Prefetch(int(row))
	f.basis.Prefetch(fan.Tail)
}

// fanScratch is one goroutine's.
type fanScratch struct {
	fanPusher        *ppr.FanPusher // it is large, and many graphs need none
	total, sum, ones []float32
	rows             []int32
	tags             []uint64
	fence            atomic.Uint32
}

func (s *fanScratch) pushFans(walks *ppr.Walks, node graph.Node, ahead ppr.Prefetcher) *ppr.Row {
	if s.fanPusher == nil {
		s.fanPusher = new(ppr.FanPusher)
	}
	return s.fanPusher.Push(walks, node, ahead)
}

// project sets vector to a node's global block. It reports false if the node needs its row entry by entry.
func (f *fanSums) project(vector []float32, walks *ppr.Walks, node graph.Node, s *fanScratch) bool {
	row := s.pushFans(walks, node, f)
	if row == nil {
		return false
	}
	f.basis.Project(vector, row.Cols, row.Values)
	if width := kernel.BFloat16Width(f.dim); len(s.total) != width {
		s.total, s.sum = make([]float32, width), make([]float32, width)
	}
	const tries = 3
	for try := 1; !f.gatherCached(row, s); try++ {
		if try == tries {
			f.gatherAnew(row, s)
			break
		}
	}
	for j := range vector {
		vector[j] += s.total[j]
	}
	return true
}

// gatherCached sets s.total to the sum of a row's fans. It reports false if another fan or view has taken the place
// of one meanwhile.
func (f *fanSums) gatherCached(row *ppr.Row, s *fanScratch) bool {
	s.rows, s.tags = s.rows[:0], s.tags[:0]
	for _, fan := range row.Fans {
		at := f.rowOf(fan)
		s.rows, s.tags = append(s.rows, int32(at)), append(s.tags, f.tags[at].Load())
	}
	for i, fan := range row.Fans {
		heads := unsafe.Slice((*byte)(unsafe.Pointer(&fan.Heads[0])), 4*len(fan.Heads))
		hash := (xxhash.Sum64(heads) + f.generation*(countBits+1)) &^ countBits
		tag, old := &f.tags[s.rows[i]], s.tags[i]
		if old&^countBits == hash && old%2 == 0 {
			continue
		}
		sum := f.sumOf(fan, s)
		if old = tag.Load(); old%2 == 1 || !tag.CompareAndSwap(old, old|1) {
			return false
		}
		f.table.SetRow(int(s.rows[i]), sum)
		s.tags[i] = hash | (old+2)&countBits
		tag.Store(s.tags[i])
	}
	clear(s.total)
	f.table.Gather(s.total, s.rows, row.FanValues)
	s.fence.Add(1) // on arm64, a later load could otherwise pass those of the rows
	for i, at := range s.rows {
		if f.tags[at].Load() != s.tags[i] {
			return false
		}
	}
	return true
}

// gatherAnew gives the same bits with no cache.
func (f *fanSums) gatherAnew(row *ppr.Row, s *fanScratch) {
	one := kernel.NewBFloat16Matrix(1, f.dim)
	clear(s.total)
	for i, fan := range row.Fans {
		one.SetRow(0, f.sumOf(fan, s))
		one.Gather(s.total, []int32{0}, row.FanValues[i:])
	}
}

func (f *fanSums) sumOf(fan ppr.Fan, s *fanScratch) []float32 {
	if len(s.ones) < len(fan.Heads) {
		s.ones = slices.Repeat([]float32{1}, len(fan.Heads))
	}
	f.basis.Project(s.sum[:f.dim], fan.Heads, s.ones)
	return s.sum[:f.dim]
}
