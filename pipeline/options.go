package pipeline

import (
	"math"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/factor"
	"example.com/treeline/factor/nrp"
	"example.com/treeline/graph"
	"example.com/treeline/pattern"
	"example.com/treeline/ppr"
	"example.com/treeline/recommend"
)

// Options say what an engine computes. [OptionsOf] gives those of a deployment's settings.
type Options struct {
	Graph graph.Options

	// A node is tracked if Subset names it or Match fits it, until MaxTracked are.
	Subset     []string
	Match      pattern.List
	MaxTracked int

	// Method chooses between Push with Tree, and NRP.
	Method config.Method
	Dim    int
	Push   ppr.Options
	Tree   factor.Options
	NRP    nrp.Options

	Targets bool // an Update reports target vectors too
	Lists   recommend.Options

	// Workers is the number of goroutines that compute. It and Dim take the place of those in the options above.
	Workers int
	// Live is for a service: edges keep their times for checkpoints, and NRP runs in the background.
	Live bool
}

// OptionsOf picks an engine's options from the settings. The subset is the ids of SUBSET_FILE.
func OptionsOf(cfg *config.Config, subset []string) Options {
	o := Options{
		Graph: graph.Options{
			Directed: cfg.Directed,
			Sum:      cfg.Repeats == config.RepeatsSum,
			TTL:      (cfg.EdgeTTL + time.Millisecond - 1).Milliseconds(),
		},
		Subset:     subset,
		Match:      cfg.TrackMatch,
		MaxTracked: cfg.MaxTracked,
		Method:     cfg.Method,
		Dim:        cfg.Dim,
		Push:       ppr.Options{Alpha: cfg.Alpha, RMax: cfg.RMax},
		Tree:       factor.Options{Leaves: cfg.Leaves, Fanout: cfg.Fanout, Drift: cfg.Drift, Delta: cfg.Delta},
		NRP:        nrp.Options{Alpha: cfg.Alpha, Epochs: cfg.NRPEpochs},
		Targets:    cfg.PublishTargets,
		Lists:      recommend.Options{Length: cfg.RecommendK, Match: cfg.RecommendMatch, Tolerance: cfg.PublishEpsilon},
		Workers:    cfg.Workers,
	}
	if cfg.Method == config.MethodNRP && len(subset) == 0 && len(o.Match) == 0 {
		o.Match, o.MaxTracked = pattern.List{"*"}, math.MaxInt
	}
	return o
}

// spread gives the parts what they share.
func (o Options) spread() Options {
	o.Tree.Dim, o.NRP.Dim = o.Dim, o.Dim
	o.Tree.Workers, o.NRP.Workers, o.Lists.Workers = o.Workers, o.Workers, o.Workers
	o.Graph.KeepTimes = o.Graph.KeepTimes || o.Live
	return o
}
