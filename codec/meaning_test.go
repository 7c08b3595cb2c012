package codec

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// outcome feeds key|value lines, and returns the edges, and the causes of the bad records.
func outcome(t *testing.T, pairs []string, lines ...string) (edges, faults string) {
	m := newReplica(t, pairs...)
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "|")
		m.now += 1000
		if err := m.try(key, value); err != nil {
			faults += err.Error() + "\n"
		}
		m.restart()
	}
	var got []string
	for pair, weight := range m.edges() {
		got = append(got, strings.TrimSuffix(fmt.Sprint(pair, ":", weight), ":1"))
	}
	slices.Sort(got)
	return strings.Join(got, " "), faults
}

func TestWhatRecordsMean(t *testing.T) {
	dms := func(keyType, key, op, row string) string {
		return fmt.Sprintf(`%s|{"data":%s,"metadata":{"record-type":"data","operation":%q,"partition-key-type":%q,"table-name":"t"}}`, key, row, op, keyType)
	}
	dynamo := func(op string, id int, image string) string {
		return fmt.Sprintf(`|{"eventName":%q,"dynamodb":{"Keys":{"pk":{"N":"%d"}}%s}}`, op, id, image)
	}
	image := func(dst string) string { return `,"NewImage":{"u":{"S":"a"},"i":{"S":"` + dst + `"}}` }
	maxwell := func(id int, op, row string) string {
		return fmt.Sprintf(`{"database":"d","table":"t","pk.userid":%d}|{"database":"d","table":"t","ts":1772366400,"type":%q,"data":{"userId":%[1]d,%[3]s}}`, id, op, row)
	}
	cells := func(op, row string) string { return line(`{"k":1}`, op, "null", `{"k":1,`+row+`}`) }
	const ab, ac, ad = `"src":"a","dst":"b"`, `"src":"a","dst":"c"`, `"src":"a","dst":"d"`
	for name, c := range map[string]struct {
		settings, lines []string
		want, fault     string
	}{
		"DMS, keyed by the row": {nil, []string{
			dms("primary-key", "7", "load", `{"n":7,`+ab+`}`), dms("primary-key", "8", "insert", `{"n":8,`+ac+`}`),
			dms("primary-key", "7", "update", `{"n":7,`+ad+`}`), dms("primary-key", "8", "delete", `{"n":8}`),
		}, "a>d", ""},
		"DMS, keyed by the table": {nil, []string{dms("schema-table", "t", "load", `{"n":7,`+ab+`}`), dms("schema-table", "t", "update", `{"n":7,`+ad+`}`)}, "a>b", "ROW_KEY"},
		"DMS, with ROW_KEY": {[]string{"ROW_KEY=data.n"}, []string{
			dms("schema-table", "t", "load", `{"n":7,`+ab+`}`), dms("schema-table", "t", "update", `{"n":7,`+ad+`}`),
		}, "a>d", ""},
		"keyed rows with an op": {[]string{"KEYED_ROWS=true", "OP_FIELD=did", "INSERT_WORDS=put"}, []string{
			`1|{"did":"insert",` + ab + `}`, `1|{"did":"put",` + ac + `}`, `2|{"did":"put",` + ad + `}`, `2|{"did":"delete"}`,
		}, "a>c", ""},
		"CockroachDB": {[]string{"SRC_FIELD=after.src", "DST_FIELD=after.dst", "WHERE=!has(value.resolved)"}, []string{
			`[1]|{"after":{` + ab + `}}`, `|{"resolved":"1.0"}`, `[1]|{"after":{` + ac + `}}`, `[2]|{"after":{` + ad + `}}`, `[2]|{"after":null}`,
		}, "a>c", ""},
		"an old row, and no key or op": {nil, []string{`|{"before":null,"after":{` + ab + `}}`, `|{"before":{` + ab + `},"after":{` + ac + `}}`}, "a>c", ""},
		"DynamoDB": {[]string{
			"SRC_FIELD=dynamodb.NewImage.u.S", "DST_FIELD=dynamodb.NewImage.i.S", "OP_FIELD=eventName", "INSERT_WORDS=INSERT,MODIFY", "DELETE_WORDS=REMOVE", "ROW_KEY=dynamodb.Keys",
		}, []string{dynamo("INSERT", 1, image("b")), dynamo("INSERT", 2, image("c")), dynamo("MODIFY", 1, image("d")), dynamo("REMOVE", 2, ""), dynamo("REMOVE", 9, "")}, "a>d", ""},
		"a key of two fields": {[]string{"ROW_KEY=src,r.k"}, []string{
			`|{"r":{"k":1},` + ab + `}`, `|{"r":{"k":1},"src":"x","dst":"y"}`, `|{"r":{"k":2},` + ac + `}`, `|{"r":{"k":"1"},"src":"a","op":"delete"}`,
		}, "a>c x>y", ""},
		"a delete with no ends and no ROW_KEY": {nil, []string{`|{` + ab + `}`, `|{"id":1,"op":"delete"}`}, "a>b", "ROW_KEY"},
		"an old row and no ROW_KEY": {[]string{"SRC_FIELD=x.new.a", "DST_FIELD=x.new.b"}, []string{
			`|{"x":{"new":{"a":1,"b":2},"old":{"a":1,"b":2}}}`, `|{"x":{"new":{"a":1,"b":3},"old":{"a":1,"b":2}}}`,
		}, "1>2", "ROW_KEY"},
		"a row with no key": {[]string{"ROW_KEY=n"}, []string{`|{"n":null,` + ab + `}`}, "", "ROW_KEY"},
		"tombstones": {[]string{"ROW_KEY=n"}, []string{
			`1|{"n":1,` + ab + `}`, `2|{"n":2,` + ac + `}`, `3|{"n":3,` + ad + `}`, `1|`, `{"n":2}|`, `9|`,
		}, "a>d", ""},
		"a tombstone whose key is not the row's": {[]string{"ROW_KEY=n"}, []string{`2|{"n":1,` + ab + `}`, `1|`}, "a>b", "ROW_KEY"},
		"the record's key":                       {[]string{"ROW_KEY==key"}, []string{`x|{` + ab + `}`, `x|{` + ac + `}`, `y|{` + ad + `}`, `y|`}, "a>c", ""},
		"a placeholder is no key":                {[]string{"ROW_KEY=n"}, []string{line(`{"id":1}`, "c", "null", `{"n":5,`+ab+`}`), line(`{"id":1}`, "d", `{"id":1,"n":0,"src":"","dst":""}`, "null")}, "a>b", "ROW_KEY"},
		"sums with no key": {[]string{"REPEATS=sum"}, []string{
			line("", "c", "null", `{`+ab+`}`), line("", "c", "null", `{`+ab+`}`), line("", "c", "null", `{"weight":4,`+ab+`}`), line("", "d", `{`+ab+`}`, "null"),
			line("", "c", "null", `{`+ac+`}`), line("", "u", `{`+ac+`}`, `{`+ad+`}`),
		}, "a>b:5 a>d", ""},
		"a sum's unknown row": {[]string{"REPEATS=sum"}, []string{line("", "c", "null", `{`+ab+`}`), line("", "d", `{"weight":4,`+ab+`}`, "null")}, "a>b", "ROW_KEY"},
		"ScyllaDB": {[]string{"SRC_FIELD=s.value", "DST_FIELD=d.value", "WEIGHT_FIELD=w.value"}, []string{
			cells("c", `"s":{"value":"a"},"d":{"value":"b"},"w":{"value":3}`), cells("u", `"s":null,"d":null,"w":null,"x":{"value":1}`), cells("u", `"s":null,"d":{"value":"c"},"w":null`),
		}, "a>c:3", ""},
		"ScyllaDB sets NULL": {[]string{"SRC_FIELD=s.value", "DST_FIELD=d.value"}, []string{cells("c", `"s":{"value":"a"},"d":{"value":"b"}`), cells("u", `"s":null,"d":{"value":null}`)}, "", ""},
		"an update leaves columns out": {[]string{"ACTIONS=like:2"}, []string{
			dms("", "", "load", `{"ID":1,"weight":3,"op":"like",`+ab+`}`), dms("", "", "update", `{"ID":1,"dst":"c"}`),
		}, "a>c:6", ""},
		"Maxwell's key in lower case": {nil, []string{maxwell(1, "insert", ab), maxwell(2, "insert", ab), maxwell(1, "delete", ab)}, "a>b", ""},
		"MongoDB's UUIDs": {nil, []string{line(`{"id":1}`, "c", "null",
			`{"src":{"$binary":"AAECAwQFBgcICQoLDA0ODw==","$type":"04"},"dst":{"$binary":{"base64":"AAE=","subType":"00"}}}`)}, "00010203-0405-0607-0809-0a0b0c0d0e0f>AAE=", ""},

		"the op is under another name":   {[]string{"OP_FIELD=event_type", "INSERT_WORDS=follow"}, []string{`|{"eventType":"follow",` + ab + `}`, `|{"m":{"is":"follow"},` + ab + `}`}, "", "OP_FIELD"},
		"no op, and an id like one":      {[]string{"OP_FIELD=did", "DST_FIELD=o.id"}, []string{`|{"src":"delete","o":{"id":"insert"}}`}, "delete>insert", ""},
		"an unnamed field says delete":   {nil, []string{`|{"_change_type":"delete",` + ab + `}`, `|{"is_deleted":true,` + ab + `}`, `|{"note":"delete",` + ac + `}`}, "a>c", "DELETED_FIELD"},
		"an op under a connector's name": {nil, []string{`|{"op_type":"delete",` + ab + `}`, `|{"operationType":"delete",` + ab + `}`, `|{"METADATA$ACTION":"DELETE",` + ab + `}`}, "", "OP_FIELD"},
		"every other op is ignored":      {[]string{"ACTIONS=star:3", "IGNORE_ACTIONS=*"}, []string{`|{"op":"star",` + ab + `}`, `|{"op":"push",` + ac + `}`, `|{"op":"track"}`}, "a>b:3", ""},
		"words for NULL delete no row":   {[]string{"DELETED_FIELD=gone"}, []string{`|{"gone":"NaT",` + ab + `}`, `|{"gone":"None",` + ac + `}`}, "a>b a>c", ""},
		"WHERE needs a field":            {[]string{`WHERE=value.kind == "x"`}, []string{`|{` + ab + `}`, `|{"op":"delete_node","node":"z"}`}, "", "WHERE: no such key: kind"},
		"an op's expression fails":       {[]string{`OP_FIELD==value.did`}, []string{`|{` + ab + `}`}, "", "OP_FIELD: no such key"},
		"a weight's expression fails":    {[]string{`WEIGHT_FIELD==value.n * value.p`}, []string{`|{"n":2,"p":1.5,` + ab + `}`, `|{` + ac + `}`, `|{"op":"delete",` + ad + `}`}, "a>b:3", "WEIGHT_FIELD"},
		"a list at either end":           {nil, []string{`|{"src":["a",1],"dst":"b"}`, `|{"src":["a",1],"dst":["c"]}`, `|{"src":"a","dst":[]}`, `|{"src":1,"dst":["c"],"op":"delete"}`}, "1>b a>b a>c", ""},
		"a bad item spoils its list":     {nil, []string{`|{"src":"a","dst":["b",null]}`}, "", "the id is missing"},
		"too many edges":                 {nil, []string{`|{"src":1,"dst":[` + strings.Repeat("2,", 100_000) + `2]}`}, "", "limit"},
		"another table's row is skipped": {[]string{"ROW_KEY=n", `WHERE=value.t == "f"`}, []string{`|{"t":"f","n":1,` + ab + `}`, `|{"t":"g","n":1,"op":"delete"}`, `|{"t":"g"}`}, "a>b", ""},
		"a delete lacks what WHERE reads": {[]string{`WHERE=value.after.ok`}, []string{
			line(`{"id":1}`, "c", "null", `{"ok":true,`+ab+`}`), line(`{"id":2}`, "c", "null", `{"ok":false,`+ac+`}`), line(`{"id":1}`, "d", `{"id":1}`, "null"),
		}, "", ""},
		"a row counts while it is active": {[]string{"ROW_KEY=n", `DELETED_FIELD==value.is != "on"`}, []string{
			`|{"n":1,"is":"on",` + ab + `}`, `|{"n":2,"is":"on",` + ac + `}`, `|{"n":1,"is":"off",` + ab + `}`,
		}, "a>c", ""},
		"an update changes the key, and marks the row as deleted": {[]string{"ROW_KEY=n", "DELETED_FIELD=gone"}, []string{
			line("", "c", "null", `{"n":1,`+ab+`}`), line("", "u", `{"n":1,`+ab+`}`, `{"n":2,"gone":true,`+ac+`}`),
		}, "", ""},
		"an update changes a key that the record's key repeats": {nil, []string{
			`{"id":1}|{"table":"T","op_type":"I","op_ts":0,"after":{"id":1,` + ab + `}}`,
			`{"id":2}|{"table":"T","op_type":"U","op_ts":0,"before":{"id":1},"after":{"id":2,` + ac + `}}`,
		}, "a>c", ""},
		"sums of lists with no key": {[]string{"REPEATS=sum"}, []string{
			line("", "c", "null", `{"src":"a","dst":["b","c"]}`), line("", "c", "null", `{`+ab+`}`), line("", "u", `{"src":"a","dst":["b","c"]}`, `{"src":"a","dst":["d","b"]}`),
		}, "a>b:2 a>d", ""},
		"a delete's placeholders do not decide WHERE": {[]string{"WHERE=value.n > 0 && value.paid"}, []string{
			line(`{"id":1}`, "c", "null", `{"id":1,"n":2,"paid":true,`+ab+`}`), line(`{"id":2}`, "c", "null", `{"id":2,"n":1,"paid":true,`+ac+`}`),
			line(`{"id":1}`, "d", `{"id":1,"n":0,"paid":false,"src":"","dst":""}`, "null"),
		}, "a>c", ""},
		"a row's delete has only its key": {[]string{"ROW_KEY=id", `WHERE=value.n != null`}, []string{
			`|{"id":1,"n":2,` + ab + `}`, `|{"id":2,"n":1,` + ac + `}`, `|{"id":1,"op":"delete","n":"","src":"","dst":""}`,
		}, "a>c", ""},
		"WHERE may skip deletes": {[]string{`WHERE=value.op != "d"`}, []string{
			line(`{"id":1}`, "c", "null", `{"id":1,`+ab+`}`), line(`{"id":1}`, "d", `{"id":1,"src":"","dst":""}`, "null"),
		}, "a>b", ""},
		"lists at both ends": {nil, []string{`|{"src":[1,2],"dst":[3,4]}`, `|{"src":[5],"dst":[6,7]}`}, "5>6 5>7", "both ends are lists"},
		"a row with a list": {[]string{"ROW_KEY=n"}, []string{
			`|{"n":1,"src":"a","dst":["b","c","d"]}`, `|{"n":2,"src":"a","dst":["c"]}`, `|{"n":1,"src":"a","dst":["e","d"]}`, `|{"n":3,"src":"x","dst":["y","z"]}`, `{"n":3}|`,
		}, "a>c a>d a>e", ""},
		"an expression reads the old row": {[]string{`DST_FIELD=="i" + value.after.dst`}, []string{line("", "c", "null", `{`+ab+`}`), line("", "u", `{`+ab+`}`, `{`+ac+`}`)}, "a>ic", ""},
		"Segment": {[]string{
			`WHERE=value.type == "track"`, `SRC_FIELD==has(value.userId) && value.userId != null ? value.userId : value.anonymousId`,
			`DST_FIELD==has(value.properties.products) ? value.properties.products.map(p, p.product_id) : has(value.properties.product_id) ? [value.properties.product_id] : []`,
		}, []string{
			`|{"type":"track","userId":null,"anonymousId":"x","properties":{"product_id":5}}`, `|{"type":"page","userId":"p","properties":{"product_id":5}}`,
			`|{"type":"track","userId":"u","properties":{"products":[{"product_id":5},{"product_id":"6"}]}}`, `|{"type":"track","userId":"v","properties":{}}`,
		}, "u>5 u>6 x>5", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if edges, faults := outcome(t, c.settings, c.lines...); edges != c.want || !strings.Contains(faults, c.fault) || c.fault == "" && faults != "" {
				t.Errorf("the edges are %q, with the faults %q; want %q and %q", edges, faults, c.want, c.fault)
			}
		})
	}
}

