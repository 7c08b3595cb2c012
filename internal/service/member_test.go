package service_test

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

type settings = testbed.Settings

// deployment is a small undirected one that tracks every node.
type deployment struct {
	*testbed.Deployment
	t           *testing.T
	memoryLimit int64
}

func newDeployment(t *testing.T) *deployment {
	t.Parallel()
	return deploy(t, testbed.NewKafka(t, kfake.SeedTopics(3, "edges"), kfake.DefaultNumPartitions(2)), testbed.AnyRedis(t))
}

func deploy(t *testing.T, kafka *testbed.Kafka, redis *testbed.Redis) *deployment {
	d := &deployment{Deployment: testbed.NewDeployment(t, kafka, redis), t: t}
	maps.Copy(d.Settings, settings{"DIRECTED": "false", "TRACK_MATCH": "*", "DIM": "16", "RMAX": "1e-4", "KAFKA_SESSION_TIMEOUT": "10s"})
	return d
}

// member is a service on a goroutine.
type member struct {
	*service.Service
	t      *testing.T
	state  string
	log    testbed.Log
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// start gives the member a new state folder unless own names one.
func (d *deployment) start(own settings) *member {
	d.t.Helper()
	all := settings{"STATE_DIR": d.t.TempDir()}
	maps.Copy(all, own)
	cfg := d.Config(all)
	m := &member{t: d.t, state: cfg.StateDir, done: make(chan struct{})}
	log := slog.New(slog.NewTextHandler(&m.log, nil))
	log.Info("starting", "settings", cfg)
	var err error
	m.Service, err = service.New(cfg, log, service.Options{MemoryLimit: d.memoryLimit})
	testbed.Must(d.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	m.cancel = cancel
	go func() {
		defer close(m.done)
		m.err = m.Run(ctx)
	}()
	d.t.Cleanup(func() {
		cancel()
		if <-m.done; d.t.Failed() {
			d.t.Logf("a member ended with %v, and logged:\n%s", m.err, &m.log)
		}
	})
	return m
}

// restart stops the member, and starts another in its folder.
func (d *deployment) restart(m *member, own settings) *member {
	d.t.Helper()
	m.stop()
	all := settings{"STATE_DIR": m.state}
	maps.Copy(all, own)
	return d.start(all)
}

func (m *member) stop() {
	m.t.Helper()
	m.cancel()
	<-m.done
	testbed.Must(m.t, m.err)
}

// fails waits for the member to stop by itself, with an error that holds all the words.
func (m *member) fails(words ...string) error {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		return testbed.Unless(m.Status().State == service.Stopped, "the member is still %s", m.Status().State)
	})
	if <-m.done; m.err == nil {
		m.t.Fatal("the member stopped with no error")
	}
	holds(m.t, m.err.Error(), words...)
	return m.err
}

func (m *member) await(state service.State) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		status := m.Status()
		if status.State == service.Stopped {
			<-m.done
			m.t.Fatalf("the member stopped: %v", m.err)
		}
		return testbed.Unless(status.State == state && (status.Ready || state == service.Sidelined), "the member is %s: %s", status.State, status.Cause)
	})
}

func (m *member) awaitUnready(cause string) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		code, text := m.get("/readyz")
		return testbed.Unless(code == http.StatusServiceUnavailable && strings.Contains(text, cause), "/readyz says %d %s", code, text)
	})
}

func (m *member) awaitMetric(line string) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		_, metrics := m.get("/metrics")
		return testbed.Unless(strings.Contains(metrics, "\n"+line+"\n"), "the metrics lack %q", line)
	})
}

func (m *member) get(path string) (int, string) {
	m.t.Helper()
	return get(m.t, m.Addr().String(), path)
}

func get(t *testing.T, addr, path string) (int, string) {
	t.Helper()
	response, err := http.Get("http://" + addr + path)
	testbed.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testbed.Must(t, err)
	return response.StatusCode, string(text)
}

func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from: %s", word, text)
		}
	}
}

// expect waits for all that was sent, and checks that exactly the graph of the events is published.
func (d *deployment) expect(events []event.Event) testbed.Meta {
	d.t.Helper()
	meta, model := d.Await(), testbed.Play(events)
	if meta.Int("edges") != len(model) || meta.Int("nodes") != len(model.Nodes()) {
		d.t.Fatalf("meta has %s nodes and %s edges, want %d and %d", meta["nodes"], meta["edges"], len(model.Nodes()), len(model))
	}
	d.expectIDs("vec", model.Nodes()...)
	return meta
}

func (d *deployment) expectIDs(kind string, want ...string) {
	d.t.Helper()
	slices.Sort(want)
	testbed.Eventually(d.t, func() error {
		got := d.IDs(kind)
		return testbed.Unless(slices.Equal(got, want), "the %s keys are %q, want %q", kind, got, want)
	})
}

func (d *deployment) expectEdges(want int) testbed.Meta {
	d.t.Helper()
	meta := d.Await()
	if meta.Int("edges") != want {
		d.t.Fatalf("meta has %s edges, want %d", meta["edges"], want)
	}
	return meta
}

// sendRaw produces values to the first partition.
func (d *deployment) sendRaw(values ...string) {
	d.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: "edges", Value: []byte(value)})
	}
	d.Kafka.Produce(records...)
}

func (d *deployment) deadLetters() (letters []*kgo.Record) {
	d.t.Helper()
	d.Kafka.Read(d.Topic("dead-letters"), func(r *kgo.Record) { letters = append(letters, r) })
	return letters
}

func edge(src, dst string) event.Event { return event.Event{Src: src, Dst: dst, Weight: 1} }

// path is a chain of edges through the nodes from first to last.
func path(first, last int) (events []event.Event) {
	for node := first; node < last; node++ {
		events = append(events, edge(strconv.Itoa(node), strconv.Itoa(node+1)))
	}
	return events
}
