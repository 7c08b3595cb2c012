package page

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/factor"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/query"
	"example.com/treeline/vectors"
)

// fakeMember holds the shards that its status names, or else all.
type fakeMember struct {
	status  service.Status
	vectors []*vectors.Vector
	list    []vectors.Recommended
	similar []vectors.Scored
	states  map[string]query.NodeState // of the nodes with no vector
	byID    map[string]vectors.Vector
	indexed sync.Once
	reads   int // of the ids
	scans   int // of the vectors

	engineErr, redisErr error
	redisWait           time.Duration
}

func (m *fakeMember) Status() service.Status {
	status := m.status
	status.Stats.Tracked = len(m.vectors)
	if status.Shards == nil {
		status.Shards = []shard.Shard{shard.Only}
	}
	return status
}

func (m *fakeMember) TrackedIDs() (iter.Seq[string], error) {
	m.reads++
	return idsOf(m.vectors), m.engineErr
}

func idsOf(all []*vectors.Vector) iter.Seq[string] {
	return func(yield func(string) bool) {
		slices.Values(all)(func(v *vectors.Vector) bool { return yield(v.ID) })
	}
}

func (m *fakeMember) Inspect(id string, _ int) (query.NodeInfo, error) {
	if m.engineErr != nil {
		return query.NodeInfo{}, m.engineErr
	}
	return query.NodeInfo{State: cmp.Or(m.states[id], query.NodeTracked), Out: query.EdgeSample{Total: 1}}, nil
}

func (m *fakeMember) UnseenIDs() []string { return nil }

func (m *fakeMember) Vectors(_ context.Context, ids ...string) (map[string]vectors.Vector, error) {
	m.scans++
	time.Sleep(m.redisWait)
	m.indexed.Do(func() {
		m.byID = map[string]vectors.Vector{}
		for _, v := range m.vectors {
			m.byID[v.ID] = *v
		}
	})
	found := map[string]vectors.Vector{}
	for _, id := range ids {
		if v, ok := m.byID[id]; ok && m.redisErr == nil {
			found[id] = v
		}
	}
	return found, m.redisErr
}

func (m *fakeMember) List(string, int) []vectors.Recommended { return m.list }

func (m *fakeMember) Similar(string, int) []vectors.Scored { return m.similar }

const groups = 6

// clustered returns vectors of which the i-th is in group i%groups. A longer list starts with a shorter one.
func clustered(n, dim int) []*vectors.Vector {
	random := rand.New(rand.NewPCG(3, 4))
	all := make([]*vectors.Vector, n)
	for i := range all {
		values := make([]float32, dim)
		for k := range values {
			values[k] = 0.3 + 0.08*float32(random.NormFloat64())
		}
		values[i%groups%dim]++
		all[i] = &vectors.Vector{ID: fmt.Sprintf("n%d", i), Values: values, Version: 1, Space: "one"}
	}
	return all
}

func request(handler http.Handler, method, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(method, target, nil))
	return response
}

func get[T any](t *testing.T, handler http.Handler, path string) (body T) {
	t.Helper()
	response := request(handler, http.MethodGet, "http://localhost/api/"+path)
	if response.Code != http.StatusOK {
		t.Fatalf("%s: status %d: %s", path, response.Code, response.Body)
	}
	testbed.Must(t, json.Unmarshal(response.Body.Bytes(), &body))
	return body
}