func TestAnOpInAHeader(t *testing.T) {
	m := newReplica(t, "OP_FIELD==headers.ce_type", "INSERT_WORDS=followed", "DELETE_WORDS=unfollowed")
	for _, step := range [][2]string{{"followed", "b"}, {"followed", "c"}, {"unfollowed", "b"}} {
		record := m.record("", `{"src":"a","dst":"`+step[1]+`"}`)
		record.Headers = map[string]string{"ce_type": step[0]}
		m.mustRead(record)
	}
	m.expectPairs("a>c")
	if !m.decoder.NeedsHeaders("edges") || NewDecoder(OptionsOf(config.Default())).NeedsHeaders("edges") {
		t.Error("headers are asked for wrongly")
	}
}

func TestARowsChangesMayLieInAnyPartitions(t *testing.T) {
	values := []string{`{"n":1,"src":"a","dst":"b"}`, `{"n":1,"src":"a","dst":"c"}`, `{"n":1,"op":"delete"}`}
	for count, want := range map[int][]string{2: {"a>c"}, 3: nil} {
		for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
			m := newReplica(t, "ROW_KEY=n")
			for _, i := range order {
				if i < count {
					m.mustRead(Record{Topic: "edges", Partition: i, Value: []byte(values[i]), Time: stampOfTests + int64(i)})
					m.restart()
				}
			}
			m.expectPairs(want...)
		}
	}
}

