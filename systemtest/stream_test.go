package systemtest

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/internal/testbed"
)

var (
	long    = os.Getenv("TREELINE_TEST_LONG") == "1"
	dataDir = os.Getenv("TREELINE_TEST_DATA")
)

func newRandom(t testing.TB) *rand.Rand {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("TREELINE_TEST_SEED"), "1"), 10, 64)
	testbed.Must(t, err)
	return rand.New(rand.NewPCG(seed, 0))
}

// stream is a run of inserts and deletes that a test sends a window at a time, with faults in between.
type stream struct {
	*system
	random *rand.Rand
	events []event.Event
	subset []string
	sent   int
	window int
	method oracle.Options // what the vectors are made with
}

func newStream(s *system) *stream {
	r := &stream{system: s, random: newRandom(s.t), window: 2000, method: oracle.Defaults(false)}
	tracked := 1000
	switch {
	case long && dataDir != "":
		r.events = testbed.ReadEvents(s.t, "files/as733-events.csv.gz")
	case long:
		r.events = testbed.Churn(r.random.Uint64(), 4000, 100000)
		// Until its communities form, this graph is mostly lone pairs, and rightly outgrows each space.
		r.sent = len(r.events) / 10
		r.Send(r.events[:r.sent]...)
	default:
		r.events, r.window, tracked = testbed.Churn(r.random.Uint64(), 600, 9000), 200, 300
	}
	if apache != nil {
		r.window *= 2 // a window on three replicas costs more
	}
	r.subset = testbed.Play(r.events).Nodes()
	r.random.Shuffle(len(r.subset), func(i, j int) { r.subset[i], r.subset[j] = r.subset[j], r.subset[i] })
	r.subset = r.subset[:tracked]
	s.Settings["DIRECTED"], s.Settings["SUBSET_FILE"] = "false", testbed.WriteFile(s.t, r.subset...)
	s.Settings["WINDOW_EVENTS"], s.Settings["CHECKPOINT_INTERVAL"] = strconv.Itoa(r.window), "200ms"
	r.sendWindow() // so that there are vectors to align to from the start
	return r
}

func (r *stream) sendWindow() {
	next := min(r.sent+r.window, len(r.events))
	r.Send(r.events[r.sent:next]...)
	r.sent = next
}

// advance sends windows, each once the last is published, until a share of the stream has gone.
func (r *stream) advance(share float64) {
	r.t.Helper()
	for r.Await(); float64(r.sent) < share*float64(len(r.events)); r.Await() {
		r.sendWindow()
	}
}

// interrupt sends a window, and returns at some moment of its publication.
func (r *stream) interrupt() {
	r.t.Helper()
	r.Kafka.AwaitWrite(r.Topic("embeddings"), r.sendWindow)
	time.Sleep(time.Duration(r.random.IntN(3)) * time.Duration(r.random.IntN(500)) * time.Microsecond)
}

// moments returns so many shares of the stream, in order, that leave room for a window or two after each.
func (r *stream) moments(count int) (shares []float64) {
	for i := range count {
		shares = append(shares, (float64(i)+r.random.Float64())/float64(count+2))
	}
	return shares
}

// verify sends the rest, and checks that what is published is the graph that the events describe.
func (r *stream) verify() {
	r.t.Helper()
	r.advance(1)
	meta, model := r.Await(), testbed.Play(r.events)
	if meta.Int("edges") != len(model) || meta.Int("nodes") != len(model.Nodes()) {
		r.t.Errorf("meta has %s nodes and %s edges, want %d and %d", meta["nodes"], meta["edges"], len(model.Nodes()), len(model))
	}
	if got := r.IDs("vec"); !slices.Equal(got, slices.Sorted(slices.Values(r.subset))) {
		r.t.Errorf("Redis has %d vectors, or of other nodes than the %d tracked", len(got), len(r.subset))
	}
	r.AwaitTopicEqualsRedis()
	var edges []oracle.Edge
	for _, e := range r.events { // in an order that does not vary
		if pair := [2]string{min(e.Src, e.Dst), max(e.Src, e.Dst)}; model[pair] > 0 {
			edges = append(edges, oracle.Edge{Src: pair[0], Dst: pair[1], Weight: model[pair]})
			delete(model, pair)
		}
	}
	const least = 0.77
	rebuilt, agreement := oracle.Rebuild(edges, r.subset, r.method), 0.0
	testbed.Eventually(r.t, func() error { // local blocks wait for the sweep
		agreement = oracle.Agreement(r.Values(), rebuilt)
		return testbed.Unless(agreement >= least, "the agreement with a rebuild is %.3f, and below %v", agreement, least)
	})
	r.t.Logf("%d events left %s edges, and the agreement with a rebuild is %.3f", len(r.events), meta["edges"], agreement)
}
