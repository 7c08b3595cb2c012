// Package retry paces the attempts of whatever waits for a server.
package retry

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff is how long to wait after so many failures in a row: from 50 ms up to 2 s, less some jitter.
func Backoff(failures int) time.Duration {
	delay := min(25*time.Millisecond<<min(failures, 8), 2*time.Second)
	return delay - rand.N(delay/4)
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
