package leadership

import (
	"context"
	"time"

	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/savedspace"
)

// A member that publishes beside the leader asks for a new space this often, and a standby a tenth as often.
const spacePoll = 100 * time.Millisecond

// Spaces brings each space that another member saves as the leader.
func (m *Member) Spaces() <-chan savedspace.Saved { return m.spaces.C() }

// followSpace leaves faults of Redis to watch, which reports them.
func (m *Member) followSpace(ctx context.Context) {
	known := m.options.SpaceVersion
	for turn := 0; retry.Sleep(ctx, spacePoll); turn++ {
		if m.leads() || !m.hasShards() && turn%10 != 0 {
			continue
		}
		stored, err := m.options.Publisher.ReadSpace(ctx, known)
		if err != nil || stored.Data == nil {
			continue
		}
		known = stored.Version
		saved, err := savedspace.Parse(stored.Data)
		if err != nil {
			m.options.Log.Warn("cannot follow the leader's space", "error", err)
			continue
		}
		m.spaces.Put(saved)
	}
}

func (m *Member) leads() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.shards) > 0 && m.shards[0].IsFirst()
}
