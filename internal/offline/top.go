package offline

import (
	"context"

	"example.com/treeline/config"
	"example.com/treeline/pipeline"
)

// TopNodes returns the n nodes of highest degree after all the events, so that a run in windows can track the same
// nodes as a run in one. It returns none if the events name their own subset.
func TopNodes(ctx context.Context, cfg config.Config, source Source, n int) ([]string, error) {
	cfg.Dim, cfg.Leaves, cfg.RMax, cfg.RecommendK = 1, 1, 0.1, 0 // these vectors are of no use, so make them cheap
	engine := pipeline.New(pipeline.OptionsOf(&cfg, nil))
	summary, err := Run(ctx, engine, source, Options{Top: n})
	if err != nil || summary.OwnSubset {
		return nil, err
	}
	var ids []string
	for id := range engine.Vectors() {
		ids = append(ids, id)
	}
	return ids, nil
}
