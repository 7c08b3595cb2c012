package recovery

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/intake"
)

// fileRules must be raised by a release that reads other events from a file than the last one did.
const fileRules = 2

func (s *State) bootstrap(ctx context.Context, options Options) error {
	path := options.BootstrapFile
	file, err := options.OpenEdges(ctx, path)
	if err != nil {
		return fileError(err)
	}
	defer file.Close()
	if file.Directed() != options.GraphSettings.Directed {
		return SettingsError{fmt.Errorf("%s holds an undirected graph: set %sDIRECTED=false", path, config.Prefix)}
	}
	exported, err := readExported(file.Export())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	s.chooseSubset(options, exported.Listed)
	s.restoreEngine(options, exported.emptyState())
	described := map[string]bool{}
	digest, events, err := s.applyFile(file, exported.Listed, described)
	if err != nil {
		return fileError(err)
	}
	if err := options.Decoder.CheckInputs(exported.topics, exported.offsets); err != nil {
		return SettingsError{fmt.Errorf("%s: %w. Set that again", path, err)}
	}
	if export := file.Export(); export != nil {
		s.dropErased(export.Erased)
	}
	options.Decoder.Restore(codec.State{Rows: file.Rows(), Topics: exported.topics, History: codec.HistoryOf(s.Erased)})
	for id := range described {
		options.Decoder.AdoptNode(id)
	}
	s.Source, s.Origin.Bootstrap, s.Origin.FileRules = File, digest, fileRules
	if path == "" {
		s.Source, path = Empty, options.NodesFile // the edges must still all be in the topics
	}
	s.Offsets, s.TopicIDs, s.Version = exported.offsets, exported.TopicIDs, exported.Version
	origin := exported.Origin
	if origin != nil && origin.NotIn(options.GraphSettings) == "" && options.StartFrom.Mode == config.StartComplete {
		s.Source, s.CurrentAt = Export, exported.CurrentAt
		s.Origin = withTopics(*origin, options.InputTopics, digest)
	}
	options.Log.Info("loaded the bootstrap file", "path", path, "read_as", file.Description(), "events", events, "skipped", file.Summary().Skipped)
	for _, warning := range file.Summary().Warnings {
		options.Log.Warn(warning, "path", path)
	}
	return nil
}

// fileError says what to do where the reader asks for a flag.
func fileError(err error) error {
	if namesFlag, _ := regexp.MatchString(`[ (]--[a-z]`, err.Error()); namesFlag {
		err = fmt.Errorf("%w\nA bootstrap file takes no flags, so save it as CSV with the header src,dst. Add weight and ts only if they "+
			"should count, and write them like 1577.55 and 2026-03-27", err)
	}
	if errors.As(err, new(edgefile.NodesError)) {
		return fmt.Errorf("%sNODES_FILE: %w", config.Prefix, err)
	}
	return fmt.Errorf("%sBOOTSTRAP_FILE: %w", config.Prefix, err)
}

// withTopics drops the topics that are no longer read, whose edges now come from the file alone.
func withTopics(origin checkpoint.Origin, topics []string, digest string) checkpoint.Origin {
	for topic := range origin.Topics {
		if !slices.Contains(topics, topic) {
			delete(origin.Topics, topic)
			origin.Bootstrap = digest
		}
	}
	return origin
}

// applyFile stages a file's events. An export tracks its whole subset, of which those listed were not tracked by command.
// It notes in described the nodes that are left with attributes.
func (s *State) applyFile(file *edgefile.Reader, listed []string, described map[string]bool) (digest string, count int, err error) {
	isListed := make(map[string]bool, len(listed))
	for _, id := range listed {
		isListed[id] = true
	}
	isKept := func(e event.Event) bool { return e.Op != event.Track || !isListed[e.Src] }
	sum := sha256.New()
	buffered := bufio.NewWriterSize(sum, 64<<10) // a hash cannot fail
	// In the file's order, so that the digest is that of a release which did not order events by their times.
	file.Watch(func(e event.Event) {
		if isKept(e) {
			_, _ = buffered.Write(appendForDigest(buffered.AvailableBuffer(), e))
		}
	})
	err = file.Each(func(events []event.Event) error {
		events = slices.DeleteFunc(events, func(e event.Event) bool { return !isKept(e) })
		for _, e := range events {
			intake.NoteTracking(s.Named, e)
			if e.Op == event.SetNode && e.Attributes() != "" {
				described[strings.Clone(e.Src)] = true
			} else if e.Op == event.SetNode || e.Op == event.DeleteNode {
				delete(described, e.Src)
			}
		}
		count += len(events)
		s.Engine.Apply(events)
		return nil
	})
	if file.Summary().Reordered {
		_, _ = buffered.WriteString("reordered") // such a release built another graph
	}
	_ = buffered.Flush()
	return hex.EncodeToString(sum.Sum(nil)[:12]), count, err
}

// appendForDigest must give the same bytes in every release, or a file would no longer be the origin that it was.
func appendForDigest(buffer []byte, e event.Event) []byte {
	for _, number := range []uint64{uint64(e.Op), uint64(len(e.Src)), uint64(len(e.Dst)), math.Float64bits(e.Weight), uint64(e.Time)} {
		buffer = binary.AppendUvarint(buffer, number)
	}
	if e.Kind != (event.Kind{}) {
		buffer = append(buffer, e.Kind.String()...)
	}
	return append(append(buffer, e.Src...), e.Dst...)
}
