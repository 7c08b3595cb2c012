package codec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/graph"
)

// catalogue is a decoder, and the graph that its events make.
type catalogue struct {
	*codec.Decoder
	options codec.Options
	graph   *graph.Graph
}

func newCatalogue(t *testing.T, settings ...string) *catalogue {
	t.Helper()
	environ := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		environ[config.Prefix+name] = value
	}
	cfg, err := config.Load(environ)
	if err != nil {
		t.Fatal(err)
	}
	return &catalogue{codec.NewDecoder(codec.OptionsOf(cfg)), codec.OptionsOf(cfg), graph.New(graph.Options{Directed: true})}
}

func (c *catalogue) read(record codec.Record) error {
	parsed := &codec.Parsed{Record: record}
	c.NewParser().Parse(parsed)
	events, err := c.DecodeParsed(nil, parsed)
	for i := range events {
		c.graph.Apply(&events[i])
	}
	return err
}

func (c *catalogue) attributesOf(id string) string {
	c.graph.Commit()
	if node, found := c.graph.FindKnown(id); found {
		return string(c.graph.Attributes(node).AppendJSON(nil))
	}
	return "{}"
}

const someTime = 1700000000000

func TestRecordsAndRowsDescribeNodes(t *testing.T) {
	table := []string{"INPUT_1_TOPIC=t", "INPUT_1_NODE_FIELD=id", "INPUT_1_NODE_PREFIX=item:"}
	change := func(op, before, after string) string {
		return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"table":"p"}}`, op, before, after)
	}
	type step struct{ key, value, want string } // want is the attributes of item:1, behind "!" for a dead letter
	for name, test := range map[string]struct {
		settings []string
		steps    []step
	}{
		"set_node": {[]string{"KAFKA_TOPICS=t", "OP_FIELD=action", "WHERE=value.kind == 'edge'"}, []step{
			{"", `{"op":"set_node","node":"item:1","attributes":{"a":1,"b":["x"]}}`, `{"a":1,"b":["x"]}`},
			{"", `{"op":"set_node","node":"item:1","attributes":{"a":{"deep":1}}}`, `!{"a":1,"b":["x"]}`},
			{"", `{"op":"set_node","node":"item:1"}`, `!{"a":1,"b":["x"]}`},
			{"", `{"schema":null,"payload":{"action":"set_node","node":"item:1","attributes":"{\"a\":2}"}}`, `{"a":2}`},
			{"", change("c", "null", `{"op":"set_node","node":"item:1","attributes":{"a":3}}`), `{"a":3}`},
			{"", `{"op":"delete_node","node":"item:1"}`, `{}`},
		}},
		"Debezium": {table, []step{
			{`{"id":1}`, change("r", "null", `{"id":1,"text":"long","list":["x"],"none":null}`), `{"list":["x"],"text":"long"}`},
			{`{"id":1}`, change("u", "null", `{"id":1,"text":"__debezium_unavailable_value","list":["__debezium_unavailable_value"],"n":{"scale":1,"value":"AMM="}}`), `{"list":["x"],"n":19.5,"text":"long"}`},
			{`{"id":1}`, change("d", `{"id":1,"text":""}`, "null"), `{}`},
			{`{"id":1}`, ``, `{}`},
			{`{"id":1}`, change("c", "null", `{"id":1,"a":true}`), `{"a":true}`},
			{``, change("t", "null", "null"), `{}`},
			{`{"id":1}`, change("c", "null", `{"id":1,"a":true}`), `{"a":true}`},
			{`{"pk":7}`, change("d", `{"pk":7,"id":0}`, "null"), `!{"a":true}`},
			{`{"pk":7}`, change("u", `{"pk":7,"id":1}`, `{"pk":7,"id":2}`), `{}`},
		}},
		"flat": {append(table, "INPUT_1_ATTRIBUTE_FIELDS=brand, price=offer.price, ok==value.stock in [1, 2]", "INPUT_1_DELETED_FIELD=gone"), []step{
			{`1`, `{"id":1,"brand":"x","offer":{"price":2},"stock":2,"other":{}}`, `{"brand":"x","ok":true,"price":2}`},
			{`1`, `{"brand":"y","stock":0}`, `!{"brand":"x","ok":true,"price":2}`},
			{`1`, `{"id":1,"stock":0,"gone":true}`, `{}`},
			{`1`, `{"id":"1","stock":0}`, `{"ok":false}`},
			{`1`, ``, `{}`},
		}},
	} {
		c := newCatalogue(t, test.settings...)
		for i, s := range test.steps {
			err := c.read(codec.Record{Topic: "t", Key: []byte(s.key), Value: []byte(s.value), Time: someTime + int64(i)})
			want, isBad := strings.CutPrefix(s.want, "!")
			if got := c.attributesOf("item:1"); got != want || isBad != (err != nil) {
				t.Errorf("%s, step %d: got %s and the error %v, want %s", name, i, got, err, s.want)
			}
		}
	}
}

func TestWhereTreatsTheRowsOfNodesAsThoseOfEdges(t *testing.T) {
	change := func(op, table, before, after string) string {
		return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"table":%q}}`, op, before, after, table)
	}
	const row, hidden = `{"id":1,"src":1,"dst":2,"shown":true}`, `{"id":1,"src":1,"dst":2,"shown":false}`
	for name, test := range map[string]struct {
		value string
		stays bool
	}{
		"an update that fails it":  {change("u", "p", row, hidden), true},
		"another table's delete":   {change("d", "other", row, "null"), true},
		"another table's truncate": {change("t", "other", "null", "null"), true},
		"a delete with only a key": {change("d", "p", `{"id":1,"shown":false}`, "null"), false},
		"a truncate":               {change("t", "p", "null", "null"), false},
		"a tombstone":              {"", false},
	} {
		for _, rows := range []string{"INPUT_1_NODE_FIELD=id", "INPUT_1_ROW_KEY=id"} {
			c := newCatalogue(t, "INPUT_1_TOPIC=t", rows, `INPUT_1_WHERE=value.source.table == "p" && value.shown`)
			for i, value := range []string{change("c", "p", "null", row), test.value} {
				if err := c.read(codec.Record{Topic: "t", Key: []byte(`{"id":1}`), Value: []byte(value), Time: someTime + int64(i)}); err != nil {
					t.Fatal(err)
				}
			}
			stays := c.attributesOf("1") != "{}" || c.graph.Edges() > 0
			if skipped := c.TakeCounts().Skipped > 0; stays != test.stays || skipped != test.stays {
				t.Errorf("%s, with %s: the row stays: %v, and the change is skipped: %v", name, rows, stays, skipped)
			}
			if warnings := c.TakeWarnings(); strings.HasPrefix(name, "an update") && len(warnings) != 1 {
				t.Errorf("%s, with %s: the warnings are %q", name, rows, warnings)
			}
		}
	}
}

