package recovery

import (
	"fmt"
	"maps"
	"slices"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/checkpoint"
)

// Source is where a member's graph came from.
type Source int

// The sources of a graph.
const (
	Empty  Source = iota
	File          // BOOTSTRAP_FILE, as the start of an origin of its own
	Export        // BOOTSTRAP_FILE, going on with the origin that was exported
	Checkpoint
)

// hasOrigin reports that the origin came with the graph, and is not the member's to choose.
func (s Source) hasOrigin() bool { return s == Export || s == Checkpoint }

// Facts is all that decides a start.
type Facts struct {
	Source    Source
	Loaded    checkpoint.Header // its Origin, Offsets and TopicIDs
	StartFrom config.StartFrom
	// Inputs has every input topic. One that the loaded origin knows needs no details.
	Inputs       map[string]Input
	ControlTopic string
	// Published is the origin of what Redis or the output topic holds. It is nil if they hold nothing, or if
	// only the topic does and release 0.1.0 wrote it. Unrecorded says that it is the latter.
	Published  *checkpoint.Origin
	Unrecorded bool
}

// Input is an input topic as the brokers describe it.
type Input struct {
	ID        string
	Requested map[int]int64 // where START_FROM points; the earliest offsets under "complete"
	Ends      map[int]int64
}

// Plan is how a member starts.
type Plan struct {
	Origin   checkpoint.Origin
	Offsets  consumer.Offsets
	TopicIDs map[string]string
	// Replaces says how the published origin differs, if the member was told to take its place.
	Replaces string
	// Final says that no member that starts at the same time can choose another origin.
	Final bool
}

// Decide says where the member starts in each topic, and fails if the graph that it would then have must not be
// published: with an [*OriginError], a [SettingsError] or a [*consumer.GapError].
//
// A member that was given the settings which the published graph began with starts where that one did, although
// "latest" has moved on since. One that was told to begin otherwise replaces it.
func Decide(f Facts) (Plan, error) {
	plan := Plan{Origin: f.Loaded.Origin, Offsets: consumer.Offsets{}, TopicIDs: map[string]string{}}
	plan.Origin.Topics = map[string]checkpoint.Start{}
	if !f.Source.hasOrigin() {
		plan.Origin.StartFrom = f.StartFrom.String()
	}
	for name := range f.Inputs {
		if start, ok := f.Loaded.Origin.Topics[name]; ok {
			plan.Origin.Topics[name] = start
			plan.Offsets[name], plan.TopicIDs[name] = f.Loaded.Offsets[name], f.Loaded.TopicIDs[name]
			continue
		}
		start := f.startOf(name)
		plan.Origin.Topics[name] = start
		plan.Offsets[name], plan.TopicIDs[name] = start.Offsets, start.ID
	}
	if control := f.ControlTopic; control != "" {
		plan.Offsets[control], plan.TopicIDs[control] = f.Loaded.Offsets[control], f.Loaded.TopicIDs[control]
	}

	if f.Published == nil {
		plan.Final = f.Source.hasOrigin() || f.StartFrom.Mode == config.StartComplete
		return plan, f.checkUnrecorded(plan)
	}
	diff := plan.Origin.Diff(f.Published)
	switch {
	case diff == "":
		plan.Final = true
	case f.mayBeTheSameFile():
		return plan, SettingsError{fmt.Errorf(fileReadOtherwise, config.Prefix, f.Published.StartFrom)}
	case f.toldToReplace():
		plan.Replaces = diff
	default:
		return plan, &OriginError{diff}
	}
	return plan, nil
}

// startOf places the member in a topic that its own origin says nothing of.
func (f Facts) startOf(name string) checkpoint.Start {
	if f.followsPublished() {
		if start, ok := f.Published.Topics[name]; ok {
			return start
		}
	}
	input := f.Inputs[name]
	exported, isExported := f.Loaded.Offsets[name]
	if f.StartFrom.Mode == config.StartComplete {
		if isExported {
			return checkpoint.Start{ID: f.Loaded.TopicIDs[name], Offsets: exported}
		}
		if f.Source == Empty || f.Source == Checkpoint {
			return checkpoint.Start{ID: input.ID} // offset 0, and a gap if that is gone
		}
	}
	offsets := map[int]int64{}
	maps.Copy(offsets, input.Requested)
	// What an export already holds of the topic is never read again.
	if f.Loaded.TopicIDs[name] == input.ID && (consumer.Offsets{name: input.Ends}).Reaches(consumer.Offsets{name: exported}) {
		for partition, offset := range exported {
			offsets[partition] = max(offsets[partition], offset)
		}
	}
	maps.DeleteFunc(offsets, func(_ int, offset int64) bool { return offset == 0 })
	return checkpoint.Start{ID: input.ID, Offsets: offsets}
}

func (f Facts) followsPublished() bool {
	own, published := f.Loaded.Origin, f.Published
	return published != nil && published.GraphSettings == own.GraphSettings && published.Bootstrap == own.Bootstrap &&
		(f.Source.hasOrigin() || published.StartFrom == f.StartFrom.String())
}

const fileReadOtherwise = `the published graph started from a bootstrap file as an earlier release read it, and %[1]sBOOTSTRAP_FILE now gives other edges. ` +
	`The file may be the same, since more weights and dates are read now, so this member does not replace the graph. The ways out:
  - keep the graph: copy another member's checkpoint into %[1]sSTATE_DIR, or set %[1]sBOOTSTRAP_FILE to what "treeline export" writes there
  - build it anew from the file and what the topics still hold: stop every member, remove its checkpoints, and set %[1]sSTART_FROM to something other than %[2]s`

// mayBeTheSameFile reports that the digests differ although the user may have changed nothing but the release.
func (f Facts) mayBeTheSameFile() bool {
	own, published := f.Loaded.Origin, f.Published
	return f.Source == File && published.Bootstrap != "" && published.Bootstrap != own.Bootstrap && published.FileRules != own.FileRules &&
		published.GraphSettings == own.GraphSettings && published.StartFrom == f.StartFrom.String()
}

func (f Facts) toldToReplace() bool {
	switch f.Source {
	case Checkpoint:
		return false
	case Empty:
		return f.StartFrom.Mode != config.StartComplete || f.Published.GraphSettings != f.Loaded.Origin.GraphSettings
	default:
		return true
	}
}

// checkUnrecorded refuses a start that moves with the topics, where a graph was published and nothing says from
// which offsets. A time is the way out, since it says what the user means to lose.
func (f Facts) checkUnrecorded(plan Plan) error {
	if !f.Unrecorded || f.Source.hasOrigin() || f.StartFrom.Mode == config.StartAtTime {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.Inputs)) {
		for _, partition := range slices.Sorted(maps.Keys(plan.Offsets[name])) {
			offset := plan.Offsets[name][partition]
			switch {
			case offset <= f.Loaded.Offsets[name][partition]:
			case f.StartFrom.Mode == config.StartLatest:
				return &OriginError{"started at offsets of topic " + name + " that only a checkpoint can tell"}
			default:
				return &consumer.GapError{Topic: name, Partition: partition, Next: f.Loaded.Offsets[name][partition], First: offset}
			}
		}
	}
	return nil
}
