package loop

import (
	"slices"

	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/erasure"
	"example.com/treeline/internal/service/intake"
)

// erase starts to remove deleted nodes from all that the engine does not hold itself.
func (l *loop) erase(b *intake.Batch) {
	if b.DeletesNodes {
		l.engine.SetErased(b.Decoder.History.Erased().Has)
		l.options.Checkpoints.Erasures.Erased()
	}
}

// addErasure puts what is left to do into a checkpoint, and takes the deleted nodes out of its subset.
func (l *loop) addErasure(c *checkpoint.Checkpoint) {
	if erased := c.Decoder.History.Erased(); erased.Len() > 0 {
		c.Subset = slices.DeleteFunc(slices.Clone(c.Subset), erased.Has)
	}
	c.Sections = map[string][]byte{erasure.Section: l.options.Checkpoints.Erasures.Taken(c.WrittenAt)}
}
