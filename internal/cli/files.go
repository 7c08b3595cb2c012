package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/files/timesort"
)

const fileHelp = `FILE is an edge list, CSV, TSV, JSON or Parquet, plain or gzipped, or a folder of such
files; - is standard input. Times order the events, and TREELINE_WHERE skips rows.
With no header, the first two columns are the ends and the rest are ignored. A header
may name src and dst (or source and target, from and to, and their like), op, weight
and ts. The log says how the file was read.`

// fileFlags adds the flags that say how to read a file of edges.
func fileFlags(cmd *cobra.Command) *edgefile.Options {
	opts := edgefile.Options{UsesTimes: true}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&opts.Nodes, "nodes", "", "read the nodes' attributes from `F`: a table or JSON Lines with id, and perhaps ts")
	flags.StringVar(&opts.Src, "src", "", "the `column` where an edge starts, by name or by number from 1")
	flags.StringVar(&opts.Dst, "dst", "", "the `column` where an edge ends")
	flags.StringVar(&opts.Weight, "weight", "", "the `column` of weights, or none")
	flags.StringVar(&opts.Time, "time", "", "the `column` of times, or none")
	flags.StringVar(&opts.Op, "op", "", "the `column` that says insert or delete, or none")
	flags.BoolVar(&opts.Header, "header", false, "the first row names the columns")
	flags.BoolVar(&opts.NoHeader, "no-header", false, "the first row is an edge")
	flags.IntVar(&opts.Skip, "skip", 0, "pass over `N` lines at the top")
	flags.StringVar(&opts.Separator, "separator", "", "the `text` between fields, or tab, or space")
	flags.StringVar(&opts.Comments, "comments", "", "the `sign` that starts a comment line: #, % or none")
	flags.BoolVar(&opts.DecimalComma, "decimal-comma", false, "a weight of 1,234 is a little above 1")
	flags.BoolVar(&opts.DecimalPoint, "decimal-point", false, "a weight of 1,234 is above a thousand")
	flags.BoolVar(&opts.DayFirst, "day-first", false, "01/02/2026 is in February")
	flags.BoolVar(&opts.MonthFirst, "month-first", false, "01/02/2026 is in January")
	flags.BoolVar(&opts.SpreadsheetDates, "spreadsheet-dates", false, "a time of 46108 is a day in 2026")
	flags.BoolVar(&opts.Adjacency, "adjacency", false, "a row is a node and all its neighbours")
	flags.BoolVar(&opts.SharedIDs, "shared-ids", false, "an id is one node at either end, though the header names two kinds")
	flags.BoolVar(&opts.NullIDs, "null-ids", false, "a word such as NULL or \\N is a node's id")
	cmd.MarkFlagsMutuallyExclusive("decimal-comma", "decimal-point")
	cmd.MarkFlagsMutuallyExclusive("day-first", "month-first")
	for _, column := range []string{"src", "dst", "weight", "time", "op"} {
		cmd.MarkFlagsMutuallyExclusive("adjacency", column)
	}
	cmd.MarkFlagsMutuallyExclusive("header", "no-header")
	return &opts
}

// firstOf returns the first of an input's paths, and leaves the others in its options.
func firstOf(paths []string, opts *edgefile.Options) string {
	if len(paths) == 0 {
		return ""
	}
	opts.More = paths[1:]
	return paths[0]
}

// edgeFile is an open file of edges, with the settings under which it is read.
type edgeFile struct {
	*edgefile.Reader
	cfg       *config.Config // a.cfg, but undirected if the file says so
	progress  *progress
	log       *slog.Logger
	edgesOnly bool            // attributes are checked, and then left out
	subset    map[string]bool // if set, the file must have one of these ids
}

// openEdges opens a file, logs how it is read, and shows the reading's progress until Close.
func (a *app) openEdges(ctx context.Context, path string, opts edgefile.Options) (*edgeFile, error) {
	bar := a.newProgress("reading", true)
	opts.Stdin, opts.Progress = cmp.Or(opts.Stdin, a.stdin), bar.show
	reader, err := edgefile.Open(ctx, path, edgefile.SettingsOf(a.cfg), opts)
	if err != nil {
		bar.end()
		return nil, blameFlags(err)
	}
	a.log.Info("reading", "file", reader.Name(), "as", reader.Description())
	cfg := *a.cfg
	cfg.Directed = reader.Directed()
	return &edgeFile{Reader: reader, cfg: &cfg, progress: bar, log: a.log}, nil
}

// blameFlags makes wrong usage of a fault that lies in the flags and not in the file.
func blameFlags(err error) error {
	if errors.As(err, new(edgefile.UsageError)) {
		return usageError{err}
	}
	return err
}

// Each also logs what the settings left out, and fails if no id of the subset is in the file.
func (f *edgeFile) Each(use func([]event.Event) error) error {
	var example string
	leftOut := 0
	err := f.Reader.Each(func(batch []event.Event) error {
		if all := len(batch); f.edgesOnly {
			batch = slices.DeleteFunc(batch, func(e event.Event) bool { return e.Op == event.SetNode })
			if leftOut += all - len(batch); len(batch) == 0 {
				return nil
			}
		}
		if f.subset != nil {
			example = cmp.Or(strings.Clone(batch[0].Src), example)
			if slices.ContainsFunc(batch, func(e event.Event) bool { return f.subset[e.Src] || f.subset[e.Dst] }) {
				f.subset = nil
			}
		}
		return use(batch)
	})
	if err != nil {
		return err
	}
	if leftOut > 0 {
		f.log.Warn("attributes change no vector unless " + config.Prefix + "ATTRIBUTE_DIM is set, to 64 for one")
	}
	summary := f.Summary()
	if summary.Ignored > 0 {
		f.log.Info("left out the rows whose op is in "+config.Prefix+"IGNORE_ACTIONS", "count", summary.Ignored)
	}
	if summary.Skipped > 0 {
		f.log.Info("skipped the rows for which "+config.Prefix+"WHERE is false", "count", summary.Skipped)
	}
	for _, warning := range summary.Warnings {
		f.log.Warn(warning)
	}
	if f.subset != nil && example != "" {
		return fmt.Errorf("no id of %sSUBSET_FILE is in %s: its ids look like %s, and the file's like %s",
			config.Prefix, f.Name(), event.Quote(slices.Min(slices.Collect(maps.Keys(f.subset)))), event.Quote(example))
	}
	return nil
}

func (f *edgeFile) Close() {
	f.Reader.Close()
	f.progress.end()
}

// tempFile leaves nothing behind, however the process ends.
func tempFile() (*os.File, error) { return timesort.TempFile() }
