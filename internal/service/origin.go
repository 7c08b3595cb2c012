package service

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/kafkaclient"
)

// originError says that the member's graph is not the one that is published.
type originError struct {
	departure, stateDir string
}

func (e *originError) Error() string {
	return fmt.Sprintf("the published graph %[1]s, so this member must not lead. To join it, replace the checkpoints in %[2]s with one of another member, "+
		"and use that member's settings. To replace it, stop all members, remove their checkpoints, and set %[3]sSTART_FROM or %[3]sBOOTSTRAP_FILE",
		e.departure, e.stateDir, config.Prefix)
}

// originOf returns nil where nothing is published.
func originOf(meta *publish.Meta) *checkpoint.Origin {
	origin := new(checkpoint.Origin)
	if json.Unmarshal([]byte(meta.Origin), origin) != nil {
		return nil
	}
	return origin
}

func encodeOrigin(origin *checkpoint.Origin) string {
	text, _ := json.Marshal(origin) // it holds only text and integers
	return string(text)
}

// place decides where the member starts in each topic that its state says nothing of, and whether the graph that
// it will then have may be published.
//
// A member that was given the settings which the published graph began with starts where that one did, although
// "latest" has moved on since. One that was told to begin otherwise replaces it, unless a leader is at work on it.
func (s *Service) place(ctx context.Context, b *beginning, inputs map[string]kafkaclient.Topic, published publish.Meta, publisher *publish.Publisher) error {
	if !b.inherits {
		b.Origin.StartFrom = s.cfg.StartFrom.String()
	}
	theirs := originOf(&published)
	follows := theirs != nil && theirs.GraphSettings == b.Origin.GraphSettings && theirs.Bootstrap == b.Origin.Bootstrap &&
		(b.inherits || theirs.StartFrom == b.Origin.StartFrom)
	starts, offsets, ids := map[string]checkpoint.Start{}, consumer.Offsets{}, map[string]string{}
	for name, topic := range inputs {
		start, known := b.Origin.Topics[name]
		if known {
			starts[name], offsets[name], ids[name] = start, b.Offsets[name], b.TopicIDs[name]
			continue
		}
		if follows {
			start, known = theirs.Topics[name]
		}
		if !known {
			err := s.await(ctx, partInput, func() (err error) {
				start, err = s.seekStart(ctx, b, name, topic)
				return connect.KafkaError(s.cfg, err)
			})
			if err != nil {
				return err
			}
		}
		starts[name], offsets[name], ids[name] = start, start.Offsets, start.ID
	}
	if control := s.cfg.ControlTopic; control != "" {
		offsets[control], ids[control] = b.Offsets[control], b.TopicIDs[control]
	}
	b.Origin.Topics, b.Offsets, b.TopicIDs = starts, offsets, ids

	if theirs == nil || b.Origin.Diff(theirs) == "" {
		return nil
	}
	told := theirs.GraphSettings != b.Origin.GraphSettings || s.cfg.StartFrom.Mode != config.StartComplete || s.cfg.BootstrapFile != ""
	refusal := &originError{b.Origin.Diff(theirs), s.cfg.StateDir}
	if b.restored || !told {
		return refusal
	}
	if err := s.outwaitLeader(ctx, publisher, published, refusal); err != nil {
		return err
	}
	s.log.Warn("replacing the published graph, which " + refusal.departure)
	b.replaces = published.Origin
	return nil
}

// seekStart applies START_FROM to one topic. What an export already holds of it is never read again.
func (s *Service) seekStart(ctx context.Context, b *beginning, name string, topic kafkaclient.Topic) (checkpoint.Start, error) {
	start := checkpoint.Start{ID: topic.ID.String()}
	held, isHeld := b.Offsets[name]
	at := consumer.Earliest
	switch from := s.cfg.StartFrom; {
	case from.Mode == config.StartLatest:
		at = consumer.Latest
	case from.Mode == config.StartAtTime:
		at = max(from.Time.UnixMilli(), 0)
	case from.Mode == config.StartEarliest:
	case isHeld:
		return checkpoint.Start{ID: b.TopicIDs[name], Offsets: held}, nil
	case b.restored || s.cfg.BootstrapFile == "":
		return start, nil // offset 0, and a gap if that is gone
	}
	one := map[string]kafkaclient.Topic{name: topic}
	offsets, err := consumer.Seek(ctx, s.kafka, one, at)
	if err != nil {
		return start, err
	}
	ends, err := consumer.Seek(ctx, s.kafka, one, consumer.Latest)
	if err != nil {
		return start, err
	}
	start.Offsets = offsets[name]
	if b.TopicIDs[name] == start.ID && ends.Reaches(consumer.Offsets{name: held}) {
		for partition, offset := range held {
			start.Offsets[partition] = max(start.Offsets[partition], offset)
		}
	}
	maps.DeleteFunc(start.Offsets, func(_ int, offset int64) bool { return offset == 0 })
	return start, nil
}

// outwaitLeader returns once the heartbeat has been still for a session. If it moves, the member stays on the
// sidelines for good: were it to exit, it would be restarted until it found the leader away, and then replace it.
func (s *Service) outwaitLeader(ctx context.Context, publisher *publish.Publisher, first publish.Meta, refusal error) error {
	session := s.cfg.KafkaSessionTimeout
	patience := max(min(session, session-time.Since(first.UpdatedAt)), 3*publish.Heartbeat)
	s.log.Info("the published graph is another; making sure that no leader is at work on it", "for", patience)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		retry.Sleep(ctx, publish.Heartbeat/4)
		var now publish.Meta
		if err := s.await(ctx, partPublish, func() (err error) {
			now, err = publisher.ReadMeta(ctx)
			return err
		}); err != nil {
			return err
		}
		if !now.UpdatedAt.Equal(first.UpdatedAt) {
			s.log.Error("a leader is running, and " + refusal.Error())
			s.monitor.sideline(refusal)
			<-ctx.Done()
			return ctx.Err()
		}
	}
	return nil
}
