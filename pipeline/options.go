package pipeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/factor"
	"example.com/treeline/factor/nrp"
	"example.com/treeline/graph"
	"example.com/treeline/pattern"
	"example.com/treeline/ppr"
	"example.com/treeline/recommend"
	"example.com/treeline/space"
)

// Options say what an engine computes. [OptionsOf] gives those of a deployment's settings.
type Options struct {
	Graph graph.Options

	// A node is tracked if Subset names it or Match fits it, until MaxTracked are, if that is above 0.
	Subset     []string
	Match      pattern.List
	MaxTracked int

	// Method chooses between Push with Tree, and NRP.
	Method config.Method
	// Dim is the length of a vector, with its local block, and with the block of the attributes that fit Attributes.
	Dim, LocalDim, AttributeDim int
	Attributes                  pattern.List
	Push                        ppr.Options
	Tree                        factor.Options
	NRP                         nrp.Options
	// LandmarkMemory is the most bytes that push state and its factoring may take.
	LandmarkMemory int64
	// The prefixes are already in the ids. They are given only because a space depends on them.
	SrcPrefix, DstPrefix string

	Targets bool // an Update reports target vectors too
	Lists   recommend.Options

	// Workers is the number of goroutines that compute. It and the two lengths take the place of those in the options above.
	Workers int
	// Live is for a service: edges keep their times for checkpoints, and fits and lists are computed in the background.
	Live bool

	history bool // the engine is a History's
}

// OptionsOf picks an engine's options from the settings. The subset is the ids of SUBSET_FILE. With a nil
// one and no TRACK_MATCH, every node is tracked.
func OptionsOf(cfg *config.Config, subset []string) Options {
	o := Options{
		Graph: graph.Options{
			Directed: cfg.Directed,
			Sum:      cfg.Repeats == config.RepeatsSum,
			TTL:      (cfg.EdgeTTL + time.Millisecond - 1).Milliseconds(),
		},
		Subset:         subset,
		Match:          cfg.TrackMatch,
		MaxTracked:     cfg.MaxTracked,
		Method:         cfg.Method,
		Dim:            cfg.Dim,
		LocalDim:       cfg.LocalDim,
		AttributeDim:   cfg.AttributeDim,
		Attributes:     cfg.VectorAttributes,
		Push:           ppr.Options{Alpha: cfg.Alpha, RMax: cfg.RMax},
		Tree:           factor.Options{Leaves: cfg.Leaves, Fanout: cfg.Fanout, Drift: cfg.Drift, Delta: cfg.Delta},
		NRP:            nrp.Options{Alpha: cfg.Alpha, Epochs: cfg.NRPEpochs},
		LandmarkMemory: int64(cfg.LandmarkMemory),
		SrcPrefix:      cfg.SrcPrefix,
		DstPrefix:      cfg.DstPrefix,
		Targets:        cfg.PublishTargets,
		Lists:          recommend.Options{Length: cfg.RecommendK, Match: cfg.RecommendMatch, Repeats: cfg.RecommendRepeats, Tolerance: cfg.PublishEpsilon},
		Workers:        cfg.Workers,
	}
	if len(o.Match) == 0 && (subset == nil || len(subset) == 0 && cfg.Method == config.MethodNRP) {
		o.Match = pattern.List{"*"}
	}
	return o
}

// SpaceSettings returns the options that shape the space.
func (o Options) SpaceSettings() space.Settings {
	settings := space.Settings{
		Method: string(o.Method), Dim: o.Dim, LocalDim: o.LocalDim, Alpha: o.Push.Alpha, RMax: o.Push.RMax,
		Directed: o.Graph.Directed, Repeats: string(config.RepeatsLast), SrcPrefix: o.SrcPrefix, DstPrefix: o.DstPrefix,
	}
	if o.AttributeDim > 0 {
		settings.AttributeDim, settings.Attributes = o.AttributeDim, pattern.List(slices.Sorted(slices.Values(o.Attributes))).String()
	}
	if o.Graph.Sum {
		settings.Repeats = string(config.RepeatsSum)
	}
	return settings
}

// Keeping returns the settings under which a space goes on: see [config.Config.Keeping].
func Keeping(cfg *config.Config, made space.Settings) *config.Config {
	return cfg.Keeping(config.Method(made.Method), made.Dim, made.LocalDim, made.RMax)
}

// structureDim is how much of a vector the edges decide.
func (o Options) structureDim() int { return o.Dim - o.AttributeDim }

// spread gives the parts what they share.
func (o Options) spread(s *shared) Options {
	o.Tree.Dim, o.NRP.Dim = o.structureDim()-o.LocalDim, o.structureDim()
	o.Graph.Workers, o.Tree.Workers, o.Lists.Workers = s.workers, s.workers, s.workers
	o.MaxTracked = cmp.Or(o.MaxTracked, math.MaxInt)
	o.Graph.KeepTimes = o.Graph.KeepTimes || o.Live
	o.Graph.KeepRepeats = o.Graph.KeepTimes && o.Lists.Repeats
	o.Lists.Jobs = s.jobs
	return o
}
