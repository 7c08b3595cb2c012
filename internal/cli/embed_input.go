package cli

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"example.com/treeline/config"
	"example.com/treeline/internal/compute/memlimit"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/offline"
	"example.com/treeline/pipeline"
	"example.com/treeline/space"
)

// embedFile runs a file through a new engine.
func (a *app) embedFile(ctx context.Context, path string, f embedFlags) (*pipeline.Engine, error) {
	f.file.UsesTimes = false // only EDGE_TTL and deletes make the vectors depend on them
	input, err := a.openInput(ctx, path, *f.file)
	if err != nil {
		return nil, err
	}
	defer input.file.Close()
	engine := pipeline.New(input.options)
	if input.space != nil {
		engine.PinSpace()
		if err := engine.SetSpace(input.space.WithBasis(nil)); err != nil {
			return nil, err
		}
	}
	summary, err := offline.Run(ctx, engine, input.file, offline.Options{Initial: f.initial, Window: f.window, CheckSize: input.checkSize})
	if err != nil {
		return nil, err
	}
	input.file.Close()
	if summary.Stats.Edges+summary.Stats.Described == 0 {
		return nil, fmt.Errorf("%s leaves no edges: each is a self-loop, deleted or expired", input.file.Name())
	}
	if summary.Stats.Described == 0 && a.cfg.AttributeDim > 0 {
		a.log.Warn("no node has attributes, so their block is all zeros: --nodes names a file of them")
	}
	if lost := summary.Stats.SpaceLost; lost != nil {
		return nil, fmt.Errorf("%sSPACE_FILE does not fit this graph: %w", config.Prefix, lost)
	}
	summary.Log(a.log, a.cfg.Method, a.cfg.EdgeTTL)
	return engine, nil
}

// input is an open file of edges, with what an engine needs for it.
type input struct {
	file    *edgeFile
	options pipeline.Options
	space   *space.Space // of SPACE_FILE, or nil
	memory  memlimit.Limit
}

func (in *input) checkSize(size pipeline.Size) error {
	if err := in.memory.Check(pipeline.EstimateMemory(in.options, size)); err != nil {
		return fmt.Errorf("%w. Track fewer nodes, or lower %[2]sLANDMARK_MEMORY or %[2]sDIM", err, config.Prefix)
	}
	return nil
}

func (a *app) openInput(ctx context.Context, path string, opts edgefile.Options) (*input, error) {
	subset, err := a.readSubset(ctx)
	if err != nil {
		return nil, err
	}
	var saved *space.Space
	if a.cfg.SpaceFile != "" {
		saved, err = space.ReadFile(a.cfg.SpaceFile)
		if err != nil {
			return nil, usagef("%sSPACE_FILE: %w", config.Prefix, err)
		}
	}
	file, err := a.openEdges(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	if export := file.Export(); subset == nil && export != nil && gjson.GetBytes(export.Service, "listed").IsArray() {
		subset = []string{} // the export's track records name it
	}
	if len(subset) > 0 && len(a.cfg.TrackMatch) == 0 && file.Export() == nil {
		file.subset = map[string]bool{}
		for _, id := range subset {
			file.subset[id] = true
		}
	}
	cfg := file.cfg
	file.edgesOnly = cfg.AttributeDim == 0
	if saved != nil {
		cfg = pipeline.Keeping(cfg, saved.Settings)
		file.cfg.LogGain(a.log, cfg)
	}
	in := &input{file, pipeline.OptionsOf(cfg, subset), saved, memlimit.Find()}
	in.memory.Enforce()
	if !a.cfg.IsSet("LANDMARK_MEMORY") {
		in.options.LandmarkMemory = in.memory.LandmarkShare(in.options.LandmarkMemory)
	}
	in.options.Lists.Length, in.options.Targets = 0, false
	if saved == nil {
		return in, nil
	}
	if err := saved.Check(in.options.SpaceSettings()); err != nil {
		file.Close()
		return nil, usagef("%sSPACE_FILE does not fit the settings: %w", config.Prefix, err)
	}
	return in, nil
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
