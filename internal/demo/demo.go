// Package demo runs the real service against a broker and a Redis inside the process, and feeds it a graph.
package demo

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/page"
)

// tick is how often the feed is asked for events.
const tick = 100 * time.Millisecond

// Feed is where the events come from.
type Feed interface {
	// Begin sends the events that wait for the service when it starts. It returns the ids to track,
	// or nil to leave that to the settings.
	Begin(send func([]event.Event) error) (subset []string, err error)
	// Next returns a tick's events, and perhaps the node that is worth watching.
	Next() (events []event.Event, watch string, more bool)
}

// Run serves until ctx ends, which is no error, and leaves nothing behind. The settings must come from [Environ].
// It tells out where to look, and how the vectors change.
func Run(ctx context.Context, settings *config.Config, log *slog.Logger, out io.Writer, feed Feed) (err error) {
	cfg := *settings
	if cfg.StateDir, err = os.MkdirTemp("", "treeline-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(cfg.StateDir)
	local, err := startServers(&cfg)
	if err != nil {
		return err
	}
	defer local.close()

	err = serve(ctx, &cfg, log, out, feed, local)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func serve(ctx context.Context, cfg *config.Config, log *slog.Logger, out io.Writer, feed Feed, local *servers) error {
	subset, err := feed.Begin(func(events []event.Event) error { return local.produce(ctx, events) })
	if err != nil {
		return err
	}
	listener, err := listenNear(cfg.HTTPAddr)
	if err != nil {
		return err
	}
	member, err := service.New(cfg, log, service.Options{Page: page.For(cfg), Listener: listener, Subset: subset})
	if err != nil {
		return err
	}
	report := newReporter(out, member)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return member.Run(ctx) })
	group.Go(func() error {
		// By the time that anyone reads the lines to try, they must work.
		for member.Status().State != service.Leader {
			if !retry.Sleep(ctx, 10*time.Millisecond) {
				return nil
			}
		}
		if err := report.welcome(ctx, cfg, local.redis.Port()); err != nil {
			return err
		}
		return stream(ctx, feed, local, report)
	})
	return group.Wait()
}

func stream(ctx context.Context, feed Feed, local *servers, report *reporter) error {
	for retry.Sleep(ctx, tick) {
		events, watch, more := feed.Next()
		if err := local.produce(ctx, events); err != nil && ctx.Err() == nil {
			return err
		}
		if err := report.update(ctx, watch, more); err != nil {
			return err
		}
	}
	return nil
}
