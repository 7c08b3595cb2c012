package demo

import (
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

const (
	// The last part of a file is streamed, over this many ticks: one event in liveShare, and at most mostLive.
	liveTicks, liveShare, mostLive = 200, 5, 20000
)

// Replay feeds the events of a file. Most wait for the service as a backlog, and the last arrive while it runs.
type Replay struct {
	Config *config.Config
	// Each yields the events. A batch need stay valid only while it is used.
	Each func(use func([]event.Event) error) error

	live    []event.Event
	perTick int
}

// Begin reads all of the file.
func (r *Replay) Begin(send func([]event.Event) error) (subset []string, err error) {
	count := 0
	sendAllBut := func(keep int) error {
		due := max(len(r.live)-keep, 0)
		err := send(r.live[:due])
		r.live = slices.Delete(r.live, 0, due)
		return err
	}
	err = r.Each(func(batch []event.Event) error {
		for _, e := range batch {
			switch e.Src, e.Dst = strings.Clone(e.Src), strings.Clone(e.Dst); e.Op {
			case event.Track:
				subset = append(subset, e.Src)
			case event.Insert, event.Delete, event.Undo, event.DeleteNode, event.SetNode:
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
	if err != nil || r.Config.SubsetFile != "" {
		return nil, err
	}
	return subset, nil
}

// Next names no node to watch.
func (r *Replay) Next() (events []event.Event, watch string, more bool) {
	n := min(r.perTick, len(r.live))
	events, r.live = r.live[:n], r.live[n:]
	return events, "", len(r.live) > 0
}
