package leadership

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// memberLock is a locked file in the state folder that holds the member's id in the group. A process that gets the
// lock knows that the last holder is dead, and need not wait for its session to run out. Nothing else depends on
// the lock, so a member that cannot have it goes on without.
type memberLock struct {
	file *flock.Flock // nil if it is not held
	own  lockHolder
}

// lockHolder has the place too, so that a copy of the folder evicts nobody.
type lockHolder struct {
	Host   string `json:"host"`
	Path   string `json:"path"`
	Member string `json:"member"`
}

func acquireLock(folder string) *memberLock {
	path, _ := filepath.Abs(filepath.Join(folder, "member.json"))
	host, _ := os.Hostname()
	file := flock.New(path)
	if held, _ := file.TryLock(); !held {
		return &memberLock{}
	}
	return &memberLock{file, lockHolder{Host: host, Path: path}}
}

// previousMember returns the id that the last holder had, or nothing.
func (l *memberLock) previousMember() string {
	var last lockHolder
	text, err := os.ReadFile(l.own.Path)
	if err != nil || json.Unmarshal(text, &last) != nil || last.Host != l.own.Host || last.Path != l.own.Path {
		return ""
	}
	return last.Member
}

func (l *memberLock) record(member string) {
	if l.file != nil && member != l.own.Member {
		l.own.Member = member
		text, _ := json.Marshal(l.own)
		_ = os.WriteFile(l.own.Path, text, 0o600)
	}
}

func (l *memberLock) release() {
	if l.file != nil {
		_ = l.file.Unlock()
	}
}