func TestOnlyKnownNamesAreAnswered(t *testing.T) {
	machine, err := os.Hostname()
	testbed.Must(t, err)
	for _, listener := range []string{"127.0.0.1:8080", ":8080"} {
		cfg := config.Default()
		cfg.HTTPAddr, cfg.HTTPHosts = listener, []string{"Graphs.example.org:443", "*.svc"}
		handler := newHandler(cfg, &fakeMember{})
		for want, hosts := range map[int][]string{
			http.StatusOK:        {"127.0.0.1:8080", "localhost:31000", "LOCALHOST.", "[::1]:9", "192.0.2.7", machine, "graphs.example.org", "treeline.prod.svc:8080"},
			http.StatusForbidden: {"other.example:8080", "localhost.other.example", "127.0.0.1.other.example", "otherlocalhost", "a.svc.other.example"},
		} {
			for _, host := range hosts {
				for _, path := range []string{"/", "/api/map"} {
					if got := request(handler, http.MethodGet, "http://"+host+path).Code; got != want {
						t.Errorf("listening at %s, %s%s has status %d, want %d", listener, host, path, got, want)
					}
				}
			}
		}
	}
}

func TestItIsReadOnly(t *testing.T) {
	handler := newHandler(config.Default(), &fakeMember{})
	if got := request(handler, http.MethodPost, "http://localhost/api/node").Code; got != http.StatusMethodNotAllowed {
		t.Errorf("a POST has status %d", got)
	}
}

func TestLeavesAreGroupedAsTheTreeDealsThem(t *testing.T) {
	cfg, member := config.Default(), &fakeMember{}
	cfg.Fanout, member.status.Leaves = 4, make([]factor.LeafStatus, 10)
	var sizes []int
	for _, branch := range get[statusBody](t, newHandler(cfg, member), "status").Tree.Branches {
		sizes = append(sizes, len(branch))
	}
	if want := []int{3, 3, 2, 2}; !slices.Equal(sizes, want) {
		t.Errorf("the branches have %v leaves, want %v", sizes, want)
	}
}

func TestTheStatusHasTheLandmarksAndTheSweep(t *testing.T) {
	member := &fakeMember{status: service.Status{
		Shards: []shard.Shard{{Index: 2, Count: 3}}, Stats: pipeline.Stats{Landmarks: 7},
		Deployment: service.Deployment{Figures: publish.Figures{SweepBacklog: 40, SweepDue: 5, SpaceFit: 0.5}},
	}}
	got := get[statusBody](t, newHandler(config.Default(), member), "status")
	if got.Landmarks != 7 || got.SweepBacklog != 40 || got.SweepDue != 5 || got.SpaceFit != 0.5 || !slices.Equal(got.Shards, []string{"2/3"}) {
		t.Errorf("the status is %+v", got)
	}
}

func TestTheStatusHasTheHitRateUnlessListsAreOff(t *testing.T) {
	cfg := config.Default()
	member := &fakeMember{}
	member.status.Deployment.Figures = publish.Figures{ListsBacklog: 5, ListsMissing: 2, Tested: 100, Hits: 30, PopularHits: 7}
	if got := get[statusBody](t, newHandler(cfg, member), "status").Lists; *got != (lists{5, 2, 100, 30, 7}) {
		t.Errorf("the lists' figures are %+v", got)
	}
	cfg.RecommendK = 0
	if got := get[statusBody](t, newHandler(cfg, member), "status").Lists; got != nil {
		t.Errorf("with no lists, their figures are %+v", got)
	}
}

func TestAMemberWithNoVectors(t *testing.T) {
	handler := newHandler(config.Default(), &fakeMember{status: service.Status{State: service.Standby}})
	for path, want := range map[string]string{"status": `"tree":null`, "map": `"points":[]`, "search?q=a": `"ids":[]`, "node?id=a": "not published yet"} {
		if got := request(handler, http.MethodGet, "http://localhost/api/"+path).Body.String(); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s: %s", path, want, got)
		}
	}
}

