package publish

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// ErrEvicted says that Redis takes writes and then loses them, so readers miss vectors however often they are repaired.
var ErrEvicted = errors.New("keys are being evicted: give Redis more memory, and set its maxmemory-policy to noeviction")

const (
	// Keys count as evicted if, within evictionMemory, at least minEvicted were missing, and that share of those checked.
	evictionMemory = 10 * Heartbeat
	minEvicted     = 10
	evictedShare   = 0.01
)

// evictions remembers what the recent checks of all terms found. The documented ACL cannot ask Redis for its own count.
type evictions struct {
	mu     sync.Mutex
	checks []check
}

type check struct {
	at            time.Time
	keys, missing int
	fence         bool // a fence was missing beside keys that it guarded
}

func (e *evictions) note(c check) {
	e.mu.Lock()
	defer e.mu.Unlock()
	c.at = time.Now()
	e.checks = append(e.checks, c)
}

func (e *evictions) err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var keys, missing int
	var fence bool
	e.checks = slices.DeleteFunc(e.checks, func(c check) bool { return time.Since(c.at) > evictionMemory })
	for _, c := range e.checks {
		keys += c.keys
		missing += c.missing
		fence = fence || c.fence
	}
	if missing >= minEvicted && float64(missing) >= evictedShare*float64(keys) {
		return fmt.Errorf("%d%% of the keys that were checked are gone, so it seems that %w", 100*missing/keys, ErrEvicted)
	}
	if fence {
		return fmt.Errorf("a fence is gone and its keys are not, so it seems that %w", ErrEvicted)
	}
	return nil
}
