package eval

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/pipeline"
)

// holdOut returns the training events, and a graph of the held-out edges. That graph may repeat training edges.
// Where those come after the training events, later has their inserts.
func holdOut(stream *Stream, options *Options) (training, later iter.Seq[event.Event], held *graph.Graph) {
	cfg, isHeld := *options.Tree, func(int, event.Event) bool { return false }
	switch options.Hold {
	case HoldRandom:
		isHeld = func(_ int, e event.Event) bool { return edgeHash(e, cfg.Directed, options.Seed) < options.Share }
	case HoldLatest:
		cut := holdOutStart(stream, options.Share)
		isHeld = func(position int, e event.Event) bool { return eventOrder{e.Time, position}.compare(cut) >= 0 }
	case HoldLast:
		last := lastLinks(stream)
		isHeld = func(position int, e event.Event) bool {
			return e.Op == event.Insert && last[e.Src] == eventOrder{e.Time, position}
		}
	}
	// Edges expire by the newest time of the whole stream, so the other part's events stay as ticks of the clock.
	ticks := options.Hold == HoldRandom && cfg.EdgeTTL > 0
	// An event that removes many edges has some on either side of a random split.
	onBothSides := func(e event.Event) bool {
		return options.Hold == HoldRandom && (e.Op == event.DeleteNode || e.Op == event.Truncate)
	}
	training = stream.filter(func(position int, e event.Event) bool { return !isHeld(position, e) || onBothSides(e) }, ticks)
	if options.Hold == HoldRandom {
		return training, nil, graphOf(&cfg, stream.filter(func(position int, e event.Event) bool { return isHeld(position, e) || onBothSides(e) }, ticks))
	}
	cfg.EdgeTTL = 0 // a link that was made counts, though it did not last
	later = cmp.Or(options.Held, stream).filter(func(position int, e event.Event) bool {
		return e.Op == event.Insert && (options.Held != nil || isHeld(position, e))
	}, false)
	return training, later, graphOf(&cfg, later)
}

// lastLinks finds the last insert of each source that has several.
func lastLinks(stream *Stream) map[string]eventOrder {
	last, several := map[string]eventOrder{}, map[string]bool{}
	for position, e := range stream.all() {
		if !isLink(e) {
			continue
		}
		old, found := last[e.Src]
		if !found || old.time <= e.Time {
			last[e.Src] = eventOrder{e.Time, position}
		}
		several[e.Src] = found
	}
	for src := range last {
		if !several[src] {
			last[src] = eventOrder{position: -1}
		}
	}
	return last
}

// edgeHash gives an edge a number in [0, 1) that depends on its ends and the seed alone, so that all its events fall on one side of the split.
func edgeHash(e event.Event, directed bool, seed uint64) float64 {
	ends := [2]uint64{xxhash.Sum64String(e.Src), xxhash.Sum64String(e.Dst)}
	if !directed {
		slices.Sort(ends[:])
	}
	key := make([]byte, 0, 24)
	for _, word := range []uint64{ends[0], ends[1], seed} {
		key = binary.LittleEndian.AppendUint64(key, word)
	}
	return float64(xxhash.Sum64(key)>>11) / (1 << 53)
}

// eventOrder orders events by time, and those of one time as they stand in the file.
type eventOrder struct {
	time     int64
	position int
}

func (m eventOrder) compare(other eventOrder) int {
	return cmp.Or(cmp.Compare(m.time, other.time), cmp.Compare(m.position, other.position))
}

// holdOutStart returns the eventOrder from which on a share of the events lie. A long stream is sampled.
func holdOutStart(stream *Stream, share float64) eventOrder {
	const maxSamples = 1 << 20
	var sample []eventOrder
	for position, e := range stream.all() {
		if position%(stream.count/maxSamples+1) == 0 {
			sample = append(sample, eventOrder{e.Time, position})
		}
	}
	slices.SortFunc(sample, eventOrder.compare)
	if first := len(sample) - int(math.Round(share*float64(len(sample)))); first < len(sample) {
		return sample[first]
	}
	return eventOrder{time: math.MaxInt64}
}

// graphOf returns the graph that events leave. An engine builds it, so that deletes, repeats and expiry mean the same.
func graphOf(cfg *config.Config, events iter.Seq[event.Event]) *graph.Graph {
	engine := newEngine(cfg, nil, 0, false)
	apply(engine, events)
	state := engine.Snapshot()
	g := graph.Restore(graph.Options{Directed: cfg.Directed, KeepTimes: true}, state.Names, state.Edges, nil, 0)
	g.Commit()
	return g
}

// newEngine returns an engine that tracks no more than the subset, and keeps lists of k nodes.
func newEngine(cfg *config.Config, subset []string, k int, repeats bool) *pipeline.Engine {
	own := *cfg
	own.TrackMatch, own.RecommendK, own.RecommendRepeats, own.PublishTargets = nil, k, repeats, false
	options := pipeline.OptionsOf(&own, subset)
	options.Graph.KeepTimes = true
	return pipeline.New(options)
}

// feed applies events, many at a time so that the engine can look their ids up ahead. Wherever their number so far
// closes a window, it yields that.
func feed(engine *pipeline.Engine, events iter.Seq[event.Event], closes func(events int) bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		count, batch := 0, make([]event.Event, 0, 1024)
		for e := range events {
			count, batch = count+1, append(batch, e)
			if closes(count) || len(batch) == cap(batch) {
				engine.Apply(batch)
				batch = batch[:0]
			}
			if closes(count) && !yield(count) {
				return
			}
		}
		engine.Apply(batch)
	}
}

func apply(engine *pipeline.Engine, events iter.Seq[event.Event]) {
	feed(engine, events, func(int) bool { return false })(nil)
}

func hasEdge(g *graph.Graph, src, dst string) bool {
	u, knowsSrc := g.Find(src)
	v, knowsDst := g.Find(dst)
	return knowsSrc && knowsDst && g.Arcs(graph.Out, u).Has(v)
}

// degree is 0 for an id with no edge.
func degree(g *graph.Graph, direction graph.Direction, id string) int {
	if node, found := g.Find(id); found {
		return len(g.Arcs(direction, node).Heads)
	}
	return 0
}
