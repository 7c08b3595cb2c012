package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/files/vectorfile"
	"example.com/treeline/internal/offline"
	"example.com/treeline/query"
)

type backfillFlags struct {
	at, out string
	file    *edgefile.Options
}

func (a *app) backfillCommand() *cobra.Command {
	var f backfillFlags
	cmd := &cobra.Command{
		Use:     "backfill FILE... --at ROWS --out F",
		GroupID: groupFiles,
		Short:   "Write vectors or features of pairs as they were at given times, for training",
		Long: `Backfill is a point-in-time join. ROWS has the columns id and ts. For each of its rows, in their
order, it writes the node's vector from the events of FILE before that time, or null.
Nothing at or after that time has any effect on the row. Where ROWS has the columns src, dst
and ts, it writes each pair's features, as /v1/pairs would have given them then.

With --nodes, a row of that file counts from its time on, or from the start if it has none.
Every other event needs a time. Set TREELINE_SPACE_FILE to get vectors in the space that the
service will serve. The output is .jsonl, .jsonl.gz or .parquet.

` + fileHelp,
		Example: `  treeline space --out shop.space
  TREELINE_SPACE_FILE=shop.space treeline backfill events.csv --at orders.csv --out features.parquet
  TREELINE_NEUTRAL_WEIGHT=0 treeline backfill ratings.csv --at ratings.csv --out pairs.jsonl`,
		Args: cobra.MinimumNArgs(1),
	}
	cmd.Flags().StringVar(&f.at, "at", "", "the `ROWS` to write: a file with the columns id and ts, or src, dst and ts")
	cmd.Flags().StringVarP(&f.out, "out", "o", "", "write the rows to `F`; - is standard output")
	f.file = fileFlags(cmd)
	_ = cmd.MarkFlagRequired("at")
	_ = cmd.MarkFlagRequired("out")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error { return a.backfill(ctx, firstOf(args, f.file), f) })
	return cmd
}

func (f backfillFlags) check(path string, settingFiles ...string) error {
	if path == "-" && f.at == "-" {
		return usagef("FILE and --at cannot both be standard input")
	}
	if err := vectorfile.CheckRowsPath(f.out); err != nil {
		return usageError{err}
	}
	return checkOutputs([]string{f.out}, append(append(settingFiles, path, f.at, f.file.Nodes), f.file.More...))
}

func (a *app) backfill(ctx context.Context, path string, f backfillFlags) error {
	start := time.Now()
	if err := f.check(path, a.cfg.SubsetFile, a.cfg.SpaceFile); err != nil {
		return err
	}
	f.file.Stdin, f.file.AllowEmpty, f.file.DatesChanges = a.stdin, true, true
	rows, err := edgefile.ReadRows(ctx, f.at, *f.file)
	if err != nil {
		return fmt.Errorf("--at: %w", err)
	}
	var features *query.Features
	if rows.List[0].Dst != "" {
		features = query.NewFeatures(a.cfg)
	}
	answers, err := a.answer(ctx, path, *f.file, rows, features)
	if err != nil {
		return err
	}
	w, err := vectorfile.Create(f.out, a.stdout)
	if err != nil {
		return err
	}
	defer w.Discard()
	if features != nil {
		err = w.WritePairs(ctx, rows, features.Names, answers.Features)
	} else {
		err = w.WriteRows(ctx, rows, func(i int) []float32 { return answers.Vectors[i] }, a.cfg.Dim, a.cfg.Workers)
	}
	if err != nil {
		return err
	}
	if err := vectorfile.Commit(w); err != nil {
		return err
	}
	if features != nil {
		a.logPairs(f.out, answers, time.Since(start))
	} else {
		a.logAnswers(f.out, answers, time.Since(start))
	}
	return nil
}

func (a *app) answer(ctx context.Context, path string, opts edgefile.Options, rows *edgefile.Rows, features *query.Features) (*offline.Answers, error) {
	input, err := a.openInput(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	defer input.file.Close()
	questions := make([]offline.Question, len(rows.List))
	for i, row := range rows.List {
		questions[i] = offline.Question{ID: row.ID, Dst: row.Dst, Time: row.Time}
	}
	answers, err := offline.Backfill(ctx, input.options, input.space, input.file, questions, features)
	if errors.Is(err, offline.ErrNoTime) {
		return nil, fmt.Errorf("%s: %w, and backfill needs one for each: --time names the column", input.file.Name(), err)
	}
	return answers, err
}

func (a *app) logPairs(out string, answers *offline.Answers, took time.Duration) {
	a.log.Info("wrote", "file", out, "rows", len(answers.Features), "events", answers.Events, "elapsed", took.Round(time.Millisecond))
	hasEdge := func(values []float64) bool {
		return slices.ContainsFunc(values, func(value float64) bool { return value > 0 })
	}
	if !slices.ContainsFunc(answers.Features, hasEdge) {
		a.log.Warn("no node of any row had an edge: check that the ids have their prefixes, and that the times are after the first events")
	}
}

func (a *app) logAnswers(out string, answers *offline.Answers, took time.Duration) {
	nulls := 0
	for _, vector := range answers.Vectors {
		if vector == nil {
			nulls++
		}
	}
	a.log.Info("wrote", "file", out, "rows", len(answers.Vectors), "null", nulls, "events", answers.Events, "elapsed", took.Round(time.Millisecond))
	if nulls == len(answers.Vectors) {
		a.log.Warn("every row is null: check that the ids have their prefixes, and that the times are after the first events")
	}
	if answers.Breaks > 0 {
		a.log.Warn("the graph changed so much that later rows cannot be compared with earlier ones", "times", answers.Breaks)
	}
	if answers.Unfit > 0 {
		a.log.Warn("some rows are null because the graph at their time does not fit the saved space, as when it had other nodes", "rows", answers.Unfit)
	}
	if answers.Young != nil {
		a.log.Warn("the graph at these times is much smaller than that of the saved space, and does not fit it yet", "cause", answers.Young)
	}
}
