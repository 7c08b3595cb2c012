package systemtest

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

func (m *member) client() *vectors.Client {
	return &vectors.Client{URL: "http://" + m.settings["HTTP_ADDR"]}
}

// BenchmarkSessions asks for Diginetica's test sessions, one after another, and scores the answers on what came next.
// Where TREELINE_BENCH_PYTHON is set, implicit's ALS then answers the same ones, in its own process and with no HTTP.
func BenchmarkSessions(b *testing.B) {
	const train, test = "lists/diginetica/train.csv.gz", "lists/diginetica/sessions.tsv.gz"
	b.Run("treeline", func(b *testing.B) { askSessions(b, train, test) })
	b.Run("als", func(b *testing.B) {
		reportScript(b, "als_sessions.py", testbed.DataPath(b, train), testbed.DataPath(b, test))
	})
}

func askSessions(b *testing.B, train, test string) {
	s, m := startWithLog(b, settings{"RECOMMEND_REPEATS": "true", "TRACK_MATCH": "i*"}, testbed.ReadEvents(b, train))
	s.settle(m)
	file, err := os.Open(testbed.DataPath(b, test))
	testbed.Must(b, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	testbed.Must(b, err)
	text, err := io.ReadAll(unzipped)
	testbed.Must(b, err)
	sessions, hits, began := slices.Collect(strings.Lines(string(text)))[1:], 0.0, time.Now()
	for _, line := range sessions {
		ids := strings.Fields(line)
		answer, err := m.client().Recommend(b.Context(), vectors.RecommendRequest{Items: ids[:len(ids)-1]})
		testbed.Must(b, err)
		if slices.ContainsFunc(answer.Items, func(r vectors.Recommended) bool { return r.ID == ids[len(ids)-1] }) {
			hits++
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1000*time.Since(began).Seconds()/float64(len(sessions)), "ms/session")
	b.ReportMetric(100*hits/float64(len(sessions)), "hit-rate@20")
}

// BenchmarkQueryLoad asks a member of a generated graph for lists, half of them of a node and half of a session of five. It does so at 1,000 a second
// while 2,000 events a second flow, and then as fast as it can. The member is still on its first pass over the lists in
// Redis. The load, the broker and Redis share the member's cores.
func BenchmarkQueryLoad(b *testing.B) {
	const rate, eventRate, steadyFor, flatOutFor, tick = 1000, 2000, 15 * time.Second, 5 * time.Second, 50 * time.Millisecond
	stream := laterEdges(b)
	requests := requestsOf(stream.Edges(20000))
	s, m := startLarge(b, binary, testbed.NewPowerLaw(largeNodes(b)).WriteFile(b))
	var streaming sync.WaitGroup
	streaming.Go(func() {
		for began, sent := time.Now(), time.Duration(0); sent < steadyFor; sent += tick {
			time.Sleep(time.Until(began.Add(sent)))
			s.Send(stream.Edges(int(eventRate * tick / time.Second))...)
		}
	})
	delays := m.load(requests, 32, time.Second/rate, steadyFor)
	streaming.Wait()
	ended := time.Now()
	s.awaitClosely()
	b.ReportMetric(time.Since(ended).Seconds(), "stream-behind-s")
	b.ReportMetric(1000*delays[len(delays)/2].Seconds(), "p50-ms")
	b.ReportMetric(1000*delays[len(delays)*99/100].Seconds(), "p99-ms")
	b.ReportMetric(float64(len(m.load(requests, 16, 0, flatOutFor)))/flatOutFor.Seconds(), "quiet-requests/s")
}

// requestsOf draws nodes as edges do, so the active ones more often.
func requestsOf(edges []event.Event) (requests [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, e := range edges {
		request := vectors.RecommendRequest{Node: e.Src}
		if i%2 == 1 {
			request.Node = ""
			for range 5 {
				request.Items = append(request.Items, edges[random.IntN(len(edges))].Dst)
			}
		}
		body, _ := json.Marshal(request)
		requests = append(requests, fmt.Appendf(nil, "POST /v1/recommend HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body))
	}
	return requests
}

// load sends a request at each interval, and returns their delays in order of size. A delay counts from when the request
// was due, so a stall counts against all that it holds up. With no interval, each connection sends as soon as it can.
func (m *member) load(requests [][]byte, connections int, interval, duration time.Duration) []time.Duration {
	var next atomic.Int64
	var callers sync.WaitGroup
	delays, began := make([][]time.Duration, connections), time.Now()
	for caller := range connections {
		connection, err := net.Dial("tcp", m.settings["HTTP_ADDR"])
		testbed.Must(m.system.t, err)
		callers.Go(func() {
			defer connection.Close()
			var body bytes.Buffer
			for reader := bufio.NewReader(connection); time.Since(began) < duration; body.Reset() {
				i := next.Add(1)
				due := began.Add(time.Duration(i) * interval)
				time.Sleep(time.Until(due))
				_, _ = connection.Write(requests[int(i)%len(requests)])
				response, err := http.ReadResponse(reader, nil)
				if err == nil {
					_, err = body.ReadFrom(response.Body)
					_ = response.Body.Close()
				}
				if err != nil || response.StatusCode != http.StatusOK {
					m.system.t.Errorf("a request failed: %v %s", err, &body)
					return
				}
				delays[caller] = append(delays[caller], time.Since(due))
			}
		})
	}
	callers.Wait()
	return slices.Sorted(slices.Values(slices.Concat(delays...)))
}
