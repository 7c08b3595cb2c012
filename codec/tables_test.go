package codec

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// feedLines takes key|value lines, and restarts after each.
func (m *replica) feedLines(lines ...string) {
	m.t.Helper()
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "|")
		m.feed(key, value)
		m.restart()
	}
}

func TestTheSampleInputs(t *testing.T) {
	for name, want := range map[string][]string{
		"key-columns":  {"ann>bob", "ann>cy", "ann>dee", "bob>cy"},
		"decimal-id":   {"1001>1002", "1002>1003"},
		"zero-date":    {"ann>bob", "bob>cy", "cy>dee", "dee>ann"},
		"null-default": {"ann>bob"},
		"mongo":        {"ann>bob"},
		"maxwell":      {"bob>dee"},
		"canal":        {"ann>bob", "bob>cy"},
	} {
		content, err := os.ReadFile("testdata/" + name + ".kv")
		if err != nil {
			t.Fatal(err)
		}
		outers := map[string][]string{"maxwell": {"data."}, "canal": {"data.", "data.0."}}[name]
		for _, outer := range append(outers, "", "after.") {
			t.Run(name+"/"+outer, func(t *testing.T) {
				m := newReplica(t, "SRC_FIELD="+outer+"a", "DST_FIELD="+outer+"b", "DELETED_FIELD=deleted_at")
				m.feedLines(strings.Split(strings.TrimSpace(string(content)), "\n")...)
				m.expectPairs(want...)
			})
		}
	}
}

// changeIn is a line with an envelope from one database, made at a second after the tests' timestamp.
func changeIn(db string, second int, key, op, before, after string) string {
	source := fmt.Sprintf(`{"db":%q,"table":"follows","ts_ms":%d,"lsn":%d}`, db, stampOfTests+1000*second, second)
	return fmt.Sprintf(`%s|{"before":%s,"after":%s,"source":%s,"op":%q}`, key, before, after, source, op)
}

func line(key, op, before, after string) string { return changeIn("app", 0, key, op, before, after) }

