// Package offline runs the service's engine on a file of events, with no servers.
package offline

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/pipeline"
)

// Source gives events in order, in batches that are not empty. An edgefile.Reader is one.
type Source interface {
	Each(use func([]event.Event) error) error
}

// Options say how the events are cut into windows. By default they are one window.
type Options struct {
	Initial int // events in the first window; by default Window
	Window  int // events in each later one; by default all that are left
	// CheckSize, if set, is asked before the engine spends memory on a graph. Its error ends the run.
	CheckSize func(pipeline.Size) error
}

// Summary describes a finished run.
type Summary struct {
	Events, Windows int
	Timed           bool           // some event had a time
	First, Later    time.Duration  // the engine's time for the first window, and for all the others
	Stats           pipeline.Stats // after the last window
}

// Run applies all of the source's events to the engine, and leaves its vectors ready to be computed.
// After an error the engine must not be used: an interrupt
// does not wait for the window in progress.
func Run(ctx context.Context, engine *pipeline.Engine, source Source, opts Options) (Summary, error) {
	r := &runner{engine: engine, opts: opts, left: cmp.Or(opts.Initial, opts.Window, math.MaxInt)}
	err := source.Each(func(batch []event.Event) error { return r.apply(ctx, batch) })
	if err == nil && (r.pending > 0 || r.summary.Windows == 0) {
		err = r.closeWindow(ctx)
	}
	// Only the last window's vectors are read, so their sums are renewed only now.
	for err == nil && engine.Sweep(pipeline.Exact) != nil {
		err = ctx.Err()
	}
	return r.summary, err
}

type runner struct {
	engine  *pipeline.Engine
	opts    Options
	pending int // events in the open window
	left    int // events until it closes
	summary Summary
}

func (r *runner) apply(ctx context.Context, batch []event.Event) error {
	r.summary.Timed = r.summary.Timed || batch[0].Time != 0 || batch[len(batch)-1].Time != 0
	for len(batch) > 0 {
		n := min(r.left, len(batch))
		start := time.Now()
		r.engine.Apply(batch[:n])
		r.addTime(start)
		batch = batch[n:]
		r.left -= n
		r.pending += n
		if r.left > 0 {
			continue
		}
		if err := r.closeWindow(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) closeWindow(ctx context.Context) error {
	start := time.Now()
	if r.opts.CheckSize != nil {
		if err := r.opts.CheckSize(r.engine.Size()); err != nil {
			return err
		}
	}
	done := make(chan pipeline.Stats, 1)
	go func() {
		update := r.engine.Step()
		if r.summary.Windows > 0 { // nobody reads these, but a service would compute them, and the times are to tell that
			update.View.Vectors(append(update.Due, update.Moved...), true)
		}
		done <- update.Stats
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case r.summary.Stats = <-done:
	}
	r.addTime(start)
	r.summary.Events += r.pending
	r.summary.Windows++
	r.pending, r.left = 0, cmp.Or(r.opts.Window, math.MaxInt)
	return nil
}

func (r *runner) addTime(since time.Time) {
	if r.summary.Windows == 0 {
		r.summary.First += time.Since(since)
	} else {
		r.summary.Later += time.Since(since)
	}
}

// Log says what the run did, and warns of what the user may not expect.
func (s Summary) Log(log *slog.Logger, method config.Method, edgeTTL time.Duration) {
	stats := s.Stats
	log.Info("embedded", "events", s.Events, "nodes", stats.Nodes, "edges", stats.Edges, "self_loops", stats.SelfLoops, "tracked", stats.Tracked,
		"landmarks", stats.Landmarks, "method", method, "kernel", kernel.Name(), "first_window", s.First.Round(time.Microsecond))
	if later := s.Windows - 1; later > 0 {
		log.Info("later windows", "count", later, "mean", (s.Later / time.Duration(later)).Round(time.Microsecond))
	}
	for _, stage := range stats.Stages {
		log.Debug("last window", "stage", stage.Name, "took", stage.Took)
	}
	if stats.BothWays {
		log.Info("edges only run from one kind of node to another, so walks go both ways")
	}
	for _, unused := range stats.UnusedTrackPatterns {
		log.Warn("a pattern of "+config.Prefix+"TRACK_MATCH fits no node", "pattern", unused)
	}
	if stats.Unseen > 0 {
		log.Warn("some tracked ids have no edge, and so no vector", "count", stats.Unseen)
	}
	if stats.OverLimit > 0 {
		log.Warn("some nodes are past "+config.Prefix+"MAX_TRACKED, and have no vector", "count", stats.OverLimit)
	}
	if edgeTTL > 0 && !s.Timed {
		log.Warn("the file has no times, so " + config.Prefix + "EDGE_TTL expired nothing: --time names the column")
	}
}
