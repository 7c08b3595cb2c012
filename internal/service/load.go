package service

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/pipeline"
)

// beginning is the state that a member starts from: a checkpoint's, a bootstrap file's, or an empty one.
type beginning struct {
	checkpoint.Header
	engine  *pipeline.Engine
	decoder *codec.Decoder
	named   map[string]bool // the ids that are tracked by name

	restored bool   // from a checkpoint
	inherits bool   // the origin came with the graph, and is not this member's to choose
	replaces string // the published origin that the member was told to take the place of
}

// load reads all that is on disk, so that a fault there shows before any server is needed.
func (s *Service) load(ctx context.Context) (*beginning, error) {
	b := &beginning{decoder: codec.NewDecoder(codec.OptionsOf(s.cfg)), named: map[string]bool{}}
	b.Origin.GraphSettings = checkpoint.GraphSettingsOf(s.cfg)
	saved, path, err := s.store.Load(ctx, s.setAside)
	switch {
	case err != nil:
		err = fmt.Errorf("%sSTATE_DIR: %w", config.Prefix, err)
	case saved != nil:
		err = s.restore(ctx, b, saved, path)
	case s.cfg.BootstrapFile != "":
		err = s.bootstrap(ctx, b)
	default:
		err = s.chooseSubset(ctx, b, nil)
		b.engine = pipeline.New(b.engineOptions(s.cfg))
	}
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.cfg.StateDir, 0o700); err != nil {
		return nil, fmt.Errorf("%sSTATE_DIR: %w", config.Prefix, err)
	}
	return b, nil
}

func (b *beginning) engineOptions(cfg *config.Config) pipeline.Options {
	options := pipeline.OptionsOf(cfg, b.Subset)
	options.Live = true
	return options
}

// setAside keeps the last damaged checkpoint as evidence, where it does not count as one of those kept.
func (s *Service) setAside(path string, cause error) {
	s.log.Error("passing over a damaged checkpoint", "error", cause)
	if err := s.store.SetAside(context.Background(), path); err != nil {
		s.log.Warn("cannot set the damaged checkpoint aside", "error", err)
	}
}

// chooseSubset prefers the settings. Only where they name no node, and the method needs some, does stored count.
func (s *Service) chooseSubset(ctx context.Context, b *beginning, stored []string) (err error) {
	switch {
	case s.options.Subset != nil:
		b.Subset = s.options.Subset
	case s.cfg.SubsetFile != "":
		if b.Subset, err = edgefile.ReadIDs(ctx, s.cfg.SubsetFile); err != nil {
			return SettingsError{fmt.Errorf("%sSUBSET_FILE: %w", config.Prefix, err)}
		}
		b.Subset = append([]string{}, b.Subset...) // an empty file is still a subset
	case len(s.cfg.TrackMatch) > 0 || s.cfg.Method == config.MethodNRP:
		b.Subset = nil
	default:
		b.Subset = stored
	}
	for _, id := range b.Subset {
		b.named[id] = true
	}
	return nil
}

func (s *Service) restore(ctx context.Context, b *beginning, saved *checkpoint.Checkpoint, path string) error {
	startOver := fmt.Sprintf("or stop all members and remove the checkpoints in %s, to build the graph anew from the topics", s.cfg.StateDir)
	if settings := saved.Origin.NotIn(b.Origin.GraphSettings); settings != "" {
		return SettingsError{fmt.Errorf("checkpoint %s was written with %s, and its graph would mean something else now. Set that again, %s", path, settings, startOver)}
	}
	gone := slices.DeleteFunc(slices.Sorted(maps.Keys(saved.Origin.Topics)), func(topic string) bool { return slices.Contains(s.cfg.KafkaTopics, topic) })
	if len(gone) > 0 {
		return SettingsError{fmt.Errorf("checkpoint %s holds edges from topic %s. Put it back in %sKAFKA_TOPICS, give a new deployment its own %sNAME and %sSTATE_DIR, %s",
			path, strings.Join(gone, ", "), config.Prefix, config.Prefix, config.Prefix, startOver)}
	}
	b.Header, b.restored, b.inherits = saved.Header, true, true
	if err := s.chooseSubset(ctx, b, saved.Subset); err != nil {
		return err
	}
	maps.Copy(b.named, saved.Graph.Overrides)
	b.engine = pipeline.Restore(b.engineOptions(s.cfg), saved.Graph)
	b.decoder.Restore(saved.Rows)
	s.monitor.checkpointed(saved.WrittenAt)
	s.log.Info("restored a checkpoint", "path", path, "edges", saved.Graph.EdgeCount, "written_at", saved.WrittenAt)
	return nil
}

