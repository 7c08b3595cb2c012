package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/offline/eval"
)

// evalFile reads all that the flags name, and measures.
func (a *app) evalFile(ctx context.Context, path string, f *evalFlags) (*eval.Report, error) {
	options := &f.options
	if err := a.readQuestions(ctx, f); err != nil {
		return nil, err
	}
	stream, directed, err := a.readStream(ctx, path, *f.file)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if f.heldOut != "" {
		opts := *f.file
		opts.More, opts.Nodes = nil, ""
		if options.Held, _, err = a.readStream(ctx, f.heldOut, opts); err != nil {
			return nil, fmt.Errorf("--held-out: %w", err)
		}
		defer options.Held.Close()
	}
	if options.Tree, err = a.settingsOf(config.MethodTree, directed); err != nil {
		return nil, err
	}
	if options.NRP, err = a.settingsOf(config.MethodNRP, directed); err != nil {
		return nil, err
	}
	options.Top, options.K = evalNodes, cmp.Or(options.K, a.cfg.RecommendK, config.Default().RecommendK)
	switch {
	case f.given():
		options.Hold = eval.HoldGiven
	case f.hold != "":
		options.Hold = eval.Hold(f.hold)
	case stream.Timed():
		options.Hold = eval.HoldLatest
	default:
		options.Hold = eval.HoldRandom
	}
	if f.replays() {
		f.schedule.Method, options.Replay = a.cfg.Method, &f.schedule
	}
	return eval.Run(stream, *options)
}

func (a *app) readStream(ctx context.Context, path string, opts edgefile.Options) (stream *eval.Stream, directed bool, err error) {
	opts.DatesChanges = true
	file, err := a.openEdges(ctx, path, opts)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	scratch, err := tempFile()
	if err != nil {
		return nil, false, err
	}
	stream = eval.NewStream(scratch)
	if err := file.Each(stream.Add); err != nil {
		stream.Close()
		return nil, false, err
	}
	return stream, file.cfg.Directed, nil
}

// settingsOf returns the user's settings under either method. ALPHA is taken to be meant for the one they chose.
func (a *app) settingsOf(method config.Method, directed bool) (*config.Config, error) {
	environ := map[string]string{}
	maps.Copy(environ, a.environ)
	environ[config.Prefix+"METHOD"], environ[config.Prefix+"DIRECTED"] = string(method), fmt.Sprint(directed)
	if method != a.cfg.Method {
		delete(environ, config.Prefix+"ALPHA")
	}
	cfg, err := config.Load(environ)
	if err != nil {
		return nil, usageError{err}
	}
	return cfg, nil
}

// readQuestions reads every input but the edges.
func (a *app) readQuestions(ctx context.Context, f *evalFlags) (err error) {
	options := &f.options
	if options.Subset, err = a.readSubset(ctx); err != nil {
		return err
	}
	if f.pairs != "" {
		if options.Pairs, err = a.readPairs(ctx, f.pairs, f.pairsColumn); err != nil {
			return fmt.Errorf("--pairs takes two ids, and 1 or 0 in the column that --pairs-column names: %w", err)
		}
	}
	if f.labels != "" {
		if options.Labels, err = edgefile.ReadLabels(ctx, f.labels); err != nil {
			return fmt.Errorf("--labels: %w", err)
		}
	}
	if f.vectors != "" {
		if options.Vectors, err = eval.ReadVectors(f.vectors); err != nil {
			return fmt.Errorf("--vectors: %w", err)
		}
	}
	if f.targets != "" {
		if options.Targets, err = eval.ReadVectors(f.targets); err != nil {
			return fmt.Errorf("--targets: %w", err)
		}
		if x, y := eval.Dim(options.Vectors), eval.Dim(options.Targets); x != y {
			return fmt.Errorf("the vectors have %d values each, and the targets %d", x, y)
		}
	}
	return nil
}

// readPairs reads the rows as events whose op is 1 or 0, so that they may come in any form that edges do.
func (a *app) readPairs(ctx context.Context, path, column string) (pairs []eval.Pair, err error) {
	cfg := *a.cfg
	cfg.InsertWords, cfg.DeleteWords, cfg.EdgeTTL = []string{"1", "1.0", "true"}, []string{"0", "0.0", "false"}, 0
	cfg.Where, cfg.RowKey = "", ""
	settings := edgefile.SettingsOf(&cfg)
	settings.IsSet = nil // the fields of the edges' file need not be in this one
	reader, err := edgefile.Open(ctx, path, settings, edgefile.Options{Op: column, NeedOp: true, Weight: "none", Time: "none", Stdin: a.stdin})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	err = reader.Each(func(batch []event.Event) error {
		for _, e := range batch {
			pairs = append(pairs, eval.Pair{Src: strings.Clone(e.Src), Dst: strings.Clone(e.Dst), IsEdge: e.Op == event.Insert})
		}
		return nil
	})
	if err == nil && !slices.ContainsFunc(pairs, func(pair eval.Pair) bool { return pair.IsEdge }) {
		err = fmt.Errorf("%s has no row with a 1", path)
	}
	return pairs, err
}

// evalNodes is how many nodes eval asks about when it is given no subset.
const evalNodes = 3000
