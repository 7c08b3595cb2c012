package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// The bodies and answers of the requests under way may have this many bytes in all, and those of the requests that
	// wait for the stream as many again. Each counts as at least leastBytes, so there are at most 256 of either.
	mostBytes, leastBytes = 16 << 20, 64 << 10
	// mostQueued is how long a request waits for its turn. A caller is better off asking another member after that.
	mostQueued = 500 * time.Millisecond
)

var (
	errBusy     = refuse(http.StatusTooManyRequests, "", "this member has too many requests: try again, or ask another")
	errLongBody = refuse(http.StatusRequestEntityTooLarge, "body", "the limit is %d bytes", mostBodyBytes)
)

// load bounds the memory and the processor time that requests take. No more are computed at once than the engine has
// workers, so the stream's own goroutines always get their share.
type load struct {
	active, parked *semaphore.Weighted // of bytes
	turns          *semaphore.Weighted
}

func newLoad(workers int) *load {
	return &load{active: semaphore.NewWeighted(mostBytes), parked: semaphore.NewWeighted(mostBytes), turns: semaphore.NewWeighted(int64(workers))}
}

// ticket is one request's share of the bytes.
type ticket struct {
	of    *semaphore.Weighted
	bytes int64
}

func (l *load) admit(t *ticket) bool {
	t.of = l.active
	return t.cover(leastBytes)
}

// cover grows the ticket to so many bytes, if there is room. An answer that is longer than all may have it alone.
func (t *ticket) cover(bytes int) bool {
	more := max(0, min(int64(bytes), mostBytes)-t.bytes)
	if !t.of.TryAcquire(more) {
		return false
	}
	t.bytes += more
	return true
}

// moveTo has the ticket count against other bytes, if there is room.
func (t *ticket) moveTo(other *semaphore.Weighted) bool {
	if !other.TryAcquire(t.bytes) {
		return false
	}
	t.of.Release(t.bytes)
	t.of = other
	return true
}

func (t *ticket) release() {
	if t.bytes > 0 {
		t.of.Release(t.bytes)
	}
}

// readBody takes the room for a long body before it reads one.
func readBody(t *ticket, from io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(from, leastBytes))
	if err == nil && len(body) == leastBytes {
		if !t.cover(mostBodyBytes) {
			return nil, errBusy
		}
		var rest []byte
		rest, err = io.ReadAll(from)
		body = append(body, rest...)
	}
	_, isLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case isLong:
		return nil, errLongBody
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "body", "it did not arrive within %v", transferWithin)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "body", "it broke off")
	}
	return body, nil
}

// compute runs work in its turn.
func (l *load) compute(ctx context.Context, work func() error) error {
	if !l.turns.TryAcquire(1) {
		ctx, cancel := context.WithTimeout(ctx, mostQueued)
		defer cancel()
		if l.turns.Acquire(ctx, 1) != nil {
			return errBusy
		}
	}
	defer l.turns.Release(1)
	return work()
}

// parse is compute for the parsing of a body, which needs a turn only if it is long.
func (l *load) parse(ctx context.Context, bytes int, work func() error) error {
	if bytes < leastBytes/8 {
		return work()
	}
	return l.compute(ctx, work)
}
