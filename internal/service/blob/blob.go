// Package blob is where checkpoints are kept: a flat set of named objects that never change once they are written.
package blob

import (
	"context"
	"errors"
	"io"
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
	// Locate gives an object's path or URL for messages, and with no name the store's own.
	Locate(name string) string
}
