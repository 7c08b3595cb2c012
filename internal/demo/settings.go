package demo

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/pattern"
)

var (
	// These would lead to the user's real servers or state, or take a port that those need.
	connection = []string{
		"KAFKA_BROKERS", "KAFKA_TLS*", "KAFKA_SASL_*", "KAFKA_OAUTH_*", "SCHEMA_REGISTRY_*",
		"REDIS_URL*", "REDIS_USERNAME", "REDIS_PASSWORD*", "REDIS_TLS_*", "REDIS_CLUSTER",
		"REDIS_SENTINEL_*", "STATE_DIR", "CHECKPOINT_URL", "BOOTSTRAP_FILE", "NODES_FILE", "START_FROM", "METRICS_ADDR", "API_*",
		"VECTOR_SET", // the embedded Redis has none
	}
	// These describe the user's own graph.
	ownGraph = []string{"SUBSET_FILE", "TRACK_MATCH", "RECOMMEND_MATCH", "SRC_PREFIX", "DST_PREFIX", "EDGE_TTL", "SPACE_FILE"}
)

// Environ returns the user's variables as the demo takes them: without those that it ignores, and with its own defaults.
func Environ(environ map[string]string, generated bool) map[string]string {
	ignored, defaults := connection, map[string]string{"WINDOW_TIME": "500ms"}
	if generated {
		ignored = slices.Concat(connection, ownGraph)
		defaults["DIRECTED"], defaults["TRACK_MATCH"] = "false", "*"
	}
	kept := map[string]string{}
	maps.Copy(kept, environ)
	maps.DeleteFunc(kept, func(variable, _ string) bool {
		name, ours := strings.CutPrefix(variable, config.Prefix)
		return ours && pattern.List(ignored).Match(name)
	})
	for name, value := range defaults {
		kept[config.Prefix+name] = cmp.Or(kept[config.Prefix+name], value)
	}
	return kept
}
