// Package codec turns Kafka records into events and back. It reads JSON under the user's field names and the
// changes of a database, and through [Schemas] the formats of a schema registry.
//
// Decoding fails in one of two ways. A [*TemporaryError] says to try the same record again later. Any other
// error is for good, and is the cause to send the record to the dead-letter topic with.
package codec

import (
	"time"

	"example.com/treeline/config"
)

// Options say how records are laid out, and what the graph that they describe is like.
type Options struct {
	Records config.Records

	Directed bool
	Sum      bool          // an edge that is inserted again adds to its weight
	TTL      time.Duration // 0: edges never expire
	// MaxTimeAhead is how far an event's time may lie past the timestamp of its record.
	MaxTimeAhead time.Duration
	// Bootstrapped says that the graph has edges which came from no record.
	Bootstrapped bool

	// Schemas reads keys and values in a schema registry's wire format. Without it they are bad records.
	Schemas Schemas
}

// OptionsOf picks the options from the settings. It leaves Schemas nil.
func OptionsOf(cfg *config.Config) Options {
	return Options{
		Records:      cfg.Records,
		Directed:     cfg.Directed,
		Sum:          cfg.Repeats == config.RepeatsSum,
		TTL:          cfg.EdgeTTL,
		MaxTimeAhead: cfg.MaxTimeAhead,
		Bootstrapped: cfg.BootstrapFile != "",
	}
}
