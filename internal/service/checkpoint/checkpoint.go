// Package checkpoint stores what the topics may no longer hold: the graph, the subset and the offsets that they
// reflect, together in one immutable, checksummed file. Nothing in it is particular to the member that wrote it.
// docs/checkpoints.md gives the format.
package checkpoint

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/pipeline"
)

// Checkpoint is a member's state at some offsets.
type Checkpoint struct {
	Header
	Graph    *pipeline.State
	Rows     iter.Seq[event.Row] // the edge that each row of a table behind Debezium made
	RowCount int
}

// Header is all of a checkpoint but the bulk.
type Header struct {
	WrittenAt time.Time         `json:"written_at"`
	Origin    Origin            `json:"origin"`
	Offsets   consumer.Offsets  `json:"offsets"`
	TopicIDs  map[string]string `json:"topic_ids"`
	Version   int64             `json:"version"` // the highest that the member knew to be published
	Subset    []string          `json:"subset"`  // what SUBSET_FILE held
	// DeadLetters lie before Offsets, and no leader was known to have written them.
	DeadLetters []consumer.DeadLetter `json:"dead_letters"`
}

// Origin is what a graph grew from. Members of one origin that stand at the same offsets have the same graph.
type Origin struct {
	Meaning
	Bootstrap string           `json:"bootstrap,omitempty"` // a digest of BOOTSTRAP_FILE's events
	StartFrom string           `json:"start_from"`          // the setting that chose the starts
	Topics    map[string]Start `json:"topics"`
}

// Start is where an input topic was first read.
type Start struct {
	ID      string        `json:"id,omitempty"`
	Offsets map[int]int64 `json:"offsets,omitempty"`
}

// Meaning is the settings that decide which graph a run of events describes.
type Meaning struct {
	Directed  bool           `json:"directed"`
	Repeats   config.Repeats `json:"repeats"`
	SrcPrefix string         `json:"src_prefix,omitempty"`
	DstPrefix string         `json:"dst_prefix,omitempty"`
}

// MeaningOf picks them from the settings.
func MeaningOf(cfg *config.Config) Meaning {
	return Meaning{cfg.Directed, cfg.Repeats, cfg.SrcPrefix, cfg.DstPrefix}
}

// Unlike lists, as a user would set them, those of m's settings that other does not share.
func (m Meaning) Unlike(other Meaning) string {
	var settings []string
	add := func(name string, own, theirs any) {
		if own != theirs {
			settings = append(settings, fmt.Sprintf("%s%s=%#v", config.Prefix, name, own))
		}
	}
	add("DIRECTED", m.Directed, other.Directed)
	add("REPEATS", m.Repeats, other.Repeats)
	add("SRC_PREFIX", m.SrcPrefix, other.SrcPrefix)
	add("DST_PREFIX", m.DstPrefix, other.DstPrefix)
	return strings.Join(settings, " ")
}

// Departure says how the published origin differs from o. It is empty if o is that one, perhaps with more topics.
func (o *Origin) Departure(published *Origin) string {
	if o.Meaning != published.Meaning {
		return "was built with " + published.Unlike(o.Meaning)
	}
	switch {
	case o.Bootstrap == published.Bootstrap:
	case published.Bootstrap == "":
		return "started from no bootstrap file"
	default:
		return "started from a bootstrap file that this member did not load"
	}
	for topic, theirs := range published.Topics {
		own, ok := o.Topics[topic]
		switch {
		case !ok:
			return "also comes from topic " + topic
		case own.ID != theirs.ID && own.ID != "" && theirs.ID != "":
			return "comes from another topic of the name " + topic
		case !(consumer.Offsets{topic: own.Offsets}).Equal(consumer.Offsets{topic: theirs.Offsets}):
			return fmt.Sprintf("started at other offsets of topic %s, under %sSTART_FROM=%s", topic, config.Prefix, published.StartFrom)
		}
	}
	return ""
}