func TestKindsOfChanges(t *testing.T) {
	const (
		id1, id2, byA = `{"id":1}`, `{"id":2}`, `{"src":"a"}`
		ab, ac, ad    = `{"src":"a","dst":"b"}`, `{"src":"a","dst":"c"}`, `{"src":"a","dst":"d"}`
		ba            = `{"src":"b","dst":"a"}`
		toast         = `"__debezium_unavailable_value"`
	)
	with := func(row, members string) string { return "{" + members + "," + row[1:] }
	maxwell := func(members string) string { return `|{"database":"app","table":"t","ts":1772366400,` + members + `}` }
	canal := func(members string) string {
		return `|{"database":"app","table":"t","isDdl":false,"pkNames":["k"],"ts":1772366400000,` + members + `}`
	}
	dms := func(op, row string) string {
		return fmt.Sprintf(`|{"data":%s,"metadata":{"record-type":"data","operation":%q,"table-name":"t"}}`, row, op)
	}
	for name, c := range map[string]struct {
		settings string
		lines    []string
		want     string
	}{
		"a shared key, and a whole old row": {"", []string{
			line(byA, "r", "null", ab), line(byA, "r", "null", ac), line(byA, "c", "null", ad), line(byA, "d", ac, "null"), byA + "|",
			line(byA, "u", ad, `{"src":"a","dst":"e"}`),
		}, "a>b:1 a>e:1"},
		"a shared key, and only the id of the old row": {"", []string{
			line(byA, "c", "null", with(ab, `"id":1`)), line(byA, "c", "null", with(ac, `"id":2`)), line(byA, "u", "null", with(ad, `"id":2`)),
			line(byA, "d", `{"id":1,"src":"","dst":""}`, "null"), byA + "|",
		}, "a>d:1"},
		"a shared key, and the old row of one never seen": {"", []string{"|" + ac, line(byA, "c", "null", ab), line(byA, "d", ac, "null"), byA + "|"}, "a>b:1"},
		"a shared key, and two rows of one edge": {"REPEATS=sum", []string{
			line(byA, "c", "null", with(ab, `"n":1,"weight":2`)), line(byA, "c", "null", with(ab, `"n":2,"weight":3`)),
			line(byA, "c", "null", with(ab, `"n":3,"weight":4`)), line(byA, "d", with(ab, `"n":2,"weight":3`), "null"),
		}, "a>b:6"},
		"a shared key, and a row with no edge": {"", []string{
			line(byA, "c", "null", ab), line(byA, "c", "null", `{"src":"a","dst":null}`), line(byA, "d", `{"src":"a","dst":null}`, "null"), byA + "|",
		}, "a>b:1"},
		"a unique key that is an end": {"", []string{line(byA, "c", "null", ab), line(byA, "u", "null", ac)}, "a>c:1"},
		"a unique key, sent again": {"", []string{
			line(byA, "c", "null", ab), line(byA, "u", "null", ac), line(byA, "c", "null", ab), line(byA, "u", "null", ac),
		}, "a>c:1"},
		"a delete, sent again":             {"", []string{line(id1, "c", "null", ab), line(id1, "d", "null", "null"), line(id2, "c", "null", ac), line(id1, "d", "null", "null")}, "a>c:1"},
		"a unique key, and a new snapshot": {"", []string{line(byA, "r", "null", ab), changeIn("app", 9, byA, "r", "null", ac)}, "a>c:1"},
		"two databases in one topic": {"", []string{
			changeIn("eu", 0, id1, "c", "null", ab), changeIn("us", 0, id1, "c", "null", ac), changeIn("us", 0, id1, "u", "null", ad),
			changeIn("eu", 0, id1, "d", "null", "null"), id1 + "|",
		}, "a>d:1"},
		"one of two databases is truncated": {"", []string{
			changeIn("eu", 0, ab, "c", "null", ab), changeIn("us", 0, ac, "c", "null", ac), changeIn("as", 0, ad, "c", "null", ad),
			changeIn("eu", 1, "", "t", "null", "null"), changeIn("as", 1, "", "t", "null", "null"),
		}, "a>c:1"},
		"a truncate, and the ids are used again": {"REPEATS=sum", []string{
			line(id1, "c", "null", ab), line(id2, "c", "null", ac), line("", "t", "null", "null"), line(id1, "c", "null", ab),
		}, "a>b:1"},

		"decimal ids with no fixed scale": {"", []string{line(id1, "c", "null", `{"src":{"scale":0,"value":"A+k="},"dst":{"scale":1,"value":"JyQ="}}`)}, "1001>1002:1"},
		"decimal ids as doubles":          {"", []string{line(id1, "c", "null", `{"src":1001.0,"dst":1002.00}`)}, "1001>1002:1"},
		"decimal ids in a key": {"", []string{"|" + `{"src":1001,"dst":1002}`, `{"schema":{"fields":[` +
			`{"field":"src","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"0"}},` +
			`{"field":"dst","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"0"}}]},"payload":{"src":"A+k=","dst":"A+o="}}|`}, ""},
		"a decimal zero is not deleted": {"DELETED_FIELD=gone", []string{
			line(id1, "c", "null", with(ab, `"gone":"AA=="`)), line(id2, "c", "null", with(ac, `"gone":{"scale":2,"value":"AA=="}`)),
			line(`{"id":3}`, "c", "null", with(ad, `"gone":{"scale":0,"value":"AQ=="}`)),
		}, "a>b:1 a>c:1"},
		"an unchanged large end": {"DELETED_FIELD=note", []string{
			line(id1, "c", "null", ab), line(id1, "u", "null", `{"src":"x","dst":`+toast+`,"note":`+toast+`}`),
		}, "x>b:1"},
		"an unchanged large document": {"SRC_FIELD=doc.s DST_FIELD=doc.d WEIGHT_FIELD=doc.w", []string{
			line(id1, "c", "null", `{"doc":"{\"s\":1,\"d\":2,\"w\":3}"}`), line(id1, "u", "null", `{"doc":`+toast+`}`),
		}, "1>2:3"},
		"a weight of 0, and back": {"", []string{
			line(id1, "c", "null", ab), line(id2, "c", "null", with(ac, `"weight":0`)), line(id1, "u", "null", with(ab, `"weight":"0.00"`)), line(id2, "u", "null", ac),
		}, "a>c:1"},
		"a weight of 0 under a key of both ends": {"", []string{line(ab, "c", "null", ab), line(ab, "u", "null", with(ab, `"weight":0`))}, ""},
		"an end emptied, with no key":            {"", []string{line("", "c", "null", ab), line("", "u", ab, `{"src":"a","dst":""}`)}, ""},
		"a row with a NULL end": {"", []string{
			line(id1, "c", "null", `{"id":1,"src":"a","dst":null}`), line(id1, "d", `{"id":1,"src":"","dst":null}`, "null"), id1 + "|",
		}, ""},
		"mirrored rows":         {"DIRECTED=false", []string{line(ab, "c", "null", ab), line(ba, "c", "null", ba), line(ab, "d", ab, "null"), ab + "|"}, "a>b:1"},
		"mirrored rows, summed": {"DIRECTED=false REPEATS=sum", []string{line(ab, "r", "null", ab), line(ba, "r", "null", ba), line(ba, "u", "null", with(ba, `"weight":5`))}, "a>b:6"},
		"both mirrored rows go": {"DIRECTED=false", []string{line(ab, "c", "null", ab), line(ba, "c", "null", ba), line(ab, "d", ab, "null"), ba + "|"}, ""},

		"a payload in a string": {"", []string{`k|"{\"src\":\"a\",\"dst\":\"b\"}"`, `k|{"schema":{"type":"string"},"payload":"{\"src\":\"a\",\"dst\":\"c\"}"}`}, "a>b:1 a>c:1"},
		"an outbox's table":     {"SRC_FIELD=payload.id DST_FIELD=payload.to", []string{line(id1, "c", "null", `{"id":1,"payload":"{\"id\":\"a\",\"to\":\"b\"}"}`)}, "a>b:1"},
		"MongoDB's types": {"", []string{
			line(id1, "c", "null", `"{\"src\":{\"$oid\":\"a1\"},\"dst\":{\"$numberLong\":\"7\"},\"ts\":{\"$date\":1772366400000}}"`),
			line(id2, "c", "null", `"{\"src\":1,\"dst\":2}"`), line(id2, "u", "null", `"{\"src\":1}"`),
			id1 + `|{"after":null,"updateDescription":{"updatedFields":"{\"note\":1}"},"source":{},"op":"u"}`,
		}, "a1>7:1"},
		"Maxwell with no key": {"", []string{
			maxwell(`"type":"bootstrap-start","data":{}`), maxwell(`"type":"bootstrap-insert","data":` + ab), maxwell(`"type":"table-alter","sql":""`),
			maxwell(`"type":"update","data":` + ac + `,"old":{"dst":"b"}`),
		}, "a>c:1"},
		"Canal changes a key and deletes a batch": {"REPEATS=sum", []string{
			canal(`"type":"INSERT","data":[` + with(ab, `"k":"1"`) + "," + with(ac, `"k":"2"`) + "," + with(ad, `"k":"3"`) + `]`),
			canal(`"type":"UPDATE","data":[` + with(ab, `"k":"4"`) + `],"old":[{"k":"1"}]`), canal(`"type":"ALTER","data":null`),
			canal(`"type":"DELETE","data":[` + with(ac, `"k":"2"`) + "," + with(ad, `"k":"3"`) + `]`),
		}, "a>b:1"},
		"Canal truncates": {"", []string{canal(`"type":"INSERT","data":[` + with(ab, `"k":"1"`) + `]`), canal(`"type":"TRUNCATE","data":null`)}, ""},
		"AWS DMS":         {"", []string{dms("load", with(ab, `"id":1`)), dms("insert", with(ac, `"id":2`)), dms("update", with(ad, `"id":2`)), dms("delete", id1)}, "a>d:1"},
		"GoldenGate": {"", []string{
			`|{"table":"T","op_type":"I","op_ts":"2026-03-01 12:00:00.000000","after":` + ab + `}`,
			`|{"table":"T","op_type":"U","op_ts":"2026-03-01 12:00:00.000000","before":` + ab + `,"after":` + ac + `}`,
		}, "a>c:1"},
		"an event with a change format's names": {"", []string{`|{"database":"x","type":"update","ts":1772366400,"data":{},"src":"a","dst":"b"}`}, "a>b:1"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newReplica(t, strings.Fields(c.settings)...)
			m.feedLines(c.lines...)
			var got []string
			for pair, weight := range m.edges() {
				got = append(got, fmt.Sprint(pair, ":", weight))
			}
			slices.Sort(got)
			if strings.Join(got, " ") != c.want {
				t.Errorf("the edges are %v, want %s", got, c.want)
			}
		})
	}
}

