package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/page"
)

func (a *app) runCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "run",
		GroupID: groupServe,
		Short:   "Run the service: edge events in from Kafka, vectors out to Redis and a topic",
		Long: `Run reads edge events from Kafka and keeps the vectors of the tracked nodes fresh, in Redis
and in a compacted topic. Start it twice, with different TREELINE_STATE_DIR and TREELINE_HTTP_ADDR,
and the second is a hot standby.

Every node is tracked, unless TREELINE_SUBSET_FILE lists ids or TREELINE_TRACK_MATCH gives patterns.
With TREELINE_SHARDS, several members divide the nodes among them.

It waits out any outage of Kafka or Redis, and /readyz says what it is waiting for. On SIGTERM or
Ctrl-C it finishes the window, writes a checkpoint and exits 0.`,
		Example: `  treeline run
  TREELINE_KAFKA_BROKERS=kafka:9092 TREELINE_REDIS_URL=redis://redis:6379 TREELINE_TRACK_MATCH='user:*' treeline run`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			a.log.Info("starting", "version", version(), "kernel", kernel.Name(), "settings", a.cfg)
			member, err := service.New(a.cfg, a.log, service.Options{Page: page.For(a.cfg)})
			if err == nil {
				err = member.Run(ctx)
			}
			if errors.As(err, new(service.SettingsError)) {
				return usageError{err}
			}
			return err
		}),
	}
}
