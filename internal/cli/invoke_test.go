package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/treeline/config"
)

// outcome is what a command line did.
type outcome struct {
	status         int
	stdout, stderr string
}

// invoke runs a command line. Its leading NAME=value words are settings, without their prefix.
func invoke(t *testing.T, stdin string, words ...string) outcome {
	t.Helper()
	environ, words := splitSettings(words)
	var stdout, stderr strings.Builder
	a := &app{environ: environ, stdin: strings.NewReader(stdin), stdout: &stdout, stderr: &stderr}
	return outcome{a.execute(t.Context(), append([]string{}, words...)), stdout.String(), stderr.String()}
}

func splitSettings(words []string) (environ map[string]string, rest []string) {
	environ = map[string]string{}
	for ; len(words) > 0 && strings.Contains(words[0], "="); words = words[1:] {
		name, value, _ := strings.Cut(words[0], "=")
		environ[config.Prefix+name] = value
	}
	return environ, words
}

// expect checks the status, and that each text is in one of the two outputs.
func (o outcome) expect(t *testing.T, status int, texts ...string) outcome {
	t.Helper()
	if o.status != status {
		t.Fatalf("the status is %d, want %d:\n%s", o.status, status, o.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("%q is not in:\n%s%s", text, o.stdout, o.stderr)
		}
	}
	return o
}

func fileHolding(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExitStatuses(t *testing.T) {
	invoke(t, "", "--help").expect(t, exitOK, "embed")
	invoke(t, "", "DIM=x", "version").expect(t, exitOK, "treeline ")
	invoke(t, "", "--version").expect(t, exitOK, "treeline ")
	invoke(t, "a b\n", "embed", "-", "--out", "-", "--window", "1", "--src", "fan").expect(t, exitUsage, "--src fan")
	invoke(t, "", "completion", "bash").expect(t, exitOK, "complete ")
	invoke(t, "", "embde").expect(t, exitUsage, "embed")
	invoke(t, "", "embed", "-").expect(t, exitUsage, `"out"`, "treeline embed --help")
	invoke(t, "", "embed", "-", "--out", "-", "--window", "-1").expect(t, exitUsage, "--window")
	invoke(t, "src,dst\n", "embed", "-", "--out", "-", "--weight", "amount").expect(t, exitUsage, `"src", "dst"`)
	invoke(t, "", "similar", "a", "-k", "0").expect(t, exitUsage, "--top")
	invoke(t, "", "DIM=0", "ALPHA=2", "LEAFS=3", "embed", "-", "--out", "-").expect(t, exitUsage, "TREELINE_DIM", "TREELINE_ALPHA", "nearest=TREELINE_LEAVES")
	invoke(t, "", "LOG_FORMAT=json", "embed", "absent.csv", "--out", "-").expect(t, exitFailure, `"level":"ERROR"`, "absent.csv")
}
