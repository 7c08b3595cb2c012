package systemtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// testTables follows one table for each way in which a connector's records can be misread. Each is an input, and
// has the ends a and b.
func testTables(t *testing.T) {
	t.Parallel()
	const serial, text = "id serial PRIMARY KEY, ", "a text, b text"
	long := strings.Repeat("x", 3000)
	tables := []struct{ name, columns, rows, changes, nodes string }{
		{"shared", serial + text, "(a, b) VALUES ('a','b'), ('a','c'), ('a','d')",
			"ALTER TABLE shared REPLICA IDENTITY FULL; INSERT INTO shared (a, b) VALUES ('a','e'); DELETE FROM shared WHERE b = 'c'", "a b d e"},
		{"decimals", serial + "a numeric(19,0), b numeric, weight numeric(8,2)", "(a, b, weight) VALUES (1001,1002,1.5), (1,2,1)",
			"UPDATE decimals SET weight = 0 WHERE a = 1", "1001 1002"},
		{"soft", serial + text + ", gone timestamp DEFAULT 'epoch'", "(a, b) VALUES ('a','b'), ('a','c'), ('a','d')",
			"UPDATE soft SET gone = 'infinity' WHERE b = 'c'; UPDATE soft SET gone = now() WHERE b = 'd'", "a b c"},
		{"toast", serial + text, "(a, b) VALUES ('y','z')",
			"ALTER TABLE toast ALTER b SET STORAGE EXTERNAL; UPDATE toast SET b = '" + long + "'; UPDATE toast SET a = 'a'", "a " + long},
		{"emptied", serial + text, "(a, b) VALUES ('a','b'), ('a','c'), ('a',NULL)",
			"UPDATE emptied SET b = '' WHERE b = 'c'; DELETE FROM emptied WHERE b IS NULL", "a b"},
		{"mirrored", text + ", PRIMARY KEY (a, b)", "VALUES ('a','b'), ('b','a'), ('c','d')", "DELETE FROM mirrored WHERE a IN ('a', 'c')", "a b"},
		{"dated", serial + text + ", ts date", "(a, b, ts) VALUES ('a','b',current_date - 1), ('c','d',current_date - 90)", "SELECT 1", "a b"},
		{"truncated", serial + text, "(a, b) VALUES ('a','b'), ('c','d'), ('e','f')",
			"TRUNCATE truncated RESTART IDENTITY; INSERT INTO truncated (a, b) VALUES ('g','h')", "g h"},
	}
	connect, postgres := testbed.NewConnect(t, apache), testbed.NewPostgres(t)
	s := newSystem(t)
	maps.Copy(s.Settings, settings{"DIRECTED": "false", "EDGE_TTL": "30d", "SRC_FIELD": "a", "DST_FIELD": "b", "DELETED_FIELD": "gone"})
	var want []string
	for i, table := range tables {
		postgres.SQL(fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s %[3]s", table.name, table.columns, table.rows))
		input := fmt.Sprintf("INPUT_%d_", i)
		s.Settings[input+"TOPIC"] = "kinds.public." + table.name
		s.Settings[input+"SRC_PREFIX"], s.Settings[input+"DST_PREFIX"] = table.name+":", table.name+":"
		for node := range strings.FieldsSeq(table.nodes) {
			want = append(want, table.name+":"+node)
		}
	}
	slices.Sort(want)
	connect.Register("kinds", map[string]string{
		"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput",
		"database.dbname": "app", "database.user": "debezium", "topic.prefix": "kinds",
		"skipped.operations": "none", "message.key.columns": "public.shared:a",
		"key.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter": "org.apache.kafka.connect.json.JsonConverter",
	}, postgres)
	s.start(nil)
	const snapshotEdges = 17
	testbed.Eventually(t, func() error { return testbed.Unless(s.Meta().Int("edges") == snapshotEdges, "meta is %v", s.Meta()) })

	for _, table := range tables {
		for statement := range strings.SplitSeq(table.changes, "; ") {
			postgres.SQL(statement)
		}
	}
	testbed.Eventually(t, func() error {
		got := s.IDs("vec")
		return testbed.Unless(slices.Equal(got, want), "the nodes are %.20q, want %.20q", got, want)
	})
	s.Kafka.Read(s.Topic("dead-letters"), func(record *kgo.Record) { t.Errorf("there is a dead letter with the headers %s", record.Headers) })
}

// testCatalogue follows the table of the shop example through the connector that the page gives.
func testCatalogue(t *testing.T) {
	t.Parallel()
	page := readPage(t, "shop.md")
	block := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)[1]
	}
	connect, postgres := testbed.NewConnect(t, apache), testbed.NewPostgres(t)
	postgres.SQL(block("sql"))
	postgres.SQL(`ALTER TABLE products ALTER description SET STORAGE EXTERNAL; INSERT INTO products VALUES
		('pan', 'kitchen', 'chef', 19.50, '{de,fr}', repeat('x', 3000)), ('knife', 'kitchen', 'chef', 30, '{de}', NULL), ('tent', 'outdoors', 'peak', 99, '{fr}', NULL)`)
	var connector struct {
		Name   string
		Config map[string]string
	}
	testbed.Must(t, json.Unmarshal([]byte(block("json")), &connector))
	connect.Register(connector.Name, connector.Config, postgres)
	s := newSystem(t)
	s.Send(event.Event{Src: "user:di", Dst: "item:knife", Weight: 1}, event.Event{Src: "user:ed", Dst: "item:pan", Weight: 1}, event.Event{Src: "user:ann", Dst: "item:tent", Weight: 1})
	for _, setting := range regexp.MustCompile(`TREELINE_(\w+)=(\S+)`).FindAllStringSubmatch(block("bash"), -1) {
		s.Settings[setting[1]] = setting[2]
	}
	m := s.start(settings{"ATTRIBUTE_DIM": "64"})
	m.awaitList("user:di", `{"stocked_in": "fr", "price": {"max": 20}}`, "item:pan")

	postgres.SQL("UPDATE products SET stocked_in = '{de}' WHERE sku = 'pan'") // which does not send the description
	postgres.SQL("INSERT INTO products VALUES ('wok', 'kitchen', 'chef', 15, '{fr}', NULL)")
	m.awaitList("user:di", `{"stocked_in": "fr", "category": "kitchen"}`, "item:wok")
	m.awaitList("user:di", `{"description": "`+strings.Repeat("x", 3000)+`"}`, "item:pan")
	testbed.Eventually(t, func() error {
		return testbed.Unless(slices.Contains(s.IDs("vec"), "item:wok"), "the wok has no vector")
	})

	postgres.SQL("DELETE FROM products WHERE sku = 'wok'")
	m.awaitList("user:di", `{"stocked_in": "fr"}`, "item:tent")
	postgres.SQL("TRUNCATE products")
	m.awaitList("user:di", `{"stocked_in": ["fr", "de"]}`, "")
	s.Kafka.Read(s.Topic("dead-letters"), func(record *kgo.Record) { t.Errorf("there is a dead letter with the headers %s", record.Headers) })
}
