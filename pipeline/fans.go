package pipeline

import (
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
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

// fansPay tries them on the landmarks, which stand for all tracked nodes.
func fansPay(walks *ppr.Walks, landmarks []graph.Node, tracked int) bool {
	if float64(tracked-len(landmarks)) < max(bulkNodes, leastProjected*float64(walks.View().Len())) {
		return false
	}
	s := idleScratch.Get().(*projectScratch)
	defer idleScratch.Put(s)
	var entries, terms int
	for i := range min(trials, len(landmarks)) {
		node := landmarks[i*len(landmarks)/trials]
		whole := len(s.pusher.Push(walks, node).Cols)
		entries, terms = entries+whole, terms+whole
		if row := s.pushFans(walks, node); row != nil {
			terms += len(row.Cols) + len(row.Fans) - whole
		}
	}
	return entries > leastShortening*terms
}

// fanSums caches, for the fans that have been asked for, the sum of their heads' rows of one basis. A fan of any size
// then costs a vector one row. A sum is found by a hash of the heads, so it serves every view that has them, and no
// commit need tell the cache. It is safe for concurrent use.
type fanSums struct {
	basis *factor.Basis
	dim   int
	ways  int
	// sums has a place for each fan. It points to the hash in two words, and then the sum's row of a BFloat16Matrix.
	// A slice would add a header to each, which the collector would have to read.
	sums []atomic.Pointer[float32]
}

const hashWords = 2

// newFanSums leaves room for new nodes. Those past it share places.
func newFanSums(basis *factor.Basis, dim int, view *graph.View) *fanSums {
	f := &fanSums{basis: basis, dim: dim, ways: 1}
	if view.Directed() {
		f.ways = 2
	}
	f.sums = make([]atomic.Pointer[float32], f.ways*(view.Len()+view.Len()/4+1))
	return f
}

// fanBatch sums are fetched at a time, so that their cache misses overlap.
const fanBatch = 64

var batchRows = dense.Indexes(fanBatch)

// fanScratch is one goroutine's.
type fanScratch struct {
	fanPusher        *ppr.FanPusher // it is large, and many graphs need none
	total, sum, ones []float32
	rows             kernel.BFloat16Matrix
	found            [fanBatch]*float32
	fetched          uint32 // only keeps the compiler from dropping a load
}

func (s *fanScratch) pushFans(walks *ppr.Walks, node graph.Node) *ppr.Row {
	if s.fanPusher == nil {
		s.fanPusher = new(ppr.FanPusher)
	}
	return s.fanPusher.Push(walks, node)
}

// project sets vector to a node's global block. It reports false if the node needs its row entry by entry.
func (f *fanSums) project(vector []float32, walks *ppr.Walks, node graph.Node, s *fanScratch) bool {
	row := s.pushFans(walks, node)
	if row == nil {
		return false
	}
	f.basis.Project(vector, row.Cols, row.Values)
	if width := kernel.BFloat16Width(f.dim); len(s.total) != width {
		s.total, s.sum, s.rows = make([]float32, width), make([]float32, width), kernel.NewBFloat16Matrix(fanBatch, f.dim)
	}
	clear(s.total)
	for first := 0; first < len(row.Fans); first += fanBatch {
		fans := row.Fans[first:min(len(row.Fans), first+fanBatch)]
		f.fetch(fans, s)
		s.rows.Gather(s.total, batchRows[:len(fans)], row.FanValues[first:])
	}
	for j := range vector {
		vector[j] += s.total[j]
	}
	return true
}

func (f *fanSums) placeOf(fan *ppr.Fan) *atomic.Pointer[float32] {
	return &f.sums[(uint32(fan.Tail)*uint32(f.ways)+uint32(fan.Way))%uint32(len(f.sums))]
}

// fetch fills the first of s.rows with the sums of some fans.
func (f *fanSums) fetch(fans []ppr.Fan, s *fanScratch) {
	for i := range fans {
		s.found[i] = f.placeOf(&fans[i]).Load()
	}
	length := hashWords + len(s.rows.Words(0))
	for _, found := range s.found[:len(fans)] {
		for at := 0; found != nil && at < length; at += kernel.Block { // a line of the cache
			s.fetched |= math.Float32bits(unsafe.Slice(found, length)[at])
		}
	}
	for i := range fans {
		heads := fans[i].Heads
		hash := xxhash.Sum64(unsafe.Slice((*byte)(unsafe.Pointer(&heads[0])), 4*len(heads)))
		high, low := uint32(hash>>32), uint32(hash)
		if found := s.found[i]; found != nil {
			words := unsafe.Slice(found, length)
			if math.Float32bits(words[0]) == high && math.Float32bits(words[1]) == low {
				copy(s.rows.Words(i), words[hashWords:])
				continue
			}
		}
		if len(s.ones) < len(heads) {
			s.ones = slices.Repeat([]float32{1}, len(heads))
		}
		f.basis.Project(s.sum[:f.dim], heads, s.ones)
		s.rows.SetRow(i, s.sum[:f.dim])
		words := append(make([]float32, 0, length), math.Float32frombits(high), math.Float32frombits(low))
		f.placeOf(&fans[i]).Store(&append(words, s.rows.Words(i)...)[0])
	}
}
