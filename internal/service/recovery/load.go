// Package recovery gives a starting member its graph, from a checkpoint, a bootstrap file or nothing, and decides where
// in the topics it goes on. [Load] needs neither Kafka nor Redis, [Decide] is the decision, and a [Guard] upholds it.
package recovery

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/erasure"
	"example.com/treeline/pipeline"
	"example.com/treeline/space"
)

// SettingsError is a fault that only a change of the settings will cure.
type SettingsError struct{ Err error }

func (e SettingsError) Error() string { return e.Err.Error() }
func (e SettingsError) Unwrap() error { return e.Err }

// Options is what the settings say about a start.
type Options struct {
	GraphSettings checkpoint.GraphSettings
	InputTopics   []string
	StartFrom     config.StartFrom
	// Subset is nil unless the settings give one. Without it, UsesStoredSubset lets a checkpoint's or an export's count.
	Subset           []string
	UsesStoredSubset bool

	BootstrapFile, NodesFile string // OpenEdges reads both
	OpenEdges                func(ctx context.Context, path string) (*edgefile.Reader, error)
	EngineOptions            func(subset []string) pipeline.Options
	Decoder                  *codec.Decoder
	Log                      *slog.Logger
}

// State is what a member starts from.
type State struct {
	checkpoint.Header
	Source   Source
	Engine   *pipeline.Engine
	Space    *space.Space    // the checkpoint's, if it has one
	Named    map[string]bool // the ids that are tracked by name
	Erased   codec.Erased
	Erasures *erasure.Copies
}

// Saved is a checkpoint, and where it was found.
type Saved struct {
	*checkpoint.Checkpoint
	Location string
}

// FindCheckpoint returns the store's newest whole checkpoint, or nil. It sets damaged ones aside.
func FindCheckpoint(ctx context.Context, store checkpoint.Store, log *slog.Logger) (*Saved, error) {
	c, location, err := store.Load(ctx, func(name string, cause error) {
		log.Error("passing over a damaged checkpoint", "error", cause)
		if err := store.SetAside(ctx, name); err != nil {
			log.Warn("cannot set the damaged checkpoint aside", "error", err)
		}
	})
	if c == nil {
		return nil, err
	}
	return &Saved{c, location}, nil
}

// Load builds the state from the checkpoint or, if that is nil, as the options say.
func Load(ctx context.Context, options Options, saved *Saved) (*State, error) {
	s := &State{Named: map[string]bool{}, Erasures: erasure.NewCopies(nil)}
	s.Origin.GraphSettings = options.GraphSettings
	switch {
	case saved != nil:
		return s, s.restore(options, saved)
	case options.BootstrapFile != "" || options.NodesFile != "":
		return s, s.bootstrap(ctx, options)
	}
	s.chooseSubset(options, nil)
	s.restoreEngine(options, new(exported).emptyState())
	return s, nil
}

func (s *State) chooseSubset(options Options, stored []string) {
	s.Subset = options.Subset
	if s.Subset == nil && options.UsesStoredSubset {
		s.Subset = stored
		if stored != nil {
			options.Log.Info("tracking the stored subset, since the settings give none; "+config.Prefix+"TRACK_MATCH='*' tracks every node", "ids", len(stored))
		}
	}
}

func (s *State) restoreEngine(options Options, state *pipeline.State) {
	for _, id := range s.Subset {
		s.Named[id] = true
	}
	maps.Copy(s.Named, state.Overrides)
	maps.DeleteFunc(s.Named, func(_ string, tracked bool) bool { return !tracked })
	s.Engine = pipeline.Restore(options.EngineOptions(s.Subset), state)
}

// dropErased takes the deleted nodes out of the subset, as a member does that reads their deletion.
func (s *State) dropErased(erased codec.Erased) {
	s.Erased = erased
	s.Engine.SetErased(erased.Has)
	for _, id := range s.Subset {
		if erased.Has(id) && s.Engine.Unlist(id) {
			delete(s.Named, id)
		}
	}
}

func (s *State) restore(options Options, saved *Saved) error {
	if err := checkFits(options, saved); err != nil {
		return SettingsError{err}
	}
	s.Header, s.Source = saved.Header, Checkpoint
	if s.CurrentAt.IsZero() {
		s.CurrentAt = s.WrittenAt
	}
	s.chooseSubset(options, saved.Subset)
	s.restoreEngine(options, saved.Graph)
	s.dropErased(saved.Decoder.History.Erased())
	options.Decoder.Restore(saved.Decoder)
	s.Erasures = erasure.NewCopies(saved.Sections[erasure.Section])
	if encoded, ok := saved.Sections[checkpoint.SpaceSection]; ok {
		var err error
		s.Space, err = space.Parse(encoded)
		if err != nil {
			return fmt.Errorf("checkpoint %s: %w", saved.Location, err)
		}
	}
	options.Log.Info("restored a checkpoint", "path", saved.Location, "edges", saved.Graph.EdgeCount, "written_at", saved.WrittenAt)
	return nil
}

func checkFits(options Options, saved *Saved) error {
	const startOver = "or stop all members and remove the checkpoints, to build the graph anew from the topics"
	if settings := saved.Origin.NotIn(options.GraphSettings); settings != "" {
		return fmt.Errorf("checkpoint %s was written with %s, and its graph would mean something else now. Set that again, %s",
			saved.Location, settings, startOver)
	}
	topics := slices.Sorted(maps.Keys(saved.Origin.Topics))
	dropped := slices.DeleteFunc(topics, func(topic string) bool { return slices.Contains(options.InputTopics, topic) })
	if err := options.Decoder.CheckInputs(saved.Decoder.Topics, saved.Offsets); err != nil && len(dropped) == 0 {
		return fmt.Errorf("checkpoint %s: %w. Set that again, %s", saved.Location, err, startOver)
	}
	if len(dropped) > 0 {
		return fmt.Errorf("checkpoint %[1]s holds edges from topic %[2]s. Put it back in %[3]sKAFKA_TOPICS, give a new deployment its own %[3]sNAME and %[3]sSTATE_DIR, %[4]s",
			saved.Location, strings.Join(dropped, ", "), config.Prefix, startOver)
	}
	return nil
}
