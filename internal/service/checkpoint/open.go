package checkpoint

import (
	"context"

	"example.com/treeline/config"
)

// Open returns the store that the settings name. It reaches no server.
func Open(_ context.Context, cfg *config.Config) (Store, error) {
	return InFolder(cfg.StateDir), nil
}
