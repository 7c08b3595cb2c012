package service

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/shard"
)

// leadership keeps the member in the group. While it is elected it runs terms, and otherwise it watches the leader's.
type leadership struct {
	*Service
	start     *beginning
	publisher *publish.Publisher
	letters   *deadletter.Queue
	group     *consumer.Group

	mayJoin   chan struct{} // closed once the topics are seen to go on from the member's state
	claims    chan *claim   // to the loop; nil when a term has ended
	hasJoined atomic.Bool
	elected   atomic.Bool
	elections chan struct{}
	commits   chan consumer.Offsets // the newest that are published and not committed
	settled   atomic.Bool           // the member's origin cannot lose to another that is chosen at the same time
	previous  *publish.Term         // the last that published, until another member leads
}

// claim is a term, for the loop to feed.
type claim struct {
	term  *publish.Term
	ends  consumer.Offsets // of the topics, taken behind the fence, so that nothing published lies past them
	ended <-chan struct{}
}

func (s *Service) newLeadership(start *beginning) *leadership {
	l := &leadership{
		Service: s, start: start,
		mayJoin: make(chan struct{}), claims: make(chan *claim, 1), elections: make(chan struct{}, 1), commits: make(chan consumer.Offsets, 1),
	}
	cfg, match := s.cfg, s.cfg.TrackMatch.String()
	if match == "" && (start.Subset == nil || cfg.Method == config.MethodNRP && len(start.Subset) == 0) {
		match = "*"
	}
	l.letters = deadletter.NewQueue()
	l.publisher = publish.New(publish.Options{
		Redis: s.redis, RedisPrefix: cfg.RedisPrefix, RedisCluster: cfg.RedisCluster,
		Kafka: s.kafka, OutputTopic: cfg.OutputTopic, Group: cfg.KafkaGroup, InputTopics: cfg.KafkaTopics,
		Dim: cfg.Dim, Epsilon: cfg.PublishEpsilon, Targets: cfg.PublishTargets, Lists: cfg.RecommendK > 0,
		MetaFields: map[string]string{
			"method": string(cfg.Method), "targets": strconv.FormatBool(cfg.PublishTargets),
			"recommend_k": strconv.Itoa(cfg.RecommendK), "track_match": match,
		},
		DeadLetters: &deadletter.Writer{
			Queue: l.letters, Kafka: s.kafka, Topic: cfg.DeadLetterTopic, Log: s.log,
			OnWritten: func(count int) { s.metrics.DeadLetters.Add(float64(count)) },
		},
		Log:        s.log,
		RedisError: func(err error) error { return connect.RedisError(cfg, err) },
		KafkaError: func(err error) error { return connect.KafkaError(cfg, err) },
		Hooks: publish.Hooks{
			OnMeta:     func(meta publish.Meta) { s.monitor.sawMeta(&meta) },
			OnWindow:   l.published,
			OnWritten:  func(count int) { s.metrics.VectorsWritten.Add(float64(count)) },
			OnRepaired: func(count int) { s.metrics.Repairs.Add(float64(count)) },
			OnError:    func(_ shard.Shard, err error) { s.monitor.report(partPublish, err) },
		},
	})
	l.publisher.Observe(start.Version)
	return l
}

// run leaves the group when ctx ends, after the term has stopped and its offsets are committed.
func (l *leadership) run(ctx context.Context) error {
	select {
	case <-l.mayJoin:
	case <-ctx.Done():
		return nil
	}
	seat := l.takeSeat()
	defer seat.release()
	l.group = consumer.NewGroup(l.kafka, consumer.GroupOptions{
		Name: l.cfg.KafkaGroup, Topics: l.topics(), SessionTimeout: l.cfg.KafkaSessionTimeout, Warm: l.monitor.isWarm,
		OnJoin: func(member string, elected bool) {
			seat.record(member)
			l.joined(elected)
		},
		OnError: func(err error) { l.monitor.report(partGroup, connect.KafkaError(l.cfg, err)) },
	})
	seat.evictPredecessor(ctx, l.group)

	inGroup, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return connect.KafkaError(l.cfg, l.group.Run(inGroup)) })
	tasks.Go(func() error { return l.alternate(ctx) })
	tasks.Go(func() error {
		defer leave()
		l.commit(ctx)
		return nil
	})
	return tasks.Wait()
}

func (l *leadership) topics() []string {
	if l.cfg.ControlTopic == "" {
		return l.cfg.KafkaTopics
	}
	return append(slices.Clone(l.cfg.KafkaTopics), l.cfg.ControlTopic)
}

func (l *leadership) joined(elected bool) {
	l.monitor.report(partGroup, nil)
	l.elected.Store(elected)
	l.hasJoined.Store(true)
	replace(l.elections, struct{}{})
}

