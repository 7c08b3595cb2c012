package loop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/erasure"
	"example.com/treeline/space"
)

// CheckpointOptions says when and where the loop's state is saved.
type CheckpointOptions struct {
	Store    checkpoint.Store
	Interval time.Duration
	// MaxAge has a checkpoint of that age, and any at a stop, written again although no record came. 0 is never.
	MaxAge time.Duration
	// Erasures has checkpoints written although no record came, and removed, until none holds a deleted node.
	Erasures *erasure.Copies
	// Allowed reports whether the state may be saved yet.
	Allowed func() bool
	// Header returns the fields that the loop does not know: Origin, Subset and Version.
	Header func() checkpoint.Header

	// These are called on any goroutine.
	OnSaved  func(size int64, took time.Duration)
	OnFailed func()
	// OnErasure says when the oldest erasure that is not done began, or zero, and what keeps it from being done.
	OnErasure func(since time.Time, err error)
	OnCurrent func(at time.Time) // the store is known to have been up to date then
}

// saver writes checkpoints in the background, one at a time. Only the loop's goroutine calls it.
type saver struct {
	ctx     context.Context // outlasts the loop's, for the last checkpoint
	options CheckpointOptions
	log     *slog.Logger

	due     *time.Timer
	done    chan saveResult
	writing bool
	offsets consumer.Offsets // of the last that this process wrote
	spaceID string
	savedAt time.Time
}

// snapshot is a checkpoint whose space has yet to be encoded, which the loop does not wait for.
type snapshot struct {
	*checkpoint.Checkpoint
	space *space.Space
}

// saveResult is that of a write, or else of a purge.
type saveResult struct {
	saved   *snapshot // nil if nothing was written
	isPurge bool
	err     error
}

func newSaver(ctx context.Context, options CheckpointOptions, log *slog.Logger) *saver {
	return &saver{ctx: context.WithoutCancel(ctx), options: options, log: log, due: stoppedTimer(), done: make(chan saveResult, 1)}
}

// soon is the wait from catching up to the first checkpoint, which fixes where the graph starts.
func (s *saver) soon() time.Duration { return min(s.options.Interval, time.Second) }

// has reports whether the last checkpoint still stands for a state at these offsets.
func (s *saver) has(offsets consumer.Offsets, spaceID string, stopping bool) bool {
	if s.options.Erasures.NeedsCheckpoint() {
		return false
	}
	if s.options.MaxAge > 0 && (stopping || time.Since(s.savedAt) >= s.options.MaxAge) {
		return false
	}
	return s.offsets != nil && s.offsets.Equal(offsets) && s.spaceID == spaceID
}

func (l *loop) saveInBackground() {
	s := l.saver
	switch {
	case !s.options.Allowed():
		s.due.Reset(s.soon())
	case s.has(l.staged.Offsets, l.engine.Space().ID, false):
		s.options.OnCurrent(time.Now())
		s.purgeOrRest()
	default:
		c := l.snapshot()
		mustWrite := s.options.Erasures.NeedsOwnCheckpoint()
		s.inBackground(func() saveResult { return s.writeUnlessCovered(c, mustWrite) })
	}
}

func (s *saver) inBackground(work func() saveResult) {
	s.writing = true
	go func() { s.done <- work() }()
}

// purgeOrRest removes the checkpoints that hold deleted nodes, if that is due, and otherwise waits for the next turn.
func (s *saver) purgeOrRest() {
	before := s.options.Erasures.PurgeBefore()
	if before.IsZero() {
		s.due.Reset(s.options.Interval)
		return
	}
	s.inBackground(func() saveResult { return saveResult{isPurge: true, err: s.options.Store.Purge(s.ctx, before)} })
}

// writeUnlessCovered leaves a shared store alone if another member has just written there.
func (s *saver) writeUnlessCovered(c snapshot, mustWrite bool) saveResult {
	if s.options.Store.Shared && !mustWrite {
		entries, err := s.options.Store.List(s.ctx)
		if err == nil && len(entries) > 0 && time.Since(entries[0].WrittenAt()).Abs() < s.options.Interval {
			s.options.OnCurrent(entries[0].WrittenAt())
			return saveResult{}
		}
	}
	return saveResult{saved: &c, err: s.write(c)}
}

func (s *saver) write(c snapshot) error {
	started := time.Now()
	encoded, err := c.space.MarshalBinary()
	if err != nil {
		return err
	}
	c.Sections[checkpoint.SpaceSection] = encoded
	size, err := s.options.Store.Save(s.ctx, c.Checkpoint)
	if errors.Is(err, checkpoint.ErrNotPruned) {
		s.log.Error("wrote a checkpoint, but cannot remove an old one", "error", err)
	} else if err != nil {
		s.options.OnFailed()
		return fmt.Errorf("cannot write a checkpoint in %s: %w", s.options.Store.Blobs.Locate(""), err)
	}
	s.options.OnSaved(size, time.Since(started))
	s.options.OnCurrent(c.WrittenAt)
	s.log.Debug("wrote a checkpoint", "bytes", size, "edges", c.Graph.EdgeCount, "took", time.Since(started))
	return nil
}

// finished only logs a failure: the stream goes on, and the older checkpoints stay.
func (s *saver) finished(result saveResult) {
	erasures := s.options.Erasures
	s.writing = false
	switch {
	case result.err != nil && !result.isPurge:
		s.log.Error("going on without a new checkpoint", "error", result.err)
	case result.err != nil:
	case result.isPurge:
		erasures.Purged()
	default:
		if result.saved != nil {
			s.offsets, s.spaceID, s.savedAt = result.saved.Offsets, result.saved.space.ID, result.saved.WrittenAt
		}
		erasures.Written()
		if !erasures.PurgeBefore().IsZero() {
			s.purgeOrRest()
			return
		}
	}
	s.options.OnErasure(erasures.Since(), result.err)
	s.due.Reset(s.options.Interval)
}

// saveLast waits for a write in progress, and then saves what has changed since.
func (l *loop) saveLast() error {
	s := l.saver
	for s.writing {
		s.finished(<-s.done)
	}
	if l.staged.Offsets == nil || !s.options.Allowed() || s.has(l.staged.Offsets, l.engine.Space().ID, true) {
		return nil
	}
	return s.write(l.snapshot())
}
