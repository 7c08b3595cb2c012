package edgefile

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"example.com/treeline/codec"
	"example.com/treeline/event"
)

// weightsOf applies events as the manual says, and is the oracle for a graph.
func weightsOf(events []event.Event, sum bool) map[string]float64 {
	weights := map[string]float64{}
	for _, e := range events {
		switch pair := e.Src + ">" + e.Dst; {
		case e.Op != event.Insert:
			delete(weights, pair)
		case sum:
			weights[pair] += e.Weight
		default:
			weights[pair] = e.Weight
		}
	}
	return weights
}

type tableRow struct{ id, src, dst, weight int }

func (r tableRow) String() string {
	if r.id == 0 {
		return "null"
	}
	return fmt.Sprintf(`{"id":%d,"src":"u%d","dst":"i%d","weight":%d}`, r.id, r.src, r.dst, r.weight)
}

// rowChange has a zero row for the one that an insert or a delete lacks.
type rowChange struct {
	op, id   int // 0, 1 and 2 are an insert, an update and a delete
	old, row tableRow
	ms       int64
}

func (c rowChange) word(words string) string { return strings.Fields(words)[c.op] }

// last is the new row, or the one that is deleted.
func (c rowChange) last() tableRow { return []tableRow{c.row, c.row, c.old}[c.op] }

// state is the row with more members, or only its key.
func (c rowChange) state(members string) string {
	if c.op == 2 {
		return fmt.Sprintf(`{%s,"id":%d}`, members, c.id)
	}
	return "{" + members + "," + c.row.String()[1:]
}

