package service_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

// tasteEvents has 60 users of three tastes, each of which has 12 items.
func tasteEvents() (events []event.Event) {
	for user := range 60 {
		for i := range 5 {
			events = append(events, edge(fmt.Sprint("user:", user), fmt.Sprint("item:", user%3, "-", (user/3+i*i)%12)))
		}
	}
	return events
}

func newTastes(t *testing.T, own settings) *deployment {
	d := newDeployment(t)
	d.Settings["DIRECTED"] = "true"
	maps.Copy(d.Settings, own)
	d.Send(tasteEvents()...)
	return d
}

func (m *member) client() *vectors.Client { return &vectors.Client{URL: "http://" + m.Addr().String()} }

// sent asks for all that the deployment has published.
func (d *deployment) sent() vectors.Freshness { return vectors.Freshness{After: d.Await().Offsets()} }

func (m *member) recommend(request vectors.RecommendRequest) (ids []string, answer vectors.RecommendAnswer) {
	m.t.Helper()
	answer, err := m.client().Recommend(m.t.Context(), request)
	testbed.Must(m.t, err)
	for _, item := range answer.Items {
		ids = append(ids, item.ID)
	}
	return ids, answer
}

// answersAsRedis waits until a member gives the list and the vector that Redis has for each id.
func (d *deployment) answersAsRedis(m *member, ids ...string) {
	d.t.Helper()
	testbed.Eventually(d.t, func() error {
		fresh := d.sent()
		answer, err := m.client().Vectors(d.t.Context(), vectors.LookupRequest{IDs: ids, Freshness: fresh})
		stored, readErr := vectors.NewReader(d.Redis, d.Settings["NAME"]).Get(d.t.Context(), ids...)
		if err := errors.Join(err, readErr); err != nil {
			return err
		}
		for _, id := range ids {
			got, want := answer.Vectors[id], stored[id]
			if answer.Space != want.Space || len(got) == 0 || vectors.Cosine(got, want.Values) < 0.99 {
				return fmt.Errorf("%s has %v in space %s, and Redis %+v", id, got, answer.Space, want)
			}
			list, recommended := m.recommend(vectors.RecommendRequest{Node: id, Freshness: fresh})
			inRedis := d.Redis.ZRevRangeWithScores(d.t.Context(), d.Key("rec:"+id), 0, -1).Val()
			for i, item := range recommended.Items { // nodes of one score may be in either order
				if len(inRedis) != len(list) || math.Abs(item.Score-inRedis[i].Score) > 0.01 {
					return fmt.Errorf("%s has %v, and Redis %v", id, recommended.Items, inRedis)
				}
			}
			if len(list) == 0 || !maps.EqualFunc(recommended.Offsets, fresh.After, maps.Equal) {
				return fmt.Errorf("%s has %+v, and meta the offsets %v", id, recommended, fresh.After)
			}
		}
		return nil
	})
}

func TestAStandbyAnswersAsTheLeaderPublishes(t *testing.T) {
	d := newTastes(t, nil)
	leader := d.start(nil)
	leader.await(service.Leader)
	standby := d.start(nil)
	standby.await(service.Standby)
	for i := range 9 { // enough to have every list renewed
		d.Send(edge("user:new", fmt.Sprint("item:1-", i)), edge("user:newer", fmt.Sprint("item:2-", i)))
	}
	for _, m := range []*member{leader, standby} {
		d.answersAsRedis(m, "user:0", "user:31", "user:new", "item:2-4")
	}
	_, metrics := standby.get("/metrics")
	holds(t, metrics, `treeline_queries_total{code="200",operation="recommend"}`, `treeline_query_seconds_count{operation="vectors"}`)
}

