// Package erasure removes a deleted node's id from the places that would otherwise keep it for good: the control
// topic and the older checkpoints.
package erasure

import (
	"encoding/json"
	"maps"
	"sync"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/internal/service/checkpoint"
)

// Section is the checkpoint's section that lets an erasure go on after a restart.
const Section = "erasure"

// rewrites push out every checkpoint that holds an id. The first may be under way, and the next may still have the
// leader's old space.
const rewrites = checkpoint.Keep + 2

// Queue is what is left to do. It is safe for concurrent use.
type Queue struct {
	added chan struct{}

	mu   sync.Mutex
	work work
}

type work struct {
	Nodes       deletions `json:"nodes"`       // that the control topic has not been searched for
	Checkpoints int       `json:"checkpoints"` // to write, whether or not records come
}

// deletions has the timestamp of each deletion by the hash of the id, which checkpoints must not hold.
type deletions map[uint64]int64

// NewQueue takes what [Queue.Save] returned, or nil.
func NewQueue(saved []byte) *Queue {
	q := &Queue{added: make(chan struct{}, 1)}
	if json.Unmarshal(saved, &q.work) != nil || q.work.Nodes == nil {
		q.work.Nodes = deletions{}
	}
	return q
}

// Add queues a node, with the timestamp of the record that deleted it. Later commands about the node stay.
func (q *Queue) Add(id string, timestamp int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	hash := xxhash.Sum64String(id)
	q.work.Nodes[hash] = max(q.work.Nodes[hash], timestamp)
	q.work.Checkpoints = rewrites
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// NeedsCheckpoint reports whether a stored checkpoint may still hold a deleted node.
func (q *Queue) NeedsCheckpoint() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.work.Checkpoints > 0
}

// Checkpointed says that the store has got a new checkpoint.
func (q *Queue) Checkpointed() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.work.Checkpoints = max(q.work.Checkpoints-1, 0)
}

// Save returns the queue as it will be once the checkpoint that holds it is written.
func (q *Queue) Save() []byte {
	left := q.copy()
	left.Checkpoints = max(left.Checkpoints-1, 0)
	saved, _ := json.Marshal(left)
	return saved
}

func (q *Queue) copy() work {
	q.mu.Lock()
	defer q.mu.Unlock()
	return work{maps.Clone(q.work.Nodes), q.work.Checkpoints}
}

func (q *Queue) remove(done deletions) {
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.work.Nodes, func(hash uint64, timestamp int64) bool {
		doneUpTo, found := done[hash]
		return found && timestamp <= doneUpTo
	})
}
