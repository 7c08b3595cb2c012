package page

import (
	"context"
	"time"
)

const (
	// A budget allows one part in this many of a core's time.
	budgetShare = 20
	// It may be this far overdrawn, so that a few clicks in a row are answered at once.
	budgetCredit = 2 * time.Second
)

// budget runs jobs one at a time, and rests between them, however many people are watching.
type budget struct {
	turn     chan struct{}
	earnedAt time.Time // when the work done so far will have been earned; it belongs to whoever has the turn
}

func newBudget() *budget { return &budget{turn: make(chan struct{}, 1), earnedAt: time.Now()} }

// spend runs a job when it can be afforded, unless ctx ends first.
func (b *budget) spend(ctx context.Context, job func()) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return
	}
	select {
	case <-time.After(b.wait()):
		b.run(job)
	case <-ctx.Done():
	}
}

// try runs a job only if it can be afforded now, and no other is running.
func (b *budget) try(job func()) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	default:
		return
	}
	if b.wait() <= 0 {
		b.run(job)
	}
}

func (b *budget) wait() time.Duration { return time.Until(b.earnedAt) - budgetShare*budgetCredit }

func (b *budget) run(job func()) {
	start := time.Now()
	if b.earnedAt.Before(start) {
		b.earnedAt = start
	}
	job()
	b.earnedAt = b.earnedAt.Add(budgetShare * time.Since(start))
}

// chargeAtMost is for a part of the running job that waits for a server. Any time beyond most was a wait, and not work.
func (b *budget) chargeAtMost(most time.Duration, part func()) {
	start := time.Now()
	part()
	b.earnedAt = b.earnedAt.Add(-budgetShare * max(time.Since(start)-most, 0))
}
