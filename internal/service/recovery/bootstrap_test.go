package recovery

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"strings"
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

func loadFile(t *testing.T, content string) (*State, error) {
	cfg := config.Default()
	return Load(t.Context(), Options{
		GraphSettings: checkpoint.GraphSettingsOf(cfg),
		BootstrapFile: testbed.WriteFile(t, content),
		OpenEdges: func(ctx context.Context, path string) (*edgefile.Reader, error) {
			return edgefile.Open(ctx, path, edgefile.SettingsOf(cfg), edgefile.Options{})
		},
		EngineOptions: func(subset []string) pipeline.Options { return pipeline.OptionsOf(cfg, subset) },
		Decoder:       codec.NewDecoder(codec.OptionsOf(cfg)),
		Log:           slog.New(slog.DiscardHandler),
	}, nil)
}

// The digests are those that release 0.1.0 published for these files.
func TestAnUpgradeWithTheSameFileNeverReplacesTheGraph(t *testing.T) {
	for _, c := range []struct {
		content, digest string
		joins           bool
	}{
		{"src,dst,weight,ts\nx,y,2,2026-03-27", "5346d23f03f9534151702d99", true},
		{"% asym posweighted\n1 2 5", "2c9309a8b66b907f182b0ae6", false},
		{"src,dst\n1,2", "2c9309a8b66b907f182b0ae6", true},
		{"src,dst,date\nx,y,27.03.2026", "6b01f4a9d4bd216f6fa2a143", false},
		{"src,dst,date\nx,y,01/02/2026", "6b01f4a9d4bd216f6fa2a143", true},
		{"src,dst,ts\nx,y,20260327", "d11660ee15c154f3b46a8fb9", false},
	} {
		state, err := loadFile(t, c.content)
		testbed.Must(t, err)
		published := ParseOrigin(`{"directed":true,"repeats":"last","bootstrap":"` + c.digest + `","start_from":"complete"}`)
		plan, err := Decide(Facts{Source: state.Source, Loaded: state.Header, StartFrom: config.Default().StartFrom, Published: published})
		stops := err != nil && strings.Contains(err.Error(), "TREELINE_START_FROM to something other than complete")
		if plan.Replaces != "" || plan.Final != c.joins || stops == c.joins {
			t.Errorf("%q: %s", c.content, describe(plan, err))
		}
	}
}

func TestOnlyRemovalsThatTimesMoveChangeADigest(t *testing.T) {
	for op, isAsBefore := range map[string]bool{"insert": true, "delete": false} {
		state, err := loadFile(t, "src,dst,op,ts\nx,y,"+op+",2\nx,y,insert,1")
		testbed.Must(t, err)
		first := event.Event{Src: "x", Dst: "y", Weight: 1, Time: 2000}
		if op == "delete" {
			first.Op, first.Weight = event.Delete, 0
		}
		before := sha256.Sum256(appendForDigest(appendForDigest(nil, first), event.Event{Src: "x", Dst: "y", Weight: 1, Time: 1000}))
		if (state.Origin.Bootstrap == hex.EncodeToString(before[:12])) != isAsBefore {
			t.Errorf("with a late %s the digest is %s", op, state.Origin.Bootstrap)
		}
	}
}

func TestABootstrapFileThatNeedsAFlagGetsAnotherRemedy(t *testing.T) {
	for content, needsFlag := range map[string]bool{"% asym signed\n1 2 -1": true, "src,dst,timestamp\na,b,46108": true, "src,dst\na,b\n,c": false} {
		_, err := loadFile(t, content)
		if err == nil || strings.Contains(err.Error(), "takes no flags") != needsFlag {
			t.Errorf("%q gave %v", content, err)
		}
	}
}
