package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/files/outfile"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/space"
)

func (a *app) spaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "space --out FILE",
		GroupID: groupServe,
		Short:   "Save the running deployment's space, to make comparable vectors elsewhere",
		Long: `Space saves the space that the published vectors are in. With TREELINE_SPACE_FILE set to that
file, embed, backfill and another deployment make vectors that one model can use alike.

It reads Redis, at TREELINE_REDIS_URL. The file holds the ids and vectors of a few thousand nodes.`,
		Example: "  treeline space --out production.space\n  TREELINE_SPACE_FILE=production.space treeline embed edges.csv --out vectors.npy",
		Args:    cobra.NoArgs,
	}
	out := cmd.Flags().StringP("out", "o", "", "write to `FILE`; - is standard output")
	_ = cmd.MarkFlagRequired("out")
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		published, err := a.readPublishedSpace(ctx)
		if err != nil {
			return err
		}
		file, err := a.createSpaceFile(*out, published)
		if err != nil {
			return err
		}
		defer file.Discard()
		if err := outfile.Commit(file); err != nil {
			return err
		}
		a.log.Info("saved the space", "space", published.ID)
		return nil
	})
	return cmd
}

func (a *app) readPublishedSpace(ctx context.Context) (*space.Space, error) {
	client, err := connect.NewRedis(a.cfg)
	if err != nil {
		return nil, usageError{err}
	}
	defer client.Close()
	store := redisstore.New(redisstore.Options{Client: client, Prefix: a.cfg.RedisPrefix, Cluster: a.cfg.RedisCluster})
	state, err := store.ReadState(ctx)
	if err != nil {
		return nil, connect.RedisError(a.cfg, err)
	}
	stored, err := store.ReadSpace(ctx, 0)
	switch {
	case err != nil:
		return nil, connect.RedisError(a.cfg, err)
	case state.Meta["space"] == "":
		return nil, fmt.Errorf("nothing is published: is the service running, with this %sNAME?", config.Prefix)
	case stored.ID != state.Meta["space"]:
		return nil, fmt.Errorf("the leader has not saved space %s: it is just changing, so try again", state.Meta["space"])
	}
	saved, err := savedspace.Parse(stored.Data)
	if err == nil && len(saved.Space.References) == 0 {
		err = fmt.Errorf("space %s has no vector yet, so there is nothing to save", stored.ID)
	}
	return saved.Space, err
}