func TestAnyMemberShowsEveryShard(t *testing.T) {
	for _, n := range []int{300, 3 * maxPoints} {
		all := clustered(n, 8)
		want := get[nodeBody](t, newHandler(config.Default(), &fakeMember{vectors: all}), "node?id=n7")
		for _, own := range [][]shard.Shard{{}, {{Index: 1, Count: 3}}} {
			handler := newHandler(config.Default(), &fakeMember{vectors: all, status: service.Status{Shards: own}})
			got := get[nodeBody](t, handler, "node?id=n7")
			if chart := get[mapBody](t, handler, "map"); chart.Total != n || len(chart.Points) != min(n, maxPoints) {
				t.Errorf("with %v, the map has %d of %d nodes", own, len(chart.Points), chart.Total)
			}
			if !slices.Equal(got.Vector, want.Vector) || len(got.Vector) == 0 {
				t.Errorf("with %v, the vector is %v, want %v", own, got.Vector, want.Vector)
			}
		}
	}
}

func TestAFaultIsNotTakenForAMissingNode(t *testing.T) {
	member := &fakeMember{vectors: clustered(10, 8), states: map[string]query.NodeState{"out": query.NodeUntracked}}
	handler := newHandler(config.Default(), member)
	expect := func(path string, code int, text string) {
		t.Helper()
		got := request(handler, http.MethodGet, "http://localhost/api/"+path)
		if got.Code != code || !strings.Contains(got.Body.String(), text) {
			t.Errorf("%s gives %d %s, want %d and %s", path, got.Code, got.Body, code, text)
		}
	}
	expect("map", http.StatusOK, `"n1"`)

	member.status.Version++
	member.redisErr = errors.New("no Redis")
	expect("map", http.StatusOK, `"n1"`)
	expect("node?id=n1", http.StatusServiceUnavailable, "cannot be read from Redis")
	expect("node?id=n1", http.StatusServiceUnavailable, `"out":{"total":1`)
	expect("node?id=out", http.StatusNotFound, "is not tracked")

	member.engineErr, member.redisErr = service.ErrBusy, nil
	expect("node?id=n1", http.StatusOK, `"vector"`)
	expect("node?id=out", http.StatusServiceUnavailable, "busy")
	handler = newHandler(config.Default(), member)
	expect("search?q=n", http.StatusServiceUnavailable, "busy")
}

func TestSearchPutsTheBestMatchesFirst(t *testing.T) {
	member := &fakeMember{vectors: clustered(40, 8)}
	for i, id := range []string{"cloak", "Oakum", "oak", "a&b #1+2%", "oak-1", "OAK"} {
		member.vectors[i].ID = id
	}
	handler := newHandler(config.Default(), member)
	for text, want := range map[string][]string{
		"oak": {"oak", "OAK", "Oakum", "oak-1", "cloak"}, " OAK\t": {"OAK", "oak", "Oakum", "oak-1", "cloak"}, "b #1+": {"a&b #1+2%"}, ".*": {},
	} {
		if got := get[searchBody](t, handler, "search?q="+url.QueryEscape(text)); !slices.Equal(got.IDs, want) {
			t.Errorf("%q finds %q, want %q", text, got.IDs, want)
		}
	}
	if got := get[searchBody](t, handler, "search?q=n"); len(got.IDs) != maxMatches || got.Total != 34 || got.IDs[0] != "n6" {
		t.Errorf("it finds %q of %d, want the shortest %d of 34", got.IDs, got.Total, maxMatches)
	}
}

func TestManyNodesAreSampledAndAllAreFound(t *testing.T) {
	member := &fakeMember{vectors: clustered(50000, 16), list: []vectors.Recommended{{Scored: vectors.Scored{ID: "x", Score: 2}}}}
	member.similar = []vectors.Scored{{ID: "unpublished", Score: 1}, {ID: "n49998", Score: 0.5}}
	handler := newHandler(config.Default(), member)
	chart := get[mapBody](t, handler, "map")
	if len(chart.Points) != maxPoints || chart.Total != len(member.vectors) {
		t.Fatalf("the map has %d points of %d", len(chart.Points), chart.Total)
	}
	if get[mapBody](t, handler, "map"); member.reads != 1 {
		t.Errorf("one version was read %d times", member.reads)
	}
	if node := get[nodeBody](t, handler, "node?id="+chart.Points[7].ID); distance(node.point, chart.Points[7]) > 1e-3 {
		t.Errorf("a node is at %v, and on the map at %v", node.point, chart.Points[7])
	}

	node := get[nodeBody](t, handler, "node?id=n49999")
	if want := (neighbour{get[nodeBody](t, handler, "node?id=n49998").point, 0.5}); len(node.Similar) != 1 || node.Similar[0] != want {
		t.Errorf("the similar nodes are %v, want %v", node.Similar, want)
	}
	if !reflect.DeepEqual(node.Recommended, member.list) {
		t.Errorf("the list is %v, want %v", node.Recommended, member.list)
	}
}

