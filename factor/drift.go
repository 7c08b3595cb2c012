package factor

import (
	"math"
	"math/bits"

	"example.com/treeline/internal/compute/kernel"
)

// wholeCounters is the number of counters that each row has for the drift of the whole matrix.
const wholeCounters = 32

// drift estimates ‖D‖, how far a leaf or the whole matrix has moved, with no copy of the old entries.
// Every change is added to a counter times a random factor of variance 1 that belongs to its entry. A change
// that is undone then cancels, and the counters' squares sum to ‖D‖² in expectation (Alon, Matias and Szegedy).
type drift struct {
	byLeaf       kernel.Matrix // rows × leaves
	whole        kernel.Matrix // rows × wholeCounters
	rowSquared   []float64     // each row's part of wholeSquared
	wholeSquared float64
}

func newDrift(leaves int) drift {
	return drift{byLeaf: kernel.NewMatrix(0, leaves), whole: kernel.NewMatrix(0, wholeCounters)}
}

func (d *drift) grow(rows int) {
	d.byLeaf.Grow(rows)
	d.whole.Grow(rows)
	d.rowSquared = append(d.rowSquared, make([]float64, d.whole.Rows-len(d.rowSquared))...)
}

// counters is one row's part of a drift.
type counters struct {
	byLeaf []float32
	whole  *[wholeCounters]float32
	seed   uint64
}

func (d *drift) row(row int) counters {
	return counters{d.byLeaf.Row(row), (*[wholeCounters]float32)(d.whole.Row(row)), mix(uint64(row) + 1)}
}

func (c *counters) add(col, leaf int32, change float32) {
	high, low := bits.Mul64(c.seed^uint64(col), 0x9E3779B97F4A7C15)
	random := (high ^ low) * 0xBF58476D1CE4E5B9
	change *= float32(int32(random>>32)) * (1.7320508 / (1 << 31)) // uniform within ±√3
	c.byLeaf[leaf] += change
	c.whole[random>>24%wholeCounters] += change
}

// recount brings the sum up to date after a row's counters changed.
func (d *drift) recount(row int) {
	var squared float32
	for _, counter := range d.whole.Row(row) {
		squared += counter * counter
	}
	d.wholeSquared += float64(squared) - d.rowSquared[row]
	d.rowSquared[row] = float64(squared)
}

func (d *drift) resetWhole() {
	clear(d.whole.Data)
	clear(d.rowSquared)
	d.wholeSquared = 0
}

func (d *drift) ofLeaves() []float64 {
	moved := make([]float64, d.byLeaf.Cols)
	for row := range d.byLeaf.Rows {
		for leaf, counter := range d.byLeaf.Row(row) {
			moved[leaf] += float64(counter * counter)
		}
	}
	for leaf, squared := range moved {
		moved[leaf] = math.Sqrt(squared)
	}
	return moved
}

func (d *drift) resetLeaves(leaves []int) {
	for row := range d.byLeaf.Rows {
		for _, leaf := range leaves {
			d.byLeaf.Row(row)[leaf] = 0
		}
	}
}
