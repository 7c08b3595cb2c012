// Package service is `treeline run`: one member of a deployment. It wires the parts together, and gathers what they
// report into the status, the log and the metrics.
//
// After [recovery] has given it a graph, three goroutines form a line, so that their work overlaps: [intake] merges and
// decodes records, [loop] owns the engine and closes windows, and a [publish] term writes them out. Beside them
// [leadership] stays in the group and starts and ends the terms.
package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/internal/compute/memlimit"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/mailbox"
	"example.com/treeline/internal/service/api"
	"example.com/treeline/internal/service/erasure"
	"example.com/treeline/internal/service/intake"
	"example.com/treeline/internal/service/loop"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/kafkaclient"
	"example.com/treeline/pipeline"
)

// Options is what a program that embeds the service may add to the settings.
type Options struct {
	// Page makes the handler for every path of HTTP_ADDR but those of the probes and the metrics.
	Page func(*Service) http.Handler
	// Listener takes the place of HTTP_ADDR. The service closes it.
	Listener net.Listener
	// Subset takes the place of SUBSET_FILE.
	Subset []string

	dryRun bool // see [DryRun]
	// MemoryLimit, in bytes, takes the place of the container's.
	MemoryLimit int64
}

// SettingsError is a fault that only a change of the settings will cure.
type SettingsError = recovery.SettingsError

// Service is one member. All of its methods but Run are safe for concurrent use.
type Service struct {
	cfg     *config.Config
	log     *slog.Logger
	options Options
	kafka   *kafkaclient.Client
	redis   redis.UniversalClient
	monitor *monitor
	memory  memoryGuard
	api     *api.API
	sites   []site
	engine  atomic.Pointer[pipeline.Engine] // only for its views
}

// New opens the listeners, so that their addresses are known, and connects to nothing. Run must follow.
func New(cfg *config.Config, log *slog.Logger, options Options) (*Service, error) {
	s := &Service{cfg: cfg, log: log, options: options, monitor: newMonitor(log, cfg.WindowEvents, sharedSettingsOf(cfg))}
	s.monitor.pinned = cfg.SpaceFile != ""
	s.memory = memoryGuard{limit: memlimit.Limit{Bytes: options.MemoryLimit, OfContainer: true}, monitor: s.monitor}
	if options.MemoryLimit == 0 {
		s.memory.limit = memlimit.Find()
		s.memory.limit.Enforce()
	}
	s.memory.engine = s.engineOptions(nil)
	s.api = s.newAPI()
	var err error
	s.kafka, err = connect.NewKafka(cfg)
	if err != nil {
		return nil, SettingsError{Err: err}
	}
	s.redis, err = connect.NewRedis(cfg)
	if err != nil {
		return nil, SettingsError{Err: err}
	}
	s.redis.AddHook(&s.monitor.redis)
	if options.dryRun {
		return s, nil
	}
	if err := s.listen(); err != nil {
		return nil, errors.Join(err, s.redis.Close())
	}
	s.monitor.member = memberName(s.Addr())
	return s, nil
}

// Run serves until ctx ends, which is no error. It then finishes the window, writes a checkpoint and leaves the group.
// It outlasts any outage, and fails only where going on would be wrong or is not allowed.
func (s *Service) Run(ctx context.Context) error {
	defer s.kafka.Close()
	defer s.redis.Close()
	stopServing := s.serveHTTP()
	defer stopServing()

	err := s.run(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	s.monitor.enter(Stopped)
	return WithRemedy(err)
}

func (s *Service) run(ctx context.Context) error {
	p, err := s.start(ctx)
	if err != nil {
		return err
	}
	s.engine.Store(p.state.Engine)
	s.monitor.enter(CatchingUp)
	p.erased = mailbox.New[codec.Erased]()
	if p.state.Erased.Len() > 0 {
		p.erased.Put(p.state.Erased) // the last process may have been stopped before its search
	}

	// The member joins the group once the topics are seen to go on from its state, and stays to publish the last window.
	noGap := make(chan struct{})
	leading, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	batches := make(chan *intake.Batch, 4)
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		err := intake.Run(ctx, s.intakeOptions(p, noGap), batches)
		if isGap(err) {
			return err
		}
		return s.kafkaError(err)
	})
	tasks.Go(func() error {
		defer resign()
		return loop.Run(ctx, s.loopOptions(p, batches))
	})
	tasks.Go(func() error {
		select {
		case <-noGap:
			return p.member.Run(leading)
		case <-leading.Done():
			return nil
		}
	})
	go func() { // an intake that outlives the loop must not wait for it
		<-leading.Done()
		for range batches {
		}
	}()
	tasks.Go(func() error {
		erasure.CleanCommands(ctx, s.kafka, s.cfg.ControlTopic, p.erased.C(), s.log)
		return nil
	})
	return tasks.Wait()
}

// Addr is where the page, the probes and the metrics are served.
func (s *Service) Addr() net.Addr { return s.sites[0].listener.Addr() }

// Status returns the member's condition. It never waits for the engine or for a server.
func (s *Service) Status() Status { return s.monitor.read() }

func (s *Service) kafkaError(err error) error { return connect.KafkaError(s.cfg, err) }
