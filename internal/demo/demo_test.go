package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

// running is a demo, known by what it printed.
type running struct {
	page   string
	reader *vectors.Reader
	stop   func() error

	mu      sync.Mutex
	printed strings.Builder
}

func (r *running) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.printed.Write(text)
}

// await returns the groups of a pattern, once that has been printed.
func (r *running) await(t *testing.T, pattern string) (groups []string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		groups = regexp.MustCompile(pattern).FindStringSubmatch(r.printed.String())
		return testbed.Unless(groups != nil, "%s is not in:\n%s", pattern, r.printed.String())
	})
	return groups[1:]
}

func load(t *testing.T, generated bool, settings testbed.Settings) *config.Config {
	t.Helper()
	environ := map[string]string{"TREELINE_HTTP_ADDR": testbed.Loopback(0), "TREELINE_DIM": "16"}
	for name, value := range settings {
		environ[config.Prefix+name] = value
	}
	cfg, err := config.Load(Environ(environ, generated))
	testbed.Must(t, err)
	return cfg
}

func start(t *testing.T, cfg *config.Config, feed Feed) *running {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	r, done := &running{}, make(chan error, 1)
	go func() { done <- Run(ctx, cfg, slog.New(slog.NewTextHandler(t.Output(), nil)), r, feed) }()
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	t.Cleanup(func() { testbed.Must(t, r.stop()) })
	addresses := r.await(t, `(?s)page +(\S+).*Redis +(\S+)`)
	client := redis.NewClient(&redis.Options{Addr: addresses[1]})
	t.Cleanup(func() { _ = client.Close() })
	r.page, r.reader = addresses[0], vectors.NewReader(client, cfg.RedisPrefix)
	return r
}

func TestANodeChangesCommunityAndNothingIsLeft(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	taken, err := net.Listen("tcp", testbed.Loopback(0))
	testbed.Must(t, err)
	defer taken.Close()
	demo := start(t, load(t, true, testbed.Settings{
		"HTTP_ADDR": taken.Addr().String(), "METRICS_ADDR": taken.Addr().String(), "SUBSET_FILE": "absent", "REDIS_PASSWORD_FILE": "absent",
		"KAFKA_TLS": "true", "REDIS_CLUSTER": "true",
	}), NewForest(false))

	forest := NewForest(false)
	_, _ = forest.Begin(func([]event.Event) error { return nil })
	_, id, _ := forest.Next()
	testbed.Eventually(t, func() error {
		found, err := demo.reader.Get(t.Context(), id)
		testbed.Must(t, err)
		like, err := demo.reader.Similar(t.Context(), found[id], 1)
		testbed.Must(t, err)
		return testbed.Unless(strings.HasPrefix(like[0].ID, species[forest.away[0].grove]), "%s is most like %s", id, like[0].ID)
	})
	demo.await(t, `\d+ +\d+ +[a-z]+-\d+ +[-+]\d`)
	t.Run("the kcat line ends, although the stream does not", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		defer cancel()
		out, err := exec.CommandContext(ctx, testbed.Need(t, "kcat"), strings.Fields(demo.await(t, `kcat (.*)`)[0])...).Output()
		if err != nil || strings.Count(string(out), `"src"`) != 3 {
			t.Errorf("it gives %q, %v", out, err)
		}
	})

	testbed.Must(t, demo.stop())
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestAllOfAFileArrivesAndEveryNodeIsTracked(t *testing.T) {
	var events []event.Event
	for i := range 40 {
		events = append(events, event.Event{Src: "hub " + strconv.Itoa(i%2), Dst: strconv.Itoa(i / 2), Weight: 1})
	}
	events = append(events, event.Event{Op: event.Delete, Src: "hub 0", Dst: "0"})
	cfg := load(t, false, nil)
	demo := start(t, cfg, &Replay{Config: cfg, Each: func(use func([]event.Event) error) error { return use(events) }})
	demo.await(t, `similar (?s:.*)All of the file is sent`)
	testbed.Eventually(t, func() error {
		meta, err := demo.reader.Meta(t.Context())
		return testbed.Unless(meta.Edges == 39 && meta.Tracked == 22, "there are %d edges and %d tracked nodes (%v)", meta.Edges, meta.Tracked, err)
	})

	line := demo.await(t, `curl (\S+) -d '(.*)'`)
	asked, err := http.Post(line[0], "application/x-www-form-urlencoded", strings.NewReader(line[1]))
	testbed.Must(t, err)
	defer asked.Body.Close()
	var answer vectors.RecommendAnswer
	if err := json.NewDecoder(asked.Body).Decode(&answer); err != nil || len(answer.Items) == 0 {
		t.Errorf("the line to try gives %s and %+v, %v", asked.Status, answer, err)
	}

	response, err := http.Get(demo.page + "/api/search?q=hub")
	testbed.Must(t, err)
	defer response.Body.Close()
	var found struct{ IDs []string }
	testbed.Must(t, json.NewDecoder(response.Body).Decode(&found))
	if want := []string{"hub 0", "hub 1"}; !slices.Equal(found.IDs, want) {
		t.Errorf("it tracks %q, want %q", found.IDs, want)
	}
}

