package service

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/checkpoint"
)

// saver writes checkpoints in the background, one at a time. Only the loop's goroutine calls it.
type saver struct {
	*Service
	due     *time.Timer
	done    chan error
	writing *checkpoint.Checkpoint
	saved   consumer.Offsets // nil until this process has written one
}

// snapshot returns the state, or nil if it is saved already or is not fit to be. A graph is not fit while its origin
// may yet lose to another: a restart would then be stuck with it.
func (l *loop) snapshot(stopping bool) (c *checkpoint.Checkpoint, fit bool) {
	fit = l.staged.offsets != nil && l.leader.settled.Load() && (stopping || l.caughtUp)
	if saved := l.saver.saved; !fit || saved != nil && saved.Equal(l.staged.offsets) {
		return nil, fit
	}
	return &checkpoint.Checkpoint{
		Header: checkpoint.Header{
			WrittenAt: time.Now().UTC(), Origin: l.start.Origin, Offsets: l.staged.offsets, TopicIDs: l.staged.topicIDs,
			Version: l.leader.publisher.Newest(), Subset: l.start.Subset, DeadLetters: l.letters.Pending(),
		},
		Graph: l.engine.Snapshot(), Rows: l.staged.rows.All(), RowCount: l.staged.rows.Len(),
	}, true
}

func (s *Service) newSaver() *saver {
	return &saver{Service: s, due: time.NewTimer(s.soon()), done: make(chan error, 1)}
}

// soon is the wait for the first checkpoint, which fixes where the graph starts.
func (s *Service) soon() time.Duration { return min(s.cfg.CheckpointInterval, time.Second) }

func (s *Service) statePath(name string) string { return filepath.Join(s.cfg.StateDir, name) }

func (s *saver) start(c *checkpoint.Checkpoint, fit bool) {
	switch {
	case !fit:
		s.due.Reset(s.soon())
	case c == nil:
		s.monitor.checkpointed(time.Now())
		s.due.Reset(s.cfg.CheckpointInterval)
	default:
		s.writing = c
		go func() { s.done <- s.write(c) }()
	}
}

func (s *saver) write(c *checkpoint.Checkpoint) error {
	started := time.Now()
	size, err := s.store.Save(context.Background(), c)
	if err != nil {
		s.metrics.CheckpointFailures.Inc()
		return fmt.Errorf("cannot write a checkpoint in %s: %w", s.cfg.StateDir, err)
	}
	s.metrics.Checkpoints.Inc()
	s.metrics.CheckpointBytes.Set(float64(size))
	s.monitor.observeStage("checkpoint", time.Since(started))
	s.monitor.checkpointed(c.WrittenAt)
	s.log.Debug("wrote a checkpoint", "bytes", size, "edges", c.Graph.EdgeCount, "took", time.Since(started))
	return nil
}

// finished takes a failure in its stride: the stream goes on, and the older checkpoints stay.
func (s *saver) finished(err error) {
	if err != nil {
		s.log.Error("going on without a new checkpoint", "error", err)
	} else {
		s.saved = s.writing.Offsets
	}
	s.writing = nil
	s.due.Reset(s.cfg.CheckpointInterval)
}

// saveLast waits for a write in progress, and then saves what has changed since.
func (l *loop) saveLast() error {
	if l.saver.writing != nil {
		l.saver.finished(<-l.saver.done)
	}
	if c, _ := l.snapshot(true); c != nil {
		return l.saver.write(c)
	}
	return nil
}