func TestAttributesDoNotDependOnHowPartitionsInterleave(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		var partitions [3][]codec.Record
		want := "{}"
		for i := range 8 {
			value := `{"op":"delete_node","node":"n"}`
			if want = "{}"; random.IntN(3) > 0 {
				want = fmt.Sprintf(`{"v":%d}`, i)
				value = `{"op":"set_node","node":"n","attributes":` + want + `}`
			}
			p := random.IntN(len(partitions))
			time := someTime + 2*int64(i)*codec.ErasureMargin.Milliseconds()
			partitions[p] = append(partitions[p], codec.Record{Topic: "edges", Partition: p, Value: []byte(value), Time: time})
		}
		c := newCatalogue(t)
		for left := 8; left > 0; {
			p := &partitions[random.IntN(len(partitions))]
			if len(*p) == 0 {
				continue
			}
			if err := c.read((*p)[0]); err != nil {
				t.Fatal(err)
			}
			*p, left = (*p)[1:], left-1
			state := c.Snapshot() // as after a restart
			c.Decoder = codec.NewDecoder(c.options)
			c.Restore(state)
		}
		if got := c.attributesOf("n"); got != want || want == "{}" && c.Snapshot().RowCount > 0 {
			t.Fatalf("seed %d: got %s with %d rows, want %s", seed, got, c.Snapshot().RowCount, want)
		}
	}
}

func TestARemovalLeavesNoID(t *testing.T) {
	c := newCatalogue(t)
	for i, value := range []string{`{"op":"delete_node","node":"ann"}`, `{"op":"set_node","node":"ann","attributes":{"a":1}}`, `{"op":"set_node","node":"ann","attributes":{}}`} {
		if err := c.read(codec.Record{Topic: "edges", Value: []byte(value), Time: someTime + int64(i)}); err != nil {
			t.Fatal(err)
		}
	}
	if rows := slices.Collect(c.Snapshot().Rows); len(rows) != 1 || strings.Contains(fmt.Sprint(rows), "ann") {
		t.Errorf("the rows are %v", rows)
	}
}

func TestASetNodeIsWrittenAsItIsRead(t *testing.T) {
	const record = `{"op":"set_node","node":"a \"b\"","attributes":{"n":1.5,"tags":["x"]}}`
	c := newCatalogue(t)
	events, err := c.Decode(nil, codec.Record{Value: []byte(record)})
	if err != nil {
		t.Fatal(err)
	}
	_, encoded, err := codec.NewEncoder(c.options).Encode(events[0])
	if appended := codec.AppendSetNode(nil, events[0]); err != nil || string(encoded) != record || string(appended) != record {
		t.Errorf("got %s and %s, with the error %v", encoded, appended, err)
	}
}
