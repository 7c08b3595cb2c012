package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/files/edgefile"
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
	w := &windower{ctx: ctx, left: cmp.Or(f.initial, f.window, math.MaxInt), size: cmp.Or(f.window, math.MaxInt)}
	if subset == nil && len(a.cfg.TrackMatch) == 0 && a.cfg.Method != config.MethodNRP {
		w.top = min(topNodes, a.cfg.MaxTracked)
	}
	opts := *f.file
	if w.top > 0 && w.left != math.MaxInt {
		input, err := a.readableTwice(path)
		if err != nil {
			return nil, err
		}
		defer input.close()
		path, opts.Stdin = input.path, input.first
		if subset, err = rehearse(ctx, path, opts, *a.cfg, w.top); err != nil {
			return nil, err
		}
		opts.Stdin = input.second
	}
	file, err := a.openEdges(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	w.engine, w.named = pipeline.New(file.cfg, pipeline.Options{Subset: subset}), subset != nil
	if err := w.run(file.Reader); err != nil {
		return nil, err
	}
	file.Close()
	if w.top > 0 {
		a.log.Info(fmt.Sprintf("no subset was given, so taking the %d nodes of highest degree", w.stats.Tracked+w.stats.Unseen),
			"to_choose", config.Prefix+"SUBSET_FILE or "+config.Prefix+"TRACK_MATCH")
	}
	w.report(a.log, file.cfg)
	return w.engine, nil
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

// rehearse finds the nodes that the file would track as one window, so that windows do not change the subset.
// It finds none in an export that has its own.
func rehearse(ctx context.Context, path string, opts edgefile.Options, cfg config.Config, top int) (ids []string, err error) {
	cfg.Dim, cfg.Leaves, cfg.RMax, cfg.RecommendK = 1, 1, 0.1, 0 // these vectors are of no use, so make them cheap
	file, err := edgefile.Open(ctx, path, &cfg, opts)
	if err != nil {
		return nil, blameFlags(err)
	}
	defer file.Close()
	cfg.Directed = file.Directed()
	w := &windower{ctx: ctx, engine: pipeline.New(&cfg, pipeline.Options{}), left: math.MaxInt, top: top}
	if err := w.run(file); err != nil || w.top == 0 {
		return nil, err
	}
	for id := range w.engine.Vectors() {
		ids = append(ids, id)
	}
	return ids, nil
}

// windower cuts a stream of events into windows, and times them.
type windower struct {
	ctx    context.Context
	engine *pipeline.Engine
	left   int  // events until the open window closes
	size   int  // of the later windows
	top    int  // if not 0, the subset is this many nodes of highest degree
	named  bool // and the engine has been told them already

	events, staged, windows int
	timed                   bool // some event had a time
	first, later            time.Duration
	stats                   pipeline.Stats
}

func (w *windower) run(file *edgefile.Reader) error {
	err := file.Each(func(batch []event.Event) error {
		if file.Export() != nil && slices.ContainsFunc(batch, func(e event.Event) bool { return e.Op == event.Track }) {
			w.top = 0 // an export has its own subset
		}
		w.timed = w.timed || batch[0].Time != 0
		for len(batch) > 0 {
			n, start := min(w.left, len(batch)), time.Now()
			w.engine.Apply(batch[:n])
			w.spent(start)
			batch, w.left, w.staged = batch[n:], w.left-n, w.staged+n
			if w.left == 0 {
				if err := w.step(); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil || w.staged == 0 && w.windows > 0 {
		return err
	}
	return w.step()
}

// step closes a window. An interrupt does not wait for it, since the engine is thrown away.
func (w *windower) step() error {
	start, done := time.Now(), make(chan pipeline.Stats, 1)
	go func() {
		if w.windows == 0 && w.top > 0 && !w.named {
			w.engine.TrackTop(w.top)
		}
		done <- w.engine.Step().Stats
	}()
	select {
	case <-w.ctx.Done():
		return w.ctx.Err()
	case w.stats = <-done:
	}
	w.spent(start)
	w.events, w.staged, w.left, w.windows = w.events+w.staged, 0, w.size, w.windows+1
	return nil
}

func (w *windower) spent(since time.Time) {
	if w.windows == 0 {
		w.first += time.Since(since)
	} else {
		w.later += time.Since(since)
	}
}

func (w *windower) report(log *slog.Logger, cfg *config.Config) {
	s := w.stats
	log.Info("embedded", "events", w.events, "nodes", s.Nodes, "edges", s.Edges, "self_loops", s.SelfLoops, "tracked", s.Tracked,
		"method", cfg.Method, "kernel", kernel.Name(), "first_window", w.first.Round(time.Microsecond))
	if later := w.windows - 1; later > 0 {
		log.Info("later windows", "count", later, "mean", (w.later / time.Duration(later)).Round(time.Microsecond))
	}
	for _, stage := range s.Stages {
		log.Debug("last window", "stage", stage.Name, "took", stage.Took)
	}
	if s.Edges == 0 {
		log.Warn("the graph has no edges")
	}
	if s.Unseen > 0 {
		log.Warn("some tracked ids have no edge, and so no vector", "count", s.Unseen)
	}
	if s.OverLimit > 0 {
		log.Warn("some nodes are past "+config.Prefix+"MAX_TRACKED, and have no vector", "count", s.OverLimit)
	}
	if cfg.EdgeTTL > 0 && !w.timed {
		log.Warn("the file has no times, so " + config.Prefix + "EDGE_TTL expired nothing: --time names the column")
	}
}