func TestAnOverdrawnBudgetDoesNoWork(t *testing.T) {
	member := &fakeMember{vectors: clustered(10, 8)}
	s := newMapCache(member)
	first := s.current(t.Context())
	member.status.Version++
	s.budget.earnedAt = time.Now().Add(time.Hour)
	if s.current(t.Context()) != first || member.scans != 1 {
		t.Error("the view was renewed")
	}
	s.budget.earnedAt = time.Now()
	if s.current(t.Context()).Version != member.status.Version {
		t.Error("the view was not renewed")
	}

	start := time.Now()
	s.budget.spend(t.Context(), func() { time.Sleep(10 * time.Millisecond) })
	if owed := s.budget.earnedAt.Sub(start); owed < budgetShare*10*time.Millisecond {
		t.Errorf("10 ms of work is earned in %v", owed)
	}
}

func TestAWaitForRedisDoesNotHoldTheMapBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		member := &fakeMember{vectors: clustered(10, 8), redisWait: 2 * budgetCredit}
		cache := newMapCache(member)
		for range 3 {
			member.status.Version++
			if got := cache.current(t.Context()).Version; got != member.status.Version {
				t.Fatalf("the map is at version %d of %d", got, member.status.Version)
			}
		}
		if owed, want := time.Until(cache.budget.earnedAt), budgetShare*10*readCost-member.redisWait; owed != want {
			t.Errorf("the last read is earned in %v, want %v", owed, want)
		}
	})
}

func TestAShardIsSilentOnceItMissesSomeHeartbeats(t *testing.T) {
	member := &fakeMember{}
	member.status.Deployment.Shards = []service.ShardStatus{{Heartbeat: time.Now().Add(time.Hour)}, {Heartbeat: time.Now().Add(-2 * silentAfter)}, {}}
	if got := get[statusBody](t, newHandler(config.Default(), member), "status").Holders; got[0].Silent || !got[1].Silent || !got[2].Silent {
		t.Errorf("the shards are %+v", got)
	}
}

func TestThePageHasTheAlertsLimits(t *testing.T) {
	rules, err := os.ReadFile("../../../deploy/prometheus/alerts.yml")
	testbed.Must(t, err)
	script, err := embedded.ReadFile("static/figures.js")
	testbed.Must(t, err)
	limits := regexp.MustCompile(`: ([\d.]+), // (Treeline\w+)`).FindAllSubmatch(script, -1)
	if len(limits) == 0 {
		t.Fatal("figures.js names no alert")
	}
	for _, limit := range limits {
		if found, _ := regexp.Match(fmt.Sprintf(`alert: %s\s+expr: .*[<>] %s\s`, limit[2], limit[1]), rules); !found {
			t.Errorf("the limit of %s is not %s", limit[2], limit[1])
		}
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/page.md")
	testbed.Must(t, err)
	for _, body := range []any{
		statusBody{}, holder{}, lists{}, stage{}, tree{}, leaf{}, mapBody{}, point{}, searchBody{},
		nodeBody{}, missingBody{}, graphBody{}, edges{}, edge{}, neighbour{},
	} {
		for field := range reflect.TypeOf(body).Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("docs/page.md lacks the field %s", name)
			}
		}
	}
}
