package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/segmentio/kafka-go"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/leadership"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/pipeline"
)

// start loads the graph, so that a fault there shows before Kafka or Redis is needed, and then places it in the topics.
func (s *Service) start(ctx context.Context) (*parts, error) {
	decoding, err := connect.CodecOptions(ctx, s.cfg)
	if err != nil {
		return nil, err
	}
	p := &parts{decoder: codec.NewDecoder(decoding), deadLetters: deadletter.NewQueue()}
	if err := s.load(ctx, p); err != nil {
		return nil, err
	}
	p.publisher = publish.New(s.publishOptions(p))
	p.publisher.Observe(p.state.Version)
	p.deadLetters.Add(p.state.DeadLetters)
	p.state.DeadLetters = nil

	s.monitor.enter(Connecting)
	if err := s.connect(ctx, p.publisher); err != nil {
		return nil, err
	}
	found, err := s.place(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := s.chooseSpace(ctx, p, found); err != nil {
		return nil, err
	}
	s.monitor.sawMeta(found.meta)
	p.member = leadership.New(s.leadershipOptions(p))
	return p, p.member.Observe(found.meta)
}

func (s *Service) load(ctx context.Context, p *parts) error {
	subset, err := s.readSubset(ctx)
	if err != nil {
		return err
	}
	p.space.Pinned, err = s.readSpaceFile()
	if err != nil {
		return err
	}
	p.store, err = checkpoint.Open(ctx, s.cfg)
	if err != nil {
		return SettingsError{Err: err}
	}
	saved, err := s.findCheckpoint(ctx, p.store)
	if err != nil {
		return err
	}
	if saved != nil {
		s.monitor.checkpointIsCurrent(saved.WrittenAt)
		if err := s.memory.check(pipeline.Size{Nodes: len(saved.Graph.Names), Edges: saved.Graph.EdgeCount}); err != nil {
			return err
		}
	}
	p.state, err = recovery.Load(ctx, s.recoveryOptions(p, subset), saved)
	if err != nil || s.options.dryRun {
		return err
	}
	err = os.MkdirAll(s.cfg.StateDir, 0o700)
	if err != nil && !p.store.Shared {
		return fmt.Errorf("%sSTATE_DIR: %w", config.Prefix, err)
	}
	return nil
}

// readSubset returns nil if the settings name none.
func (s *Service) readSubset(ctx context.Context) ([]string, error) {
	if s.options.Subset != nil || s.cfg.SubsetFile == "" {
		return s.options.Subset, nil
	}
	ids, err := edgefile.ReadIDs(ctx, s.cfg.SubsetFile)
	if err != nil {
		return nil, SettingsError{Err: fmt.Errorf("%sSUBSET_FILE: %w", config.Prefix, err)}
	}
	return append([]string{}, ids...), nil // an empty file is still a subset
}

// findCheckpoint waits for a shared store, which it must never take for empty. If that is empty, the state folder counts.
func (s *Service) findCheckpoint(ctx context.Context, store checkpoint.Store) (saved *recovery.Saved, err error) {
	if store.Shared {
		err = s.await(ctx, partCheckpoint, func() (err error) {
			saved, err = recovery.FindCheckpoint(ctx, s.protected(store), s.log)
			return err
		})
		if err != nil || saved != nil {
			return saved, err
		}
	}
	saved, err = recovery.FindCheckpoint(ctx, s.protected(checkpoint.InFolder(s.cfg.StateDir)), s.log)
	if err != nil {
		return nil, fmt.Errorf("%sSTATE_DIR: %w", config.Prefix, err)
	}
	return saved, nil
}

// published is what a starting member finds in Redis or, if that has lost its data, at the end of the output topic.
type published struct {
	meta          publish.Meta
	origin, space string
	hasVectors    bool
}

func (s *Service) findPublished(ctx context.Context, publisher *publish.Publisher) (published, error) {
	meta, err := s.readMeta(ctx, publisher)
	found := published{meta: meta, origin: leadership.NewestOrigin(meta), space: meta.Space, hasVectors: meta.Vectors > 0}
	if len(meta.Shards) > 0 && meta.Shards[0].Space != "" {
		found.space = meta.Shards[0].Space
	}
	if err != nil || found.origin != "" {
		return found, err
	}
	err = s.await(ctx, partPublish, func() error {
		recalled, err := publisher.Recall(ctx)
		found.origin, found.space, found.hasVectors = recalled.Origin, recalled.Space, recalled.Published
		return err
	})
	return found, err
}

// place gathers the facts for [recovery.Decide], and carries out its plan.
func (s *Service) place(ctx context.Context, p *parts) (published, error) {
	facts := recovery.Facts{Source: p.state.Source, Loaded: p.state.Header, StartFrom: s.cfg.StartFrom, ControlTopic: s.cfg.ControlTopic}
	err := s.await(ctx, partInput, func() (err error) {
		facts.Inputs, err = s.surveyInputs(ctx)
		if err == nil {
			p.deleteRetention, err = s.deleteRetentions(ctx)
		}
		return s.kafkaError(err)
	})
	if err != nil {
		return published{}, err
	}
	found, err := s.findPublished(ctx, p.publisher)
	if err != nil {
		return found, err
	}
	facts.Published, facts.Unrecorded = recovery.ParseOrigin(found.origin), found.hasVectors && found.origin == ""

	plan, err := recovery.Decide(facts)
	if err != nil {
		return found, err
	}
	p.state.Origin, p.state.Offsets, p.state.TopicIDs = plan.Origin, plan.Offsets, plan.TopicIDs
	p.guard = recovery.NewGuard(plan, found.origin)
	if err := intake.CheckAbsence(p.position(), endsOf(facts.Inputs), p.deleteRetention); err != nil {
		return found, err
	}
	p.replaces = plan.Replaces
	if plan.Replaces != "" && !s.options.dryRun {
		err = s.awaitNoLeader(ctx, p.publisher, found.meta, plan.Replaces)
	}
	return found, err
}

func (s *Service) surveyInputs(ctx context.Context) (map[string]recovery.Input, error) {
	topics, err := s.describeInputs(ctx)
	if err != nil {
		return nil, err
	}
	at := consumer.Earliest
	switch from := s.cfg.StartFrom; from.Mode {
	case config.StartLatest:
		at = consumer.Latest
	case config.StartAtTime:
		at = max(from.Time.UnixMilli(), 0)
	}
	requested, err := consumer.Seek(ctx, s.kafka, topics, at)
	if err != nil {
		return nil, err
	}
	ends, err := consumer.Seek(ctx, s.kafka, topics, consumer.Latest)
	if err != nil {
		return nil, err
	}
	inputs := map[string]recovery.Input{}
	for name, topic := range topics {
		inputs[name] = recovery.Input{ID: topic.ID.String(), Requested: requested[name], Ends: ends[name]}
	}
	return inputs, nil
}

func endsOf(inputs map[string]recovery.Input) consumer.Offsets {
	ends := consumer.Offsets{}
	for name, input := range inputs {
		ends[name] = input.Ends
	}
	return ends
}

// deleteRetentions returns how long each compacted input keeps its tombstones.
func (s *Service) deleteRetentions(ctx context.Context) (map[string]time.Duration, error) {
	retentions := map[string]time.Duration{}
	for _, topic := range s.cfg.KafkaTopics {
		described, err := s.kafka.TopicConfig(ctx, topic)
		// A missing ACL, or a service that does not describe its topics, must not keep the member from starting.
		code, answered := errors.AsType[kafka.Error](err)
		switch {
		case answered && !code.Temporary():
			s.log.Warn("cannot tell whether the topic is compacted, so deletes that compaction removes would go unnoticed", "topic", topic, "error", err)
		case err != nil:
			return nil, err
		case described.Cleanup.Compacts() && described.DeleteRetention >= 0:
			retentions[topic] = described.DeleteRetention
		}
	}
	return retentions, nil
}

// awaitNoLeader returns once the heartbeat has been still for a session. If it moves, the member stays sidelined for
// good: were it to exit, it would be restarted until it found the leader away, and then replace it.
func (s *Service) awaitNoLeader(ctx context.Context, publisher *publish.Publisher, first publish.Meta, diff string) error {
	session := s.cfg.KafkaSessionTimeout
	patience := max(min(session, session-time.Since(newestHeartbeat(first))), 3*publish.Heartbeat)
	s.log.Info("the published graph is another; making sure that no leader is at work on it", "for", patience)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		retry.Sleep(ctx, publish.Heartbeat/4)
		meta, err := s.readMeta(ctx, publisher)
		if err != nil {
			return err
		}
		if !newestHeartbeat(meta).Equal(newestHeartbeat(first)) {
			refusal := WithRemedy(&recovery.OriginError{Diff: diff})
			s.log.Error("a leader is running, and " + refusal.Error())
			s.monitor.sideline(refusal)
			<-ctx.Done()
			return ctx.Err()
		}
	}
	s.log.Warn("replacing the published graph, which " + diff)
	return nil
}

// newestHeartbeat is that of any shard, where the meta hash has only the oldest.
func newestHeartbeat(meta publish.Meta) time.Time {
	newest := meta.UpdatedAt
	for _, progress := range meta.Shards {
		if progress.UpdatedAt.After(newest) {
			newest = progress.UpdatedAt
		}
	}
	return newest
}