func TestTwoStatesOfARowGiveOneGraphInEitherOrder(t *testing.T) {
	for name, c := range map[string]struct {
		value string
		after int64
		want  []string
	}{
		"the later has no edge": {`{"n":1,"src":"a","dst":null}`, 1, nil},
		"a tie":                 {`{"n":1,"src":"a","dst":"c"}`, 0, []string{"a>c"}},
		"a tie with a delete":   {`{"n":1,"op":"delete"}`, 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			records := []Record{
				{Topic: "edges", Value: []byte(`{"n":1,"src":"a","dst":"b"}`), Time: stampOfTests},
				{Topic: "edges", Partition: 1, Value: []byte(c.value), Time: stampOfTests + c.after},
			}
			for first := range records {
				m := newReplica(t, "ROW_KEY=n")
				m.mustRead(records[first])
				m.restart()
				m.mustRead(records[1-first])
				m.expectPairs(c.want...)
			}
		})
	}
}

func TestANewRowKeyDoesNotKnowOlderEdges(t *testing.T) {
	m := newReplica(t)
	m.feed("", `{"n":1,"src":"a","dst":"b"}`)
	m.cfg = settings(t, "ROW_KEY=n")
	m.restart()
	if err := m.try("", `{"n":1,"op":"delete"}`); !strings.Contains(fmt.Sprint(err), "ROW_KEY") {
		t.Errorf("got %v", err)
	}
}

