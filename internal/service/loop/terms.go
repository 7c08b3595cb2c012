package loop

import (
	"encoding"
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
	TakeInheritedLists() []pipeline.List
	Begin(space, origin string, window publish.Window)
	Submit(publish.Window)
	SubmitSweep(ids, targetIDs []string)
	SubmitLists([]pipeline.List)
	SubmitPopular([]pipeline.Scored)
	SubmitSpace(id string, content encoding.BinaryMarshaler)
	Behind() bool
	Busy() (sweep, lists bool)
}

// feed is the loop's view of a claim.
type feed struct {
	Claim
	inheritedSpace string
	published      consumer.Offsets // what Redis reflects, or soon will; empty if it holds nothing
	unlisted       int              // nodes that earlier terms left with no list
	reached        bool             // the vectors reflect all that earlier terms can have published
	current        bool             // the term has had every vector, and every update since
}

// assume takes up a new role.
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
	if len(old) > 0 && len(l.feeds) == 0 {
		l.engine.Relist(pipeline.Readers{}) // a standby keeps no lists
	}
	l.assigned = role.Shards
	if l.spaceRole == leading && !slices.ContainsFunc(role.Shards, shard.Shard.IsFirst) {
		l.setSpaceRole(following)
	}
	l.updateShare()
}

// updateShare has the engine serve the member's shards. With one shard that is every node, also on a standby, which
// is then hot. With several, no vector is made before it is known which are needed, and in what space.
func (l *loop) updateShare() {
	share := l.assigned
	if l.spaceRole == private {
		share = nil
	}
	if l.options.Shards == 1 || slices.Equal(share, l.share) {
		return
	}
	l.share, l.stepDue = share, true
	l.engine.SetShare(servedBy(share))
}

func servedBy(shards []shard.Shard) func(id string) bool {
	if len(shards) == 0 {
		return func(string) bool { return false }
	}
	served := make([]bool, shards[0].Count)
	for _, own := range shards {
		served[own.Index] = true
	}
	return func(id string) bool { return served[shard.Of(id, len(served))] }
}

// currentTerms yields the terms that take updates.
func (l *loop) currentTerms(yield func(Term) bool) {
	for _, f := range l.feeds {
		if f.current && !yield(f.Term) {
			return
		}
	}
}

func (l *loop) anyTerm(is func(Term) bool) bool {
	return slices.ContainsFunc(l.feeds, func(f *feed) bool { return f.current && is(f.Term) })
}

func (l *loop) isPublishing() bool { return l.anyTerm(func(Term) bool { return true }) }

func (l *loop) aTermWaitsForRecords() bool {
	return slices.ContainsFunc(l.feeds, func(f *feed) bool { return !f.reached })
}

// noteReachedTerms finds the new terms that may now be fed. The first shard's also decides the space.
func (l *loop) noteReachedTerms() error {
	for _, f := range l.feeds {
		if f.reached || l.covered.offsets == nil || !l.covered.offsets.Reaches(f.Ends) {
			continue
		}
		inherited := f.Term.Inherited()
		f.reached, f.published, f.unlisted = true, inherited.Meta.Offsets, inherited.Unlisted
		if !f.Term.Shard().IsFirst() {
			continue
		}
		f.inheritedSpace = inherited.SpaceID
		if err := l.takeOverSpace(inherited); err != nil {
			return err
		}
	}
	return nil
}

// beginTerms gives every vector to each term that is new, or has missed updates.
func (l *loop) beginTerms() {
	if l.window.isOpen() || l.stepDue || l.spaceRole == private || l.stats.SpaceLost != nil {
		return
	}
	for _, f := range l.feeds {
		if f.current || !f.reached {
			continue
		}
		id := l.engine.Space().ID
		l.submitSpace(f.Term)
		f.Term.Begin(id, l.options.Origin, l.firstWindow(f))
		f.current, f.published = true, l.staged.Offsets
		if l.options.Lists {
			l.submitPopular() // which the other terms may lack
			popular, _ := l.engine.Popular()
			f.Term.SubmitPopular(popular)
		}
		log := l.options.Log.With("shard", f.Term.Shard(), "space", id)
		if f.Term.Shard().IsFirst() {
			log = log.With("same_space", id == f.inheritedSpace)
			f.inheritedSpace = id
		}
		log.Info("publishing every vector", "nodes", l.stats.Nodes, "edges", l.stats.Edges, "tracked", l.stats.Tracked)
	}
}

// firstWindow names what has changed since the term's predecessor last published, and has its lists renewed.
func (l *loop) firstWindow(f *feed) publish.Window {
	window := l.publication()
	window.Tracked = l.options.Named
	window.Due, window.Resumes = l.touched.since(f.published)
	if l.options.Lists {
		l.engine.Relist(pipeline.Readers{Of: f.Term.Shard().Owns, Inherited: len(f.published) > 0, Lacking: f.unlisted})
		window.Unseen, f.unlisted = l.engine.UnknownLists(window.Due), 0
		l.reportLists()
	}
	return window
}

// submit passes a window on. Vectors that are in another space than the term's, or in none, make it begin again.
func (l *loop) submit(update *pipeline.Update, tracked map[string]bool, oldest time.Time) {
	if update.NewSpace || update.Stats.SpaceLost != nil {
		for _, f := range l.feeds {
			f.current = false
		}
	}
	l.noteSpace(update)
	if !l.isPublishing() {
		return
	}
	window := l.publication()
	window.Due, window.Moved, window.MovedTargets = update.Due, update.Moved, update.MovedTargets
	window.Removed, window.RemovedTargets = update.Removed, update.RemovedTargets
	window.Lists, window.Tracked, window.Oldest = update.Lists, tracked, oldest
	window.Unseen = l.engine.UnknownLists(update.Touched)
	l.submitPopular()
	for _, f := range l.feeds {
		if f.current {
			f.Term.Submit(window)
			f.published = l.staged.Offsets
		}
	}
	l.reportLists()
}

// publication describes the graph that the vectors reflect, which under NRP is not yet the newest.
func (l *loop) publication() publish.Window {
	stats, graph := l.stats, &l.covered.stats
	stats.Nodes, stats.Edges, stats.EventTime = graph.Nodes, graph.Edges, graph.EventTime
	return publish.Window{Source: timedView{l.view, l.options.OnStage}, Stats: stats, Offsets: l.shown(l.covered.offsets)}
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
