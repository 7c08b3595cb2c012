// Package checkpoint stores what the topics may no longer hold: the graph, the subset and the offsets that they
// reflect, together in one immutable, checksummed file. Nothing in it is particular to the member that wrote it.
// docs/formats.md gives the format.
package checkpoint

import (
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/consumer"
	"example.com/treeline/pipeline"
)

// Checkpoint is a member's state at some offsets.
type Checkpoint struct {
	Header
	Graph   *pipeline.State
	Decoder codec.State
	// Sections holds the bytes of other parts by name. A release passes over a name that it does not know.
	Sections map[string][]byte
}

// SpaceSection holds the space that the member's vectors were in.
const SpaceSection = "space"

// Header is all of a checkpoint but the bulk.
type Header struct {
	WrittenAt time.Time `json:"written_at"`
	// CurrentAt is when the topics last had nothing past Offsets, as far as the member knew.
	CurrentAt time.Time         `json:"current_at,omitzero"`
	Origin    Origin            `json:"origin"`
	Offsets   consumer.Offsets  `json:"offsets"`
	TopicIDs  map[string]string `json:"topic_ids"`
	Version   int64             `json:"version"` // the highest that the member knew to be published
	Subset    []string          `json:"subset"`  // what SUBSET_FILE held
	// DeadLetters lie before Offsets, and no leader was known to have written them.
	DeadLetters []consumer.DeadLetter `json:"dead_letters"`
}