func TestWarnings(t *testing.T) {
	schema := `{"schema":{"fields":[{"field":"after","fields":[{"field":"dst","optional":true,"default":"x"},{"field":"note","optional":true,"default":"y"}]}]},"payload":`
	for want, c := range map[string]struct{ settings, values []string }{
		`"dst" may be NULL`:        {nil, []string{schema + envelope("c", "null", `{"src":"a","dst":"x"}`) + `}`}},
		`"src" may be NULL`:        {nil, []string{`{"src":1,"dst":2}`, `{"schema":{"fields":[{"field":"src","optional":true,"default":"x"}]},"payload":{"src":"x","dst":"b"}}`}},
		"the edge stays":           {[]string{"ROW_KEY=n", "WHERE=value.ok"}, []string{`{"n":1,"ok":true,"src":1,"dst":2}`, `{"n":1,"ok":false}`}},
		"DELETED_FIELD=deleted_at": {nil, []string{envelope("u", "null", `{"src":1,"dst":2,"deleted_at":"2026-03-01"}`)}},
		"DELETED_FIELD=is_deleted": {nil, []string{`{"op":"insert","src":1,"dst":2}`, `{"op":"insert","src":1,"dst":2,"is_deleted":true}`}},
		"leaves the old":           {[]string{"INSERT_WORDS=MODIFY"}, nil},
	} {
		m := newReplica(t, c.settings...)
		for _, value := range slices.Concat(c.values, c.values) {
			m.feed(`{"id":1}`, value)
		}
		if got := m.decoder.TakeWarnings(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want one with %q", got, want)
		}
	}
}

