package service

import (
	"context"
	"strconv"
	"sync"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/mailbox"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/leadership"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/internal/service/saver"
	"example.com/treeline/pipeline"
)

// parts is what a start puts together. The functions in this file give each package its options from them and from
// the settings.
type parts struct {
	store           checkpoint.Store
	decoder         *codec.Decoder
	state           *recovery.State
	deadLetters     *deadletter.Queue
	erased          *mailbox.Mailbox[codec.Erased] // for the control topic to be searched
	publisher       *publish.Publisher
	replaces        string // how the published origin differs, if the member takes its place
	deleteRetention map[string]time.Duration
	space           loop.SpaceOptions
	spaceVersion    int64
	guard           *recovery.Guard
	member          *leadership.Member
}

func (p *parts) position() intake.Position {
	return intake.Position{Offsets: p.state.Offsets, TopicIDs: p.state.TopicIDs, CurrentAt: p.state.CurrentAt}
}

func (s *Service) engineOptions(subset []string) pipeline.Options {
	options := pipeline.OptionsOf(s.cfg, subset)
	options.Live, options.Lists.Queries = true, s.cfg.APIAddr != ""
	if !s.cfg.IsSet("LANDMARK_MEMORY") {
		options.LandmarkMemory = s.memory.limit.LandmarkShare(options.LandmarkMemory)
	}
	return options
}

func (s *Service) recoveryOptions(p *parts, subset []string) recovery.Options {
	cfg := s.cfg
	return recovery.Options{
		GraphSettings:    checkpoint.GraphSettingsOf(cfg),
		InputTopics:      cfg.KafkaTopics,
		StartFrom:        cfg.StartFrom,
		Subset:           subset,
		UsesStoredSubset: len(cfg.TrackMatch) == 0 && cfg.Method != config.MethodNRP,
		BootstrapFile:    cfg.BootstrapFile,
		NodesFile:        cfg.NodesFile,
		OpenEdges: func(ctx context.Context, path string) (*edgefile.Reader, error) {
			return edgefile.Open(ctx, path, edgefile.SettingsOf(cfg), edgefile.Options{AllowEmpty: true, ForTopic: true, Nodes: cfg.NodesFile})
		},
		EngineOptions: s.engineOptions,
		Decoder:       p.decoder,
		Log:           s.log,
	}
}

func (s *Service) publishOptions(p *parts) publish.Options {
	cfg, metrics := s.cfg, s.monitor.metrics
	match := cfg.TrackMatch.String()
	if match == "" && (p.state.Subset == nil || cfg.Method == config.MethodNRP && len(p.state.Subset) == 0) {
		match = "*"
	}
	return publish.Options{
		Redis: s.redis, RedisPrefix: cfg.RedisPrefix, RedisCluster: cfg.RedisCluster,
		Kafka: s.kafka, OutputTopic: cfg.OutputTopic, Group: cfg.KafkaGroup, InputTopics: cfg.KafkaTopics,
		Dim: cfg.Dim, Epsilon: cfg.PublishEpsilon, Targets: cfg.PublishTargets, Lists: cfg.RecommendK > 0, VectorSet: cfg.VectorSet,
		MetaFields: map[string]string{
			"method":      string(cfg.Method),
			"targets":     strconv.FormatBool(cfg.PublishTargets),
			"recommend_k": strconv.Itoa(cfg.RecommendK),
			"track_match": match,
			settingsField: s.monitor.settings.encode(),
		},
		Profile: s.monitor.settings.profile(cfg.KafkaTopics, p.state.Subset),
		Holder:  s.monitor.holder,
		DeadLetters: &deadletter.Writer{
			Queue: p.deadLetters, Kafka: s.kafka, Topic: cfg.DeadLetterTopic, Log: s.log,
			OnWritten: func(count int) { metrics.DeadLetters.Add(float64(count)) },
		},
		Log:        s.log,
		RedisError: func(err error) error { return connect.RedisError(cfg, err) },
		KafkaError: s.kafkaError,
		Hooks: publish.Hooks{
			OnMeta: func(meta publish.Meta) {
				s.monitor.sawMeta(meta)
				p.member.Published(meta)
			},
			OnWindow:   s.monitor.published,
			OnWritten:  func(count int) { metrics.VectorsWritten.Add(float64(count)) },
			OnRepaired: func(count int) { metrics.Repairs.Add(float64(count)) },
			OnError:    s.monitor.reportShard,
			OnWriting:  holdWhileWriting(p.state.Engine.Workers()),
		},
	}
}

