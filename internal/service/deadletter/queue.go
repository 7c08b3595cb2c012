// Package deadletter holds the records that could not be used, until a leader has written them to the dead-letter
// topic or to the log.
package deadletter

import (
	"slices"
	"sync"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/mailbox"
)

// maxBytes is about how much the queue holds before the stream must pause.
const maxBytes = 16 << 20

// Queue is the dead letters that no leader is known to have written. A standby keeps each until the meta hash has
// passed it, since it may have to write it as the next leader. It is safe for concurrent use.
type Queue struct {
	added, room mailbox.Signal

	mu      sync.Mutex
	letters []consumer.DeadLetter
	bytes   int
	written consumer.Offsets
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	return &Queue{added: mailbox.NewSignal(), room: mailbox.NewSignal()}
}

// Add queues those of the letters that are not known to be written.
func (q *Queue) Add(letters []consumer.DeadLetter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, letter := range letters {
		if letter.Offset >= q.written[letter.Topic][letter.Partition] {
			q.letters = append(q.letters, letter)
			q.bytes += sizeOf(&letter)
			q.added.Raise()
		}
	}
}

// MarkWritten says that a leader has written the letters before these offsets.
func (q *Queue) MarkWritten(offsets consumer.Offsets) {
	q.mu.Lock()
	q.written = offsets
	q.mu.Unlock()
	q.dropBefore(offsets)
}

func (q *Queue) dropBefore(offsets consumer.Offsets) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.letters = slices.DeleteFunc(q.letters, func(letter consumer.DeadLetter) bool {
		drop := letter.Offset < offsets[letter.Topic][letter.Partition]
		if drop {
			q.bytes -= sizeOf(&letter)
			q.room.Raise()
		}
		return drop
	})
}

// Pending returns the queue, oldest first.
func (q *Queue) Pending() []consumer.DeadLetter {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.letters)
}

// Len is the number of letters in the queue.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.letters)
}

// Full reports that no more records should be read until Room fires.
func (q *Queue) Full() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes >= maxBytes
}

// Added fires when letters have joined the queue.
func (q *Queue) Added() <-chan struct{} { return q.added }

// Room fires when letters have left the queue.
func (q *Queue) Room() <-chan struct{} { return q.room }

func sizeOf(letter *consumer.DeadLetter) int {
	size := 128 + len(letter.Key) + len(letter.Value) + len(letter.Cause)
	for _, header := range letter.Headers {
		size += 40 + len(header.Key) + len(header.Value)
	}
	return size
}
