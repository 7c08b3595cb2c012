package service

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/treeline/internal/service/shard"
)

// A lasting condition is logged no more often than this.
const repeatAfter = 30 * time.Second

// part is something that talks to a server, and so may have to wait.
type part string

const (
	partInput      part = "input"
	partDecode     part = "decode"
	partGroup      part = "group"
	partPublish    part = "publish"
	partCheckpoint part = "checkpoint"
)

// faultKey has a shard only for the fault of a term.
type faultKey struct {
	part  part
	shard shard.Shard
}

type fault struct {
	err      error
	loggedAt time.Time
}

// faults are those that are being retried.
type faults map[faultKey]fault

// set records a fault, or with nil its end, and reports whether that is worth a line in the log.
func (f faults) set(key faultKey, err error) (log bool) {
	old, had := f[key]
	if err == nil {
		delete(f, key)
		return had
	}
	age := time.Since(old.loggedAt)
	log = !had || age > repeatAfter || age > repeatAfter/10 && err.Error() != old.err.Error()
	if log {
		old.loggedAt = time.Now()
	}
	f[key] = fault{err, old.loggedAt}
	return log
}

func (f faults) sortedKeys() []faultKey {
	return slices.SortedFunc(maps.Keys(f), func(a, b faultKey) int {
		return cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(a.shard.Index, b.shard.Index), cmp.Compare(a.shard.Count, b.shard.Count))
	})
}

func (f faults) messages() (messages []string) {
	for _, key := range f.sortedKeys() {
		messages = append(messages, f[key].err.Error())
	}
	return slices.Compact(messages)
}

// byPart keeps one message for each part, since the terms of several shards fail for one cause.
func (f faults) byPart() map[string]string {
	messages := map[string]string{}
	for _, key := range slices.Backward(f.sortedKeys()) {
		messages[string(key.part)] = f[key].err.Error()
	}
	return messages
}
