// Package erasure removes a deleted node's id from the places that would otherwise keep it for good: the control
// topic and the older checkpoints.
package erasure

import (
	"encoding/json"
	"slices"
	"time"

	"example.com/treeline/internal/service/checkpoint"
)

// Section is the checkpoint's section that lets an erasure go on after a restart.
const Section = "erasure"

// Copies follows the checkpoints that may still hold a deleted node, until a listing of the store shows none.
// One goroutine at a time may use it.
type Copies struct {
	due    bool // a node was deleted since the last checkpoint was taken
	rounds []round
}

// round is the erasure of the nodes that were deleted before a checkpoint was taken. The older checkpoints stay
// until the store has its usual number of newer ones, to fall back on.
type round struct {
	Since  time.Time `json:"since"`
	Before time.Time `json:"before"`
	Writes int       `json:"writes"` // that are left
}

type saved struct {
	Rounds []round `json:"rounds,omitempty"`
	// Checkpoints is format 2's count of the writes that were left.
	Checkpoints int `json:"checkpoints,omitempty"`
}

// NewCopies takes what [Copies.Taken] returned, or nil.
func NewCopies(section []byte) *Copies {
	var s saved
	err := json.Unmarshal(section, &s)
	return &Copies{due: s.Checkpoints > 0 || err != nil && section != nil, rounds: s.Rounds}
}

// Erased says that a node has been deleted.
func (c *Copies) Erased() { c.due = true }

// NeedsCheckpoint reports whether one must be written although no record came.
func (c *Copies) NeedsCheckpoint() bool {
	return c.due || slices.ContainsFunc(c.rounds, func(r round) bool { return r.Writes > 0 })
}

// NeedsOwnCheckpoint reports whether another member's will not do, since that may not have read an erasure yet.
func (c *Copies) NeedsOwnCheckpoint() bool {
	return len(c.rounds) > 0 && c.rounds[len(c.rounds)-1].Writes == checkpoint.Keep
}

// Taken says that a checkpoint is about to be written, and returns its section.
func (c *Copies) Taken(at time.Time) []byte {
	switch {
	case !c.due:
	case c.NeedsOwnCheckpoint(): // the last one failed
		c.rounds[len(c.rounds)-1].Before = at
	default:
		c.rounds = append(c.rounds, round{at, at, checkpoint.Keep})
	}
	c.due = false
	then := Copies{rounds: slices.Clone(c.rounds)}
	then.Written()
	section, _ := json.Marshal(saved{Rounds: then.rounds})
	return section
}

// Written says that the store has got a new checkpoint.
func (c *Copies) Written() {
	for i := range c.rounds {
		c.rounds[i].Writes = max(c.rounds[i].Writes-1, 0)
	}
	for len(c.rounds) > 1 && c.rounds[1].Writes == 0 {
		c.rounds[1].Since = c.rounds[0].Since
		c.rounds = c.rounds[1:]
	}
}

// PurgeBefore returns the time before which no checkpoint may be left, or zero.
func (c *Copies) PurgeBefore() time.Time {
	if len(c.rounds) == 0 || c.rounds[0].Writes > 0 {
		return time.Time{}
	}
	return c.rounds[0].Before
}

// Purged says that none is.
func (c *Copies) Purged() { c.rounds = c.rounds[1:] }

// Since returns when the oldest erasure that is not done began, or zero.
func (c *Copies) Since() time.Time {
	if len(c.rounds) == 0 {
		return time.Time{}
	}
	return c.rounds[0].Since
}
