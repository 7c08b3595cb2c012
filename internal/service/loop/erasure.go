package loop

import (
	"slices"

	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/erasure"
	"example.com/treeline/internal/service/intake"
)

// erase starts to remove deleted nodes from all that the engine does not hold itself.
func (l *loop) erase(b *intake.Batch) {
	for _, node := range b.DeletedNodes {
		l.options.Checkpoints.Erasures.Add(node.ID, node.Timestamp)
		if _, named := l.options.Named[node.ID]; named {
			l.deletedNames[node.ID] = true
		}
	}
}

// addErasure puts what is left to do into a checkpoint, and takes the deleted nodes out of its subset.
func (l *loop) addErasure(c *checkpoint.Checkpoint) {
	if len(l.deletedNames) > 0 {
		c.Subset = slices.DeleteFunc(slices.Clone(c.Subset), func(id string) bool { return l.deletedNames[id] })
	}
	c.Sections = map[string][]byte{erasure.Section: l.options.Checkpoints.Erasures.Save()}
}
