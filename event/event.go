// Package event defines the changes that Treeline consumes. Package codec reads and writes them as records.
package event

// Op is what an event does.
type Op uint8

// The numbers are part of a bootstrap file's digest, so new ops go last.
const (
	// Insert adds the edge Src→Dst, or inserts it again.
	Insert Op = iota
	// Delete removes the edge Src→Dst.
	Delete
	// Track gives the node Src a vector.
	Track
	// Untrack takes it away.
	Untrack
)

// IsControl reports whether the op says how a node is served, and leaves the graph alone.
func (op Op) IsControl() bool { return op == Track || op == Untrack }

// Event is one validated change. Its ids may be slices of a larger string: whoever keeps one clones it.
type Event struct {
	Src, Dst string
	Weight   float64 // finite and above 0 for an Insert
	Time     int64   // Unix milliseconds; 0 where the input has no time
	Op       Op
}