func TestAReplayKeepsEveryEventInOrder(t *testing.T) {
	for _, n := range []int{0, 1, 7, 6*mostLive + 3} {
		var want, got []event.Event
		for i := range n {
			want = append(want, event.Event{Src: "a", Dst: strconv.Itoa(i), Weight: 1})
		}
		replay := &Replay{Config: load(t, false, testbed.Settings{"TRACK_MATCH": "*"}), Each: func(use func([]event.Event) error) error {
			for batch := range slices.Chunk(want, 999) {
				testbed.Must(t, use(batch))
			}
			return nil
		}}
		_, err := replay.Begin(func(events []event.Event) error {
			got = append(got, events...)
			return nil
		})
		testbed.Must(t, err)
		for range liveTicks {
			events, _, _ := replay.Next()
			got = append(got, events...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d events came out as %d, or in another order", n, len(got))
		}
	}
}

func TestTheForestKeepsItsShapeForHours(t *testing.T) {
	forest, edges := NewForest(true), map[string]bool{}
	apply := func(events []event.Event) error {
		for _, e := range events {
			key := e.Src + " " + e.Dst
			if e.Op != event.SetNode && edges[key] == (e.Op == event.Insert) {
				return fmt.Errorf("%v changes nothing", e)
			}
			edges[key] = e.Op == event.Insert
		}
		return nil
	}
	_, err := forest.Begin(apply)
	testbed.Must(t, err)
	for range 100_000 {
		events, _, _ := forest.Next()
		testbed.Must(t, apply(events))
	}
	var within, all int
	for _, node := range forest.trees {
		if len(node.links) < linksMade/2 {
			t.Errorf("%s has %d links", node.id, len(node.links))
		}
		for _, other := range node.links {
			if all++; other.grove == node.grove {
				within++
			}
		}
	}
	if all != 2*linksMade*len(forest.trees) || within < all*9/10 || len(forest.away) > mostAway {
		t.Errorf("%d of %d link ends are within a community, and %d nodes are away", within, all, len(forest.away))
	}
}

func TestAnUndirectedLinkIsOneEvent(t *testing.T) {
	forest := NewForest(false)
	_, err := forest.Begin(func(events []event.Event) error {
		return testbed.Unless(len(events) == (linksMade+1)*len(forest.trees), "there are %d events, with one for each node's attributes", len(events))
	})
	testbed.Must(t, err)
}

func TestIdsStayTextInTheTerminal(t *testing.T) {
	if got := shown("a\x1b[2J"); got != `"a\x1b[2J"` {
		t.Errorf("an escape is shown as %q", got)
	}
	if got := shellWord("it's $HOME"); got != `'it'\''s $HOME'` {
		t.Errorf("the word is %s", got)
	}
}

func TestNoSettingLeadsToTheUsersServersOrState(t *testing.T) {
	for _, name := range []string{
		"KAFKA_BROKERS", "KAFKA_OAUTH_TOKEN_URL", "KAFKA_OAUTH_CLIENT_SECRET_FILE", "SCHEMA_REGISTRY_URL", "REDIS_URL_FILE", "STATE_DIR", "CHECKPOINT_URL",
	} {
		name = config.Prefix + name
		if Environ(map[string]string{name: "theirs"}, false)[name] != "" {
			t.Errorf("the demo takes %s", name)
		}
	}
}
