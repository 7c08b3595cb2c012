package service

import (
	"slices"
	"testing"

	"example.com/treeline/config"
)

// released is what a leader of release 0.2.0 publishes under its defaults.
const released = `{"ACTIONS":"[]","ALPHA":"0.5","DELETED_FIELD":"","DELETE_WORDS":"[delete]","DIM":"128","DST_FIELD":"dst","DST_PREFIX":"","EDGE_TTL":"0s","IGNORE_ACTIONS":"[]","INSERT_WORDS":"[insert]","KEYED_ROWS":"false","MAX_TIME_AHEAD":"24h0m0s","MAX_TRACKED":"2147483647","METHOD":"tree","OP_FIELD":"op","PUBLISH_TARGETS":"false","RECOMMEND_K":"20","RECOMMEND_MATCH":"*","RMAX":"1e-05","SRC_FIELD":"src","SRC_PREFIX":"","TIME_FIELD":"ts","TRACK_MATCH":"","UNDO_ACTIONS":"[]","WEIGHT_FIELD":"weight"}`

func TestOnlyARealDifferenceFromAnOlderLeaderIsNamed(t *testing.T) {
	cfg := config.Default().Keeping(config.MethodTree, 128, 0, config.FormerRMax)
	if diffs := sharedSettingsOf(cfg).diff(released); len(diffs) > 0 {
		t.Errorf("an upgrade alone makes %v differ", diffs)
	}
	cfg.LocalDim, cfg.RecommendRepeats, cfg.NeutralWeight = 40, true, config.Neutral{Weight: 3, IsSet: true}
	want := []settingDiff{{"LOCAL_DIM", "40", "0"}, {"NEUTRAL_WEIGHT", "3", ""}, {"RECOMMEND_REPEATS", "true", "false"}}
	if diffs := sharedSettingsOf(cfg).diff(released); !slices.Equal(diffs, want) {
		t.Errorf("the differences are %v, want %v", diffs, want)
	}
}
