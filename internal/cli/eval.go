package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/treeline/config"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/files/outfile"
	"example.com/treeline/internal/offline/eval"
)

type evalFlags struct {
	options                     eval.Options
	schedule                    eval.Schedule
	hold                        string
	heldOut, pairs, pairsColumn string
	labels, vectors, targets    string
	plot                        string
	asJSON                      bool
	file                        *edgefile.Options
}

func (a *app) evalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:     "eval FILE...",
		GroupID: groupFiles,
		Short:   "Measure the quality of the vectors on your own graph",
		Long: `Eval holds some edges out of a file, runs both methods and some baselines on the rest,
and scores them on the same pairs: link precision, AUC, recall@k, the recall of similar
nodes, coverage and, with labels, micro-F1. Where the held-out edges come later, it also
asks for each source's next one, with and without repeats: hit rate, NDCG and MRR.
With --nodes it shows what attributes add, also for nodes that have lost their edges.
With --window or --plot it also replays the file, and holds the vectors against a rebuild.

The settings are those of embed. With no subset, it tracks the 3,000 nodes of highest
degree (among those in --labels, if given), or the nodes that --pairs start at.
docs/quality.md explains the rows and the scores.

` + fileHelp,
		Example: `  treeline eval edges.csv
  treeline eval edges.csv --hold random --labels classes.csv --json
  treeline eval events.csv --hold last -k 10
  treeline eval events.csv --plot replay.svg
  treeline eval train.txt --pairs pairs.txt --vectors x.txt --targets y.txt`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.hold, "hold", "", "`which` edges to hold out: latest, last (of each source), random or none (default: latest if the file has times, else random)")
	flags.Float64Var(&f.options.Share, "share", 0.3, "the `share` to hold out")
	flags.Uint64Var(&f.options.Seed, "seed", 1, "the `seed` of every random choice")
	flags.StringVar(&f.heldOut, "held-out", "", "take the held-out edges from `F`, and learn from all of FILE")
	flags.StringVar(&f.pairs, "pairs", "", "the same, with rows of two ids and 1 for an edge or 0 for a non-edge in `F`")
	flags.StringVar(&f.pairsColumn, "pairs-column", "3", "the `column` of --pairs that holds the 1 or 0")
	flags.StringVar(&f.labels, "labels", "", "score classification too, on rows of an id and its class in `F`")
	flags.IntVarP(&f.options.K, "top", "k", 0, "take recall on lists of `N` nodes (default: "+config.Prefix+"RECOMMEND_K)")
	flags.StringSliceVar(&f.options.Rows, "rows", nil, "score only these `names`: "+strings.Join(eval.RowNames(), ", "))
	flags.StringVar(&f.vectors, "vectors", "", "score your own vectors in `F` too, in any format that embed writes")
	flags.StringVar(&f.targets, "targets", "", "their target side in `F`: vector · target is the link score")
	flags.IntVar(&f.schedule.Initial, "initial", 0, "replay, with the first `N` events as one window")
	flags.IntVar(&f.schedule.Window, "window", 0, "replay, closing a window every `N` events")
	flags.IntVar(&f.schedule.Checks, "checks", 8, "hold `N` windows of the replay against a rebuild, besides the first")
	flags.StringVar(&f.plot, "plot", "", "replay, and draw it in `F`.svg")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	f.file = fileFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("hold", "held-out", "pairs")
	cmd.MarkFlagsMutuallyExclusive("share", "held-out", "pairs")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error { return a.eval(ctx, firstOf(args, f.file), f) })
	return cmd
}

func (f *evalFlags) given() bool { return f.pairs != "" || f.heldOut != "" }

func (f *evalFlags) replays() bool {
	return f.schedule.Initial > 0 || f.schedule.Window > 0 || f.plot != ""
}

func (f *evalFlags) check(inputs ...string) error {
	const mostK = 10000
	unknownRow := slices.IndexFunc(f.options.Rows, func(name string) bool { return !slices.Contains(eval.RowNames(), name) })
	inputs = append(inputs, f.heldOut, f.pairs, f.labels, f.vectors, f.targets)
	holdsNone := eval.Hold(f.hold) == eval.HoldNone
	switch {
	case !slices.Contains([]eval.Hold{"", eval.HoldLatest, eval.HoldLast, eval.HoldRandom, eval.HoldNone}, eval.Hold(f.hold)):
		return usagef("--hold must be latest, last, random or none")
	case !(f.options.Share > 0 && f.options.Share < 1):
		return usagef("--share must lie between 0 and 1")
	case min(f.schedule.Initial, f.schedule.Window, f.schedule.Checks) < 0:
		return usagef("--initial, --window and --checks must not be negative")
	case f.options.K < 0 || f.options.K > mostK:
		return usagef("-k must be from 1 to %d", mostK)
	case unknownRow >= 0:
		return usagef("--rows: %q is none of %s", f.options.Rows[unknownRow], strings.Join(eval.RowNames(), ", "))
	case holdsNone && f.labels == "" && !f.replays():
		return usagef("--hold none leaves nothing to measure: add --labels, --window or --plot")
	case f.targets != "" && f.vectors == "":
		return usagef("--targets needs --vectors")
	case f.vectors != "" && !f.given() && !holdsNone:
		return usagef("your vectors may have seen the edges that eval would hold out: pass those that they have not with --held-out or --pairs, or --hold none")
	case f.vectors != "" && f.labels == "" && holdsNone:
		return usagef("--vectors needs --labels or held-out edges")
	case f.plot != "" && !strings.EqualFold(filepath.Ext(f.plot), ".svg"):
		return usagef("--plot must name an .svg file")
	case f.plot != "" && slices.ContainsFunc(inputs, func(path string) bool { return sameFile(path, f.plot) }):
		return usagef("%s is an input: choose another name for the plot", f.plot)
	}
	return nil
}

func (a *app) eval(ctx context.Context, path string, f evalFlags) error {
	if err := f.check(path, a.cfg.SubsetFile); err != nil {
		return err
	}
	var plot *outfile.File
	if f.plot != "" { // first, so that a wrong path costs no work
		var err error
		if plot, err = outfile.Create(f.plot, a.stdout); err != nil {
			return err
		}
		defer plot.Discard()
	}
	// An interrupt does not wait for the work, which leaves nothing behind.
	var report *eval.Report
	bar, done := a.newProgress("measuring", false), make(chan error, 1)
	defer bar.end()
	f.options.Progress = bar.show
	go func() {
		var err error
		report, err = a.evalFile(ctx, path, &f)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if bar.end(); err != nil {
			return err
		}
	}
	a.warnOfSplit(report.Split)
	if plot != nil {
		if err := report.History.Plot(plot); err != nil {
			return err
		}
		if err := outfile.Commit(plot); err != nil {
			return err
		}
	}
	if f.asJSON {
		return a.printJSON(report)
	}
	return report.Print(a.stdout)
}

func (a *app) warnOfSplit(s eval.Summary) {
	if s.Leaked > 0 {
		a.log.Warn("some pairs are edges of the file, so they are not held out and the scores mislead", "count", s.Leaked)
	}
	if s.Untracked > 0 {
		a.log.Warn("some pairs start at a node that is not tracked or has no edge, and score 0", "count", s.Untracked)
	}
	if s.OverLimit > 0 {
		a.log.Warn("some nodes are past "+config.Prefix+"MAX_TRACKED, and have no vector", "count", s.OverLimit)
	}
}
