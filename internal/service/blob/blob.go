// Package blob is where checkpoints are kept: a flat set of named objects that never change once they are written.
package blob

import (
	"context"
	"errors"
	"io"
	"time"
)

// ErrDenied marks a fault that no retry will cure, such as wrong credentials or a missing bucket.
var ErrDenied = errors.New("access denied")

// Store holds objects. It is safe for concurrent use, by several processes too.
type Store interface {
	// Put stores what write produces, durably and whole. If either fails, no reader ever sees a part of it.
	Put(ctx context.Context, name string, write func(io.Writer) error) error
	// Get returns a whole object. For one that does not exist, its error wraps [io/fs.ErrNotExist].
	Get(ctx context.Context, name string) ([]byte, error)
	// List returns the names of the objects, in any order.
	List(ctx context.Context) ([]string, error)
	// Delete removes an object. One that does not exist is no error.
	Delete(ctx context.Context, name string) error
	// Remnants returns the data that the store holds and List does not show.
	Remnants(ctx context.Context) ([]Remnant, error)
	// Discard removes a remnant for good. One that is gone is no error.
	Discard(ctx context.Context, r Remnant) error
	// Locate gives an object's path or URL for messages, and with no name the store's own.
	Locate(name string) string
}

// Remnant is a write that has not finished, or what a versioned bucket keeps of a deleted or replaced object.
type Remnant struct {
	Name  string    // of the object that it was or was to be, if that is known
	Begun time.Time // of a write that another process may still be making; otherwise zero

	file, upload, version string // one of these identifies it
}