// alternate leads or follows, as the last election said.
func (l *leadership) alternate(ctx context.Context) error {
	for failures := 0; ctx.Err() == nil; {
		var err error
		wait, started := publish.Heartbeat, time.Now()
		if l.elected.Load() {
			err, wait = l.lead(ctx), 0
		} else {
			err = l.follow(ctx)
		}
		switch {
		case ctx.Err() != nil:
		case final(err):
			return err
		case err == nil:
			failures = 0
		default:
			if failures++; time.Since(started) > l.cfg.KafkaSessionTimeout {
				failures = 1
			}
			wait = retry.Backoff(failures)
			if !errors.Is(err, consumer.ErrNotElected) && !errors.Is(err, publish.ErrLost) {
				l.monitor.report(partPublish, err)
			}
		}
		select {
		case <-time.After(wait):
		case <-l.elections:
		case <-ctx.Done():
		}
	}
	return nil
}

func (l *leadership) follow(ctx context.Context) error {
	if l.hasJoined.Load() && !l.elected.Load() {
		l.monitor.act(Standby)
		l.previous = nil
	}
	meta, err := l.publisher.ReadMeta(ctx)
	if err != nil {
		return err
	}
	l.monitor.report(partPublish, nil)
	return l.observe(meta)
}

// observe takes note of what is published, and fails if that is not this member's graph.
func (l *leadership) observe(meta publish.Meta) error {
	l.monitor.sawMeta(&meta)
	theirs := originOf(&meta)
	switch {
	case theirs == nil:
		if l.start.inherits || l.cfg.StartFrom.Mode == config.StartComplete && l.start.replaces == "" {
			l.settled.Store(true)
		}
	case l.start.Origin.Diff(theirs) == "":
		l.settled.Store(true)
		l.letters.MarkWritten(meta.Offsets)
	case meta.Origin != l.start.replaces || l.settled.Load():
		return &originError{l.start.Origin.Diff(theirs), l.cfg.StateDir}
	}
	return nil
}

// lead runs one term, until it is lost or another member is elected.
func (l *leadership) lead(ctx context.Context) error {
	l.monitor.act(TakingOver)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, err := l.claim(ctx)
	if err != nil {
		return err
	}
	l.metrics.Terms.Inc()
	ended := make(chan struct{})
	c.ended = ended
	go func() {
		defer close(ended)
		err = c.term.Run(ctx)
	}()
	replace(l.claims, c)
	defer replace(l.claims, nil)
	for running := true; running; {
		select {
		case <-l.elections:
			if !l.elected.Load() {
				cancel()
			}
		case <-ended:
			running = false
		}
	}
	if c.term.Begun() {
		l.previous = c.term
	}
	if errors.Is(err, publish.ErrLost) {
		l.log.Warn("stopped publishing, to start again if this member still leads", "cause", err)
	} else if ctx.Err() != nil {
		return nil
	}
	return err
}

func (l *leadership) claim(ctx context.Context) (*claim, error) {
	term, err := l.publisher.Claim(ctx, shard.Only, l.previous, func(meta publish.Meta) error {
		if err := l.observe(meta); err != nil {
			return err
		}
		return connect.KafkaError(l.cfg, l.group.Confirm(ctx))
	})
	if err != nil {
		return nil, err
	}
	published := term.Inherited().Meta
	if err := l.observe(published); err != nil {
		return nil, err
	}
	topics, err := l.kafka.Describe(ctx, l.topics()...)
	if err != nil {
		return nil, connect.KafkaError(l.cfg, err)
	}
	ends, err := consumer.Seek(ctx, l.kafka, topics, consumer.Latest)
	if err != nil {
		return nil, connect.KafkaError(l.cfg, err)
	}
	for _, topic := range l.cfg.KafkaTopics {
		if ends[topic] == nil {
			return nil, connect.KafkaError(l.cfg, &consumer.MissingTopicError{Topic: topic})
		}
		for partition, offset := range published.Offsets[topic] {
			if end := ends[topic][partition]; offset > end && published.Origin != l.start.replaces {
				return nil, &consumer.GapError{Topic: topic, Partition: partition, Next: offset, Last: end}
			}
		}
	}
	return &claim{term: term, ends: ends}, nil
}

func (l *leadership) published(report publish.Report) {
	l.settled.Store(true)
	l.monitor.published(&report)
	replace(l.commits, report.Offsets)
}

// commit keeps the group's offsets close behind those in the meta hash, until ctx ends and once more after that.
func (l *leadership) commit(ctx context.Context) {
	const pause = 200 * time.Millisecond
	var offsets consumer.Offsets
	for running := true; running; running = retry.Sleep(ctx, pause) || len(l.commits) > 0 {
		if offsets == nil || len(l.commits) > 0 {
			select {
			case offsets = <-l.commits:
			case <-ctx.Done():
				continue
			}
		}
		if err := l.group.Commit(offsets); err == nil || errors.Is(err, consumer.ErrNotElected) {
			offsets = nil
		} else {
			l.log.Debug("cannot commit offsets yet", "error", err)
		}
	}
}

// replace leaves value in a channel with room for one and a single sender.
func replace[T any](c chan T, value T) {
	select {
	case <-c:
	default:
	}
	c <- value
}
