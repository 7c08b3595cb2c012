package content

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/pattern"
	"example.com/treeline/space"
)

const (
	// A model is fitted again when the edges or the nodes with attributes have grown or shrunk by this factor, or when
	// there have been as many changes as such nodes. Every vector then moves a little.
	refitFactor = 1.5
	// Up to this many nodes, work on all of them takes milliseconds, and is done within the window.
	fewNodes = 2048
	// An index is made anew when the edges have grown by indexFactor, when its recent part has mostRecent nodes, or
	// after any change once indexRest times as long as the last one took has passed.
	indexFactor, mostRecent, indexRest = 1.1, 4096, 100
)

// Options say what a tracker keeps.
type Options struct {
	Dim, StructureDim int          // of the attribute block, which may be 0, and of all before it
	Names             pattern.List // of the attributes that count
	Workers           pool.Pool
	// Jobs, unless it is nil, does long work in the background. Wake is called when some has brought a result.
	Jobs *pool.Jobs
	Wake func()
}

// Stands reports whether a node is to have a vector even without an edge.
func (o *Options) Stands(g *graph.View, node graph.Node) bool {
	if o.Dim > 0 {
		for name := range g.Attributes(node).All {
			if o.Names.Match(name) {
				return true
			}
		}
	}
	return false
}

// Tracker follows one graph's attributes. One goroutine at a time may call it. With no attributes it does nothing.
type Tracker struct {
	Options

	model, anchor *Model // that is in use, and that a pinned space began with
	fitted        *Model // in the background, and not yet in use
	next          *Model // from a space, and likewise
	isFitting     bool
	changes       int // since the model was fitted
	table         *table

	index      *Index
	pending    []graph.Node // whose changes the index lacks
	sinceBuild []graph.Node // whose changes the build in progress lacks
	building   *build
	restEnds   time.Time
}

type build struct {
	index *Index
	took  time.Duration
	done  bool
}

// Follow hears of a commit, and returns the nodes for which an attribute that counts has changed.
func (t *Tracker) Follow(before, g *graph.View, delta *graph.Delta) []graph.Node {
	changed := slices.DeleteFunc(slices.Clone(delta.Redescribed), func(node graph.Node) bool {
		old, now := before.Attributes(node), g.Attributes(node)
		isSame := !slices.Contains(t.Names, "*") && old.Only(t.Names.Match) == now.Only(t.Names.Match)
		if t.index != nil && (!isSame || old == "") {
			t.pending = append(t.pending, node)
		}
		return isSame
	})
	t.changes += len(changed)
	if t.table != nil {
		t.table.renew(g, changed, t.Workers)
	}
	return changed
}

// Renumber follows graph.Compact.
func (t *Tracker) Renumber() {
	t.table, t.index, t.building, t.pending, t.sinceBuild = nil, nil, nil, nil, nil
}

// Offer gives the model, if any, of a space that came from elsewhere. With anchor, later ones are all turned onto it.
func (t *Tracker) Offer(s *space.Space, anchor bool) error {
	if s.Attributes == nil || t.model != nil && bytes.Equal(s.Attributes, t.model.encoded) {
		t.next = nil
		return nil
	}
	model, err := parseModel(s.Attributes, t.StructureDim, t.Dim, t.Names)
	if err == nil && anchor && t.anchor == nil {
		t.anchor = model
	}
	t.next = model
	return err
}

// Window is what a tracker needs to know at the end of one.
type Window struct {
	Graph     *graph.View
	Structure func() Structure
	Space     *space.Space
	Leads     bool // the engine may replace the space's model
	// Early is for a replay that has not reached the time of its space, whose model would give the future away.
	Early             bool
	BothWays, Indexed bool
}

