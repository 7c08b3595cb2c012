package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/treeline/config"
	"example.com/treeline/internal/files/outfile"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/recovery"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export [CHECKPOINT]",
		GroupID: groupServe,
		Short:   "Write a checkpoint's edges, subset and offsets as JSON Lines",
		Long: `Export writes the newest whole checkpoint under TREELINE_CHECKPOINT_URL or in TREELINE_STATE_DIR, or the
file named, in a form that TREELINE_BOOTSTRAP_FILE and embed read. It needs neither Kafka
nor Redis, and the service may be running.`,
		Example: "  treeline export --out graph.jsonl.gz\n  treeline export | grep alice",
		Args:    cobra.MaximumNArgs(1),
	}
	out := cmd.Flags().StringP("out", "o", "-", "write to `FILE`, compressed if the name ends in .gz; - is standard output")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		saved, path, err := a.openCheckpoint(ctx, args)
		if err != nil {
			return err
		}
		file, err := outfile.Create(*out, a.stdout)
		if err != nil {
			return err
		}
		defer file.Discard()
		if err := recovery.WriteExport(file, saved); err != nil {
			return err
		}
		if err := outfile.Commit(file); err != nil {
			return err
		}
		a.log.Info("exported a checkpoint", "path", path, "written_at", saved.WrittenAt, "edges", saved.Graph.EdgeCount)
		return nil
	})
	return cmd
}

func (a *app) openCheckpoint(ctx context.Context, args []string) (*checkpoint.Checkpoint, string, error) {
	if len(args) == 1 {
		saved, err := checkpoint.Read(args[0])
		return saved, args[0], err
	}
	store, err := checkpoint.Open(ctx, a.cfg)
	if err != nil {
		return nil, "", err
	}
	saved, path, err := store.Load(ctx, func(_ string, err error) {
		a.log.Warn("passing over a damaged checkpoint", "error", err)
	})
	if err == nil && saved == nil {
		err = fmt.Errorf("there is no checkpoint in %s: set %[2]sSTATE_DIR or %[2]sCHECKPOINT_URL as the service has it", store.Blobs.Locate(""), config.Prefix)
	}
	return saved, path, err
}
