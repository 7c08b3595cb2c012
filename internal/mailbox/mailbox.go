// Package mailbox passes the newest of a series of values between goroutines, without making a sender wait.
package mailbox

import "sync"

// Mailbox holds at most one value. It is safe for concurrent use.
type Mailbox[T any] struct {
	mu    sync.Mutex
	value chan T
}

// New returns an empty mailbox.
func New[T any]() *Mailbox[T] { return &Mailbox[T]{value: make(chan T, 1)} }

// Put takes the place of a value that nobody has received yet.
func (m *Mailbox[T]) Put(value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.value:
	default:
	}
	m.value <- value
}

// C is where the value is received.
func (m *Mailbox[T]) C() <-chan T { return m.value }

// Signal is a mailbox with no value: it fires once, however often it was raised since it last did.
type Signal chan struct{}

// NewSignal returns one that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Clear takes back a Raise that has not fired yet, and never waits.
func (s Signal) Clear() {
	select {
	case <-s:
	default:
	}
}
