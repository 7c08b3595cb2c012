// Package event defines the changes that Treeline consumes. Package codec reads and writes them as records.
package event

import "example.com/treeline/attribute"

// Op is what an event does.
type Op uint8

// The numbers are part of a bootstrap file's digest, so new ops go last.
const (
	// Insert adds the edge Src→Dst of one Kind, or inserts it again.
	Insert Op = iota
	// Delete removes the edge Src→Dst, of every kind that the input of Kind has.
	Delete
	// Track gives the node Src a vector.
	Track
	// Untrack takes it away.
	Untrack
	// Undo removes the edge Src→Dst of one Kind.
	Undo
	// DeleteNode removes every edge of the node Src.
	DeleteNode
	// Truncate removes every edge of the input of Kind. It has no ends.
	Truncate
	// Hide keeps the node Src out of every list.
	Hide
	// Unhide lets it back.
	Unhide
	// Void stands for an insert that a DeleteNode or a Truncate covers. It has no ends, and only moves the clock.
	Void
	// SetNode replaces all attributes of the node Src. It does not move the clock. See [Describing].
	SetNode
	// Known says that the next event came about at Time, whatever its own: a change to a row may bear the row's first time.
	// It is for a replay of a file, and no engine takes it.
	Known
)

// IsControl reports whether the op says how a node is served, and leaves the graph alone.
func (op Op) IsControl() bool { return op == Track || op == Untrack || op == Hide || op == Unhide }

// RemovesEdge reports whether the op is one of the two that remove a single edge.
func (op Op) RemovesEdge() bool { return op == Delete || op == Undo }

// Event is one validated change. Its ids may be slices of a larger string: whoever keeps one clones it.
type Event struct {
	Src, Dst string
	Weight   float64 // of an Insert. It is finite, and a pair whose weights add up to 0 or less is not walked.
	Time     int64   // Unix milliseconds; 0 where the input has no time
	Kind     Kind
	Op       Op
	// Bounded makes an event that removes edges spare those that were inserted after Time.
	Bounded bool
	// KeepsAttributes makes a DeleteNode spare those, since they were set after it.
	KeepsAttributes bool
	Remains         *Remains // of a DeleteNode or a Truncate; mostly nil
}

// Describing returns a SetNode. Its attributes stand in the place of Dst, so that no other event is the larger for them.
func Describing(id string, attributes attribute.Set, time int64) Event {
	return Event{Src: id, Dst: string(attributes), Time: time, Op: SetNode}
}

// Attributes returns those of a SetNode.
func (e *Event) Attributes() attribute.Set { return attribute.Set(e.Dst) }
