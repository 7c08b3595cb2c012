package systemtest

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/internal/testbed"
)

// testWhoToFollow takes the table, the connector and the settings from the manual's page.
func testWhoToFollow(t *testing.T) {
	t.Parallel()
	page := readPage(t, "tables.md")
	block := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)[1]
	}
	connect, postgres := testbed.NewConnect(t, apache), testbed.NewPostgres(t)
	postgres.SQL(block("sql"))
	follow := func(pairs string) { postgres.SQL("INSERT INTO follows (follower_id, followee_id) VALUES " + pairs) }
	follow("(1,2), (1,3), (2,3), (2,4), (3,4), (3,1), (4,2), (4,5), (5,6), (6,7), (7,5), (7,8), (8,6)")
	var connector struct {
		Name   string
		Config map[string]string
	}
	testbed.Must(t, json.Unmarshal([]byte(block("json")), &connector))
	connect.Register(connector.Name, connector.Config, postgres)

	s := newSystem(t)
	for _, line := range regexp.MustCompile(`(?m)^export .*`).FindAllString(page, -1) {
		for _, setting := range regexp.MustCompile(`TREELINE_(\w+)='?([^' ]+)`).FindAllStringSubmatch(line, -1) {
			s.Settings[setting[1]] = setting[2]
		}
	}
	m := s.start(nil)

	// awaitTable waits until the graph is the table, and user 1's list has this first, or else lacks that.
	awaitTable := func(first, lacking string) {
		t.Helper()
		rows, _ := strconv.Atoi(postgres.SQL("SELECT count(*) FROM follows"))
		users := strings.Fields(postgres.SQL("SELECT follower_id FROM follows UNION SELECT followee_id FROM follows"))
		slices.Sort(users)
		testbed.Eventually(t, func() error {
			list, ids := s.Redis.ZRevRange(t.Context(), "follows:rec:1", 0, 2).Val(), s.IDs("vec")
			listed := len(list) > 0 && (first == "" || list[0] == first) && !slices.Contains(list, lacking)
			return testbed.Unless(listed && s.Meta().Int("edges") == rows && slices.Equal(ids, users),
				"the list is %v, the users are %v and meta is %v; the table has %d rows of %v", list, ids, s.Meta(), rows, users)
		})
	}
	awaitTable("4", "2")
	if printed := output(t, s.command(nil, "recommend", "1", "-k", "3")); !regexp.MustCompile(`(?m)^1 .* 4$`).Match(printed) {
		t.Errorf("recommend prints %s", printed)
	}
	follow("(1,4)")
	awaitTable("", "4")
	postgres.SQL("DELETE FROM follows WHERE id = 14")
	awaitTable("4", "2")
	postgres.SQL("UPDATE follows SET followee_id = 9 WHERE (follower_id, followee_id) = (7, 8); UPDATE follows SET follower_id = 10 WHERE follower_id = 8")
	awaitTable("4", "2")
	postgres.SQL("UPDATE follows SET id = 100 WHERE followee_id = 9") // a new key is a delete and an insert
	follow("(9,11)")
	awaitTable("4", "2")

	testbed.Must(t, connect.Call(http.MethodPost, "/connectors/"+connector.Name+"/restart?includeTasks=true", nil))
	postgres.SQL("DELETE FROM follows WHERE id = 100")
	awaitTable("4", "2")

	// Killed before it has stored its offsets, the connector sends the last changes again.
	killed := time.Now()
	connect.Kill()
	m.crash()
	postgres.SQL("DELETE FROM follows WHERE follower_id IN (9, 10)")
	follow("(1,4), (5,12)")
	connect.Start()
	connect.Register(connector.Name, connector.Config, postgres)
	awaitTable("", "4")
	s.AwaitTopicEqualsRedis()
	// A delete that comes twice names a row that is no longer known, which is harmless.
	s.Kafka.Read("follows-dead-letters", func(record *kgo.Record) {
		if !strings.Contains(string(record.Value), `"op":"d"`) || record.Timestamp.Before(killed) {
			t.Errorf("there is a dead letter with the headers %s", record.Headers)
		}
	})
}
