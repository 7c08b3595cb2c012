// Package codec turns Kafka records into events and back. It reads JSON under the user's field names and the
// changes of a database, and through [Schemas] the formats of a schema registry.
//
// Decoding fails in one of two ways. A [*TemporaryError] says to try the same record again later. Any other
// error is for good, and is the cause to send the record to the dead-letter topic with.
package codec

import (
	"slices"
	"time"

	"example.com/treeline/config"
)

// Options say how records are laid out, and what the graph that they describe is like.
type Options struct {
	// Records is the plain input's layout, and PlainTopics the number of its topics.
	Records     config.Records
	PlainTopics int
	FirstTopic  string // of those
	// Inputs are the topics that have a layout of their own.
	Inputs []config.Input

	Directed bool
	Sum      bool          // an edge that is inserted again adds to its weight
	TTL      time.Duration // 0: edges never expire
	// MaxTimeAhead is how far an event's time may lie past the timestamp of its record.
	MaxTimeAhead time.Duration
	// Bootstrapped says that the graph has edges which came from no record.
	Bootstrapped bool

	// Schemas reads keys and values in a schema registry's wire format. Without it they are bad records.
	Schemas Schemas
	// IsSet says which settings the user has given, for [Decoder.MissingFields]. It may be nil.
	IsSet func(setting string) bool
	// OnRow, if set, is told the key of each row that a record changes.
	OnRow func(key string)
}

// OptionsOf picks the options from the settings. It leaves Schemas nil.
func OptionsOf(cfg *config.Config) Options {
	return Options{
		FirstTopic:   append(cfg.PlainTopics(), "")[0],
		Records:      cfg.Records,
		PlainTopics:  len(cfg.PlainTopics()),
		Inputs:       cfg.Inputs,
		Directed:     cfg.Directed,
		Sum:          cfg.Repeats == config.RepeatsSum,
		TTL:          cfg.EdgeTTL,
		MaxTimeAhead: cfg.MaxTimeAhead,
		Bootstrapped: cfg.BootstrapFile != "",
		IsSet:        cfg.IsSet,
	}
}

func (o *Options) hasActions() bool {
	return len(o.Records.Actions) > 0 || slices.ContainsFunc(o.Inputs, func(in config.Input) bool { return len(in.Actions) > 0 })
}

func (o *Options) inputs() int { return min(o.PlainTopics, 1) + len(o.Inputs) }

// prefixes returns those that an id can have.
func (o *Options) prefixes() []string {
	var all []string
	if o.PlainTopics > 0 || len(o.Inputs) == 0 || o.Bootstrapped {
		all = append(all, o.Records.SrcPrefix, o.Records.DstPrefix)
	}
	for _, in := range o.Inputs {
		if in.NodeField != "" {
			all = append(all, in.NodePrefix)
		} else {
			all = append(all, in.SrcPrefix, in.DstPrefix)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
