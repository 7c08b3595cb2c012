package event

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// HashID stands for an id where it must not be kept. Checkpoints store these hashes, so they must not change.
func HashID(id string) uint64 { return xxhash.Sum64String(id) }

// HashPair stands for the two ends of an edge, given the hash of each.
func HashPair(src, dst uint64, directed bool) uint64 {
	if !directed && dst < src {
		src, dst = dst, src
	}
	return src*0x9E3779B97F4A7C15 + bits.RotateLeft64(dst, 31)
}

// Remains is what is left of some of the pairs that a DeleteNode or a Truncate reaches, where events that belong
// after it were read before it.
type Remains struct {
	// ByPair has, by [HashPair], the events that give a pair its edges. They lack their ends.
	ByPair map[uint64][]Event
}
