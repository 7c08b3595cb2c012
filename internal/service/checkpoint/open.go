package checkpoint

import (
	"context"
	"fmt"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/blob"
)

// Open returns the store that the settings name. It reaches no server.
func Open(ctx context.Context, cfg *config.Config) (Store, error) {
	if cfg.CheckpointURL == "" {
		return InFolder(cfg.StateDir), nil
	}
	bucket, err := blob.OpenS3(ctx, cfg.CheckpointURL)
	if err != nil {
		return Store{}, fmt.Errorf("%sCHECKPOINT_URL: %w", config.Prefix, err)
	}
	return Store{Blobs: bucket, Shared: true}, nil
}