func TestRecordsCannotAddWarningsWithoutEnd(t *testing.T) {
	m := newReplica(t)
	for i := range 500 {
		m.feed("", `{"op":"insert","src":1,"dst":2,"`+strings.Repeat("_", i)+`is_deleted":true}`)
	}
	if got := len(m.decoder.TakeWarnings()); got != 100 {
		t.Errorf("%d warnings, want 100", got)
	}
}

func TestASoftDeleteThatIsUnsetOrSettledGivesNoWarning(t *testing.T) {
	for value, settings := range map[string][]string{
		`{"op":"insert","src":1,"dst":2,"is_deleted":false,"deleted_at":null}`: nil,
		`{"op":"delete","src":1,"dst":2,"is_deleted":true}`:                    nil,
		`{"id":1,"src":1,"dst":2,"__deleted":"true"}`:                          nil,
		`{"op":"insert","src":1,"dst":2,"is_deleted":true}`:                    {"DELETED_FIELD==false"},
	} {
		m := newReplica(t, settings...)
		m.feed(`{"id":1}`, value)
		if got := m.decoder.TakeWarnings(); got != nil {
			t.Errorf("%s gave %q", value, got)
		}
	}
}

func TestAFieldThatNoRecordHasIsReported(t *testing.T) {
	m := newReplica(t, "WEIGHT_FIELD=amount", "DELETED_FIELD=gone", "TIME_FIELD=at")
	m.feed("", `{"src":1,"dst":2,"gone":null}`)
	m.feed("", `{"src":1,"dst":2,"amount":2}`)
	if got := m.decoder.MissingFields(); !slices.Equal(got, []MissingField{{"edges", "TREELINE_TIME_FIELD", "at"}}) {
		t.Errorf("got %v", got)
	}
}