func (s *Service) leadershipOptions(p *parts) leadership.Options {
	cfg := s.cfg
	return leadership.Options{
		Kafka: s.kafka, Group: cfg.KafkaGroup, InputTopics: cfg.KafkaTopics, ControlTopic: cfg.ControlTopic,
		SessionTimeout: cfg.KafkaSessionTimeout, StateDir: cfg.StateDir,
		Shards: cfg.Shards, SpaceVersion: p.spaceVersion, Profile: s.monitor.settings.profile(cfg.KafkaTopics, p.state.Subset),
		Publisher: p.publisher, Guard: p.guard, DeadLetters: p.deadLetters,
		Warm: s.monitor.isWarm, IsFatal: isFatal, KafkaError: s.kafkaError, Log: s.log,
		Hooks: leadership.Hooks{
			OnAssigned:   s.monitor.assigned,
			OnClaiming:   s.monitor.claiming,
			OnClaimed:    s.monitor.claimed,
			OnMeta:       s.monitor.sawMeta,
			OnShards:     s.monitor.sawShards,
			OnEnds:       s.monitor.sawEnds,
			OnGroupError: func(err error) { s.monitor.report(partGroup, err) },
			OnRedisError: func(err error) { s.monitor.report(partPublish, err) },
			OnShardError: s.monitor.reportShard,
		},
	}
}

// intakeOptions has noGap closed at the first batch, whether or not the loop has room for it.
func (s *Service) intakeOptions(p *parts, noGap chan<- struct{}) intake.Options {
	closeOnce := sync.OnceFunc(func() { close(noGap) })
	return intake.Options{
		Kafka: s.kafka, From: p.position(), ControlTopic: s.cfg.ControlTopic, DeleteRetention: p.deleteRetention,
		Decoder: p.decoder, Workers: s.cfg.Workers, Log: s.log,
		Hooks: intake.Hooks{
			OnBatch: func(batch *intake.Batch) {
				s.monitor.readBatch(batch)
				s.monitor.countErased(batch.Counts)
				if batch.DeletesNodes || batch.HasCommands && batch.Counts.Erased > 0 {
					p.erased.Put(batch.Decoder.History.Erased())
				}
				closeOnce()
			},
			OnUncommitted: s.monitor.sawUncommitted,
			OnError:       func(err error) { s.monitor.report(partInput, s.kafkaError(err)) },
			OnDecodeError: func(err error) { s.monitor.report(partDecode, err) },
		},
	}
}

func (s *Service) loopOptions(p *parts, batches <-chan *intake.Batch) loop.Options {
	cfg, space := s.cfg, p.space
	space.FromLeader, p.space.Initial = p.member.Spaces(), nil
	return loop.Options{
		Engine: p.state.Engine, From: p.state.Offsets, Named: p.state.Named, Origin: p.guard.Origin(),
		Space: space, Shards: cfg.Shards, CheckSize: s.memory.check,
		Batches: batches, DeadLetters: p.deadLetters, Roles: p.member.Roles(), Progress: p.member.Progress(),
		ControlTopic: cfg.ControlTopic, WindowEvents: cfg.WindowEvents, WindowTime: cfg.WindowTime, Lists: cfg.RecommendK > 0,
		Checkpoints: s.checkpointOptions(p),
		Log:         s.log,
		Hooks: loop.Hooks{
			OnStep:     s.monitor.computed,
			OnView:     s.serveView,
			OnSweep:    s.monitor.swept,
			OnLists:    s.monitor.listed,
			OnStage:    s.monitor.workedBetweenWindows,
			OnStopping: func() { s.monitor.enter(Stopping) },
		},
	}
}

func (s *Service) checkpointOptions(p *parts) saver.Options {
	options := saver.Options{
		Store: p.store, Erasures: p.state.Erasures, Interval: s.cfg.CheckpointInterval, Allowed: p.guard.Final,
		Header: func() checkpoint.Header {
			return checkpoint.Header{Origin: p.state.Origin, Subset: p.state.Subset, Version: p.publisher.Newest()}
		},
		OnSaved:   s.monitor.savedCheckpoint,
		OnFailed:  s.monitor.metrics.CheckpointFailures.Inc,
		OnCurrent: s.monitor.checkpointIsCurrent,
		OnErasure: s.monitor.erasing,
	}
	// A checkpoint's age counts against a compacted topic's delete.retention.ms, also while the topic is quiet.
	for _, retention := range p.deleteRetention {
		age := max(retention/10, time.Millisecond)
		if options.MaxAge == 0 || age < options.MaxAge {
			options.MaxAge = age
		}
	}
	return options
}

// holdWhileWriting has less urgent work leave room for the two stages that write, the topic's and Redis's.
func holdWhileWriting(workers pool.Pool) func(isWindow bool) (done func()) {
	return func(isWindow bool) func() {
		if isWindow {
			return workers.Hold(2)
		}
		return workers.At(pool.Active).Hold(2)
	}
}
