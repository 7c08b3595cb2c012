package demo

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"example.com/treeline/attribute"
	"example.com/treeline/event"
)

// Each species is a community, and its name starts the ids of those who began in it.
var species = []string{"birch", "cedar", "elm", "larch", "maple", "oak", "pine", "spruce"}

const (
	groveSize  = 120
	linksMade  = 8    // by each node, on average
	choices    = 4    // a node links to the nearest of this many in its grove
	strayShare = 0.04 // of the links, which lead anywhere
	churn      = 1    // links replaced in a tick

	departEvery = 40 // ticks between one traveller's start and the next's
	stepEvery   = 4  // ticks between the moves of a traveller's links
	mostAway    = 16 // after that many, the one who left first goes home
)

// Forest is an endless, seeded graph of communities. Links come and go within them, and every few seconds a node
// sets out for another: it moves its links over one at a time.
type Forest struct {
	directed   bool
	random     *rand.Rand
	trees      []*tree
	travellers []*tree // on their way, the earliest first
	away       []*tree // from home, likewise
	ticks      int
	events     []event.Event
}

type tree struct {
	id          string
	home, grove int
	spot        complex128 // in its grove, which gives that a shape
	links       []*tree
	leaving     []*tree // the links that it has yet to move
}

// NewForest returns the same forest every time. For a directed graph, it gives each link both ways.
func NewForest(directed bool) *Forest {
	f := &Forest{directed: directed, random: rand.New(rand.NewPCG(1, 2))}
	for grove, name := range species {
		for n := range groveSize {
			spot := cmplx.Rect(math.Sqrt(f.random.Float64()), 2*math.Pi*f.random.Float64())
			f.trees = append(f.trees, &tree{id: fmt.Sprintf("%s-%03d", name, n+1), home: grove, grove: grove, spot: spot})
		}
	}
	return f
}

// Begin sends the whole graph as it stands at the start.
func (f *Forest) Begin(send func([]event.Event) error) ([]string, error) {
	for _, t := range f.trees {
		for range linksMade {
			f.link(t)
		}
	}
	for _, t := range f.trees {
		f.describe(t)
	}
	return nil, send(f.events)
}

// Next watches the traveller who set out first.
func (f *Forest) Next() (events []event.Event, watch string, more bool) {
	f.events = nil
	for range churn {
		f.replaceLink()
	}
	if f.ticks%departEvery == 0 {
		f.depart()
	}
	if f.ticks%stepEvery == 0 {
		f.travel()
	}
	if f.ticks++; len(f.travellers) > 0 {
		watch = f.travellers[0].id
	}
	return f.events, watch, true
}

func (f *Forest) anyTree() *tree { return f.trees[f.random.IntN(len(f.trees))] }

// replaceLink takes a link from the richer of two nodes and gives one to the poorer, so that degrees stay even.
func (f *Forest) replaceLink() {
	rich, poor := f.anyTree(), f.anyTree()
	if len(rich.links) < len(poor.links) {
		rich, poor = poor, rich
	}
	if other := rich.links[f.random.IntN(len(rich.links))]; len(rich.links) > linksMade && len(other.links) > linksMade {
		f.unlink(rich, other)
		f.link(poor)
	}
}

func (f *Forest) depart() {
	var t *tree
	if len(f.away) >= mostAway {
		t, f.away = f.away[0], f.away[1:]
		t.grove = t.home
	} else {
		for t = f.anyTree(); t.grove != t.home || len(t.leaving) > 0; {
			t = f.anyTree()
		}
		t.grove, f.away = (t.home+1+f.random.IntN(len(species)-1))%len(species), append(f.away, t)
	}
	t.leaving, f.travellers = slices.Clone(t.links), append(f.travellers, t)
}

func (f *Forest) travel() {
	f.travellers = slices.DeleteFunc(f.travellers, func(t *tree) bool { return len(t.leaving) == 0 })
	for _, t := range f.travellers {
		old := t.leaving[0]
		if t.leaving = t.leaving[1:]; !slices.Contains(t.links, old) {
			continue
		}
		if len(old.links) <= linksMade {
			f.link(old)
		} else {
			f.link(t)
		}
		f.unlink(t, old)
	}
}

func (f *Forest) link(t *tree) {
	var best *tree
	stray := f.random.Float64() < strayShare
	for seen := 0; seen < choices; {
		other := f.anyTree()
		if other == t || other.grove != t.grove && !stray || slices.Contains(t.links, other) {
			continue
		}
		if seen++; best == nil || cmplx.Abs(other.spot-t.spot) < cmplx.Abs(best.spot-t.spot) {
			best = other
		}
	}
	t.links, best.links = append(t.links, best), append(best.links, t)
	f.emit(event.Insert, t, best)
}

func (f *Forest) unlink(a, b *tree) {
	a.links = slices.DeleteFunc(a.links, func(t *tree) bool { return t == b })
	b.links = slices.DeleteFunc(b.links, func(t *tree) bool { return t == a })
	f.emit(event.Delete, a, b)
}

func (f *Forest) emit(op event.Op, a, b *tree) {
	f.events = append(f.events, event.Event{Op: op, Src: a.id, Dst: b.id, Weight: 1})
	if f.directed {
		f.events = append(f.events, event.Event{Op: op, Src: b.id, Dst: a.id, Weight: 1})
	}
}

// describe gives a tree attributes, of which its species and its height say where it began.
func (f *Forest) describe(t *tree) {
	object := fmt.Sprintf(`{"species":%q,"height":%.1f,"evergreen":%t,"bark":%q}`, species[t.home], 12+3*float64(t.home)+6*real(t.spot),
		slices.Contains([]string{"cedar", "pine", "spruce"}, species[t.home]), map[bool]string{true: "rough", false: "smooth"}[imag(t.spot) > 0])
	set, _ := attribute.Parse(object) // it is within the limits
	f.events = append(f.events, event.Describing(t.id, set, 0))
}