var historyForms = []struct {
	name, settings string
	inFiles        bool // it has times, and needs no record key
	write          func(c rowChange) (key, value string)
}{
	{"Debezium", "", false, func(c rowChange) (string, string) {
		return fmt.Sprintf(`{"id":%d}`, c.id), fmt.Sprintf(`{"op":%q,"before":null,"after":%s,"source":{}}`, c.word("c u d"), c.row)
	}},
	{"Debezium under ROW_KEY", "ROW_KEY=id", true, func(c rowChange) (string, string) {
		return "", fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"ts_ms":%d}}`, c.word("c u d"), c.old, c.row, c.ms)
	}},
	{"flattened", "", false, func(c rowChange) (string, string) {
		return fmt.Sprintf(`{"id":%d}`, c.id), c.state(`"__deleted":` + c.word("false false true"))
	}},
	{"Maxwell", "", true, func(c rowChange) (string, string) {
		return "", fmt.Sprintf(`{"database":"d","table":"t","type":%q,"ts":%d,"data":%s,"old":%s}`, c.word("insert update delete"), c.ms/1000, c.last(), c.old)
	}},
	{"Canal", "", true, func(c rowChange) (string, string) {
		return "", fmt.Sprintf(`{"database":"d","table":"t","type":%q,"es":%d,"pkNames":["id"],"data":[%s],"old":[%s]}`, c.word("INSERT UPDATE DELETE"), c.ms, c.last(), c.old)
	}},
	{"DMS", "", true, func(c rowChange) (string, string) {
		return "", fmt.Sprintf(`{"data":%s,"metadata":{"record-type":"data","operation":%q,"timestamp":%q}}`, c.state(`"x":0`), c.word("insert update delete"), event.FormatTime(c.ms))
	}},
	{"GoldenGate", "", true, func(c rowChange) (string, string) {
		return "", fmt.Sprintf(`{"table":"T","op_type":%q,"op_ts":%q,"primary_keys":["id"],"before":%s,"after":%s}`, c.word("I U D"), event.FormatTime(c.ms), c.old, c.row)
	}},
	{"CockroachDB", "", false, func(c rowChange) (string, string) {
		return fmt.Sprintf("[%d]", c.id), fmt.Sprintf(`{"after":%s}`, c.row)
	}},
	{"tombstones", "KEYED_ROWS=true", false, func(c rowChange) (string, string) { return fmt.Sprint(c.id), c.row.String() }},
	{"plain rows", "ROW_KEY=id", true, func(c rowChange) (string, string) {
		return "", c.state(fmt.Sprintf(`"op":%q,"ts":%d`, c.word("insert insert delete"), c.ms))
	}},
}

// randomHistory also returns the graph of the table that it leaves.
func randomHistory(random *rand.Rand, sum bool) (history []rowChange, want map[string]float64) {
	table, changed := map[int]tableRow{}, map[int]int{}
	for step := range 150 {
		c := rowChange{id: 1 + random.IntN(15), ms: 1772366400000 + 1000*int64(step)}
		c.old, c.row = table[c.id], tableRow{c.id, random.IntN(3), random.IntN(3), 1 + random.IntN(9)}
		table[c.id], changed[c.id] = c.row, step
		if c.old.id != 0 {
			c.op = 1 + random.IntN(2)
		}
		if c.op == 2 {
			c.row = tableRow{}
			delete(table, c.id)
		}
		history = append(history, c)
	}
	var events []event.Event
	for _, id := range slices.SortedFunc(maps.Keys(table), func(a, b int) int { return changed[a] - changed[b] }) {
		events = append(events, event.Event{Src: fmt.Sprint("u", table[id].src), Dst: fmt.Sprint("i", table[id].dst), Weight: float64(table[id].weight)})
	}
	return history, weightsOf(events, sum)
}

func TestOneHistoryGivesOneGraphInEveryForm(t *testing.T) {
	for seed := range uint64(20) {
		random, sum := rand.New(rand.NewPCG(seed, 27)), seed%2 == 1
		repeats := map[bool]string{false: " REPEATS=last", true: " REPEATS=sum"}[sum]
		history, want := randomHistory(random, sum)
		expect := func(name string, events []event.Event, err error) {
			if got := weightsOf(events, sum); err != nil || !maps.Equal(got, want) {
				t.Fatalf("seed %d, %s: got %v, %v; want %v", seed, name, got, err, want)
			}
		}
		expectOfFile := func(name, top, pairs string, lines []string) {
			random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			events, _, err := readAll(t.Context(), strings.NewReader(top+strings.Join(lines, "\n")), settings(pairs+repeats), Options{})
			expect("a file of "+name, events, err)
		}
		for _, form := range historyForms {
			decoder := codec.NewDecoder(codec.OptionsOf(settings(form.settings + repeats)))
			var events []event.Event
			var lines []string
			var err error
			for i := 0; i < len(history) && err == nil; i++ {
				key, value := form.write(history[i])
				events, err = decoder.Decode(events, codec.Record{Topic: "edges", Key: []byte(key), Value: []byte(value), Time: history[i].ms})
				lines = append(lines, value)
			}
			expect(form.name, events, err)
			if form.inFiles {
				expectOfFile(form.name, "", form.settings, lines)
			}
		}
		var rows []string
		for _, c := range history {
			rows = append(rows, fmt.Sprintf("%d,u%d,i%d,%d,%s,%s", c.id, c.row.src, c.row.dst, c.row.weight, c.word("insert insert delete"), event.FormatTime(c.ms)))
		}
		expectOfFile("CSV", "ID,src,dst,weight,op,updated\n", "ROW_KEY=id TIME_FIELD=updated", rows)
	}
}

func TestSettingsApplyToFiles(t *testing.T) {
	const orders = "Order,Customer,Item,Qty,Price\n1,7,hat,2,1.5\n2,,cap,1,3\n3,8,cap,-1,3\n"
	named := Options{Src: "Customer", Dst: "Item"}
	for _, c := range []struct {
		content, settings string
		opts              Options
		want              string
	}{
		{orders, "", named, "TREELINE_WHERE"},
		{orders, `WHERE=value.Customer!=""&&value.Qty>0`, named, "7>hat"},
		{orders, `WHERE=value.src!=null SRC_FIELD=Customer DST_FIELD==value.Item WEIGHT_FIELD==math.abs(value.Qty*value.Price)`, Options{}, "7>hat*3 8>cap*3"},
		{orders, `WHERE=value.Quantity>0`, named, "line 2: TREELINE_WHERE: no such key: Quantity"},
		{orders, `WHERE=value.Qty>9`, Options{Src: "2", Dst: "3", Header: true, AllowEmpty: true}, "false for 3 rows"},
		{"a b 5\nb c 1\n", `WHERE=value["3"]>2`, Options{}, "a>b"},
		{"who\titems\nann\that|cap\n", `SRC_FIELD=who DST_FIELD==value.items.split("|")`, Options{}, "ann>hat ann>cap"},
		{"n,doc\n1,\"{\"\"a\"\":1,\"\"b\"\":[2,3]}\"\n", `SRC_FIELD=doc.a DST_FIELD=doc.b`, Options{}, "1>2 1>3"},
		{"src;dst;weight;ts\na;b;1,5;27.03.2026\nc;d;none;27.03.2026\n", `WHERE=value.src=="a"`, Options{}, "a>b*1.5@1774569600000"},
		{`{"type":"page"}` + "\n" + `{"type":"track","u":1,"i":[2,3]}`, `WHERE=value.type=="track" SRC_FIELD=u DST_FIELD=i`, Options{}, "1>2 1>3"},
		{"src,dst,op,date\na,b,delete,2026-03-28\nc,d,,\na,b,insert,2026-03-27\n", "", Options{}, "a>b@1774569600000 -a>b@1774656000000 c>d"},
		{"src,dst,op,date\na,b,delete,02/03/2026\n", "", Options{}, "--day-first"},

		{"src,dst,is_gone\na,b,1\n", "DELETED_FIELD=removed_at", Options{ForTopic: true}, `no column is named "removed_at"`},
		{"src,dst,ts\na,b,2026-03-27\n", "TIME_FIELD=when", Options{}, "TREELINE_TIME_FIELD"},
		{"src,dst,n\na,b,1\n", "ROW_KEY=id", Options{}, "TREELINE_ROW_KEY"},
		{`{"src":1,"dst":2,"Amount":3}`, "WEIGHT_FIELD=amount", Options{}, `no record has the field "amount"`},
		{`{"src":1,"dst":2,"eventType":"follow"}`, "OP_FIELD=event_type INSERT_WORDS=follow", Options{}, "OP_FIELD"},
		{`{"src":1,"dst":2}` + "\n" + `{"src":1,"dst":2,"gone":true}`, "DELETED_FIELD=gone", Options{}, "1>2 -1>2"},
		{"src,dst\na,b\n", "OP_FIELD=verb ROW_KEY=id WHERE=has(value.x) SRC_FIELD==value.who", Options{}, "a>b"},
		{"src,dst\na,b\n", "OP_FIELD=verb WHERE=has(value.x)", Options{ForTopic: true}, "a>b"},
		{`{"src":1,"dst":2}`, "OP_FIELD=verb WHERE=has(value.x) SRC_FIELD=who DST_FIELD==value.what", Options{}, "1>2"},

		{"src,dst,_change_type\n" + strings.Repeat("a,b,insert\n", 2000) + "a,b,delete\n", "", Options{}, "--op _change_type"},
		{"src,dst,k\na,b,I\na,b,D\n", "", Options{}, "--op k"},
		{"src,dst,k,is_deleted\na,b,insert,0\na,c,insert,1\n", "", Options{Op: "k"}, "DELETED_FIELD=is_deleted"},
		{"src,dst,k,is_deleted\na,b,insert,0\na,b,delete,1\n", "", Options{Op: "k"}, "a>b -a>b"},
		{"src,dst,k\na,b,delete\n", "", Options{Op: none}, "a>b"},
		{"src,dst,_fivetran_deleted\na,b,false\nb,c,true\n", "", Options{}, "line 3: a column that is not read"},
		{"src,dst,deleted_at\na,b,NA\nb,c,NaT\nc,d,None\nd,e,nan\ne,f,2026-03-01\n", "DELETED_FIELD=deleted_at", Options{}, "a>b b>c c>d d>e -e>f"},
		{"src,dst,gone\na,b,31.12.9999\nb,c,1/1/1900 0:00\nc,d,12/31/9999\nd,e,27.03.2026\ne,f,1.0\n", "DELETED_FIELD=gone", Options{}, "a>b b>c c>d -d>e -e>f"},
		{"id,src,dst,gone\n1,a,b,31.12.9999\n2,b,c,27.03.2026\n", "DELETED_FIELD=gone ROW_KEY=id", Options{}, "a>b -b>c"},
		{"src,dst,k,gone\na,b,insert,\na,b,delete,\n", "DELETED_FIELD=gone", Options{}, "--op k"},
		{"src,dst,k,gone\na,b,live,0\na,c,deleted,1\n", "DELETED_FIELD=gone", Options{}, "a>b -a>c"},
		{`{"src":1,"dst":2}` + "\n" + `{"src":1,"dst":3,"Weight":4,"date":"2026-03-27"}`, "", Options{}, "1>2 1>3*4@1774569600000"},
		{`{"src":1,"dst":2,"date":"02/03/2026"}` + "\n" + `{"src":1,"dst":2,"op":"delete","date":"01/03/2026"}`, "", Options{}, "--day-first"},
		{"id,src,dst\nNULL,a,b\nNULL,a,c\n", "ROW_KEY=id", Options{}, "which row it is of"},
		{`{"src":1,"dst":2,"date":"2026-03-27"}` + "\n" + `{"src":1,"dst":3,"date":"2026-03-27","timestamp":5}`, "", Options{}, "1>2@1774569600000 1>3@1774569600000"},
		{"u1\ti1\n\\N\ti2\n", "", Options{}, "--null-ids"},
		{"src,dst\nann,NULL\n", "", Options{}, "a word for NULL"},
		{"src,dst\n1,2\nNA,3\n2,3\n", "", Options{}, "a word for NULL"},
		{"src,dst\nu1,i1\nu2,i2\nu3,nan\n", "", Options{}, "value.dst != \"nan\""},
		{"src,dst\nann,hat\nNone,cap\nbob,hat\nNone,pen\n", "", Options{}, "value.src != \"None\""},
		{"src,dst\n" + strings.Repeat("ann,hat\n", 2000) + "None,cap\nNone,pen\n", "", Options{}, "line 2003: the id None"},
		{"src,dst\na1,hat\nb2,cap\nNA,pen\nNone,pen\n", "", Options{}, "line 5: the id None"},
		{"src,dst\nann,NA\nbob,cy\ncy,NA\n", "", Options{}, "a word for NULL"},
		{"src,dst\nann,nan\nbob,nan\nnan,ann\n", "", Options{}, "ann>nan bob>nan nan>ann"},
		{"src,dst\nDE,NA\nFR,NA\nFR,DE\n", "", Options{}, "DE>NA FR>NA FR>DE"},
		{"src,dst\nDE,NA\nNA,null\nFR,DE\n", "", Options{}, "DE>NA NA>null FR>DE"},
		{"u1\ti1\n\\N\ti2\n", `WHERE=value.src!="\\N"`, Options{}, "u1>i1"},
		{"u1\ti1\n\\N\ti2\n", "", Options{NullIDs: true}, `u1>i1 \N>i2`},

		{"Tag.id|Tag.id|joinDate\n1|2|2026-03-27\n2|1|2026-03-27\n", "", Options{}, "1>2@1774569600000 2>1@1774569600000"},
		{"creationDate|Person.id|Org.id|year\n2026-03-27|1|2|2001\n", "", Options{}, "1>2@1774569600000"},
		{"src,dst\na,b\ndst,src\nc,d\n", "", Options{}, "joined file"},
		{"id,id\n1,2\n", "", Options{}, "1>2"},
		{"who,who,n\n1,2,3\n", "", Options{}, "may be a header"},
		{"buy,u1,i1\nview,u2,i2\nbuy,u1,i3\nview,u3,i1\n", "", Options{}, "--src 2 --dst 3"},
		{"buy,11,7\nview,12,8\nbuy,11,9\nview,13,7\n", "", Options{}, "--src 2 --dst 3"},
		{"ann,17,5\nbob,17,4\ncy,18,5\ncy,19,4\n", "", Options{}, "ann>17 bob>17 cy>18 cy>19"},
		{"u1\ttea jam\nu2\tjam\nu3\toil tea\n", "", Options{}, "--adjacency"},
		{"user,item\nu1,i1;i2\nu2,i3\n", "", Options{}, "--adjacency"},
		{"src\tdst\nann\t[\"hat\",\"cap\"]\nbob\t[\"mug\"]\n", "", Options{}, "--adjacency"},
		{"src\tdst\nann\t[\"hat\",\"cap\"]\nbob\t[\"mug\"]\n", "", Options{Adjacency: true}, "ann>hat ann>cap bob>mug"},
		{"u1\ttea jam\nu2\tjam\n", "", Options{Adjacency: true}, "u1>tea u1>jam u2>jam"},
		{"ann\tNew York\nbob\tNew Delhi\n", "", Options{}, "ann>New York bob>New Delhi"},
		{"0 1 1\n1 0 0\n1 0 0\n", "", Options{}, "dense matrix"},
		{"0,2,3,4\n2,0,5,6\n3,5,0,7\n4,6,7,0\n", "", Options{}, "dense matrix"},
		{"0 3 1 2\n1 4 0\n2 1\n", "", Options{}, "SRC_PREFIX"},
		{"\"src\";\"dst\"\n\"1\";\"2\\\"\"\n\"3\";\"4\"\n", "", Options{}, "backslash"},
	} {
		got := outcome(t, c.content, c.settings, c.opts)
		namesCause := strings.HasPrefix(got, "error") && !strings.Contains(c.want, ">") && strings.Contains(got, c.want)
		if got != c.want && !namesCause {
			t.Errorf("%.70q under %s gave %.300s; want %s", c.content, c.settings, got, c.want)
		}
	}
}

func TestAWordForNullIsNeverANodeInSilence(t *testing.T) {
	for _, c := range []struct {
		parts []string
		opts  Options
		want  string
	}{
		{[]string{"ann,hat\nNone,cap\nbob,hat\n"}, Options{}, "None was read as a node"},
		{[]string{"ann,nan\nbob,nan\nnan,ann\n"}, Options{}, "nan was read as a node"},
		{[]string{"ann,hat\nNone,cap\n", "None,pen\nbob,hat\n"}, Options{}, "line 2: the id None looks like a word for NULL"},
		{[]string{"ann,hat\nNone,cap\n", "None,pen\nbob,hat\n"}, Options{NullIDs: true}, ""},
		{[]string{"DE,NA\nFR,NA\nFR,DE\n"}, Options{}, ""},
		{[]string{"ann,Nat\nbob,Nat\n"}, Options{}, ""},
	} {
		folder := t.TempDir()
		for i, rows := range c.parts {
			must(0, os.WriteFile(filepath.Join(folder, fmt.Sprint("part-", i, ".csv")), []byte("src,dst\n"+rows), 0o600))
		}
		r := must(Open(t.Context(), folder, Settings{}, c.opts))
		err := r.Each(func([]event.Event) error { return nil })
		said := strings.Join(r.Summary().Warnings, "\n")
		if err != nil {
			said = err.Error()
		}
		if !strings.Contains(said, c.want) || c.want == "" && said != "" {
			t.Errorf("%q gave %q; want %q", c.parts, said, c.want)
		}
	}
}

func parquetOf[T any](rows ...T) string {
	var file bytes.Buffer
	must(0, parquet.Write(&file, rows))
	return file.String()
}

func TestFoldersAndParquetLayouts(t *testing.T) {
	type edge struct{ Src, Dst string }
	type basket struct {
		Src string
		Dst []int64 `parquet:"Dst,list"`
	}
	type binary struct {
		Src [2]byte
		Dst string
	}
	ab, cd := parquetOf(edge{"a", "b"}), parquetOf(edge{"c", "d"}, edge{"d", "e"})
	for want, files := range map[string]map[string]string{
		"a>b c>d d>e":            {"_SUCCESS": "", ".part-0.crc": "x", "part-0.parquet": ab, "part-1.parquet": cd, "part-2.csv": ""},
		"pass --op 3":            {"op=delete/0.csv": "1,2\n", "op=insert/0.csv": "1,3\n"},
		"joined end to end":      {"x": ab + cd, "y": ab},
		"joined end to":          {"x": cd + ab},
		"a>1 a>2 c>3":            {"x": parquetOf(basket{"a", []int64{1, 2}}, basket{"b", nil}, basket{"c", []int64{3}})},
		`"Src" is binary`:        {"x": parquetOf(binary{[2]byte{0xff, 1}, "b"})},
		"a>b d>c":                {"0.csv": "src,dst\n", "1.csv": "src,dst\na,b\n", "2.csv.gz": gzipped("dst,src\nc,d\n")},
		"a>b*1500.5 c>d*1500":    {"0": "src;dst;weight\na;b;1.500,5\n", "1": "src;dst;weight\nc;d;1.500\n"},
		"1>2 2>3 user>item":      {"0": "1,2\n2,3\n", "1": "user,item\n"},
		"1>2 2>3 3>4":            {"part-1": "1,2\n", "part-2": "2,3\n", "part-10": "3,4\n"},
		"xab: it has no header":  {"xaa": "dst,src\n1,2\n", "xab": "3,4\n"},
		"2: it has no header":    {"0": "dst,src\n1,2\n", "1": "\n", "2": "3,4\n"},
		"b.csv, line 3":          {"a.csv": "src,dst\na,b\n", "b.csv": "src,dst\na,b\nc,\n"},
		"README.md: its columns": {"0.txt": "1 2\n2 3\n", "README.md": "Our graph\n"},
		"v.txt: its columns":     {"a.txt": "1 2\n2 3\n", "v.txt": "1 0.5 0.25 1\n"},
		"_delta_log":             {"_delta_log/0.json": "{}", "part-0.parquet": ab},
		"holds no file":          {"_SUCCESS": ""},
		"a>b@1774569600000 -a>b@1774656000000": {
			"op=delete/date=2026-03-28/0.parquet": ab, "op=insert/date=2026-03-27/0.csv": "src,dst\na,b\n",
		},
		"-a>b": {"op=delete/0.json": `{"src":"a","dst":"b"}`},
	} {
		folder := t.TempDir()
		for name, content := range files {
			must(0, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
			must(0, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
		}
		var events []event.Event
		r, err := Open(t.Context(), folder, SettingsOf(settings("")), Options{})
		if err == nil {
			err = r.Each(func(batch []event.Event) error {
				events = append(events, batch...)
				return nil
			})
			r.Close()
		}
		if got := brief(events, true); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestATopicsChangesFindTheRowsOfAFile(t *testing.T) {
	const content = "ID,Source,Target\n1,a,b\n2,a,c\n"
	cfg := settings("ROW_KEY=id")
	for _, isSent := range []bool{false, true} {
		decoder := codec.NewDecoder(codec.OptionsOf(cfg))
		var sent []event.Event
		send := func(key, value string) (err error) {
			sent, err = decoder.Decode(sent, codec.Record{Topic: "edges", Key: []byte(key), Value: []byte(value), Time: 1772366400000})
			return err
		}
		opts := Options{ForTopic: true}
		if isSent {
			opts.OnRow, opts.AllowEmpty = send, true
		}
		events, r, err := readAll(t.Context(), strings.NewReader(content), cfg, opts)
		must(0, err)
		if !isSent {
			decoder.Restore(codec.State{Rows: r.Rows()})
		}
		must(0, send("", `{"id":1,"op":"delete"}`))
		must(0, send(`{"id":2}`, `{"op":"u","source":{"table":"t"},"before":null,"after":{"id":2,"src":"a","dst":"d"}}`))
		if got := weightsOf(append(events, sent...), false); !maps.Equal(got, map[string]float64{"a>d": 1}) {
			t.Errorf("sent %t: got %v", isSent, got)
		}
	}
}

func TestWhereReadsTheTypesOfParquet(t *testing.T) {
	type order struct {
		Src, Dst string
		Paid     bool
		Count    int
		Tags     []string `parquet:"Tags,list"`
		User     struct{ Land string }
	}
	wanted := order{"a", "b", true, 2, []string{"x", "y"}, struct{ Land string }{"se"}}
	content := parquetOf(order{Src: "c", Dst: "d"}, wanted)
	for _, where := range []string{`value.Paid`, `value.count>1`, `value.Tags.exists(t,t=="y")`, `value.User.Land=="se"`, `value.src=="a"`} {
		if got := outcome(t, content, "WHERE="+where, Options{}); got != "a>b" {
			t.Errorf("%s gave %s", where, got)
		}
	}
}

func TestSortingCountsOnlyWhereItMayChangeTheGraph(t *testing.T) {
	for rows, want := range map[string]bool{
		"a,b,2,,2026-03-28\nb,a,3,,2026-03-27\n":       false,
		"a,b,1,,2026-03-28\na,b,1,,2026-03-27\n":       false,
		"a,b,2,,2026-03-27\na,b,3,,2026-03-28\n":       false,
		"a,b,2,,2026-03-28\na,b,3,,2026-03-27\n":       true,
		"a,b,1,,2026-03-28\na,b,1,delete,2026-03-27\n": true,
	} {
		path := filepath.Join(t.TempDir(), "edges.csv")
		must(0, os.WriteFile(path, []byte("src,dst,weight,op,ts\n"+rows), 0o644))
		r := must(Open(t.Context(), path, SettingsOf(settings("")), Options{}))
		r.Watch(func(event.Event) {})
		must(0, r.Each(func([]event.Event) error { return nil }))
		if r.Close(); r.Summary().Reordered != want {
			t.Errorf("%q: it is %t, want %t", rows, !want, want)
		}
	}
}

func TestATableOfUpdatesWarnsAsATopicDoes(t *testing.T) {
	_, r, err := readAll(t.Context(), strings.NewReader("src,dst,op\na,b,update\n"), settings("INSERT_WORDS=update"), Options{})
	if got := must(r, err).Summary().Warnings; len(got) != 1 || !strings.Contains(got[0], "ROW_KEY") {
		t.Errorf("the warnings are %q", got)
	}
}
