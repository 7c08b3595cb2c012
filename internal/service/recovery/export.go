package recovery

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"time"

	"example.com/treeline/attribute"
	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/pipeline"
)

// exported is what an export holds beyond its events and rows. It is zero for any other bootstrap file.
type exported struct {
	Origin    *checkpoint.Origin `json:"origin"`
	TopicIDs  map[string]string  `json:"topic_ids"`
	Version   int64              `json:"version"`
	CurrentAt time.Time          `json:"current_at,omitzero"`
	Listed    []string           `json:"listed"` // tracked by SUBSET_FILE or TRACK_MATCH, and not by a command

	offsets   consumer.Offsets
	eventTime int64
	topics    map[string]codec.TopicState
}

// WriteExport writes a checkpoint in the form that BOOTSTRAP_FILE reads.
func WriteExport(w io.Writer, c *checkpoint.Checkpoint) error {
	listed := slices.Concat(c.Subset, c.Graph.Matched)
	slices.Sort(listed)
	listed = slices.DeleteFunc(slices.Compact(listed), func(id string) bool {
		_, commanded := c.Graph.Overrides[id]
		return commanded
	})
	if listed == nil && (c.Subset != nil || c.Graph.Matched != nil) {
		listed = []string{} // no node, where null is every node
	}
	service, err := json.Marshal(exported{
		Origin: &c.Origin, TopicIDs: c.TopicIDs, Version: c.Version, CurrentAt: cmp.Or(c.CurrentAt, c.WrittenAt),
		Listed: listed,
	})
	if err != nil {
		return err
	}
	events := func(yield func(event.Event) bool) {
		for _, id := range append(listed, slices.Sorted(maps.Keys(c.Graph.Overrides))...) {
			op := event.Track
			if tracked, commanded := c.Graph.Overrides[id]; commanded && !tracked {
				op = event.Untrack
			}
			if !yield(event.Event{Src: id, Op: op}) {
				return
			}
		}
		for _, id := range c.Graph.Hidden {
			if !yield(event.Event{Src: id, Op: event.Hide}) {
				return
			}
		}
		for e := range c.Graph.Edges {
			if !yield(event.Event{Src: c.Graph.Names[e.Src], Dst: c.Graph.Names[e.Dst], Weight: e.Weight, Time: e.Time, Kind: e.Kind}) {
				return
			}
		}
		if c.Graph.Attributes != nil {
			c.Graph.Attributes(func(node graph.Node, set attribute.Set) bool {
				return yield(event.Describing(c.Graph.Names[node], set, 0))
			})
		}
	}
	settings := &config.Config{Directed: c.Origin.Directed, Records: config.Records{SrcPrefix: c.Origin.SrcPrefix, DstPrefix: c.Origin.DstPrefix}}
	export := edgefile.Export{
		Offsets: c.Offsets, EventTime: c.Graph.EventTime, Topics: c.Decoder.Topics, Service: service, Erased: c.Decoder.History.Erased(),
	}
	return edgefile.WriteExport(w, settings, export, events, c.Decoder.Rows)
}

func readExported(export *edgefile.Export) (e exported, err error) {
	if export == nil {
		return e, nil
	}
	if export.Service != nil {
		err = json.Unmarshal(export.Service, &e)
	}
	e.offsets, e.eventTime, e.topics = export.Offsets, export.EventTime, export.Topics
	return e, err
}

// emptyState carries the export's clock, which may be ahead of its newest edge.
func (e *exported) emptyState() *pipeline.State {
	return &pipeline.State{Edges: func(func(graph.Edge) bool) {}, EventTime: e.eventTime}
}
