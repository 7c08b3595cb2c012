// Package service is `treeline run`: one member of a deployment, from its checkpoint to its last published window.
//
// Three goroutines form a line, so that their work overlaps. The intake merges and decodes records, the loop owns
// the engine and closes windows, and the publisher's term writes them out. Beside them the member stays in the
// group, takes and gives up the lead, and writes checkpoints.
package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/metrics"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/kafkaclient"
)

// Options is what a program that embeds the service may add to the settings.
type Options struct {
	// Page makes the handler for every path of HTTP_ADDR but those of the probes and the metrics.
	Page func(*Service) http.Handler
	// Listener takes the place of HTTP_ADDR. The service closes it.
	Listener net.Listener
	// Subset takes the place of SUBSET_FILE.
	Subset []string
}

// SettingsError is a fault that only a change of the settings will cure.
type SettingsError struct{ error }

func (e SettingsError) Unwrap() error { return e.error }

// Service is one member. All of its methods but Run are safe for concurrent use.
type Service struct {
	cfg     *config.Config
	log     *slog.Logger
	options Options
	store   checkpoint.Store
	kafka   *kafkaclient.Client
	redis   redis.UniversalClient
	metrics *metrics.Metrics
	monitor *monitor
	sites   []site
	term    atomic.Pointer[publish.Term] // while it leads
	started time.Time
}

// New opens the listeners, so that their addresses are known, and connects to nothing. Run must follow.
func New(cfg *config.Config, log *slog.Logger, options Options) (_ *Service, err error) {
	s := &Service{cfg: cfg, log: log, options: options, store: checkpoint.InFolder(cfg.StateDir), started: time.Now()}
	s.metrics = metrics.New(func() metrics.Gauges { return s.Status().gauges() })
	s.monitor = newMonitor(cfg, log, s.metrics)
	if s.kafka, err = connect.NewKafka(cfg); err != nil {
		return nil, SettingsError{err}
	}
	if s.redis, err = connect.NewRedis(cfg); err != nil {
		return nil, SettingsError{err}
	}
	if err := s.listen(); err != nil {
		return nil, errors.Join(err, s.redis.Close())
	}
	return s, nil
}

// Run serves until ctx ends, which is no error. It then finishes the window, writes a checkpoint and leaves the group.
// It outlasts any outage, and fails only where going on would be wrong or is not allowed.
func (s *Service) Run(ctx context.Context) error {
	defer s.kafka.Close()
	defer s.redis.Close()
	defer s.serveHTTP()()

	err := s.run(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	s.monitor.enter(Stopped)
	return withRemedy(s.cfg, err)
}

func (s *Service) run(ctx context.Context) error {
	start, err := s.load(ctx)
	if err != nil {
		return err
	}
	s.monitor.enter(Connecting)
	leader := s.newLeadership(start)
	topics, published, err := s.connect(ctx, leader.publisher)
	if err != nil {
		return err
	}
	if err := s.place(ctx, start, topics, published, leader.publisher); err != nil {
		return err
	}
	if err := leader.observe(published); err != nil {
		return err
	}
	s.monitor.enter(CatchingUp)

	// The leadership outlives ctx, to publish the last window.
	leading, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	loop := s.newLoop(start, leader)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.intake(ctx, start, loop.batches) })
	group.Go(func() error { return leader.run(leading) })
	group.Go(func() error {
		defer resign()
		return loop.run(ctx)
	})
	return group.Wait()
}

// Addr is where the page, the probes and the metrics are served.
func (s *Service) Addr() net.Addr { return s.sites[0].listener.Addr() }

// Status returns the member's condition. It never waits for the engine or for a server.
func (s *Service) Status() Status { return s.monitor.read() }

// Published returns the vectors and lists that the member publishes. A standby has none.
func (s *Service) Published() publish.Terms {
	if term := s.term.Load(); term != nil {
		return publish.Terms{term}
	}
	return nil
}