func TestEachOfThreeShardsAnswersForEveryNode(t *testing.T) {
	d := newTastes(t, settings{"SHARDS": "3"})
	members := []*member{d.start(nil), d.start(nil), d.start(nil), d.start(nil)}
	testbed.Eventually(t, func() error {
		var held []int
		for _, m := range members {
			held = append(held, len(m.Status().Shards))
		}
		slices.Sort(held)
		return testbed.Unless(slices.Equal(held, []int{0, 1, 1, 1}), "the members hold %v shards", held)
	})
	for _, m := range members {
		d.answersAsRedis(m, "user:0", "user:1", "user:2", "user:3", "user:4", "user:5", "user:6", "item:0-1", "item:1-1")
	}
}

func TestQueriesGoOnThroughAFailover(t *testing.T) {
	d := newTastes(t, nil)
	leader := d.start(nil)
	leader.await(service.Leader)
	standby := d.start(nil)
	standby.await(service.Standby)
	d.answersAsRedis(standby, "user:0")
	space := d.Meta()["space"]

	var callers sync.WaitGroup
	var done atomic.Bool
	var answered atomic.Int64
	for caller := range 2 {
		callers.Go(func() {
			var seen vectors.Freshness
			for id := fmt.Sprint("user:", caller); !done.Load(); answered.Add(1) {
				list, err := standby.client().Recommend(t.Context(), vectors.RecommendRequest{Node: id, Freshness: seen})
				found, vectorErr := standby.client().Vectors(t.Context(), vectors.LookupRequest{IDs: []string{id}})
				if err != nil || vectorErr != nil || len(list.Items) != 20 || list.Source != vectors.Personal || found.Space != space {
					t.Errorf("during the failover: %+v, %v; space %s, %v", list, err, found.Space, vectorErr)
					return
				}
				seen.After = list.Offsets
			}
		})
	}
	d.Send(edge("user:before", "item:0-0"))
	leader.stop()
	d.Send(edge("user:during", "item:0-0"))
	standby.await(service.Leader)
	if _, answer := standby.recommend(vectors.RecommendRequest{Node: "user:during", Freshness: d.sent()}); answer.Source != vectors.Personal {
		t.Errorf("a user who came during the failover gets %+v", answer)
	}
	done.Store(true)
	if callers.Wait(); answered.Load() == 0 {
		t.Error("no query was answered")
	}
}

func TestQueriesNeedNoListsAndNoTrackedNode(t *testing.T) {
	for _, method := range []string{"tree", "nrp"} {
		t.Run(method, func(t *testing.T) {
			d := newTastes(t, settings{"RECOMMEND_K": "0", "TRACK_MATCH": "item:*", "METHOD": method})
			m := d.start(nil)
			m.await(service.Leader)
			d.Send(event.Event{Op: event.Hide, Src: "item:1-7"})
			fresh := d.sent()
			ids, answer := m.recommend(vectors.RecommendRequest{Node: "user:1", Selection: vectors.Selection{K: new(6)}, Freshness: fresh})
			if want := []string{"item:1-10", "item:1-11", "item:1-2", "item:1-3", "item:1-5", "item:1-6", "item:1-8"}; answer.Source != vectors.Personal ||
				len(ids) != 6 || slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(want, id) }) {
				t.Errorf("an untracked user gets %+v", answer)
			}
			found, err := m.client().Vectors(t.Context(), vectors.LookupRequest{IDs: []string{"user:1", "nobody"}, Freshness: fresh})
			if err != nil || len(found.Vectors) != 1 || len(found.Vectors["user:1"]) != 16 || len(d.IDs("rec")) > 0 {
				t.Errorf("the vectors are %+v, %v, and Redis has the lists %v", found, err, d.IDs("rec"))
			}
		})
	}
}