func TestARowThatBecomesUnreadableLosesItsEdge(t *testing.T) {
	m := newReplica(t)
	m.feed(`{"id":1}`, envelope("c", "null", `{"src":"a","dst":"b"}`))
	if err := m.try(`{"id":1}`, envelope("u", "null", `{"src":"a","dst":"b","weight":-2}`)); err == nil {
		t.Error("a negative weight is no bad record")
	}
	m.feed(`{"id":1}`, envelope("d", "null", "null"))
	m.expect(nil)
}

func TestADateIsACountOfDays(t *testing.T) {
	row := envelope("c", "null", `{"src":1,"dst":2,"ts":20513}`)
	schema := `{"schema":{"fields":[{"field":"after","fields":[{"field":"ts","name":"io.debezium.time.Date"}]}]},"payload":` + row + `}`
	for _, value := range []string{row, schema} {
		if got, err := decode(settings(t), value); err != nil || got[0].Time != stampOfTests-12*3600_000 {
			t.Errorf("%s gave %v, %v", value, got, err)
		}
	}
}

func TestIsSet(t *testing.T) {
	for _, text := range strings.Split("|0|0.00|F|\\N|0000-00-00|1970-01-01 08:00:00|1900-01-01|9999-12-31T23:59:59Z|infinity|"+
		"2932896|253402300799000|-62135596800000000|9223372036825200000", "|") {
		if IsSet(text) {
			t.Errorf("%q marks a row as deleted", text)
		}
	}
	for _, text := range strings.Fields("1 -1 true Y 1.00 48213 20513 2026-05-01 1772366400000000 98765432101") {
		if !IsSet(text) {
			t.Errorf("%q does not mark a row as deleted", text)
		}
	}
}

