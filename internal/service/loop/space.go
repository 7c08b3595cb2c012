package loop

import (
	"fmt"
	"slices"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/pipeline"
	"example.com/treeline/space"
)

// SpaceOptions says which space the loop starts in.
type SpaceOptions struct {
	Initial *space.Space
	// Published says that a leader has published Initial. Otherwise it is the member's own, until one does.
	Published bool
	Pinned    *space.Space // SPACE_FILE's, or nil
	// FromLeader brings each space that another member saves.
	FromLeader <-chan savedspace.Saved
}

// spaceRole is whose space the engine is in.
type spaceRole int

const (
	private   spaceRole = iota // the member's own, which nobody has seen
	following                  // a leader's, which the engine does not change
	leading                    // the published one, which the engine keeps current
)

func (l *loop) startInSpace() error {
	options := &l.options.Space
	if options.Pinned != nil {
		l.engine.PinSpace()
	}
	// Without a leader's basis the engine has to fit one, and a member that is about to lead would then fit twice.
	if options.Published && options.Initial.Basis != nil {
		l.setSpaceRole(following)
	}
	initial := options.Initial
	options.Initial = nil
	return l.engine.SetSpace(initial)
}

func (l *loop) setSpaceRole(role spaceRole) {
	l.spaceRole = role
	if role == following {
		l.engine.SetRole(pipeline.Follower)
	} else {
		l.engine.SetRole(pipeline.Leader)
	}
}

// queueLeaderSpace keeps a space until the member has read as far as the leader had. Were it to keep only the newest,
// a member that lags would never reach one.
func (l *loop) queueLeaderSpace(saved savedspace.Saved) {
	const mostQueued = 8
	l.leaderSpaces = append(l.leaderSpaces[:min(len(l.leaderSpaces), mostQueued-1)], saved)
}

// followLeader adopts the newest of the leader's spaces that the member has reached.
func (l *loop) followLeader() error {
	reached := 0
	for i, saved := range l.leaderSpaces {
		if l.staged.Offsets.Reaches(saved.Offsets) {
			reached = i + 1
		}
	}
	if reached == 0 || l.spaceRole == leading || l.staged.Offsets == nil {
		return nil
	}
	saved := l.leaderSpaces[reached-1]
	l.leaderSpaces = slices.Delete(l.leaderSpaces, 0, reached)
	if pinned := l.options.Space.Pinned; pinned != nil && pinned.ID != saved.Space.ID {
		if len(saved.Space.References) == 0 {
			return nil
		}
		return recovery.SpaceConflict(pinned.ID, saved.Space.ID)
	}
	// That fails while DIM or the like is being changed, which the monitor reports.
	if l.engine.SetSpace(saved.Space) == nil {
		l.setSpaceRole(following)
		l.updateShare()
		l.stepDue = true
	}
	return nil
}

// takeOverSpace has the engine lead, in the space that the first shard's new term found.
func (l *loop) takeOverSpace(found publish.Inherited) error {
	own := l.engine.Space()
	known := recovery.Spaces{
		Settings: own.Settings, Pinned: l.options.Space.Pinned, Own: own,
		PublishedID: found.SpaceID, HadVectors: found.HadVectors, Sample: found.Vectors,
	}
	if l.spaceRole == leading && own.ID == found.SpaceID {
		known.Saved = own // Redis can only have the same, or an older one
	} else if found.SavedSpace != nil {
		saved, err := savedspace.Parse(found.SavedSpace)
		if err != nil {
			l.options.Log.Warn("going on without the saved space", "error", err)
		}
		known.Saved = saved.Space
	}
	chosen, err := recovery.ChooseSpace(known)
	if err != nil {
		return err
	}
	l.leaderSpaces = nil
	l.setSpaceRole(leading)
	l.updateShare()
	l.stepDue = true
	return l.engine.SetSpace(chosen)
}

// noteSpace saves the space if an update has changed it.
func (l *loop) noteSpace(update *pipeline.Update) {
	if update.Space == nil {
		return
	}
	if update.SpaceEnded != nil && l.spaceRole == leading {
		l.options.Log.Warn("starting a new space, so models must be trained again", "space", update.Space.ID, "cause", update.SpaceEnded)
	}
	if update.Stats.SpaceLost == nil {
		for term := range l.currentTerms {
			l.submitSpace(term)
		}
	}
}

func (l *loop) submitSpace(term Term) {
	offsets := l.covered.offsets.Clone()
	delete(offsets, l.options.ControlTopic) // that one may be made anew, and never be so long again
	current := l.engine.Space()
	term.SubmitSpace(current.ID, savedspace.Saved{Space: current, Offsets: offsets})
}

// checkPinnedFits refuses a SPACE_FILE for the graph that a deployment starts with. Once vectors are published in it,
// a graph that strays only holds further ones back, since it may return.
func (l *loop) checkPinnedFits() error {
	if l.options.Space.Pinned == nil || l.options.Space.Published || l.stats.SpaceLost == nil {
		return nil
	}
	return recovery.SettingsError{Err: fmt.Errorf("%sSPACE_FILE does not fit the graph: %w", config.Prefix, l.stats.SpaceLost)}
}
