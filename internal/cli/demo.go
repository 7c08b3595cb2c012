package cli

import (
	"context"
	"errors"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/demo"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/service"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo [FILE...]",
		GroupID: groupServe,
		Short:   "See the service work, with nothing to set up",
		Long: `Demo runs the real service against a broker and a Redis inside the process, and prints where
to find them and the status page. It stays up until Ctrl-C, and leaves nothing behind.

With no FILE it streams an endless graph of eight communities, in which a node changes community
every few seconds. With one, it loads most of the file at once and streams the rest over twenty
seconds. It tracks what embed would: by default every node.

It ignores the settings that lead to real servers or stored state, and honours the others.

` + fileHelp,
		Example: `  treeline demo
  TREELINE_DIRECTED=false treeline demo edges.csv`,
	}
	opts := fileFlags(cmd)
	run := a.action(func(ctx context.Context, args []string) error { return a.demo(ctx, args, *opts) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && cmd.Flags().NFlag() > 0 {
			return errors.New("the flags say how to read FILE, and there is none")
		}
		a.environ = demo.Environ(a.environ, len(args) == 0)
		return run(cmd, args)
	}
	return cmd
}

func (a *app) demo(ctx context.Context, paths []string, opts edgefile.Options) error {
	// A closed terminal or pipe must not end the process before it has removed its folder.
	signal.Ignore(syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	cfg, feed := a.cfg, demo.Feed(demo.NewForest(a.cfg.Directed))
	if len(paths) > 0 {
		first := firstOf(paths, &opts)
		file, err := a.openEdges(ctx, first, opts)
		if err != nil {
			return err
		}
		defer file.Close()
		cfg, feed = file.cfg, a.replay(file)
	}
	a.log.Info("starting", "version", version(), "kernel", kernel.Name())
	quiet := *cfg // the service's own progress would bury the addresses
	if !cfg.IsSet("LOG_LEVEL") {
		quiet.LogLevel = slog.LevelWarn
	}
	err := demo.Run(ctx, cfg, newLogger(a.stderr, &quiet), a.stdout, feed)
	switch {
	case errors.As(err, new(service.SettingsError)):
		return usageError{err}
	case errors.Is(err, syscall.EPIPE):
		return nil
	}
	return err
}

func (a *app) replay(file *edgeFile) *demo.Replay {
	return &demo.Replay{Config: file.cfg, Each: func(use func([]event.Event) error) error {
		defer file.Close()
		return file.Each(use)
	}}
}
