package codec

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"example.com/treeline/event"
)

// ErasureMargin is how far the clock of an event in another partition may run ahead of a delete_node's. It is no
// setting, because every member and every replay must follow the same rule.
const ErasureMargin = time.Minute

// origin is where and when an event was written. No other record has a part in it.
type origin struct {
	time  int64  // the event's own, but not after stamp
	stamp int64  // its record's timestamp
	lane  uint32 // stands for the topic and the partition
}

// compare orders two states of one row or node. The partition breaks a tie, so that every member keeps the same.
func (o origin) compare(other origin) int {
	return cmp.Or(position{o.time, o.stamp}.compare(position{other.time, other.stamp}), cmp.Compare(o.lane, other.lane))
}

// erasure is a delete_node, as it is remembered for good.
type erasure struct {
	node uint64 // see fingerprint
	time int64
	lane uint32
	lag  uint32 // from time to its record's timestamp, in whole seconds
}

// ErasureBytes is what one delete_node takes in memory and in a checkpoint.
const ErasureBytes = 24

func newErasure(idHash uint64, at origin) erasure {
	return erasure{fingerprint(idHash), at.time, at.lane, uint32(min(max(at.stamp-at.time, 0)/1000, math.MaxUint32))}
}

// fingerprint can confirm a guess of an id, but unlike the id's hash it cannot be turned back into one.
func fingerprint(idHash uint64) uint64 {
	var text [8]byte
	binary.LittleEndian.PutUint64(text[:], idHash)
	sum := sha256.Sum256(text[:])
	return binary.LittleEndian.Uint64(sum[:])
}

func (e erasure) stamp() int64 { return e.time + 1000*int64(e.lag) }

// bound is the time past which it covers no event of another partition.
func (e erasure) bound() int64 { return e.stamp() + ErasureMargin.Milliseconds() }

// covers is the rule of erasure, but for the events that precede it in its own partition, all of which it covers.
func (e erasure) covers(at origin) bool {
	if at.lane == e.lane {
		return at.time < e.time
	}
	return at.time <= e.time+ErasureMargin.Milliseconds() || at.stamp < e.stamp()
}

func (e erasure) compare(other erasure) int {
	return cmp.Or(cmp.Compare(e.node, other.node), cmp.Compare(e.lane, other.lane), cmp.Compare(e.time, other.time), cmp.Compare(e.lag, other.lag))
}

// Erased is every delete_node up to some point. A copy never changes, and any goroutine may read it.
type Erased struct {
	runs []erasureRun // each is more than twice as long as the next
}

type erasureRun struct {
	sorted []erasure
	bound  int64 // the latest of theirs, which lets a new event pass all but the newest runs
}

// Len is the number of erasures that are remembered.
func (s Erased) Len() (count int) {
	for _, run := range s.runs {
		count += len(run.sorted)
	}
	return count
}

// with returns the set with more erasures, and takes their memory.
func (s Erased) with(erasures ...erasure) Erased {
	slices.SortFunc(erasures, erasure.compare)
	run, rest := erasureRun{erasures, math.MinInt64}, s.runs
	for _, e := range erasures {
		run.bound = max(run.bound, e.bound())
	}
	for len(rest) > 0 && len(rest[len(rest)-1].sorted) <= 2*len(run.sorted) {
		run, rest = mergeRuns(rest[len(rest)-1], run), rest[:len(rest)-1]
	}
	return Erased{append(slices.Clip(rest), run)}
}

// mergeRuns drops an erasure that a later one of its node and partition makes needless.
func mergeRuns(a, b erasureRun) erasureRun {
	merged := make([]erasure, 0, len(a.sorted)+len(b.sorted))
	for x, y := a.sorted, b.sorted; len(x)+len(y) > 0; x = x[1:] {
		if len(x) == 0 || len(y) > 0 && y[0].compare(x[0]) < 0 {
			x, y = y, x
		}
		next := x[0]
		if n := len(merged) - 1; n >= 0 && merged[n].node == next.node && merged[n].lane == next.lane && merged[n].stamp() <= next.stamp() {
			merged = merged[:n]
		}
		merged = append(merged, next)
	}
	return erasureRun{merged, max(a.bound, b.bound)}
}

// of yields a node's erasures, leaving out some that cover nothing from a time on.
func (s Erased) of(idHash uint64, from int64) iter.Seq[erasure] {
	return func(yield func(erasure) bool) {
		var node uint64
		for _, run := range s.runs {
			if run.bound < from {
				continue
			}
			if node == 0 {
				node = fingerprint(idHash)
			}
			i, _ := slices.BinarySearchFunc(run.sorted, node, func(e erasure, node uint64) int { return cmp.Compare(e.node, node) })
			for ; i < len(run.sorted) && run.sorted[i].node == node; i++ {
				if !yield(run.sorted[i]) {
					return
				}
			}
		}
	}
}

// covers reports whether an event about one of the nodes belongs before an erasure of that node.
func (s Erased) covers(at origin, idHashes ...uint64) bool {
	for _, idHash := range idHashes {
		for e := range s.of(idHash, at.time) {
			if e.covers(at) {
				return true
			}
		}
	}
	return false
}

// Has reports whether a node was ever deleted. It may have returned since.
func (s Erased) Has(id string) bool {
	for range s.of(event.HashID(id), math.MinInt64) {
		return true
	}
	return false
}

// CoversCommand reports whether a record of the control topic belongs before an erasure of its node.
func (s Erased) CoversCommand(id string, timestamp int64) bool {
	return s.covers(commandOrigin(event.Millis(timestamp)), event.HashID(id))
}

// AppendBinary appends the form that checkpoints and exports store, which docs/formats.md describes.
func (s Erased) AppendBinary(b []byte) ([]byte, error) {
	b = slices.Grow(b, s.Len()*ErasureBytes)
	for _, run := range s.runs {
		for _, e := range run.sorted {
			b = binary.LittleEndian.AppendUint64(b, e.node)
			b = binary.LittleEndian.AppendUint64(b, uint64(e.time))
			b = binary.LittleEndian.AppendUint32(b, e.lane)
			b = binary.LittleEndian.AppendUint32(b, e.lag)
		}
	}
	return b, nil
}

// UnmarshalBinary reads what AppendBinary wrote.
func (s *Erased) UnmarshalBinary(data []byte) error {
	if len(data)%ErasureBytes != 0 {
		return errors.New("the deleted nodes are cut short")
	}
	erasures := make([]erasure, 0, len(data)/ErasureBytes)
	for b := range slices.Chunk(data, ErasureBytes) {
		order := binary.LittleEndian
		erasures = append(erasures, erasure{order.Uint64(b), int64(order.Uint64(b[8:])), order.Uint32(b[16:]), order.Uint32(b[20:])})
	}
	*s = Erased{}
	if len(erasures) > 0 {
		*s = s.with(erasures...)
	}
	return nil
}
