package systemtest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/treeline/internal/testbed"
)

func TestEmbedUnderTheRunningDeploymentsSpace(t *testing.T) {
	t.Parallel()
	server := testbed.AnyRedis(t)
	s := &system{testbed.NewDeployment(t, testbed.NewKafka(t), server), t, server}
	testbed.Must(t, s.Kafka.CreateTopic("edges", 1, nil))
	s.Settings["DIRECTED"], s.Settings["DIM"] = "false", "16"
	file := filepath.Join(t.TempDir(), "production.space")
	refused := func(why string) {
		t.Helper()
		text, err := s.command(nil, "space", "--out", file).CombinedOutput()
		if _, missing := os.Stat(file); err == nil || missing == nil || !strings.Contains(string(text), why) {
			t.Errorf("space gives %v, and says %s", err, text)
		}
	}
	refused("nothing is published")
	s.start(nil)
	s.Await()
	refused("has no vector yet")

	events := testbed.Churn(11, 300, 3000)
	s.Send(events...)
	s.Await()
	output(t, s.command(nil, "space", "--out", file))
	var lines []string
	for pair := range testbed.Play(events) {
		lines = append(lines, pair[0]+" "+pair[1])
	}
	edges, out := testbed.WriteFile(t, lines...), filepath.Join(t.TempDir(), "vectors.jsonl")
	output(t, s.command(settings{"SPACE_FILE": file}, "embed", edges, "--out", out))
	text, err := os.ReadFile(out)
	testbed.Must(t, err)
	offline := map[string][]float32{}
	for line := range bytes.Lines(text) {
		var vector testbed.Vector
		testbed.Must(t, json.Unmarshal(line, &vector))
		offline[vector.ID] = vector.Values
	}
	if cosine := testbed.MeanCosine(s.Values(), offline); len(offline) != 300 || cosine < 0.9 {
		t.Errorf("%d offline vectors have a mean cosine of %.3f to the published ones", len(offline), cosine)
	}
}
