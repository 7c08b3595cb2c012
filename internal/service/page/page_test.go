package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/factor"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/recommend"
	"example.com/treeline/vectors"
)

type fakeMember struct {
	status  service.Status
	vectors []*vectors.Vector
	list    []vectors.Scored
	byID    map[string]vectors.Vector
	reads   int
}

func (m *fakeMember) Status() service.Status { return m.status }

func (m *fakeMember) Published() Published { return m }

func (m *fakeMember) IDs() iter.Seq[string] {
	m.reads++
	return func(yield func(string) bool) {
		m.Vectors()(func(v vectors.Vector) bool { return yield(v.ID) })
	}
}

func (m *fakeMember) Vectors() iter.Seq[vectors.Vector] {
	return func(yield func(vectors.Vector) bool) {
		slices.Values(m.vectors)(func(v *vectors.Vector) bool { return yield(*v) })
	}
}

func (m *fakeMember) Vector(id string) (vectors.Vector, bool) {
	if m.byID == nil {
		m.byID = map[string]vectors.Vector{}
		for v := range m.Vectors() {
			m.byID[v.ID] = v
		}
	}
	v, found := m.byID[id]
	return v, found
}

func (m *fakeMember) List(string) []vectors.Scored { return m.list }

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
		Shards: []shard.Shard{{Index: 2, Count: 3}}, Stats: pipeline.Stats{Landmarks: 7, SweepBacklog: 40, SweepDue: 5, SpaceFit: 0.5},
	}}
	got := get[statusBody](t, newHandler(config.Default(), member), "status")
	if got.Landmarks != 7 || got.SweepBacklog != 40 || got.SweepDue != 5 || got.SpaceFit != 0.5 || !slices.Equal(got.Shards, []string{"2/3"}) {
		t.Errorf("the status is %+v", got)
	}
}

func TestTheStatusHasTheHitRateUnlessListsAreOff(t *testing.T) {
	cfg := config.Default()
	member := &fakeMember{status: service.Status{Lists: recommend.Stats{Backlog: 5, Missing: 2, Tested: 100, Hits: 30, PopularHits: 7}}}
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
	for path, want := range map[string]string{"status": `"tree":null`, "map": `"points":[]`, "search?q=a": `"ids":[]`, "node?id=a": "The leader"} {
		if got := request(handler, http.MethodGet, "http://localhost/api/"+path).Body.String(); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s: %s", path, want, got)
		}
	}
}

func TestADeposedLeaderShowsNoVectors(t *testing.T) {
	member := &fakeMember{status: service.Status{State: service.Leader}, vectors: clustered(3, 8)}
	handler := newHandler(config.Default(), member)
	before := get[mapBody](t, handler, "map").Total
	member.status.State, member.vectors = service.Standby, nil
	if after := get[mapBody](t, handler, "map").Total; before != 3 || after != 0 {
		t.Errorf("it shows %d nodes, and then %d", before, after)
	}
}

func TestSearchPutsTheBestMatchesFirst(t *testing.T) {
	member := &fakeMember{vectors: clustered(40, 8)}
	for i, id := range []string{"cloak", "Oakum", "oak", "a&b #1+2%"} {
		member.vectors[i].ID = id
	}
	handler := newHandler(config.Default(), member)
	for text, want := range map[string][]string{"oak": {"oak", "Oakum", "cloak"}, "b #1+": {"a&b #1+2%"}, ".*": {}} {
		if got := get[searchBody](t, handler, "search?q="+url.QueryEscape(text)); !slices.Equal(got.IDs, want) {
			t.Errorf("%q finds %q, want %q", text, got.IDs, want)
		}
	}
	if got := get[searchBody](t, handler, "search?q=n"); len(got.IDs) != maxMatches || got.Total != 36 {
		t.Errorf("it finds %d of %d, want %d of 36", len(got.IDs), got.Total, maxMatches)
	}
}

func TestManyNodesAreSampledAndAllAreFound(t *testing.T) {
	member := &fakeMember{vectors: clustered(50000, 16), list: []vectors.Scored{{ID: "x", Score: 2}}}
	handler := newHandler(config.Default(), member)
	chart := get[mapBody](t, handler, "map")
	if len(chart.Points) != maxPoints || chart.Total != len(member.vectors) {
		t.Fatalf("the map has %d points of %d", len(chart.Points), chart.Total)
	}
	if node := get[nodeBody](t, handler, "node?id="+chart.Points[7].ID); distance(node.point, chart.Points[7]) > 1e-3 {
		t.Errorf("a node is at %v, and on the map at %v", node.point, chart.Points[7])
	}

	ranked, wanted := slices.Clone(member.vectors), member.vectors[49999]
	slices.SortFunc(ranked, func(a, b *vectors.Vector) int {
		return cmp.Compare(vectors.Cosine(wanted.Values, b.Values), vectors.Cosine(wanted.Values, a.Values))
	})
	node := get[nodeBody](t, handler, "node?id="+wanted.ID)
	if !slices.EqualFunc(node.Similar, ranked[1:1+maxSimilar], func(got neighbour, want *vectors.Vector) bool { return got.ID == want.ID }) {
		t.Errorf("the similar nodes are not those of a full sort: %v", node.Similar)
	}
	if want := []vectors.Scored{{ID: "x", Score: 2}}; !slices.Equal(node.Recommended, want) {
		t.Errorf("the list is %v, want %v", node.Recommended, want)
	}
	if member.reads != 1 {
		t.Errorf("one version was read %d times", member.reads)
	}
}

func TestAnOverdrawnBudgetDoesNoWork(t *testing.T) {
	member := &fakeMember{vectors: clustered(10, 8)}
	s := newMapCache(member)
	first := s.current(t.Context())
	member.status.Version++
	s.budget.earnedAt = time.Now().Add(time.Hour)
	if s.current(t.Context()) != first || member.reads != 1 {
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

func TestEveryFieldIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/page.md")
	testbed.Must(t, err)
	for _, body := range []any{statusBody{}, lists{}, stage{}, tree{}, leaf{}, mapBody{}, point{}, searchBody{}, nodeBody{}, neighbour{}} {
		for field := range reflect.TypeOf(body).Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("docs/page.md lacks the field %s", name)
			}
		}
	}
}
