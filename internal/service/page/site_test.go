package page_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/event"
	"example.com/treeline/internal/retry"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/page"
	"example.com/treeline/internal/testbed"
)

const (
	markup    = `<script>document.title = "ran"</script><b id="made">&amp;`
	longStart = "https://example.org/catalogue/kitchen/utensils/item-"
	shellText = "user:it's \"$HOME\" `echo x` \\ \u202e\n!"
	hebrew    = "user:שלום עולם:42"
	arabic    = "user:محمد عبد الرحمن7"
	groveSize = 24
	tracked   = 8*groveSize + 9 + 3 + 6 // the groves, the ids that startShards calls special, the long ones and the pages
)

// pageID differs from the others only in two places, both far from its ends.
func pageID(i int) string {
	return fmt.Sprintf("https://example.org/a-long-way/into/the/site/%s/and/then/a/good/deal/further/%d/down/to/the/very/same/index.html", []string{"red", "tan"}[i%2], i/2)
}

var species = []string{"oak", "elm", "cedar", "birch", "maple", "pine", "larch", "spruce"}

func treeID(grove string, i int) string { return fmt.Sprintf("%s-%03d", grove, i%groveSize+1) }

// groves is a chain of communities. Eight have too few edges for a ranker's fit, which a busy machine could starve.
func groves(names ...string) (events []event.Event) {
	random := rand.New(rand.NewPCG(1, 2))
	for k, name := range names {
		for i := range groveSize {
			for _, step := range []int{1, 3 + random.IntN(4), 7 + random.IntN(4)} {
				events = append(events, event.Event{Src: treeID(name, i), Dst: treeID(name, i+step)})
			}
			events = append(events, testbed.SetNode(treeID(name, i), `{"species": %q}`, name))
		}
		if k > 0 {
			events = append(events, event.Event{Src: treeID(names[k-1], groveSize-1), Dst: treeID(name, groveSize/2)})
		}
	}
	return events
}

// site is a deployment behind a proxy, which chooses the member that is shown and can change what the page is told.
type site struct {
	*testbed.Deployment
	url      string
	shown    atomic.Pointer[member]
	handlers sync.Map // by path, in the place of the member's

	redisAddr              string
	leader, other, standby *member
}

type member struct {
	*service.Service
	redis *testbed.Proxy // its way there
	stop  func()
}

// deploy starts new servers, and no member.
func (s *site) deploy(t *testing.T, settings testbed.Settings) {
	redis := testbed.NewRedis(t)
	s.Deployment, s.redisAddr = testbed.NewDeployment(t, testbed.NewKafka(t, kfake.SeedTopics(1, "edges")), redis), redis.Addr
	maps.Copy(s.Settings, testbed.Settings{"DIRECTED": "false", "DIM": "16", "RMAX": "1e-3", "KAFKA_SESSION_TIMEOUT": "30s"})
	maps.Copy(s.Settings, settings)
}

// startShards shows the leader of two shards and a standby, which follow a stream.
func (s *site) startShards(t *testing.T) {
	s.deploy(t, testbed.Settings{"SHARDS": "2", "TRACK_MATCH": "*-*,user:*,bob,Bobby,<*,twin", "MAX_TRACKED": strconv.Itoa(tracked)})
	s.Send(groves(species...)...)
	link := func(src, dst string) { s.Send(event.Event{Src: src, Dst: dst, Weight: 1}) }
	for _, special := range []string{"user:50", "user:51", "bob", "Bobby", markup, "twin", shellText, hebrew, arabic} {
		link(special, "elm-001")
	}
	link(markup, "twin")
	s.Send(testbed.SetNode("newcomer", `{"<i>": %q, "embedding": [1, 2, 3, 4, 5], "tags": ["red", "wool"]}`, markup))
	s.Send(event.Event{Src: "stranger", Dst: "oak-002", Weight: 1234})
	for i := range 6 {
		link(pageID(i), pageID((i+1)%6))
	}
	for i := range 3 {
		link(fmt.Sprintf("%s%04d", longStart, i), fmt.Sprintf("%s%04d", longStart, (i+1)%3))
	}

	members := []*member{s.startMember(t, nil), s.startMember(t, nil), s.startMember(t, nil)}
	testbed.Eventually(t, func() error {
		ready := map[service.State]*member{}
		for _, m := range members {
			if status := m.Status(); status.Ready {
				ready[status.State] = m
			}
		}
		s.leader, s.other, s.standby = ready[service.Leader], ready[service.Publishing], ready[service.Standby]
		return testbed.Unless(s.leader != nil && s.other != nil && s.standby != nil, "the members that are ready are %v", ready)
	})
	s.Send(event.Event{Op: event.Track, Src: "user:5"})
	link("one-too-many", "oak-002")
	s.Await()
	s.stream(t, "spruce")
	s.shown.Store(s.leader)
}

