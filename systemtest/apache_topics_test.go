package systemtest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

func (s *system) awaitEdges(want int) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		return testbed.Unless(s.Meta().Int("edges") == want, "meta is %v, want %d edges", s.Meta(), want)
	})
}

// configure changes a topic's configuration. Each setting is name=value.
func (s *system) configure(topic string, settings ...string) {
	s.t.Helper()
	var changes []kadm.AlterConfig
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		changes = append(changes, kadm.AlterConfig{Name: name, Value: &value})
	}
	responses, err := s.Kafka.Admin.AlterTopicConfigs(s.t.Context(), changes, topic)
	testbed.Must(s.t, err)
	testbed.Must(s.t, responses[0].Err)
}

func testTransactions(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.Settings["TRACK_MATCH"] = "*"
	producer := s.Kafka.NewClient(kgo.TransactionalID(s.input()), kgo.TransactionTimeout(5*testbed.Patience), kgo.DefaultProduceTopic(s.input()))
	begin := func(src string) {
		testbed.Must(t, producer.BeginTransaction())
		var records []*kgo.Record
		for i := range 100 {
			records = append(records, kgo.KeyStringRecord(strconv.Itoa(i), fmt.Sprintf(`{"src": %q, "dst": %d}`, src, i)))
		}
		testbed.Must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	}
	end := func(how kgo.TransactionEndTry) { testbed.Must(t, producer.EndTransaction(t.Context(), how)) }
	begin("aborted")
	end(kgo.TryAbort)
	begin("committed")
	end(kgo.TryCommit)
	begin("open")
	s.Send(event.Event{Src: "behind", Dst: "0"})
	m := s.start(nil)
	s.awaitEdges(100)
	end(kgo.TryAbort)
	begin("later")
	end(kgo.TryCommit)
	s.awaitEdges(201)
	m.crash()
	m.awaitPage("/readyz", "ready: leader")
	if ids := strings.Join(s.IDs("vec"), " "); s.Await().Int("edges") != 201 || !strings.HasSuffix(ids, "99 behind committed later") {
		t.Errorf("meta is %v, and the vectors are of %s", s.Meta(), ids)
	}
}

func testCompaction(t *testing.T) {
	t.Parallel()
	r := newStream(newSystem(t))
	r.Watch()
	first := r.start(nil)
	r.Await()
	topics := []string{r.input(), r.Topic("embeddings")}
	r.advance(0.8)
	for _, topic := range topics {
		r.configure(topic, "cleanup.policy=compact", "segment.ms=500", "min.cleanable.dirty.ratio=0")
		testbed.Eventually(t, func() error {
			var missing int64
			for _, end := range r.Kafka.Ends(topic) {
				missing += end
			}
			r.Kafka.Read(topic, func(*kgo.Record) { missing-- })
			if missing == 0 {
				time.Sleep(time.Second)
				r.Send(r.events[r.sent : r.sent+20]...) // only a later record closes a segment
				r.sent += 20
			}
			return testbed.Unless(missing > 0, "topic %s is not compacted", topic)
		})
	}
	// The graph and the space must now come from the compacted topics alone.
	first.kill()
	testbed.Must(t, r.Redis.FlushAll(t.Context()).Err())
	r.start(nil)
	r.verify()
}

func testRetention(t *testing.T) {
	t.Parallel()
	r := newStream(newSystem(t))
	r.Watch()
	behind := r.start(nil)
	r.advance(0.1)
	behind.stop()
	current := r.start(nil)
	r.advance(0.5)
	current.stop()

	r.configure(r.input(), "retention.ms=1")
	testbed.Eventually(t, func() error {
		starts, ends := fmt.Sprint(r.Kafka.Starts(r.input())), fmt.Sprint(r.Kafka.Ends(r.input()))
		return testbed.Unless(starts == ends, "the topic holds %s to %s", starts, ends)
	})
	r.configure(r.input(), "retention.ms=-1")
	behind.start()
	behind.exits(1, "gap in topic "+r.input())
	r.start(nil).exits(1, "gap in topic "+r.input())
	r.check(nil, 1, "gap in topic "+r.input())
	current.start()
	r.verify()
}

func testGroupInKafkasTools(t *testing.T) {
	t.Parallel()
	r := newStream(newSystem(t))
	delete(r.Settings, "KAFKA_SESSION_TIMEOUT")
	inRoles(r.start(nil), r.start(nil))
	r.advance(0.2)
	// describe returns the table that kafka-consumer-groups.sh prints, each row by the names of its columns.
	describe := func(view string) (rows []map[string]string) {
		var columns []string
		for line := range strings.Lines(apache.Tool(t, "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--describe", "--group", r.Settings["NAME"], view)) {
			if strings.HasPrefix(line, "GROUP") {
				columns = strings.Fields(line)
			} else if fields := strings.Fields(line); len(fields) == len(columns) && len(fields) > 0 {
				row := map[string]string{}
				for i, column := range columns {
					row[column] = fields[i]
				}
				rows = append(rows, row)
			}
		}
		return rows
	}
	testbed.Eventually(t, func() error {
		rows, caughtUp, owners := describe("--offsets"), 0, map[string]bool{}
		for _, row := range rows {
			owners[row["CONSUMER-ID"]] = true
			if row["TOPIC"] == r.input() && row["LAG"] == "0" && row["CLIENT-ID"] == "treeline" {
				caughtUp++
			}
		}
		return testbed.Unless(caughtUp == partitions && len(owners) == 1, "the offsets are %v", rows)
	})
	testbed.Eventually(t, func() error {
		rows := describe("--members")
		return testbed.Unless(len(rows) == 2 && (rows[0]["#PARTITIONS"] == "0") != (rows[1]["#PARTITIONS"] == "0"), "the members are %v", rows)
	})
}
