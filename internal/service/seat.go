package service

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/blob"
)

// seat is a locked file in the state folder that holds the member's id in the group. A process that gets the lock
// knows that the last holder is dead, and need not wait for its session to run out. Nothing else depends on the
// seat, so a member that cannot have it goes on without.
type seat struct {
	lock *flock.Flock // nil if it is not held
	own  occupant
}

// occupant has the place too, so that a copy of the folder evicts nobody.
type occupant struct {
	Host   string `json:"host"`
	Path   string `json:"path"`
	Member string `json:"member"`
}

func (s *Service) takeSeat() *seat {
	path, _ := filepath.Abs(s.statePath("member.json"))
	host, _ := os.Hostname()
	lock := flock.New(path)
	if held, _ := lock.TryLock(); !held {
		return &seat{}
	}
	blob.Folder(s.cfg.StateDir).RemovePartial(time.Since(s.started))
	return &seat{lock, occupant{Host: host, Path: path}}
}

func (s *seat) evictPredecessor(ctx context.Context, group *consumer.Group) {
	var last occupant
	text, err := os.ReadFile(s.own.Path)
	if err == nil && json.Unmarshal(text, &last) == nil && last.Host == s.own.Host && last.Path == s.own.Path {
		_ = group.Evict(ctx, last.Member)
	}
}

func (s *seat) record(member string) {
	if s.lock != nil && member != s.own.Member {
		s.own.Member = member
		text, _ := json.Marshal(s.own)
		_ = os.WriteFile(s.own.Path, text, 0o600)
	}
}

func (s *seat) release() {
	if s.lock != nil {
		_ = s.lock.Unlock()
	}
}