// startAlone shows a new member, once it has published all that was sent.
func (s *site) startAlone(t *testing.T, own testbed.Settings) *member {
	m := s.startMember(t, own)
	testbed.Eventually(t, func() error {
		status := m.Status()
		return testbed.Unless(status.Ready && status.State == service.Leader, "the member is %s: %s", status.State, status.Cause)
	})
	s.Await()
	s.shown.Store(m)
	return m
}

// background runs a task until it is stopped, or the test ends.
func background(t *testing.T, task func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { task(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func (s *site) startMember(t *testing.T, own testbed.Settings) *member {
	proxy := testbed.NewProxy(t, s.redisAddr)
	settings := testbed.Settings{"STATE_DIR": t.TempDir(), "REDIS_URL": "redis://" + proxy.Addr}
	maps.Copy(settings, own)
	cfg := s.Config(settings)
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	running, err := service.New(cfg, log, service.Options{Page: page.For(cfg)})
	testbed.Must(t, err)
	return &member{running, proxy, background(t, func(ctx context.Context) {
		if err := running.Run(ctx); err != nil {
			t.Error(err)
		}
	})}
}

// stream moves one edge round a grove.
func (s *site) stream(t *testing.T, grove string) {
	edge := func(op event.Op, i int) event.Event {
		return event.Event{Op: op, Src: treeID(grove, i), Dst: treeID(grove, i+2)}
	}
	background(t, func(ctx context.Context) {
		for i := 0; retry.Sleep(ctx, 500*time.Millisecond); i++ {
			s.Send(edge(event.Delete, i), edge(event.Insert, i+1))
		}
	})
}

// newSite has no deployment yet.
func newSite(t *testing.T) *site {
	s := &site{}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", s.shown.Load().Addr().String()
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler, found := s.handlers.Load(r.URL.Path); found {
			handler.(http.HandlerFunc)(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) restore(path string) { s.handlers.Delete("/api/" + path) }

func (s *site) replace(t *testing.T, path string, handler http.HandlerFunc) {
	s.handlers.Store("/api/"+path, handler)
	t.Cleanup(func() { s.restore(path) })
}

func (s *site) fail(t *testing.T, path string) {
	s.replace(t, path, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
}

type object = map[string]any

// edit changes the member's answers at a path.
func (s *site) edit(t *testing.T, path string, change func(body object)) {
	s.replace(t, path, func(w http.ResponseWriter, r *http.Request) {
		response, err := http.Get("http://" + s.shown.Load().Addr().String() + r.RequestURI)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		body := object{}
		_ = json.NewDecoder(response.Body).Decode(&body)
		change(body)
		_ = json.NewEncoder(w).Encode(body)
	})
}

// tell has the page hear these fields in the place of the member's, with its shards at rest.
func (s *site) tell(t *testing.T, fields object) {
	s.edit(t, "status", func(status object) {
		status["holders"], status["redis_wait_seconds"] = []object{{"member": "one", "vectors": tracked}}, 0
		maps.Copy(status, fields)
	})
}