func (s *Service) bootstrap(ctx context.Context, b *beginning) error {
	file, err := edgefile.Open(ctx, s.cfg.BootstrapFile, s.cfg, edgefile.Options{})
	if err != nil {
		return fmt.Errorf("%sBOOTSTRAP_FILE: %w", config.Prefix, err)
	}
	defer file.Close()
	if file.Directed() != s.cfg.Directed {
		return SettingsError{fmt.Errorf("%s holds an undirected graph: set %sDIRECTED=false", s.cfg.BootstrapFile, config.Prefix)}
	}
	exported, err := readExported(file.Export())
	if err != nil {
		return fmt.Errorf("%s: %w", s.cfg.BootstrapFile, err)
	}
	if err := s.chooseSubset(ctx, b, exported.Listed); err != nil {
		return err
	}
	b.engine = pipeline.Restore(b.engineOptions(s.cfg), exported.emptyState())
	digest, events, err := b.applyFile(file, exported.Listed)
	if err != nil {
		return fmt.Errorf("%sBOOTSTRAP_FILE: %w", config.Prefix, err)
	}
	b.decoder.Restore(file.Rows())
	b.Offsets, b.TopicIDs, b.Version, b.Origin.Bootstrap = exported.offsets, exported.TopicIDs, exported.Version, digest
	if origin := exported.Origin; origin != nil && origin.GraphSettings == b.Origin.GraphSettings && s.cfg.StartFrom.Mode == config.StartComplete {
		b.Origin, b.inherits = *origin, true
		maps.DeleteFunc(b.Origin.Topics, func(topic string, _ checkpoint.Start) bool {
			if !slices.Contains(s.cfg.KafkaTopics, topic) {
				b.Origin.Bootstrap = digest // that topic's edges now come from the file alone
				return true
			}
			return false
		})
	}
	s.log.Info("loaded the bootstrap file", "path", s.cfg.BootstrapFile, "read_as", file.Description(), "events", events)
	return nil
}

// applyFile stages a file's events. An export tracks its whole subset, of which those listed were not tracked by command.
func (b *beginning) applyFile(file *edgefile.Reader, listed []string) (digest string, count int, err error) {
	isListed := make(map[string]bool, len(listed))
	for _, id := range listed {
		isListed[id] = true
	}
	sum := sha256.New()
	var buffer []byte
	err = file.Each(func(events []event.Event) error {
		events = slices.DeleteFunc(events, func(e event.Event) bool { return e.Op == event.Track && isListed[e.Src] })
		buffer = buffer[:0]
		for _, e := range events {
			noteTracking(b.named, e)
			for _, number := range []uint64{uint64(e.Op), uint64(len(e.Src)), uint64(len(e.Dst)), math.Float64bits(e.Weight), uint64(e.Time)} {
				buffer = binary.AppendUvarint(buffer, number)
			}
			buffer = append(append(buffer, e.Src...), e.Dst...)
		}
		count += len(events)
		b.engine.Apply(events)
		_, err := sum.Write(buffer)
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)[:12]), count, err
}

func noteTracking(named map[string]bool, e event.Event) {
	if e.Op == event.Track || e.Op == event.Untrack {
		named[strings.Clone(e.Src)] = e.Op == event.Track
	}
}