func onTopic(topic string, partition int, second int, key, op, after string) Record {
	_, value, _ := strings.Cut(changeIn("app", second, key, op, "null", after), "|")
	return Record{Topic: topic, Partition: partition, Key: []byte(key), Value: []byte(value), Time: stampOfTests + int64(1000*second)}
}

func TestATruncateRemovesOnlyItsTablesEdges(t *testing.T) {
	const ab, ac = `{"src":"a","dst":"b"}`, `{"src":"a","dst":"c"}`
	for _, inputs := range []string{"KAFKA_TOPICS=edges,follows", "INPUT_0_TOPIC=follows"} {
		m := newReplica(t, inputs)
		m.mustRead(onTopic("edges", 0, 0, ab, "c", ab), onTopic("follows", 0, 0, ab, "c", ab), onTopic("follows", 0, 0, ac, "c", ac))
		m.restart()
		m.mustRead(onTopic("follows", 0, 1, "", "t", "null"))
		m.expect(map[string]float64{"a>b": 1})
	}
	m := newReplica(t, "KAFKA_TOPICS=edges,follows")
	m.mustRead(onTopic("follows", 0, 0, "", "c", ab))
	if err := m.read(onTopic("follows", 0, 1, "", "t", "null")); !errors.Is(err, ErrTruncate) {
		t.Errorf("truncating a table with no key beside another gave %v", err)
	}
}

func TestATruncateTakesItsPlaceAmongOtherPartitions(t *testing.T) {
	const ab, ac = `{"src":"a","dst":"b"}`, `{"src":"a","dst":"c"}`
	for _, keys := range [][2]string{{ab, ac}, {`{"id":1}`, `{"id":2}`}} {
		before, after := onTopic("edges", 1, 0, keys[0], "c", ab), onTopic("edges", 1, 2, keys[1], "c", ac)
		for place := range 3 {
			m := newReplica(t)
			for _, record := range slices.Insert([]Record{before, after}, place, onTopic("edges", 0, 1, "", "t", "null")) {
				m.mustRead(record)
				m.graph.Commit()
			}
			m.expectPairs("a>c")
			if m.graph.Nodes() != 2 || m.graph.Edges() != 1 {
				t.Errorf("%d nodes have %d out-arcs", m.graph.Nodes(), m.graph.Edges())
			}
		}
	}
}

func TestRowsOfFormat1GoOn(t *testing.T) {
	m := newReplica(t)
	m.feed("", `{"src":"a","dst":"b"}`)
	m.decoder.Restore(State{Rows: slices.Values([]Row{{Key: "edges/"}, {Key: "edges/1", Src: "a", Dst: "b", Weight: 1}, {Key: "edges/2"}})})
	m.restart()
	m.feed(`{"id":1}`, envelope("u", "null", `{"id":1,"src":"a","dst":"c"}`))
	m.feed(`{"id":2}`, envelope("d", "null", "null"))
	m.feed(`{"id":3}`, "")
	m.expectPairs("a>c")
}
