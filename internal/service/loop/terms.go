package loop

import (
	"slices"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/pipeline"
)

// finishWithin bounds the wait for the last window to be published.
const finishWithin = 5 * time.Second

// Role is what a member publishes. A standby's is zero.
type Role struct {
	Shards []shard.Shard // as the group has assigned them, in order
	Claims []Claim       // of those that have a running term
}

// Claim is a term for the loop to feed.
type Claim struct {
	Term Term
	Ends consumer.Offsets // of the topics, taken behind the fence, so that nothing published lies past them
}

// Term is what the loop uses of a [publish.Term]. No method waits for a server.
type Term interface {
	Shard() shard.Shard
	Inherited() publish.Inherited
	Begin(source publish.Source, space, origin string, window publish.Window)
	Submit(publish.Window)
	SubmitLists([]pipeline.List)
	Behind() bool
	Busy() bool
}

// feed is the loop's view of a claim.
type feed struct {
	Claim
	begun bool // the term has had its first window
}

func (l *loop) assume(role Role) {
	old := l.feeds
	l.feeds = nil
	for _, claim := range role.Claims {
		f := &feed{Claim: claim}
		if i := slices.IndexFunc(old, func(f *feed) bool { return f.Term == claim.Term }); i >= 0 {
			f = old[i]
		}
		l.feeds = append(l.feeds, f)
	}
}

// begunTerms yields the terms that take windows.
func (l *loop) begunTerms(yield func(Term) bool) {
	for _, f := range l.feeds {
		if f.begun && !yield(f.Term) {
			return
		}
	}
}

func (l *loop) anyTerm(is func(Term) bool) bool {
	return slices.ContainsFunc(l.feeds, func(f *feed) bool { return f.begun && is(f.Term) })
}

func (l *loop) isPublishing() bool { return l.anyTerm(func(Term) bool { return true }) }

func (l *loop) awaitsWindow(f *feed) bool { return !f.begun }

// beginTerms gives each new term its first window, once the vectors reflect all that its predecessors can have published.
func (l *loop) beginTerms() {
	if l.window.isOpen() || l.covered.offsets == nil {
		return
	}
	for _, f := range l.feeds {
		if f.begun || !l.covered.offsets.Reaches(f.Ends) {
			continue
		}
		inherited := f.Term.Inherited()
		space := l.options.ChooseSpace(inherited)
		f.Term.Begin(l.engine, space, l.options.Origin, l.publication(&pipeline.Update{Stats: l.stats}, l.options.Named, time.Time{}))
		f.begun = true
		l.engine.Relist(false)
		l.listsDue = l.options.Lists
		l.options.Log.Info("publishing every vector", "same_space", space == inherited.SpaceID,
			"nodes", l.stats.Nodes, "edges", l.stats.Edges, "tracked", l.stats.Tracked)
	}
}

func (l *loop) submit(update *pipeline.Update, tracked map[string]bool, oldest time.Time) {
	if !l.isPublishing() {
		return
	}
	window := l.publication(update, tracked, oldest)
	for term := range l.begunTerms {
		term.Submit(window)
	}
	l.listsDue = l.options.Lists
}

// publication describes the graph that the vectors reflect, which under NRP is not yet the newest.
func (l *loop) publication(update *pipeline.Update, tracked map[string]bool, oldest time.Time) publish.Window {
	reflected, graph := *update, &l.covered.stats
	reflected.Stats.Nodes, reflected.Stats.Edges, reflected.Stats.EventTime = graph.Nodes, graph.Edges, graph.EventTime
	offsets, control := l.covered.offsets.Clone(), l.options.ControlTopic
	if (consumer.Offsets{}).Reaches(consumer.Offsets{control: offsets[control]}) {
		delete(offsets, control) // a deployment that uses no commands shows only its input topics
	}
	return publish.Window{Update: &reflected, Offsets: offsets, Tracked: tracked, Oldest: oldest}
}

func (l *loop) awaitPublication() {
	timeout := time.After(finishWithin)
	for l.anyTerm(Term.Behind) {
		select {
		case <-l.options.Progress:
		case role := <-l.options.Roles:
			l.assume(role)
		case <-timeout:
			l.options.Log.Warn("the last window is not published; the next leader will do it")
			return
		}
	}
}
