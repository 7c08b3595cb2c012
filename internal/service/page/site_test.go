package page_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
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
	"example.com/treeline/internal/demo"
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
	tracked   = 960 + 9 + 3 + 6 // the forest, the ids that start calls special, the long ones and the pages
)

// pageID differs from the others only in two places, both far from its ends.
func pageID(i int) string {
	return fmt.Sprintf("https://example.org/a-long-way/into/the/site/%s/and/then/a/good/deal/further/%d/down/to/the/very/same/index.html", []string{"red", "tan"}[i%2], i/2)
}

// site is a deployment of two shards and a standby, behind a proxy that can change what the page is told.
type site struct {
	*testbed.Deployment
	url                    string
	leader, other, standby *service.Service
	shown                  atomic.Pointer[service.Service]
	redis                  map[*service.Service]*testbed.Proxy // each member's way to it
	handlers               sync.Map                            // by path, in the place of the member's
}

func startSite(t *testing.T) *site {
	redis := testbed.NewRedis(t)
	s := &site{Deployment: testbed.NewDeployment(t, testbed.NewKafka(t, kfake.SeedTopics(1, "edges")), redis), redis: map[*service.Service]*testbed.Proxy{}}
	maps.Copy(s.Settings, testbed.Settings{
		"DIRECTED": "false", "DIM": "16", "RMAX": "1e-3", "SHARDS": "2", "KAFKA_SESSION_TIMEOUT": "30s", "WINDOW_TIME": "200ms",
		"TRACK_MATCH": "*-*,user:*,bob,Bobby,<*,twin", "MAX_TRACKED": strconv.Itoa(tracked),
	})
	forest := demo.NewForest(false)
	_, err := forest.Begin(func(events []event.Event) error {
		s.Send(events...)
		return nil
	})
	testbed.Must(t, err)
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

	members := []*service.Service{s.startMember(t, redis), s.startMember(t, redis), s.startMember(t, redis)}
	testbed.Eventually(t, func() error {
		byState := map[service.State]*service.Service{}
		for _, member := range members {
			byState[member.Status().State] = member
		}
		s.leader, s.other, s.standby = byState[service.Leader], byState[service.Publishing], byState[service.Standby]
		return testbed.Unless(s.leader != nil && s.other != nil && s.standby != nil, "the members are %v", byState)
	})
	s.Send(event.Event{Op: event.Track, Src: "user:5"})
	link("one-too-many", "oak-002")
	s.Await()
	s.stream(t, forest)
	s.serve(t)
	return s
}

// background runs a task until the test ends.
func background(t *testing.T, task func(ctx context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { task(t.Context()) })
	t.Cleanup(running.Wait)
}

func (s *site) startMember(t *testing.T, redis *testbed.Redis) *service.Service {
	proxy := testbed.NewProxy(t, redis.Addr)
	cfg := s.Config(testbed.Settings{"STATE_DIR": t.TempDir(), "REDIS_URL": "redis://" + proxy.Addr})
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	member, err := service.New(cfg, log, service.Options{Page: page.For(cfg)})
	testbed.Must(t, err)
	s.redis[member] = proxy
	background(t, func(ctx context.Context) {
		if err := member.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	return member
}

func (s *site) stream(t *testing.T, forest *demo.Forest) {
	background(t, func(ctx context.Context) {
		for retry.Sleep(ctx, 300*time.Millisecond) {
			events, _, _ := forest.Next()
			s.Send(events...)
		}
	})
}

func (s *site) serve(t *testing.T) {
	s.shown.Store(s.leader)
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

// edit changes the leader's answers at a path.
func (s *site) edit(t *testing.T, path string, change func(body object)) {
	s.replace(t, path, func(w http.ResponseWriter, r *http.Request) {
		response, err := http.Get("http://" + s.leader.Addr().String() + r.RequestURI)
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

// tell has the page hear these fields in the place of the leader's, with its shards at rest.
func (s *site) tell(t *testing.T, fields object) {
	s.edit(t, "status", func(status object) {
		status["holders"], status["redis_wait_seconds"] = []object{{"member": "one", "vectors": tracked}}, 0
		maps.Copy(status, fields)
	})
}
