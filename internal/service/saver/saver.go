// Package saver decides when a member writes and removes checkpoints, and does so in the background.
package saver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/erasure"
	"example.com/treeline/space"
)

// Options says when and where the state is saved.
type Options struct {
	Store    checkpoint.Store
	Interval time.Duration
	// MaxAge has a checkpoint of that age, and any at a stop, written again although no record came. 0 is never.
	MaxAge time.Duration
	// Erasures has checkpoints written although no record came, and removed, until none holds a deleted node.
	Erasures *erasure.Copies
	// Allowed reports whether the state may be saved yet.
	Allowed func() bool
	// Header returns the fields that the state does not know: Origin, Subset and Version.
	Header func() checkpoint.Header

	// These are called on any goroutine.
	OnSaved  func(size int64, took time.Duration)
	OnFailed func()
	// OnErasure says when the oldest erasure that is not done began, or zero, and what keeps it from being done.
	OnErasure func(since time.Time, err error)
	OnCurrent func(at time.Time) // the store is known to have been up to date then
}

// State is what is saved.
type State interface {
	// Position is quick. Its offsets are nil before anything has been read.
	Position() (offsets consumer.Offsets, spaceID string)
	// Snapshot returns all but the fields of [Options.Header], and with the space yet to be encoded.
	Snapshot(checkpoint.Header) (*checkpoint.Checkpoint, *space.Space)
}

// Saver writes one checkpoint at a time. Only the goroutine that owns the state may call it.
type Saver struct {
	ctx     context.Context // outlasts the loop's, for the last checkpoint
	options Options
	log     *slog.Logger

	due     *time.Timer
	done    chan Result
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

// Result is that of a write, or else of a purge.
type Result struct {
	saved   *snapshot // nil if nothing was written
	isPurge bool
	err     error
}

// New returns a saver that is not due until Start.
func New(ctx context.Context, options Options, log *slog.Logger) *Saver {
	s := &Saver{ctx: context.WithoutCancel(ctx), options: options, log: log, due: time.NewTimer(time.Hour), done: make(chan Result, 1)}
	s.due.Stop()
	return s
}

// Start is for a member that has caught up.
func (s *Saver) Start() { s.due.Reset(s.soon()) }

// Due fires when Save should be called.
func (s *Saver) Due() <-chan time.Time { return s.due.C }

// Done brings what Finish must be called with.
func (s *Saver) Done() <-chan Result { return s.done }

// soon is the wait from catching up to the first checkpoint, which fixes where the graph starts.
func (s *Saver) soon() time.Duration { return min(s.options.Interval, time.Second) }

// has reports whether the last checkpoint still stands for a state.
func (s *Saver) has(state State, stopping bool) bool {
	offsets, spaceID := state.Position()
	if s.options.Erasures.NeedsCheckpoint() {
		return false
	}
	if s.options.MaxAge > 0 && (stopping || time.Since(s.savedAt) >= s.options.MaxAge) {
		return false
	}
	return s.offsets != nil && s.offsets.Equal(offsets) && s.spaceID == spaceID
}

func (s *Saver) snapshot(state State) snapshot {
	c, current := state.Snapshot(s.options.Header())
	if erased := c.Decoder.History.Erased(); erased.Len() > 0 {
		c.Subset = slices.DeleteFunc(slices.Clone(c.Subset), erased.Has)
	}
	c.Sections = map[string][]byte{erasure.Section: s.options.Erasures.Taken(c.WrittenAt)}
	return snapshot{c, current}
}

// Save starts to write a checkpoint, or to remove some, if that is needed.
func (s *Saver) Save(state State) {
	switch {
	case !s.options.Allowed():
		s.due.Reset(s.soon())
	case s.has(state, false):
		s.options.OnCurrent(time.Now())
		s.purgeOrRest()
	default:
		c := s.snapshot(state)
		mustWrite := s.options.Erasures.NeedsOwnCheckpoint()
		s.inBackground(func() Result { return s.writeUnlessCovered(c, mustWrite) })
	}
}

func (s *Saver) inBackground(work func() Result) {
	s.writing = true
	go func() { s.done <- work() }()
}

// purgeOrRest removes the checkpoints that hold deleted nodes, if that is due, and otherwise waits for the next turn.
func (s *Saver) purgeOrRest() {
	before := s.options.Erasures.PurgeBefore()
	if before.IsZero() {
		s.due.Reset(s.options.Interval)
		return
	}
	s.inBackground(func() Result { return Result{isPurge: true, err: s.options.Store.Purge(s.ctx, before)} })
}

// writeUnlessCovered leaves a shared store alone if another member has just written there.
func (s *Saver) writeUnlessCovered(c snapshot, mustWrite bool) Result {
	if s.options.Store.Shared && !mustWrite {
		entries, err := s.options.Store.List(s.ctx)
		if err == nil && len(entries) > 0 && time.Since(entries[0].WrittenAt()).Abs() < s.options.Interval {
			s.options.OnCurrent(entries[0].WrittenAt())
			return Result{}
		}
	}
	return Result{saved: &c, err: s.write(c)}
}

func (s *Saver) write(c snapshot) error {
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

// Finish only logs a failure: the stream goes on, and the older checkpoints stay.
func (s *Saver) Finish(result Result) {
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

// SaveLast waits for a write in progress, and then saves what has changed since.
func (s *Saver) SaveLast(state State) error {
	for s.writing {
		s.Finish(<-s.done)
	}
	if offsets, _ := state.Position(); offsets == nil || !s.options.Allowed() || s.has(state, true) {
		return nil
	}
	return s.write(s.snapshot(state))
}
