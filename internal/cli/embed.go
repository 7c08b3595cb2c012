package cli

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/files/outfile"
	"example.com/treeline/internal/files/vectorfile"
)

type embedFlags struct {
	out, targets, space string
	initial, window     int
	file                *edgefile.Options
}

func (a *app) embedCommand() *cobra.Command {
	var f embedFlags
	cmd := &cobra.Command{
		Use:     "embed FILE... --out F",
		GroupID: groupFiles,
		Short:   "Embed the graph in a file, with no servers",
		Long: `Embed runs the service's engine on a file of edges and writes the vectors.

It embeds the nodes in TREELINE_SUBSET_FILE and those that fit TREELINE_TRACK_MATCH. With
neither, it takes every node. Edges are directed unless TREELINE_DIRECTED=false, or the
file says otherwise. With TREELINE_SPACE_FILE, the vectors are in that saved space.

The output is word2vec text, unless its name ends in .npy (the ids go beside it, in
NAME.ids.txt), .jsonl or .parquet. Add .gz to compress it. On any failure nothing is written.

` + fileHelp,
		Example: `  treeline embed edges.csv --out vectors.txt
  TREELINE_SUBSET_FILE=ids.txt treeline embed edges.txt.gz --out x.npy --targets y.npy
  treeline embed events.csv --out vectors.jsonl --initial 100000 --window 1000`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.out, "out", "o", "", "write the vectors to `F`; - is standard output")
	flags.StringVar(&f.targets, "targets", "", "write the target-side vectors to `F`: vector · target is the link score")
	flags.StringVar(&f.space, "space-out", "", "save the space of the vectors to `F`, for TREELINE_SPACE_FILE")
	flags.IntVar(&f.initial, "initial", 0, "make the first `N` events one window (default: the whole file)")
	flags.IntVar(&f.window, "window", 0, "then close a window every `N` events")
	f.file = fileFlags(cmd)
	_ = cmd.MarkFlagRequired("out")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error { return a.embed(ctx, firstOf(args, f.file), f) })
	return cmd
}

// outputs lists the paths to write to: the vectors', and perhaps the targets'.
func (f embedFlags) outputs() []string {
	if f.targets == "" {
		return []string{f.out}
	}
	return []string{f.out, f.targets}
}

// check refuses what would fail, or overwrite an input, only after the work is done.
func (f embedFlags) check(inputs ...string) error {
	if f.initial < 0 || f.window < 0 || f.out == "" {
		return usagef("--initial and --window must not be negative, and --out must name a file")
	}
	var paths []string
	for _, output := range f.outputs() {
		paths = append(paths, vectorfile.Paths(output)...)
	}
	if f.space != "" {
		paths = append(paths, f.space)
	}
	return checkOutputs(paths, inputs)
}

func checkOutputs(outputs, inputs []string) error {
	taken := slices.DeleteFunc(inputs, func(path string) bool { return path == "-" || path == "" })
	for _, path := range outputs {
		if slices.ContainsFunc(taken, func(other string) bool { return sameFile(path, other) || liesIn(path, other) }) {
			return usagef("%s is an input or another output, or lies in an input's folder: choose another name", path)
		}
		if err := outfile.Check(path); err != nil {
			return err
		}
		taken = append(taken, path)
	}
	return nil
}

func liesIn(path, folder string) bool {
	wanted, err := os.Stat(folder)
	if err != nil || !wanted.IsDir() {
		return false
	}
	for path, _ = filepath.Abs(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if parent, err := os.Stat(filepath.Dir(path)); err == nil && os.SameFile(parent, wanted) {
			return true
		}
	}
	return false
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}

func (a *app) embed(ctx context.Context, path string, f embedFlags) error {
	start := time.Now()
	if err := f.check(append([]string{path, f.file.Nodes, a.cfg.SubsetFile, a.cfg.SpaceFile}, f.file.More...)...); err != nil {
		return err
	}
	engine, err := a.embedFile(ctx, path, f)
	if err != nil {
		return err
	}
	var saved []*outfile.File
	if f.space != "" {
		file, err := a.createSpaceFile(f.space, engine.Space())
		if err != nil {
			return err
		}
		defer file.Discard()
		saved = append(saved, file)
	}
	var writers []*vectorfile.Writer
	for _, output := range f.outputs() {
		w, err := vectorfile.Create(output, a.stdout)
		if err != nil {
			return err
		}
		defer w.Discard()
		writers = append(writers, w)
	}
	counts := make([]int, len(writers))
	for i, rows := range []func() iter.Seq2[string, []float32]{engine.Vectors, engine.Targets}[:len(writers)] {
		if counts[i], err = writers[i].Write(ctx, rows(), a.cfg.Dim, a.cfg.Workers); err != nil {
			return err
		}
	}
	if counts[0] == 0 {
		return errors.New("no node has a vector: check TREELINE_SUBSET_FILE and TREELINE_TRACK_MATCH")
	}
	if err := vectorfile.Commit(writers...); err != nil {
		return err
	}
	if err := outfile.Commit(saved...); err != nil {
		return err
	}
	for i, output := range f.outputs() {
		a.log.Info("wrote", "file", output, "vectors", counts[i], "dim", a.cfg.Dim, "space", engine.Space().ID,
			"elapsed", time.Since(start).Round(time.Millisecond))
	}
	return nil
}
