// Package event defines the changes that Treeline consumes, and decodes them from JSON records.
package event

// Op is what an event does.
type Op uint8

// Insert and Delete change the edge Src→Dst. Track and Untrack change whether the node Src gets a vector.
const (
	Insert Op = iota
	Delete
	Track
	Untrack
)

// Event is one validated change. Its ids may be slices of a larger string: whoever keeps one clones it.
type Event struct {
	Src, Dst string
	Weight   float64 // finite and above 0 for an Insert
	Time     int64   // Unix milliseconds; 0 where the input has no time
	Op       Op
}
