package edgefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/treeline/event"
)

const prefixes = "SRC_PREFIX=u DST_PREFIX=i"

// outcome is a file's events as brief writes them, or its error.
func outcome(t *testing.T, content, pairs string, opts Options) string {
	events, r, err := readAll(t.Context(), strings.NewReader(content), settings(pairs), opts)
	if err != nil {
		return "error: " + err.Error()
	}
	return brief(events, r.Directed())
}

func testdata(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

// Each file stops with a message, and is read rightly when that is followed.
func TestFilesThatStopAndWhatSettlesThem(t *testing.T) {
	ends, adjacency, third := Options{Src: "1", Dst: "2"}, Options{Adjacency: true}, Options{Dst: "3"}
	opFirst := Options{Op: "1", Src: "2", Dst: "3"}
	for _, c := range []struct {
		content, message, settings string
		opts                       Options
		want                       string
	}{
		{testdata("user-item-same-numbers.csv"), "SRC_PREFIX and TREELINE_DST_PREFIX", prefixes, Options{}, "u1>i1 u1>i2 u2>i1 u2>i3 u3>i3 u3>i2"},
		{testdata("movielens-header.csv"), `"userId" and "movieId"`, prefixes, Options{}, "u1>i1@964980000000 u1>i2@964980100000 u2>i1@964980200000"},
		{testdata("jodie.csv"), "SRC_PREFIX", prefixes, Options{}, "u0>i0 u1>i1 u1>i1 u2>i2 u1>i0 u3>i1 u0>i2"},
		{"drug_id,gene_id\n1,2\n2,3\n", "--shared-ids", "", Options{SharedIDs: true}, "1>2 2>3"},
		{"user,movie\n1,2\n2,3\n", "line 3", prefixes, Options{}, "u1>i2 u2>i3"},
		{`{"user":1,"item":2}` + "\n" + `{"user":2,"item":3}`, "SRC_PREFIX", prefixes, Options{}, "u1>i2 u2>i3"},
		{":START_ID(User),:END_ID(Movie)\n1,1\n", "SRC_PREFIX", prefixes, Options{}, "u1>i1"},
		{"1::1::5::978300000\n", "MovieLens", prefixes, Options{}, "u1>i1"},
		{"%%MatrixMarket matrix coordinate integer general\n2 3 2\n1 3 4\n2 1 5\n", "not square", prefixes, Options{}, "u1>i3*4 u2>i1*5"},
		{"user_id,item_id\n" + strings.Repeat("1,2\n", 3000) + "2,3\n", "line 3002", "", Options{SharedIDs: true}, strings.Repeat("1>2 ", 3000) + "2>3"},

		{testdata("triples.tsv"), "--dst 3", "", third, "ann>paris ann>acme bob>rome bob>acme cy>paris cy>initech"},
		{"a r1 b\nb r2 c\nc r3 a\n", "--dst 3", "", third, "a>b b>c c>a"},
		{"<a> <knows> <b> .\n<a> <knows> <c> .\n", "--dst 3", "", third, "<a>><b> <a>><c>"},
		{"01\t_hypernym\t02\n01\t_hypernym\t03\n", "--dst 3", "", third, "01>02 01>03"},
		{"ann,5,bob\nbob,3,cy\ncy,5,ann\n", "--dst 3", "", third, "ann>bob bob>cy cy>ann"},
		{"I,ann,bob\nI,bob,cy\nD,ann,bob\n", "--op 1", "INSERT_WORDS=I DELETE_WORDS=D", opFirst, "ann>bob bob>cy -ann>bob"},
		{"insert,1,2\ndelete,1,2\n", "--op 1", "", opFirst, "1>2 -1>2"},
		{"+ 1 2\n+ 2 3\n- 1 2\n", "--op 1", "INSERT_WORDS=+ DELETE_WORDS=-", opFirst, "1>2 2>3 -1>2"},
		{"ann remove bob\nann add bob\n", "--op 2", "INSERT_WORDS=add DELETE_WORDS=remove", Options{Src: "1", Op: "2", Dst: "3"}, "-ann>bob ann>bob"},
		{"1 2 +\n2 3 +\n1 2 -\n", "--op 3", "", Options{Op: none}, "1>2 2>3 1>2"},
		{"src,dst,x\n" + strings.Repeat("1,2,I\n", 3000) + "1,2,D\n", "line 3002", "", Options{Op: none}, strings.Repeat("1>2 ", 3000) + "1>2"},
		{testdata("adjacency-list.txt"), "--adjacency", "", adjacency, "7>10 7>11 7>12 7>19 1>11 1>13 1>14 5>10 5>14 3>12 3>13 3>15"},
		{testdata("adjacency-list-counted.txt"), "--adjacency", "", adjacency, "0>7 0>8 0>9 1>7 1>9 2>8 2>10 2>11 2>12 3>7 3>12 4>9 4>10"},
		{"#-c\n# GMT Fri\n# \nann bob cy\nbob cy\ncy\n", "--adjacency", "", adjacency, "ann>bob ann>cy bob>cy"},
		{"Ann Lee,Bob,Cy\nBob,Cy\n", "--adjacency", "", adjacency, "Ann Lee>Bob Ann Lee>Cy Bob>Cy"},
		{"4,5,6,7\n5,4,,\n6,7,4,5\n", "--adjacency", "", adjacency, "4>5 4>6 4>7 5>4 6>7 6>4 6>5"},
		{"1: 2 3\n2: 4\n", "--adjacency", "", adjacency, "1>2 1>3 2>4"},
		{"1: 2, 3\n2: 4, 5, 6\n", "--adjacency", "", adjacency, "1>2 1>3 2>4 2>5 2>6"},
		{"1\t2,3\n2\t4\n", "--adjacency", "", adjacency, "1>2 1>3 2>4"},
		{"source,target\nann,\"['bob', 'cy']\"\nbob,['ann']\ncy,[]\n", "--adjacency", "", adjacency, "ann>bob ann>cy bob>ann"},
		{"1 2\n2 3 5\n", "--src 1 --dst 2", "", ends, "1>2 2>3"},
		{"(0,0) (0,1)\n(0,1) (1,1)\n", "--separator", "", Options{Separator: "space"}, "(0,0)>(0,1) (0,1)>(1,1)"},

		{testdata("pajek.net"), "Pajek", "", Options{Skip: 6}, "1>2 2>3 3>4"},
		{"c roads\np sp 2 1\na 1 2 7\n", "DIMACS", "", Options{Skip: 2, Src: "2", Dst: "3"}, "1>2"},
		{"a->b\nb->c\n", "--separator", "", Options{Separator: "->"}, "a>b b>c"},
		{"% asym signed\n1 2 -1\n", "--weight none", "", Options{Weight: none}, "1>2"},
		{"src,dst,ts\na,b,01/02/2026\n", "--month-first", "", Options{MonthFirst: true}, "a>b@1767312000000"},
		{"src,dst,date\na,b,01/02/2026\n", "--day-first", "EDGE_TTL=1h", Options{DayFirst: true}, "a>b@1769904000000"},
		{`{"src":"a","dst":"b","ts":"01/02/2026"}`, "--day-first", "", Options{DayFirst: true}, "a>b@1769904000000"},
		{"src,dst,ts\na,b,46108.5\n", "--spreadsheet-dates", "", Options{SpreadsheetDates: true}, "a>b@1774612800000"},
		{"src,dst,ts\na,b,46108\n", "--time 3", "", Options{Time: "3"}, "a>b@46108000"},
		{"src,dst,timestamp\na,b,46108\n", "--spreadsheet-dates", "", Options{SpreadsheetDates: true}, "a>b@1774569600000"},
		{"src;dst;Date\na;b;31133,5\nb;c;\n", "--spreadsheet-dates", "", Options{SpreadsheetDates: true}, "a>b@480772800000 b>c"},
		{"src,dst,time\na,b,46108\nb,c,46109\nc,d,#VALUE!\n", "--time none", "", Options{Time: none}, "a>b b>c c>d"},
		{`{"src":"a","dst":"b","timestamp":46108}`, "--spreadsheet-dates", "", Options{SpreadsheetDates: true}, "a>b@1774569600000"},
		{`{"src":"a","dst":"b","ts":46108}`, "--time ts", "", Options{Time: "ts"}, "a>b@46108000"},
		{"src,dst,time\na,b,5\n", "--time with the column", "EDGE_TTL=1h", Options{Time: "time"}, "a>b@5000"},
		{"n,src,dst\n1,1,2\n2,2,3\n3,3,4\nTotal,6,9\n", "totals", "", Options{Header: true}, "1>2 2>3 3>4 6>9"},
		{"person,friend\n", "sounds like", "", Options{NoHeader: true}, "person>friend"},
		{"Our friends\n\nann bob\ncy dee\n", "set apart", "", Options{Skip: 1}, "ann>bob cy>dee"},
		{"src,dst\n-,-\na,b\n", "second header", "", Options{Header: true}, "->- a>b"},
		{"src;dst;weight\na;b;1,234\n", "--decimal-point", "", Options{DecimalPoint: true}, "a>b*1234"},
	} {
		before := strings.TrimPrefix(c.settings, prefixes)
		if got := outcome(t, c.content, before, Options{}); !strings.HasPrefix(got, "error") || !strings.Contains(got, c.message) {
			t.Errorf("%.60q gave %.300s; want an error with %q", c.content, got, c.message)
		}
		if got := outcome(t, c.content, c.settings, c.opts); got != c.want {
			t.Errorf("%.60q, as advised, gave %.300s; want %.100s", c.content, got, c.want)
		}
	}
}

func TestAnAmbiguityShowsTheRowsAndBothReadings(t *testing.T) {
	const want = `error: standard input, line 1: column 3 looks more like nodes than an end does: pass --dst 3 for triples of a subject, a relation and an object, or --src 2 --dst 3 if column 1 is a label.
  line 1: "ann", "born_in", "paris"
  line 2: "ann", "works_at", "acme"
  line 3: "bob", "born_in", "rome"
If it is right to read it as fields between tabs, no header; src is column 1, dst is column 2; ignoring column 3, pass --src 1 --dst 2`
	if got := outcome(t, testdata("triples.tsv"), "", Options{}); got != want {
		t.Errorf("got %s", got)
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	for content, message := range map[string]string{
		testdata("names-with-spaces.txt"):                      "ids may hold spaces",
		"Ann Lee Bob Ray\nAnn Lee Cy Young\nDee Fox Bob Ray\n": "ids may hold spaces",
		testdata("tuple-ids.txt"):                              "cut in two",
		"（0, 0） （0, 1）\n(0, 1) (1, 1)\n(1, 1) (1, 0)\n":        "cut in two",
		"src,dst\nx,\"a\" \"b\"\n":                             "line 2",
		"src,dst,ts\na,b,20260327\nb,c,20260328\nc,d,2026\n":   "line 4",
		"[[1, 2], [2, 3]]":                                     "brackets",
		"<?xml version='1.0'?>\n<graphml>\n":                   "GraphML",
		"graph [\n  node [\n    id 0\n":                        "GML",
		"digraph G {\n  a -> b;\n}\n":                          "DOT",
		"%%MatrixMarket matrix array real general\n1 1\n5\n":   "dense",
		"":                              "holds no edges",
		"# nothing\n\n":                 "holds no edges",
		"src,dst\n":                     "holds no edges",
		"user_id,item_id,ts\r\n,,\r\n":  "holds no edges",
		"[]":                            "holds no edges",
		`[{"src":1,"dst":2},`:           "cut short",
		`[{"src":1,"dst":2}`:            "cut short",
		`[{"src":1,"dst":2},{"src":1}]`: "object 2",
		"src,dst,ts\na,b,27/03/26\n":    "four digits",
		"src,dst,ts\na,b,31/02/2026\n":  "line 2",
		"src,dst,ts\na,b,27/03/2026\nb,c,03/27/2026\n": "line 3: \"03/27/2026\" is not spelled like the others",
		"src;dst;weight\na;b;1.5\nb;c;2,5\n":           "line 3: \"2,5\" is not spelled like the others",
	} {
		if got := outcome(t, content, "", Options{}); !strings.HasPrefix(got, "error") || !strings.Contains(got, message) {
			t.Errorf("%q gave %s; want an error with %q", content, got, message)
		}
	}
}

func TestFilesThatHaveOneReading(t *testing.T) {
	for content, want := range map[string]string{
		testdata("konect-posweighted.txt"): "1>2*5 2>3 1>3*2",
		testdata("real-values.mtx"):        "~ 2>1*50 3>1 3>2*0.5",
		testdata("neo4j-admin-weight.csv"): "a>b*2 b>c*3 c>a",
		testdata("empty-last-field.tsv"):   "gA>gB gB>gC gC>gA",
		testdata("double-colon.dat"):       "3>10 3>11 4>10",
		testdata("neo4j-apoc.csv"):         "0>1 1>2",

		"% asym positive\n1 2 3 1234567890\n":                                             "1>2*3@1234567890000",
		strings.ToUpper(testdata("neo4j-apoc.csv")):                                       "0>1 1>2",
		"rating,movieId,userId\n4,7,1\n":                                                  "1>7",
		"movie_id,user_id\n7,1\n":                                                         "7>1",
		`{"src":"a","dst":"b","ts":20260327}`:                                             "a>b@1774569600000",
		`{"src":"a","dst":"b","time":5}` + "\nnull\n":                                     "a>b",
		"% asym posweighted\n1 2\n":                                                       "1>2",
		"% asym dynamic\n1 2 +1\n1 2 -1\n":                                                "1>2 -1>2",
		":END_ID(P)|who:START_ID(P)|Weight:DOUBLE|:TYPE\n1|2|0.5|DIRECTED\n2|1|2|KNOWS\n": "2>1*0.5 1>2*2",
		"~id,~from,~to,~label,weight:Double\ne1,a,b,knows,2\n":                            "a>b*2",
		"gA\tgB\tbinds\t\ngB\tgC\tbinds\t4\n":                                             "gA>gB gB>gC",
		"std::a std::b\nstd::b std::c\n":                                                  "std::a>std::b std::b>std::c",
		"PAR1\tF2R\n":                                                                     "PAR1>F2R",
		"user_id,friend_id\n1,2\n2,1\n":                                                   "1>2 2>1",
		"employee_id,manager_id\n1,2\n2,3\n":                                              "1>2 2>3",
		"caller_id,callee_id\n1,2\n2,3\n":                                                 "1>2 2>3",
		"paper_id,cited_paper_id\n1,2\n2,3\n":                                             "1>2 2>3",
		"FromNodeId,ToNodeId\n1,2\n2,3\n":                                                 "1>2 2>3",
		"ann hat view\nann cap view\nbob bag buy\n":                                       "ann>hat ann>cap bob>bag",
		"ann hat view web\nann cap view app\nbob bag buy web\n":                           "ann>hat ann>cap bob>bag",
		"u1,i1,e51\nu2,i1,e52\nu2,i2,e53\n":                                               "u1>i1 u2>i1 u2>i2",
		`[{"src":"a","dst":"b","ts":"01/04/2026","weight":"1,577.55"},{"src":"b","dst":"c","ts":"27/03/2026","weight":2}]`: "b>c*2@1774569600000 a>b*1577.55@1775001600000",
		"1 2 5 100\n2 3 1 200\n3 1 2 300\n": "1>2 2>3 3>1",
		"1,2,5\n2,3,\n3,1,2\n":              "1>2 2>3 3>1",
		"src,dst,date\na,b,01/02/2026\n":    "a>b",

		"src,dst,weight\na,b,\"1,234\"\nb,c,\"1,577.55\"\n":                      "a>b*1234 b>c*1577.55",
		"src;dst;weight\na;b;1.234\nb;c;1.577,55\nc;d;2 000,5\n":                 "a>b*1234 b>c*1577.55 c>d*2000.5",
		"src;dst;weight\na;b;1.234\nb;c;1'000\n":                                 "a>b*1.234 b>c*1000",
		`[{"src":"a","dst":"b"},` + "\n" + ` {"src":"b",` + "\n" + `"dst":"c"}]`: "a>b b>c",
		"{\n  \"from\": 1,\n  \"to\": 2\n}\n{\n  \"from\": 2,\n  \"to\": 3\n}\n": "1>2 2>3",
	} {
		if got := outcome(t, content, "", Options{}); got != want {
			t.Errorf("%q gave %s; want %s", content, got, want)
		}
	}
}

func TestDatesInOtherSpellings(t *testing.T) {
	const day, afternoon = 1774569600000, 1774569600000 + (14*60+5)*60_000
	for text, want := range map[string]int64{
		"27.03.2026": day, "27/03/2026": day, "3/27/2026": day, "27-03-2026": day, "27 Mar 2026": day, "27-MAR-26": day, "March 27, 2026": day,
		"27.03.26": day, "3/27/26": day, "2026/3/27": day, "2026.03.27": day, "20260327": day, "01.04.2026": day + 5*86_400_000,
		"27.03.2026 14:05": afternoon, "3/27/2026 2:05:00 PM": afternoon, "Fri, 27 Mar 2026 14:05:00 GMT": afternoon,
		"27/03/2026 15:05:00.000 +01:00": afternoon, "20260327140500": afternoon,
		"1,774,569,600": day, "1.774.569.600": day, "1 774 569 600": day, "1774569600,5": day + 500,
	} {
		for _, name := range []string{"ts", "Date"} {
			if got := outcome(t, "src\tdst\t"+name+"\na\tb\t"+text+"\n", "", Options{}); got != fmt.Sprint("a>b@", want) {
				t.Errorf("%s %s gave %s", name, text, got)
			}
		}
	}
}

func TestDoubtfulDatesAreLeftOutOnlyWhereNothingUsesThem(t *testing.T) {
	for column, cause := range map[string]string{"01/02/2026": "--day-first", "27/03/26": "four digits", "2026-03-27\na,b,2026-03-28\na,b,soon": "line 4"} {
		content := "src,dst,date\na,b," + column
		if got := outcome(t, content, "", Options{}); !strings.HasPrefix(got, "a>b") || strings.Contains(got, "@") {
			t.Errorf("%q gave %s", column, got)
		}
		if got := outcome(t, content, "", Options{UsesTimes: true}); !strings.Contains(got, cause) {
			t.Errorf("%q, where times count, gave %s; want an error with %q", column, got, cause)
		}
	}
	if got := outcome(t, "src,dst,time\na,b,36.5\n", "", Options{UsesTimes: true}); got != "a>b" {
		t.Errorf("a duration gave %s", got)
	}
}

func TestALateValueSettlesItsColumn(t *testing.T) {
	content := "src;dst;ts;weight\n" + strings.Repeat("a;b;01/04/2026;1,125\n", 15_000) + "a;b;13/04/2026;2,5\n"
	events, _, err := readAll(t.Context(), strings.NewReader(content), settings(""), Options{})
	if want := (event.Event{Src: "a", Dst: "b", Weight: 1.125, Time: 1775001600000}); err != nil || len(events) != 15_001 || events[0] != want {
		t.Errorf("%d events, %v", len(events), err)
	}
}

func TestALongJSONArrayIsStreamed(t *testing.T) {
	const object = `{"src":"a","dst":"b","note":"` + "........................................" + `"}`
	count := 2 * MaxLineBytes / len(object)
	events, _, err := readAll(t.Context(), strings.NewReader("["+strings.Repeat(object+",", count)+object+"]"), settings(""), Options{})
	if err != nil || len(events) != count+1 {
		t.Errorf("%d events, %v", len(events), err)
	}
	if _, _, err := readAll(t.Context(), io.MultiReader(strings.NewReader(`[{"src":"`), endless("a")), settings(""), Options{}); !errors.Is(err, errLongLine) {
		t.Errorf("an endless object gave %v", err)
	}
}

// parquetPath names a file that pyarrow wrote.
func parquetPath(name string) string {
	return filepath.Join("..", "parquetfile", "testdata", name+".parquet")
}

func TestParquet(t *testing.T) {
	content := func(name string) string { return string(must(os.ReadFile(parquetPath(name)))) }
	var want []string
	for i := range 600 {
		want = append(want, fmt.Sprintf("%d>n%d%s@%d", i%50, i%7, []string{"*2.5", ""}[i%2], 1774612800250+int64(i/100)*1000))
	}
	r := must(Open(t.Context(), parquetPath("edges-zstd"), SettingsOf(settings("")), Options{}))
	defer r.Close()
	var events []event.Event
	must(0, r.Each(func(batch []event.Event) error {
		events = append(events, batch...)
		return nil
	}))
	for _, got := range []string{brief(events, true), outcome(t, content("edges-snappy"), "", Options{}), outcome(t, gzipped(content("edges-none")), "", Options{})} {
		if got != strings.Join(want, " ") {
			t.Errorf("got %.200s", got)
		}
	}
	for _, c := range []struct {
		name string
		opts Options
		want string
	}{
		{"two-kinds", Options{}, `row 2: "user_id" and "item_id" are two kinds`},
		{"null-end", Options{}, "row 2: an end is empty"},
		{"empty", Options{}, "holds no edges"},
		{"types", Options{}, "pass --src and --dst"},
		{"types", Options{Src: "whole", Dst: "rounded"}, "row 1: an id is stored as a float"},
		{"types", Options{Src: "struct.id", Dst: "18"}, "5>1@-86400000 5>2@"},
		{"types", Options{Src: "1", Dst: "19"}, "no column 19"},
		{"nodes", Options{Src: "id", Dst: "label"}, "7>a@1774612800250 8>b@1774656000000"},
	} {
		if got := outcome(t, content(c.name), "", c.opts); !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s; want %s", c.name, got, c.want)
		}
	}
	if labels, err := ReadLabels(t.Context(), parquetPath("nodes")); err != nil || fmt.Sprint(labels) != "map[7:[a] 8:[b]]" {
		t.Errorf("got %v, %v", labels, err)
	}
	if ids, err := ReadIDs(t.Context(), parquetPath("nodes")); err != nil || fmt.Sprint(ids) != "[7 8]" {
		t.Errorf("got %v, %v", ids, err)
	}
}
