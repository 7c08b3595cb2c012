package service_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func TestProbesAndMetrics(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "treeline-embeddings"), kfake.AllowAutoTopicCreation())
	d := deploy(t, kafka, testbed.AnyRedis(t))
	second := testbed.Loopback(testbed.FreePort(t))
	m := d.start(settings{"METRICS_ADDR": second, "PPROF": "true"})
	m.awaitUnready("topic edges does not exist")
	if code, _ := m.get("/healthz"); code != http.StatusOK {
		t.Errorf("/healthz says %d", code)
	}

	testbed.Must(t, kafka.CreateTopic("edges", 1, nil))
	m.await(service.Leader)
	d.Send(append(path(0, 5), edge("loop", "loop"))...)
	beat := d.expectEdges(5)["updated_at"]
	testbed.Eventually(t, func() error { return testbed.Unless(d.Meta()["updated_at"] != beat, "there is no heartbeat") })
	if at, err := time.Parse(time.RFC3339, d.Meta()["event_time"]); err != nil || time.Since(at) > time.Hour {
		t.Errorf("event_time is %v, %v", at, err)
	}
	holds(t, m.log.String(), "topic edges does not exist", "not only compacted", "topic=treeline-embeddings")
	_, metrics := get(t, second, "/metrics")
	holds(t, metrics, "treeline_leader 1", "treeline_ready 1", "treeline_lag_records 0", "treeline_edges 5", "treeline_self_loops_total 1",
		`treeline_stage_seconds_count{stage="push"}`, `treeline_stage_seconds_count{stage="redis"}`, "treeline_drift", "treeline_leaves_refactored_total",
		"treeline_dead_letters_total 0", "go_memstats_heap_inuse_bytes")
	manual, err := os.ReadFile("../../docs/monitoring.md")
	testbed.Must(t, err)
	for _, match := range regexp.MustCompile(`# TYPE (treeline_\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(string(manual), "`"+match[1]+"`") {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
	if strings.Contains(metrics, "treeline_event_to_publish_seconds_count 0") {
		t.Error("no delay was observed")
	}
	for path, codes := range map[string][2]int{"/readyz": {200, 200}, "/": {200, 404}, "/debug/pprof/heap": {200, 404}} {
		page, _ := m.get(path)
		if probes, _ := get(t, second, path); [2]int{page, probes} != codes {
			t.Errorf("%s gives %d and %d, want %v", path, page, probes, codes)
		}
	}
}
