package pipeline

import (
	"errors"

	"example.com/treeline/space"
)

var errFewReferences = errors.New("the graph has outgrown the references of the leader's space")

// Role says what an engine may do to its space.
type Role int

const (
	// Leader fits new bases and keeps the references current. It starts a new space when the old one is lost.
	Leader Role = iota
	// Follower takes both from the spaces that a leader made. It fits a basis only if theirs is far out of date.
	Follower
)

// spaceKeeper holds the space that an engine's vectors are in.
type spaceKeeper struct {
	current *space.Space
	role    Role
	pinned  bool  // the id must stay
	frozen  bool  // and so must the references
	alone   bool  // no other engine will want its basis
	time    int64 // the graph's clock

	foreign  bool // the vectors are not in this space yet
	newBasis bool // its basis has not been tried
	aligned  bool // the present vectors were aligned by this engine as a leader, or came from the space's basis
	fit      float64
	lost     error // why the space does not hold, where it had to be kept all the same
	replaced error // why the last one ended, until that is reported
	erased   map[string]bool
	// wasErased knows every deleted node, which a space that another engine saved may still hold. It may be nil.
	wasErased func(id string) bool
	changes   int // by SetSpace and SetRole
}

// followClock asks for a new basis when the graph reaches the time at which its space was saved.
func (k *spaceKeeper) followClock(time int64) {
	before := k.isPastSaved()
	if k.time = time; k.isPastSaved() && !before {
		k.aligned = false
		k.changes++
	}
}

// isSaved reports whether the references are still those of a space file that knows its time.
func (k *spaceKeeper) isSaved() bool { return k.pinned && k.current.SavedAt != 0 }

// isPastSaved reports whether a basis may come from the saved references. In an earlier graph they would give the future away.
func (k *spaceKeeper) isPastSaved() bool { return k.isSaved() && k.time >= k.current.SavedAt }

// align returns the rotation for a new embedding, or nil if it needs none. With hold, the references stay as they are.
func (k *spaceKeeper) align(embedding *space.Embedding, hold bool) [][]float32 {
	a := k.current.Align(embedding)
	if a.Lost != nil && k.role == Leader && !k.pinned {
		k.current, k.replaced, k.foreign = space.New(k.current.Settings), a.Lost, true
		a = k.current.Align(embedding)
	}
	lost := a.Lost
	if lost == nil && k.role == Follower && !k.current.SharesReferences(a.Next()) {
		lost = errFewReferences // the leader will choose the rest of the rotation, and not as this engine would
	}
	k.foreign = k.foreign || k.lost != nil && lost == nil
	k.fit, k.lost, k.aligned = a.Fit, lost, k.role == Leader
	switch {
	case k.role == Follower || k.frozen:
	case a.Lost != nil || hold:
		k.current = k.current.WithBasis(nil)
	default:
		k.current = a.Next()
	}
	return a.Rotation
}

// takeOver takes what a copy of the keeper found in an alignment. If the keeper was given another space or role
// meanwhile, that stands, and the vectors count as not aligned.
func (k *spaceKeeper) takeOver(draft *spaceKeeper) {
	k.fit, k.lost = draft.fit, draft.lost
	k.aligned = draft.aligned && draft.changes == k.changes
	if draft.changes == k.changes {
		k.current, k.replaced, k.foreign = draft.current, draft.replaced, draft.foreign
	}
}

// needsAlignment reports whether the vectors must be aligned again, although the graph may be as it was.
func (k *spaceKeeper) needsAlignment() bool { return k.foreign || k.role == Leader && !k.aligned }

// forget has the next erase drop an id.
func (k *spaceKeeper) forget(id string) {
	if k.erased == nil {
		k.erased = map[string]bool{}
	}
	k.erased[id] = true
}

// erase drops the ids that were forgotten. It remembers them while work in the background may bring them back.
func (k *spaceKeeper) erase(busy bool) {
	if len(k.erased) > 0 {
		k.current = k.current.Without(func(id string) bool { return k.erased[id] })
	}
	if !busy {
		k.erased = nil
	}
}

// Space returns the space that the vectors are in after a Step.
func (e *Engine) Space() *space.Space {
	e.space.erase(true) // a checkpoint may be taken before the next Step
	return e.space.current
}

// SetSpace has the vectors be in a space from the next Step on. Given before the first, it costs nothing. After that
// a space of another id has that Step compute every vector again, and one with a new basis leaves that to the sweep.
func (e *Engine) SetSpace(s *space.Space) error {
	if err := s.Check(e.options.SpaceSettings()); err != nil {
		return err
	}
	k := e.space
	if err := e.content.Offer(s, k.pinned); err != nil {
		return err
	}
	if k.wasErased != nil {
		s = s.Without(func(id string) bool {
			_, returned := e.graph.Find(id)
			return !returned && k.wasErased(id)
		})
	}
	if s.ID != k.current.ID {
		k.foreign, e.bipartite.holds = true, s.BothWays
	}
	k.foreign = k.foreign || k.lost != nil || !s.SharesReferences(k.current)
	if s.Basis != nil && (k.foreign || k.current.Basis == nil || k.current.Basis.Revision != s.Basis.Revision) {
		k.newBasis, e.bipartite.holds = true, s.BothWays
	}
	k.current = s
	k.changes++
	e.takeRanker(s)
	return nil
}

// SetErased gives the test for the nodes that were ever deleted. SetSpace leaves them out, unless they have returned.
func (e *Engine) SetErased(wasErased func(id string) bool) { e.space.wasErased = wasErased }

// PinSpace forbids a new space. If the present one is lost, the stats say so and the engine goes on as best it can.
func (e *Engine) PinSpace() { e.space.pinned = true }

// SetRole takes effect with the next Step. An engine starts as a Leader.
func (e *Engine) SetRole(role Role) {
	if role != e.space.role {
		e.space.role = role
		e.space.changes++
	}
	e.lists.SetFitting(role == Leader)
}
