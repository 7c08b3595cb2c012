package checkpoint

import (
	"fmt"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
)

// Origin is what a graph grew from. Members of one origin that stand at the same offsets have the same graph.
type Origin struct {
	GraphSettings
	Bootstrap string           `json:"bootstrap,omitempty"`  // a digest of BOOTSTRAP_FILE's events
	FileRules int              `json:"file_rules,omitempty"` // the version of the rules that the file was read by; 0 is release 0.1.0's
	StartFrom string           `json:"start_from"`           // the setting that chose the starts
	Topics    map[string]Start `json:"topics"`
}

// Start is where an input topic was first read.
type Start struct {
	ID      string        `json:"id,omitempty"`
	Offsets map[int]int64 `json:"offsets,omitempty"`
}

// GraphSettings is the settings that decide which graph a run of events describes.
type GraphSettings struct {
	Directed  bool           `json:"directed"`
	Repeats   config.Repeats `json:"repeats"`
	SrcPrefix string         `json:"src_prefix,omitempty"`
	DstPrefix string         `json:"dst_prefix,omitempty"`
}

// GraphSettingsOf picks them from the settings.
func GraphSettingsOf(cfg *config.Config) GraphSettings {
	return GraphSettings{cfg.Directed, cfg.Repeats, cfg.SrcPrefix, cfg.DstPrefix}
}

// NotIn lists, as a user would set them, those of m's settings that other does not share.
func (m GraphSettings) NotIn(other GraphSettings) string {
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

// Diff says how the published origin differs from o. It is empty if o is that one, perhaps with more topics.
func (o *Origin) Diff(published *Origin) string {
	if o.GraphSettings != published.GraphSettings {
		return "was built with " + published.NotIn(o.GraphSettings)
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
