package systemtest

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// BenchmarkNextInRedis scores a service's lists on what came next, beside a simple rule. TREELINE_TEST_MOVIELENS names
// MovieLens-100k's ratings: a user, a film, the stars and Unix time on each line.
func BenchmarkNextInRedis(b *testing.B) {
	b.Run("beauty", func(b *testing.B) {
		s, m := startWithLog(b, nil, testbed.ReadEvents(b, "lists/beauty/train.csv.gz"))
		b.ReportMetric(s.settledRecall(m, testbed.ReadEvents(b, "lists/beauty/test.csv.gz"), 10), "hit-rate@10")
	})
	b.Run("movielens-by-time", func(b *testing.B) {
		log := readMovieLens(b)
		before := log[:80000]
		seen := targetsBySource(before)
		later := slices.DeleteFunc(log[80000:], func(e event.Event) bool { return seen[e.Src] == nil })
		s, m := startWithLog(b, nil, before)
		b.ReportMetric(s.settledRecall(m, later, 20), "recall@20")
		recent := bestsellers(before[len(before)*98/100:])
		b.ReportMetric(recallOf(later, func(user string) []string { return firstNew(recent, seen[user], 20) }), "recent-popularity")
	})
	b.Run("movielens-last", func(b *testing.B) {
		var before, last []event.Event
		seen := map[string]bool{}
		for _, e := range slices.Backward(readMovieLens(b)) {
			if seen[e.Src] {
				before = append(before, e)
			} else {
				last, seen[e.Src] = append(last, e), true
			}
		}
		slices.Reverse(before)
		s, m := startWithLog(b, nil, before)
		b.ReportMetric(s.settledRecall(m, last, 10), "hit-rate@10")
		b.ReportMetric(recallOf(last, transitions(before, 10)), "transitions")
		s.reportShelves(b, m, before)
	})
	b.Run("wikipedia", scoreEdits)
}

// scoreEdits sends Wikipedia's last edits in batches, and scores each on the lists before it.
func scoreEdits(b *testing.B) {
	train, test := testbed.ReadEvents(b, "lists/wikipedia/train.csv.gz"), testbed.ReadEvents(b, "lists/wikipedia/test.csv.gz")
	s, m := startWithLog(b, settings{"RECOMMEND_REPEATS": "true", "REPEATS": "sum", "WINDOW_TIME": "20ms"}, train)
	s.settle(m)
	edited, scores := targetsBySource(train), map[string]float64{}
	for batch := range slices.Chunk(test, 200) {
		popular := s.Redis.ZRevRange(b.Context(), s.Key("popular"), 0, 19).Val()
		for _, e := range batch {
			latest := slices.Clone(edited[e.Src])
			slices.Reverse(latest)
			for name, list := range map[string][]string{"MRR@20": s.top(e.Src, 20), "most-recent": firstNew(latest, nil, 20)} {
				if len(list) == 0 {
					list = popular
				}
				if rank := 1 + slices.Index(list, e.Dst); rank > 0 {
					scores[name] += 100 / float64(rank*len(test))
				}
			}
		}
		for _, e := range batch {
			edited[e.Src] = append(edited[e.Src], e.Dst)
		}
		s.Send(batch...)
		s.Await()
		time.Sleep(500 * time.Millisecond) // the lists of active owners come first, but after meta
	}
	for name, score := range scores {
		b.ReportMetric(score, name)
	}
}

// bestsellers returns a log's targets, the most frequent first.
func bestsellers(log []event.Event) (items []string) {
	counts := map[string]int{}
	for _, e := range log {
		if counts[e.Dst]++; counts[e.Dst] == 1 {
			items = append(items, e.Dst)
		}
	}
	slices.SortStableFunc(items, func(x, y string) int { return counts[y] - counts[x] })
	return items
}

// transitions lists what most often came directly after a user's last item, and then the bestsellers.
func transitions(log []event.Event, k int) func(user string) []string {
	seen, popular, following := targetsBySource(log), bestsellers(log), map[string][]event.Event{}
	last := map[string]string{}
	for _, e := range log {
		following[last[e.Src]] = append(following[last[e.Src]], e)
		last[e.Src] = e.Dst
	}
	return func(user string) []string {
		return firstNew(append(bestsellers(following[last[user]]), popular...), seen[user], k)
	}
}

// firstNew returns the first k distinct items that are not among those seen.
func firstNew(items, seen []string, k int) (list []string) {
	for _, id := range items {
		if len(list) < k && !slices.Contains(seen, id) && !slices.Contains(list, id) {
			list = append(list, id)
		}
	}
	return list
}

func startWithLog(b *testing.B, own settings, log []event.Event) (*system, *member) {
	b.ReportMetric(0, "ns/op")
	s := newSystem(b)
	s.Settings["DIRECTED"] = "true"
	delete(s.Settings, "WINDOW_TIME")
	delete(s.Settings, "KAFKA_SESSION_TIMEOUT")
	m := s.start(own)
	s.Await()
	for events := range slices.Chunk(log, 20000) {
		s.Send(events...)
	}
	return s, m
}

func readMovieLens(b *testing.B) (log []event.Event) {
	path := os.Getenv("TREELINE_TEST_MOVIELENS")
	if path == "" {
		b.Skip("TREELINE_TEST_MOVIELENS is not set")
	}
	text, err := os.ReadFile(path)
	testbed.Must(b, err)
	for line := range strings.Lines(string(text)) {
		var user, film, stars, seconds int64
		if _, err := fmt.Sscan(line, &user, &film, &stars, &seconds); err == nil { // a header is passed over
			log = append(log, event.Event{Src: fmt.Sprint("u", user), Dst: fmt.Sprint("i", film), Time: 1000 * seconds})
		}
	}
	slices.SortStableFunc(log, func(a, b event.Event) int { return cmp.Compare(a.Time, b.Time) })
	return log
}

// reportShelves measures the bestsellers' share of the items' lists. Then, for each of 40 items, one stranger clicks it
// and a junk item, and a visitor clicks it alone.
func (s *system) reportShelves(b *testing.B, m *member, log []event.Event) {
	items := bestsellers(log)
	var share, inLists, inSimilar float64
	for _, item := range items {
		for _, id := range s.top(item, 10) {
			if slices.Contains(items[:50], id) {
				share += 10 / float64(len(items))
			}
		}
	}
	film := func(i int) string { return items[i*len(items)/50] }
	for i := range 40 {
		stranger := fmt.Sprint("stranger", i)
		s.Send(event.Event{Src: stranger, Dst: film(i)}, event.Event{Src: stranger, Dst: fmt.Sprint("ijunk", i)}, event.Event{Src: fmt.Sprint("visitor", i), Dst: film(i)})
	}
	s.settle(m)
	for i := range 40 {
		if junk := fmt.Sprint("ijunk", i); slices.Contains(slices.Concat(s.top(fmt.Sprint("visitor", i), 10), s.top(film(i), 10)), junk) {
			inLists++
		}
		if strings.Contains(string(output(b, s.command(nil, "similar", film(i), "--match", "i*"))), "junk") {
			inSimilar++
		}
	}
	b.ReportMetric(share, "%bestsellers")
	b.ReportMetric(inLists, "junk-in-lists")
	b.ReportMetric(inSimilar, "junk-in-similar")
}

func (s *system) top(id string, k int64) []string {
	return s.Redis.ZRevRange(s.t.Context(), s.Key("rec:"+id), 0, k-1).Val()
}
