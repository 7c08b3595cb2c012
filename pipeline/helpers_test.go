package pipeline_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/pipeline"
)

// settings takes names and values in turn.
func settings(t testing.TB, pairs ...any) *config.Config {
	t.Helper()
	variables := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		variables[fmt.Sprint(config.Prefix, pair[0])] = fmt.Sprint(pair[1])
	}
	cfg, err := config.Load(variables)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func newEngine(t testing.TB, subset []string, pairs ...any) *pipeline.Engine {
	return pipeline.New(pipeline.OptionsOf(settings(t, pairs...), subset))
}

// live returns a service's options.
func live(cfg *config.Config, subset ...string) pipeline.Options {
	options := pipeline.OptionsOf(cfg, subset)
	options.Live = true
	return options
}

func vectorsOf(e *pipeline.Engine) map[string][]float32 {
	vectors := map[string][]float32{}
	for id, vector := range e.Vectors() {
		vectors[id] = slices.Clone(vector)
	}
	return vectors
}
