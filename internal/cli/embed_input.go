package cli

import (
	"context"
	"fmt"

	"example.com/treeline/config"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/offline"
	"example.com/treeline/pipeline"
)

// topNodes is how many nodes embed tracks when it is given no subset.
const topNodes = 3000

// embedFile runs a file through a new engine.
func (a *app) embedFile(ctx context.Context, path string, f embedFlags) (*pipeline.Engine, error) {
	subset, err := a.readSubset(ctx)
	if err != nil {
		return nil, err
	}
	run := offline.Options{Initial: f.initial, Window: f.window}
	byDegree := subset == nil && len(a.cfg.TrackMatch) == 0 && a.cfg.Method != config.MethodNRP
	top := min(topNodes, a.cfg.MaxTracked)
	opts := *f.file
	if byDegree && f.initial+f.window > 0 {
		input, err := a.readableTwice(path)
		if err != nil {
			return nil, err
		}
		defer input.close()
		path, opts.Stdin = input.path, input.first
		subset, err = a.topNodesOf(ctx, path, opts, top)
		if err != nil {
			return nil, err
		}
		opts.Stdin = input.second
	}
	if byDegree && subset == nil {
		run.Top = top
	}
	file, err := a.openEdges(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	engine := pipeline.New(pipeline.OptionsOf(file.cfg, subset))
	summary, err := offline.Run(ctx, engine, file, run)
	if err != nil {
		return nil, err
	}
	file.Close()
	if byDegree && !summary.OwnSubset {
		a.log.Info(fmt.Sprintf("no subset was given, so taking the %d nodes of highest degree", summary.Stats.Tracked+summary.Stats.Unseen),
			"to_choose", config.Prefix+"SUBSET_FILE or "+config.Prefix+"TRACK_MATCH")
	}
	summary.Log(a.log, a.cfg.Method, a.cfg.EdgeTTL)
	return engine, nil
}

func (a *app) topNodesOf(ctx context.Context, path string, opts edgefile.Options, n int) ([]string, error) {
	file, err := edgefile.Open(ctx, path, a.cfg, opts)
	if err != nil {
		return nil, blameFlags(err)
	}
	defer file.Close()
	cfg := *a.cfg
	cfg.Directed = file.Directed()
	return offline.TopNodes(ctx, cfg, file, n)
}

// readSubset returns nil where no subset file is set.
func (a *app) readSubset(ctx context.Context) ([]string, error) {
	if a.cfg.SubsetFile == "" {
		return nil, nil
	}
	ids, err := edgefile.ReadIDs(ctx, a.cfg.SubsetFile)
	if err == nil && len(ids) == 0 {
		err = fmt.Errorf("%s holds no id", a.cfg.SubsetFile)
	}
	if err != nil {
		return nil, fmt.Errorf("%sSUBSET_FILE: %w", config.Prefix, err)
	}
	return ids, nil
}
