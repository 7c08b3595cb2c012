// Package deploy holds the deployment files to the program. .ci/deploy-checks checks their syntax.
package deploy

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/metrics"
	"example.com/treeline/internal/testbed"
)

func read(t *testing.T, paths ...string) (text string) {
	t.Helper()
	for _, path := range paths {
		content, err := os.ReadFile(path)
		testbed.Must(t, err)
		text += string(content)
	}
	return text
}

// everything is the text of the deployment files and of their page in the manual.
func everything(t *testing.T) string {
	t.Helper()
	paths := []string{"../docs/deploying.md"}
	testbed.Must(t, fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, ".go") {
			paths = append(paths, path)
		}
		return err
	}))
	return read(t, paths...)
}

// matches fails if there are none, so that a change of layout cannot turn a test off.
func matches(t *testing.T, pattern, text string) [][]string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if len(found) == 0 {
		t.Fatalf("nothing fits %s", pattern)
	}
	return found
}

func TestEveryVariableExists(t *testing.T) {
	named := map[string]string{}
	for _, match := range matches(t, `TREELINE_[A-Z_]+`, everything(t)) {
		named[match[0]] = ""
	}
	for _, unknown := range config.Unknowns(named) {
		t.Errorf("%s is no setting; the nearest is %s", unknown.Name, unknown.Nearest)
	}
}

func TestEachDeploymentsSettingsLoad(t *testing.T) {
	secrets := strings.NewReplacer("/secrets/redis-url", testbed.WriteFile(t, "redis://redis:6379"),
		"/secrets/kafka-password", testbed.WriteFile(t, "word"), "/secrets/api-key", testbed.WriteFile(t, "key"))
	for _, files := range [][]string{{"compose.yaml"}, {"kubernetes/kustomization.yaml", "kubernetes/statefulset.yaml", "kubernetes-api/kustomization.yaml"},
		{"kubernetes-sharded/kustomization.yaml", "kubernetes-sharded/deployment.yaml"}} {
		environ := map[string]string{}
		// This takes the settings that are commented out too.
		for _, match := range matches(t, `(TREELINE_[A-Z_]+)(?:=|: |\n +value: )"?([^"\s]+)`, read(t, "Dockerfile")+read(t, files...)) {
			environ[match[1]] = secrets.Replace(match[2])
		}
		cfg, err := config.Load(environ)
		testbed.Must(t, err)
		if cfg.StateDir != "/state" || cfg.MetricsAddr != ":9090" {
			t.Errorf("%v keeps its state in %s and serves metrics at %s", files, cfg.StateDir, cfg.MetricsAddr)
		}
	}
}

func TestEveryMetricExists(t *testing.T) {
	all := metrics.New(func() metrics.Gauges { return metrics.Gauges{} })
	all.Failures.WithLabelValues("any")
	all.StageSeconds.WithLabelValues("any")
	all.SettingDiffers.WithLabelValues("any")
	all.Queries.WithLabelValues("any", "200")
	all.QuerySeconds.WithLabelValues("any")
	scrape := httptest.NewRecorder()
	all.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	served := map[string]bool{}
	for _, match := range matches(t, `(?m)^\w+`, scrape.Body.String()) {
		served[match[0]] = true
	}
	for _, match := range matches(t, `\b(?:treeline|process|go)_\w+`, everything(t)) {
		if !served[match[0]] {
			t.Errorf("there is no metric %s", match[0])
		}
	}
}

func TestEveryAlertIsExplainedAndTested(t *testing.T) {
	const name = `\bTreeline[A-Z]\w+`
	paths := []string{"prometheus/alerts.yml", "prometheus/alerts_test.yml", "../docs/monitoring.md"}
	for _, from := range paths {
		for _, alert := range matches(t, name, read(t, from)) {
			for _, to := range paths {
				if !strings.Contains(read(t, to), alert[0]) {
					t.Errorf("%s is in %s and not in %s", alert[0], from, to)
				}
			}
		}
	}
}

func TestTheDashboardIsJSON(t *testing.T) {
	var dashboard struct{ Panels []struct{ Title string } }
	testbed.Must(t, json.Unmarshal([]byte(read(t, "grafana/dashboard.json")), &dashboard))
	if len(dashboard.Panels) == 0 {
		t.Error("it has no panel")
	}
}

func TestComposeCanSendAsSoonAsItIsUp(t *testing.T) {
	compose := read(t, "compose.yaml")
	user := matches(t, `USER (\d+)`, read(t, "Dockerfile"))[0][1]
	matches(t, `tmpfs: \["/tmp:uid=`+user+`,`, compose)
	matches(t, `input-topic:\s+condition: service_completed_successfully`, compose)
	matches(t, `kafka:\s+condition: service_healthy`, compose)
}

func TestAnUpdateWaitsForAnUnreadyMember(t *testing.T) {
	matches(t, `podManagementPolicy: OrderedReady`, read(t, "kubernetes/statefulset.yaml"))
}

func TestComposePublishesOnLoopbackOnly(t *testing.T) {
	for _, match := range matches(t, `ports:(.*)`, read(t, "compose.yaml")) {
		if !regexp.MustCompile(`^ \["127\.0\.0\.1:\d+:\d+"\]$`).MatchString(match[1]) {
			t.Errorf("a service has %s", match[0])
		}
	}
}
