// Package cli is the treeline command: a file for each subcommand, and here what they share.
// Results go to standard output, logs and progress to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/treeline/config"
	"example.com/treeline/internal/compute/gctune"
	"example.com/treeline/internal/compute/pool"
)

// The exit statuses.
const (
	exitOK = iota
	exitFailure
	exitUsage
)

// app is what a command works with. cfg and log are set once the command runs.
type app struct {
	environ        map[string]string
	stdin          io.Reader
	stdout, stderr io.Writer

	cfg     *config.Config
	log     *slog.Logger
	started bool // cobra accepted the command line
}

// The sections of the help.
const (
	groupServe = "serve"
	groupFiles = "files"
	groupRead  = "read"
)

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.embedCommand(),
		a.backfillCommand(),
		a.evalCommand(),
		a.demoCommand(),
		a.runCommand(),
		a.checkCommand(),
		a.trackCommand(),
		a.untrackCommand(),
		a.hideCommand(),
		a.unhideCommand(),
		a.exportCommand(),
		a.spaceCommand(),
		a.deadLettersCommand(),
		a.replayCommand(),
		a.sendCommand(),
		a.getCommand(),
		a.similarCommand(),
		a.recommendCommand(),
		a.pairCommand(),
		a.versionCommand(),
	}
}

// Main runs the process's command line and returns its exit status. The first SIGINT or SIGTERM cancels
// the command's context, and the second ends the process.
func Main() int {
	gctune.Start()
	pool.SpareThread()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	a := &app{environ: config.Environ(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return a.execute(ctx, os.Args[1:])
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	switch {
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		_, _ = fmt.Fprintln(a.stderr, "treeline: interrupted")
	case a.cfg != nil && a.cfg.LogFormat == config.LogJSON:
		a.log.Error(err.Error())
	default:
		_, _ = fmt.Fprintln(a.stderr, "treeline:", err)
	}
	if !a.started {
		_, _ = fmt.Fprintf(a.stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	}
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailure
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "treeline",
		Short: "Keep graph embeddings fresh as edges come and go",
		Long: `Treeline keeps graph embeddings fresh: edge events come in from Kafka, and vectors
go out to Redis and a topic. It also embeds a file, with no servers.

Settings are environment variables that start with TREELINE_; docs/settings.md lists them.
The exit status is 0 on success, 2 for wrong usage or settings, and 1 for anything else.`,
		Example: `  treeline demo                              see it work, with nothing to set up
  treeline embed edges.csv --out vectors.txt embed a file`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("treeline {{.Version}}\n")
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.AddGroup(
		&cobra.Group{ID: groupServe, Title: "Run and steer the service:"},
		&cobra.Group{ID: groupFiles, Title: "Work with files:"},
		&cobra.Group{ID: groupRead, Title: "Read what the service published:"},
	)
	root.AddCommand(a.commands()...)
	return root
}

// action makes a command's RunE: it loads the settings, makes the logger and calls run.
func (a *app) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		cfg, err := config.Load(a.environ)
		if err != nil {
			a.warnOfUnknowns(slog.New(slog.NewTextHandler(a.stderr, nil)))
			return usageError{err}
		}
		a.cfg, a.log = cfg, newLogger(a.stderr, cfg)
		a.warnOfUnknowns(a.log)
		return run(cmd.Context(), args)
	}
}

func (a *app) warnOfUnknowns(log *slog.Logger) {
	for _, unknown := range config.Unknowns(a.environ) {
		log.Warn("ignoring an unknown variable", "name", unknown.Name, "nearest", unknown.Nearest)
	}
}

func newLogger(w io.Writer, cfg *config.Config) *slog.Logger {
	options := &slog.HandlerOptions{Level: cfg.LogLevel}
	if cfg.LogFormat == config.LogJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// usageError marks a fault in the command line or the settings, which exits with status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