func TestACallerReadsItsOwnWriteLongBeforeTheWindowWouldClose(t *testing.T) {
	d := newTastes(t, settings{"WINDOW_TIME": "1h"})
	m := d.start(nil)
	m.await(service.Leader)
	after := d.sent().After
	before, _ := m.recommend(vectors.RecommendRequest{Node: "user:0"})
	d.sendRaw(fmt.Sprintf(`{"src": "user:0", "dst": %q}`, before[0]))
	after["edges"][0]++
	ids, answer := m.recommend(vectors.RecommendRequest{Node: "user:0", Freshness: vectors.Freshness{After: after}})
	if slices.Contains(ids, before[0]) || answer.Offsets["edges"][0] != after["edges"][0] {
		t.Errorf("after taking %s the list is %+v", before[0], answer)
	}

	after["edges"][0]++
	began := time.Now()
	_, err := m.client().Recommend(t.Context(), vectors.RecommendRequest{Freshness: vectors.Freshness{After: after}})
	if refusal, ok := errors.AsType[*vectors.Refusal](err); !ok || refusal.Status != http.StatusServiceUnavailable || refusal.Field != "after" || time.Since(began) < time.Second {
		t.Errorf("offsets that never come give %v", err)
	}
}

func TestAnErasedNodeIsInNoAnswer(t *testing.T) {
	d := newTastes(t, nil)
	m := d.start(nil)
	m.await(service.Leader)
	d.sendRaw(`{"op": "delete_node", "node": "item:0-1"}`, `{"op": "delete_node", "node": "user:3"}`)
	fresh, all, c := d.sent(), vectors.Selection{K: new(1000), Match: []string{"*"}}, m.client()

	ids, answer := m.recommend(vectors.RecommendRequest{Node: "user:3", Items: []string{"item:0-1"}, Selection: all, Freshness: fresh})
	if answer.Source != vectors.Popular || len(ids) != 35 || slices.Contains(ids, "item:0-1") {
		t.Errorf("the erased user gets %+v", answer)
	}
	_, answer = m.recommend(vectors.RecommendRequest{Node: "user:0", Explain: true, Selection: all})
	if slices.ContainsFunc(answer.Items, func(r vectors.Recommended) bool { return r.ID == "item:0-1" || slices.Contains(r.Because, "item:0-1") }) {
		t.Errorf("one of the item's users gets %+v", answer)
	}
	similar, err := c.Similar(t.Context(), vectors.SimilarRequest{Node: "user:0", Selection: all})
	if err != nil || len(similar.Items) != 35+58 || slices.ContainsFunc(similar.Items, func(s vectors.Scored) bool { return s.ID == "item:0-1" || s.ID == "user:3" }) {
		t.Errorf("the similar nodes are %v, %v", similar.Items, err)
	}
	if found, err := c.Vectors(t.Context(), vectors.LookupRequest{IDs: []string{"item:0-1", "user:3"}}); err != nil || len(found.Vectors) > 0 {
		t.Errorf("the vectors are %v, %v", found.Vectors, err)
	}
	pairs, err := c.Pairs(t.Context(), vectors.PairsRequest{Pairs: []vectors.Pair{{Src: "user:3", Dst: "item:0-1"}}})
	testbed.Must(t, err)
	for name, value := range pairs.Pairs[0].Features {
		if value != nil && *value != 0 {
			t.Errorf("%s is %v", name, *value)
		}
	}
}

func TestTheAPIsOwnListenerNeedsAKeyAndServesNothingElse(t *testing.T) {
	address := testbed.Loopback(testbed.FreePort(t))
	d := newTastes(t, settings{"API_ADDR": address, "API_KEY": "old-key, new-key"})
	m := d.start(nil)
	m.await(service.Leader)
	for key, status := range map[string]int{"old-key": 0, "new-key": 0, "": 401, "old-ke": 401, "old-key, new-key": 401} {
		_, err := (&vectors.Client{URL: "http://" + address, Key: key}).Recommend(t.Context(), vectors.RecommendRequest{Node: "user:0"})
		if refusal, refused := errors.AsType[*vectors.Refusal](err); refused && refusal.Status != status || !refused && (status != 0 || err != nil) {
			t.Errorf("the key %q gives %v", key, err)
		}
	}
	for _, path := range []string{"/", "/metrics", "/api/status", "/debug/pprof/"} {
		if code, _ := get(t, address, path); code != http.StatusNotFound {
			t.Errorf("%s gives %d", path, code)
		}
	}
	if log := m.log.String(); strings.Contains(log, "old-key") {
		t.Errorf("the log shows a key: %s", log)
	}
}
