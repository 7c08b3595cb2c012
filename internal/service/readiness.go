package service

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/shard"
)

// A member is behind once its lag has stayed above a window's worth for this long.
const behindAfter = 30 * time.Second

func (m *monitor) state() State {
	shards := m.status.Shards
	switch {
	case m.phase != CatchingUp || !m.warm:
		return m.phase
	case !m.joined:
		return Joining
	case len(shards) == 0:
		return Standby
	case slices.ContainsFunc(shards, func(own shard.Shard) bool { return !m.publishing[own] }):
		return TakingOver
	case shards[0].IsFirst():
		return Leader
	default:
		return Publishing
	}
}

// cause says why the member is not ready.
func (m *monitor) cause() string {
	state, stats := m.state(), &m.status.Stats
	switch {
	case len(m.faults) > 0:
		return strings.Join(m.faults.messages(), "; ")
	case m.pinned && stats.SpaceLost != nil:
		return "the graph does not fit " + config.Prefix + "SPACE_FILE: " + stats.SpaceLost.Error()
	case state != Standby && state != Leader && state != Publishing:
		return string(state)
	case m.status.Lag > m.smallLag && time.Since(m.smallLagAt) > behindAfter:
		return fmt.Sprintf("behind by %d records", m.status.Lag)
	case stats.Tracked == 0 && len(stats.UnusedTrackPatterns) > 0:
		return "no node is tracked, since none fits " + config.Prefix + "TRACK_MATCH=" + strings.Join(stats.UnusedTrackPatterns, ",")
	case state != Standby && m.lacksLists():
		return fmt.Sprintf("%d of %d nodes have no list yet", m.status.Lists.Missing, m.status.Lists.Owners)
	case m.mostlyRejected:
		return "nearly every record becomes a dead letter, and the log says why" // a cause may quote the user's data
	default:
		return ""
	}
}

// lacksLists reports whether most nodes have no list. At first it leaves a margin for those that are computed and not
// yet written. Later it overlooks a few, so that the first windows of a young graph do not make a member unready.
func (m *monitor) lacksLists() bool {
	const few = 1000
	lists := m.status.Lists
	return lists.Missing > 0 && !m.hadLists || lists.Missing > few && 2*lists.Missing > lists.Owners
}
