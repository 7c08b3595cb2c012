package demo

import (
	"log/slog"
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/pipeline"
)

const (
	// The last part of a file is streamed, over this many ticks: one event in liveShare, and at most mostLive.
	liveTicks, liveShare, mostLive = 200, 5, 20000
)

// Replay feeds the events of a file. Most wait for the service as a backlog, and the last arrive while it runs.
type Replay struct {
	Config *config.Config
	Log    *slog.Logger
	// Each yields the events. A batch need stay valid only while it is used.
	Each func(use func([]event.Event) error) error
	// Top is how many nodes of highest degree to track, if neither the settings nor the events name any.
	Top int

	live    []event.Event
	perTick int
}

// Begin reads all of the file.
func (r *Replay) Begin(send func([]event.Event) error) (subset []string, err error) {
	ranking := r.newRanking()
	count := 0
	sendAllBut := func(keep int) error {
		due := max(len(r.live)-keep, 0)
		err := send(r.live[:due])
		r.live = slices.Delete(r.live, 0, due)
		return err
	}
	err = r.Each(func(batch []event.Event) error {
		if ranking != nil {
			ranking.Apply(batch)
		}
		for _, e := range batch {
			switch e.Src, e.Dst = strings.Clone(e.Src), strings.Clone(e.Dst); e.Op {
			case event.Track:
				subset = append(subset, e.Src)
			case event.Insert, event.Delete:
				r.live, count = append(r.live, e), count+1
			}
		}
		if len(r.live) < 2*mostLive {
			return nil
		}
		return sendAllBut(mostLive)
	})
	if err == nil {
		err = sendAllBut(min(count/liveShare, mostLive))
	}
	r.perTick = (len(r.live) + liveTicks - 1) / liveTicks
	switch {
	case err != nil || r.Config.SubsetFile != "":
		return nil, err
	case subset == nil && ranking != nil:
		subset = topNodes(ranking, r.Top)
		r.Log.Info("no subset was given, so taking the nodes of highest degree", "count", len(subset))
	}
	return subset, nil
}

// newRanking returns an engine that is good only for degrees, or nil if the settings say what to track.
func (r *Replay) newRanking() *pipeline.Engine {
	cfg := *r.Config
	if cfg.SubsetFile != "" || len(cfg.TrackMatch) > 0 || cfg.Method == config.MethodNRP {
		return nil
	}
	cfg.Dim, cfg.Leaves, cfg.RMax, cfg.RecommendK = 1, 1, 0.1, 0
	return pipeline.New(pipeline.OptionsOf(&cfg, nil))
}

func topNodes(engine *pipeline.Engine, n int) []string {
	engine.TrackTop(n)
	ids := []string{}
	for _, vector := range engine.Step().Vectors {
		ids = append(ids, strings.Clone(vector.ID))
	}
	return ids
}

// Next names no node to watch.
func (r *Replay) Next() (events []event.Event, watch string, more bool) {
	n := min(r.perTick, len(r.live))
	events, r.live = r.live[:n], r.live[n:]
	return events, "", len(r.live) > 0
}