// Refresh returns the space with the model that is in use, and whether that has moved every vector.
func (t *Tracker) Refresh(w Window) (_ *space.Space, movedAll bool) {
	nodes, _ := w.Graph.AttributeSize()
	if w.Indexed && (nodes > 0 || t.index != nil) {
		t.refreshIndex(w, nodes)
	}
	if t.Dim == 0 {
		return w.Space, false
	}
	before := t.model
	if t.next != nil && !w.Early {
		t.model, t.next, t.fitted, t.changes = t.next, nil, nil, 0
	}
	if nodes > 0 && t.fitIsDue(w, nodes) {
		t.fit(w)
	}
	if t.fitted != nil && (w.Leads || t.model == nil) {
		t.model = t.fitted
	}
	if t.fitted = nil; t.model == nil {
		return w.Space, false
	}
	if t.table == nil || t.model != before {
		t.table = newTable(w.Graph, t.model, t.Workers)
	}
	if w.Leads && !bytes.Equal(w.Space.Attributes, t.model.encoded) {
		return w.Space.WithAttributes(t.model.encoded), t.model != before
	}
	return w.Space, t.model != before
}

func differ(a, b int, factor float64) bool { return float64(max(a, b)) > factor*float64(min(a, b)) }

func (t *Tracker) fitIsDue(w Window, nodes int) bool {
	switch m := t.model; {
	case m == nil || m.Space != w.Space.ID:
		return true
	case !w.Leads || t.isFitting || t.fitted != nil:
		return false
	default:
		// A graph that has shrunk may be reloaded, and a model of the larger one serves it well.
		return t.changes >= nodes || float64(nodes) > refitFactor*float64(m.Nodes) || float64(w.Graph.Edges()) > refitFactor*float64(m.Edges)
	}
}

func (t *Tracker) fit(w Window) {
	f := &fitting{t.Options, w.Graph, w.Space.ID, w.Structure(), cmp.Or(t.anchor, t.model)}
	replaces := t.model
	t.changes = 0
	if t.Jobs == nil || replaces == nil || replaces.Space != w.Space.ID || replaces.Nodes <= fewNodes {
		t.model, t.fitted = f.run(), nil
		return
	}
	var model *Model
	f.Workers, t.isFitting = f.Workers.At(pool.Background), true
	t.Jobs.Start(func() { model = f.run() }, func() {
		if t.isFitting = false; t.model == replaces {
			t.fitted = model
		}
		t.Wake()
	})
}

func (t *Tracker) refreshIndex(w Window, nodes int) {
	g, x, changed := w.Graph, t.index, t.pending
	t.pending = nil
	if b := t.building; b != nil {
		if t.sinceBuild = append(t.sinceBuild, changed...); b.done {
			x, changed, t.building, t.sinceBuild = b.index, t.sinceBuild, nil, nil
			t.restEnds = time.Now().Add(indexRest * b.took)
		}
	}
	isOld := x == nil || len(changed)+len(x.recent) > mostRecent || differ(g.Edges(), x.edges, indexFactor)
	isWrong := x == nil || nodes > 2*x.nodes || w.BothWays != (x.sides.stems != nil) // it could not serve meanwhile
	isQuick := nodes <= fewNodes && (isOld || len(changed) > 0)
	switch {
	case nodes == 0:
		t.index, t.building, t.sinceBuild = nil, nil, nil
		return
	case isWrong || isQuick || t.Jobs == nil && isOld:
		t.index, t.building, t.sinceBuild = newIndex(g, t.Names, w.BothWays, t.Workers), nil, nil
		return
	case t.Jobs != nil && t.building == nil && (isOld || len(changed)+len(x.recent) > 0 && time.Now().After(t.restEnds)):
		b, names, workers := new(build), t.Names, t.Workers.At(pool.Background)
		t.building = b
		t.Jobs.Start(func() {
			start := time.Now()
			b.index = newIndex(g, names, w.BothWays, workers)
			b.took = time.Since(start)
		}, func() {
			b.done = true
			t.Wake()
		})
	}
	if t.index = x; len(changed) > 0 {
		t.index = x.with(g, changed[max(0, len(changed)-mostRecent):]) // a build is under way for any others
	}
}

// View returns what vectors and queries are made from, on the graph of the last commit.
func (t *Tracker) View(g *graph.View) *View { return &View{t.index, &t.Options, g, t.table} }
