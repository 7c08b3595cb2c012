package systemtest

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// Each member meets its first record while the registry is away, and waits.
func TestEveryFormatGivesTheSameGraph(t *testing.T) {
	events := testbed.Churn(1, 200, 1500)
	start := time.Now().Add(-time.Hour).UnixMilli()
	for i := range events {
		events[i].Time = start + int64(i)
		if events[i].Op == event.Insert {
			events[i].Weight = float64(2+i%5) / 2
		}
	}
	for _, format := range testbed.Formats {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			s, registry := newSystem(t), testbed.NewRegistry(t)
			s.Settings["DIRECTED"], s.Settings["DIM"], s.Settings["SCHEMA_REGISTRY_URL"] = "false", "8", registry.URL
			s.SendEncoded(registry.Encoder(t, format), events...)
			registry.FailWith(http.StatusServiceUnavailable, "")
			m := s.start(nil)
			if format != "json" {
				m.awaitPage("/readyz", "SCHEMA_REGISTRY_URL")
			}
			registry.FailWith(0, "")
			s.Kafka.Produce(&kgo.Record{Topic: "edges", Value: []byte("\x00\x00\x00\x00\x63 of no schema")})
			s.Await()
			m.stop()

			got := testbed.Model{}
			for line := range strings.Lines(string(output(t, s.command(m.settings, "export")))) {
				var edge struct {
					Src, Dst, Op string
					Weight       float64
				}
				testbed.Must(t, json.Unmarshal([]byte(line), &edge))
				if edge.Src != "" && edge.Op == "" {
					got[[2]string{min(edge.Src, edge.Dst), max(edge.Src, edge.Dst)}] = edge.Weight
				}
			}
			if want := testbed.Play(events); !maps.Equal(got, want) {
				t.Errorf("the graph has %d edges, want %d, or other weights", len(got), len(want))
			}
			dead := 0
			s.Kafka.Read(s.Topic("dead-letters"), func(*kgo.Record) { dead++ })
			if dead != 1 {
				t.Errorf("%d dead letters, want the one of no schema", dead)
			}
		})
	}
}