func TestAnEncodersRecordsPassAnySettings(t *testing.T) {
	for _, pair := range []string{"WHERE=value.x == 1", "ROW_KEY=id", "KEYED_ROWS=true", "SRC_FIELD==value.a", "OP_FIELD==headers.op", "DELETED_FIELD==value.x"} {
		m := newReplica(t, pair, "REPEATS=sum")
		for _, e := range []event.Event{
			plainEvent("a", "b", 2, 0, event.Insert), plainEvent("a", "b", 2, 0, event.Insert), plainEvent("a", "c", 1, 0, event.Insert), plainEvent("a", "c", 0, 0, event.Delete),
			plainEvent("a", "d", 1, 0, event.Insert), plainEvent("d", "", 0, 0, event.DeleteNode),
		} {
			key, value, _ := NewEncoder(OptionsOf(m.cfg)).Encode(e)
			m.feed(string(key), string(value))
		}
		m.expect(map[string]float64{"a>b": 4})
	}
}

func FuzzTheShortCutAgreesWithTheParser(f *testing.F) {
	for _, text := range []string{
		`{"a":"b","c":1.5}`, `{"a": 0, "b": 0.5}`, `{}`, `{"a":01}`, `{"a":1.}`, `{"a":.5}`, `{"a":1,}`, `{"a":"}`, `{"a":1.2.3}`, `{"a":}`, `{"a":1}}`, `{"a" 1}`, `{ }`, "{\"a\":\"\n\"}",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var quick, general object
		if general.split(raw(text)); quick.splitFlat(text) && (!json.Valid([]byte(text)) || !slices.Equal(quick, general)) {
			t.Errorf("%q gave %v", text, quick)
		}
	})
}
