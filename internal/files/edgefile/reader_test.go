package edgefile

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// settings takes NAME=value pairs with spaces between them.
func settings(pairs string) *config.Config {
	environ := map[string]string{}
	for _, pair := range strings.Fields(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		environ[config.Prefix+name] = value
	}
	return must(config.Load(environ))
}

func readAll(ctx context.Context, content io.Reader, cfg *config.Config, opts Options) (events []event.Event, r *Reader, err error) {
	opts.Stdin = content
	if r, err = Open(ctx, "-", SettingsOf(cfg), opts); err != nil {
		return nil, nil, err
	}
	defer r.Close()
	err = r.Each(func(batch []event.Event) error {
		events = append(events, batch...)
		return nil
	})
	return events, r, err
}

// brief writes events as "a>b a>c*2@1000 -a>b", after "~" if they are undirected.
func brief(events []event.Event, directed bool) string {
	var words []string
	if !directed {
		words = append(words, "~")
	}
	for _, e := range events {
		word := e.Src + ">" + e.Dst
		if e.Op == event.Delete {
			word = "-" + word
		} else if e.Weight != 1 {
			word += fmt.Sprint("*", e.Weight)
		}
		if e.Time != 0 {
			word += fmt.Sprint("@", e.Time)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}

func utf16(order unicode.Endianness, text string) string {
	return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
}

func TestOneGraphInEveryForm(t *testing.T) {
	edges := [][2]string{{"007", "1e3"}, {"1e3", "NA"}, {"NA", "12345678901234567890"}, {"北京", "007"}, {"Zoë", "NA"}, {"7", "Zoë"}}
	table := func(top, row string) string {
		for i, e := range edges {
			top += strings.NewReplacer("$a", e[0], "$b", e[1], "$i", fmt.Sprint(i)).Replace(row)
		}
		return top
	}
	excel := table("Who follows whom;;\r\n;;\r\n\"From\";\"To\";\"Note\"\r\n", "\"$a\";$b;\"x; \"\"y\"\"\r\nz\"\r\n;;\r\n")
	for name, content := range map[string]string{
		"plain":             table("", "$a $b\n"),
		"no last line end":  strings.TrimSpace(table("\n\n", "  $a \t $b  \n \n")),
		"old Mac":           table("src,dst\r", "$a,$b\r"),
		"SNAP":              table("# Directed graph (each unordered pair of nodes is saved once): x.txt\n# FromNodeId\tToNodeId\n", "$a\t$b\n"),
		"SNAP with times":   table("", "$a $b 108204096$i\n"),
		"KONECT":            table("% asym unweighted\n% 6 6 6\n", "$a $b\t3 $i\n"),
		"Matrix Market":     table("%%MatrixMarket matrix coordinate pattern general\n6 6 6\n", "$a $b\n"),
		"networkx":          table("", "$a $b {}\n"),
		"networkx, details": table("", "$a $b {'colour': 'red', 'n': $i}\n"),
		"remarks":           table("#made by a script today\n", "$a $b # row $i\n# between\n"),
		"bare CSV":          table("", "$a,$b,-$i,1289241911.5\n"),
		"Gephi":             table("Source,Target,Type,Id,Label,timeset,Weight\n", "$a,$b,Directed,$i,,,1.0\n"),
		"pandas":            table(",source,target\n", "$i,$a,$b\n"),
		"pandas, no names":  table(",0,1\n", "$i,$a,$b\n"),
		"pandas, own names": table(",fan,idol\n", "$i,$a,$b\n"),
		"R":                 table("\"from\" \"to\"\n", "\"$a\" \"$b\"\n"),
		"reversed":          table(" ID_2 \tid_1\n", "$b\t $a\n"),
		"commented header":  table("# target,source\n", "$b,$a\n"),
		"padded quotes":     table("", "\"$a\"  , \"$b\" \n"),
		"pipes":             table("Follower ID|followee_id\n", "$a | $b\n"),
		"joined files":      table("\uFEFFsrc,dst\n", "$a,$b\n\uFEFFsrc,dst\n"),
		"Excel":             "\uFEFF" + excel,
		"Excel, sep line":   table("sep=;\nsrc;dst;\n", "$a;$b;\n"),
		"UTF-16":            utf16(unicode.LittleEndian, table("Source\tTarget\r\n", "$a\t$b\r\n")),
		"gzipped UTF-16":    gzipped(utf16(unicode.BigEndian, excel)),
		"JSON Lines":        table("", `{"dst":"$b","src":"$a"}`+"\r\n\n"),
		"JSON, other names": table("", `{"Source":"$a","Target":"$b","n":$i}`+"\n"),
		"Debezium dump":     table("", `{"op":"c","before":null,"after":{"src":"$a","dst":"$b"}}`+"\n"),
	} {
		events, r, err := readAll(t.Context(), strings.NewReader(content), config.Default(), Options{})
		if want := strings.TrimSpace(table("", "$a>$b ")); err != nil || brief(events, r.Directed()) != want {
			t.Errorf("%s: got %s, %v", name, brief(events, true), err)
		}
	}
}

func TestDetails(t *testing.T) {
	for _, c := range []struct {
		content, settings string
		opts              Options
		want              string
	}{
		{content: "", opts: Options{AllowEmpty: true}},
		{content: "src,dst\n", opts: Options{AllowEmpty: true}},
		{content: "a b", want: "a>b"},
		{content: "u v\n", opts: Options{NoHeader: true}, want: "u>v"},
		{content: "n1 n2\nn2 n3\n", want: "n1>n2 n2>n3"},
		{content: "user1 user3\nuser7 user9\n", want: "user1>user3 user7>user9"},
		{content: "user_id,movie_id\n1,2\n3,4\n", want: "1>2 3>4"},
		{content: "TS,Weight,OP,Dst,Src\n2026-03-01,2.5,insert,b,a\n,,Delete,b,a\n", want: "a>b*2.5@1772323200000 -a>b"},
		{content: "from,to,date,time_spent\na,b,1772323200,5\n", want: "a>b@1772323200000"},
		{content: "from,to,time\na,b,5\n", want: "a>b"},
		{content: "from,to,source\na,b,web\n", want: "a>b"},
		{content: "src;dst;weight\na;b;1,5\nb;c;1,125\n", want: "a>b*1.5 b>c*1.125"},
		{content: "src;dst;weight\na;b;1,125\n", opts: Options{DecimalComma: true}, want: "a>b*1.125"},
		{content: "a b 0,5\nb c 0,25\n", want: "a>b b>c"},
		{content: "a b {'weight': 2.5, 'x': 1}\nb c {}\nc d {'weight': np.int64(3)}\n", want: "a>b*2.5 b>c c>d*3"},
		{content: "a b\nb c 5\n", want: "a>b b>c"},
		{content: "New York,Los Angeles\nLos Angeles,\" Reno, NV\"\n", want: "New York>Los Angeles Los Angeles> Reno, NV"},
		{content: "src,dst\n#go,5\" disk\n# a remark\n", want: "#go>5\" disk"},
		{content: "#go #rust\n", opts: Options{Comments: "none"}, want: "#go>#rust"},
		{content: "1 2\n#2 3\n", opts: Options{Comments: "#"}, want: "1>2"},
		{content: "#Undirected graph\n#edges.py\n1 2\n", want: "~ 1>2"},
		{content: "Edges, as of May\nsource,target\n1,2\n", want: "1>2"},
		{content: "0 1 5\n1 2 7\n2 0 9\n", want: "0>1 1>2 2>0"},
		{content: "1 2 1\n2 5 1\n3 1 1\n", want: "1>2 2>5 3>1"},
		{content: "1 2 3\n2 5 4\n3 1 1\n", opts: Options{Weight: "3"}, want: "1>2*3 2>5*4 3>1"},
		{content: "{A1} {B2}\n", want: "{A1}>{B2}"},
		{content: "1 2 0.5\n2 3 1\n3 4 2\n", want: "1>2 2>3 3>4"},
		{content: "0,a,b,2,1000\n", opts: Options{Src: "2", Dst: "3", Weight: "4", Time: "5"}, want: "a>b*2@1000000"},
		{content: "Report\nwho,whom,sum,weight\na,b,2,-1\n", opts: Options{Src: "Whom", Dst: "who", Weight: "sum"}, want: "b>a*2"},
		{content: "src,dst,weight\na,b,-1\n", opts: Options{Weight: "none"}, want: "a>b"},
		{content: "title\nfan:idol\na:b\n", opts: Options{Skip: 1, Header: true, Separator: ":"}, want: "a>b"},
		{content: "node1 node2\nnode2 node3\n", opts: Options{Header: true}, want: "node2>node3"},
		{content: "Made,today\n\nsrc,dst\na,b\n", want: "a>b"},
		{content: "1 2\n#to be checked\n2 3\n", want: "1>2 2>3"},
		{content: "r2d2 leia\nhan luke\nluke c3po\nhan c3po\nluke han\nc3po han\n", want: "r2d2>leia han>luke luke>c3po han>c3po luke>han c3po>han"},
		{content: "idol,fan\na,b\n", opts: Options{Src: "fan"}, want: "b>a"},
		{content: "# Undirected graph: x\n1 2\n", want: "~ 1>2"},
		{content: "# Undirected graph: x\n1 2\n", settings: "DIRECTED=true", want: "1>2"},
		{content: "# This is an undirected graph.\n1 2\n", want: "~ 1>2"},
		{content: "# directed: false\n1 2\n", want: "~ 1>2"},
		{content: "# Undirected: no\n1 2\n", want: "1>2"},
		{content: "# Directed, made from an undirected graph\n1 2\n", want: "1>2"},
		{content: "(a) (b)\n[x],[y] z\n", opts: Options{Separator: "space"}, want: "(a)>(b) [x],[y]>z"},
		{content: "src;dst\n\"a\"\" ;b\" ;c\n", want: "a\" ;b>c"},
		{content: "\"a b\"\t\"c\"\n\"c\"  \"#d\" # e\n", opts: Options{Separator: "space"}, want: "a b>c c>#d"},
		{content: "a -> b\n", opts: Options{Src: "1", Dst: "3"}, want: "a>b"},
		{content: "% sym unweighted\n1 2\n", want: "~ 1>2"},
		{content: "% bip unweighted\n1 1\n", settings: "SRC_PREFIX=u DST_PREFIX=i", want: "~ u1>i1"},
		{content: "% asym dynamic\n1 2 +1\n1 2 -1\n", settings: "INSERT_WORDS=1,+1 DELETE_WORDS=-1", opts: Options{Op: "3"}, want: "1>2 -1>2"},
		{content: "Source,Target,Type\na,b,Undirected\n", want: "~ a>b"},
		{content: "x,fan,idol,gone\n1,a,b,f\n2,a,b,t\n", settings: "SRC_FIELD=fan DST_FIELD=idol DELETED_FIELD=gone", want: "a>b -a>b"},
		{content: `{"a":{"id":1},"b":1,"n":2}`, settings: "SRC_FIELD=a.id DST_FIELD=b DST_PREFIX=i", opts: Options{Weight: "n"}, want: "1>i1*2"},
	} {
		events, r, err := readAll(t.Context(), strings.NewReader(c.content), settings(c.settings), c.opts)
		if err != nil || brief(events, r.Directed()) != c.want {
			t.Errorf("%q gave %q, %v; want %q", c.content, brief(events, true), err, c.want)
		}
	}
}

func TestAmbiguousAndMalformedFilesNameTheCause(t *testing.T) {
	ring := "ann,bob\nbob,cy\ncy,dee\ndee,eve\neve,flo\nflo,ann\n"
	for content, cause := range map[string]string{
		"fan,idol\n1,2\n2,3\n":                             "line 1: \"fan\", \"idol\" may be a header",
		"fan,idol\n" + ring:                                "--no-header",
		"fan idol\nu1 u2\nu2 u3\nu3 u4\n":                  "--header",
		"person,knows\nann,bob\n":                          "--header",
		"fan,idol,n\nann,bob,1\n":                          "--header",
		"0,1\nann,bob\n":                                   "--header",
		"My edge list\n1 2\n2 3\n":                         "--skip 1",
		"Edges\nann,bob\nbob,cy\n":                         "--skip 1",
		"node1 node2\nnode2 node3\n":                       "--no-header",
		"ann,bob\nfrom,to\nbob,cy\n":                       "--skip 1",
		"0,ann,bob\n1,bob,cy\n2,cy,ann\n":                  "index",
		"1082040961 1 2\n1082040962 5 3\n":                 "Unix times",
		"src,dst\n1,2.0\n2,3.0\n":                          "12.0",
		"1E+00\t2\n2E+00\t1\n":                             "export the ids as integers",
		"src;dst\n1;2\n1,23457E+17;3\n":                    "spreadsheet",
		strings.Repeat("1,2\n", 2000) + "3,1e+05\n":        "line 2001: \"3\", \"1e+05\" has an id like",
		strings.Repeat("1,2\n", 2000) + "1.2E+17,3\n":      "line 2001",
		"#go #rust 1 2\n":                                  "--comments",
		"Edges from A to B\n\n1 2\n2 3\n":                  "--skip 1",
		"#my graph\n1 2\n":                                 "--comments",
		"Export 2\n" + strings.Repeat("1 2\n", 6):          "--skip 1",
		"Friends, May 2024\n" + ring:                       "--skip 1",
		"(1, 2)\n(2, 3)\n":                                 "brackets",
		"[1,2],\n[2,3]\n":                                  "brackets",
		"{'src': 1, 'dst': 2}\n{'src': 2, 'dst': 3}\n":     "brackets",
		"a -> b\nb -> c\n":                                 "arrows",
		"0.5 a b\n":                                        "weights",
		"who,whom,from,to\na,b,2026-01-01,2026-02-01\n":    "holds times",
		"source_id,target_id,source_name,target_name\n":    "--src and --dst",
		"src,dst,weight,Weight ,weight\na,b,1,2,3\n":       "--weight",
		"#go #rust\n#rust #zig\n":                          "--comments",
		"% bip unweighted\n1 1\n":                          "SRC_PREFIX",
		"Source,Target,Type\na,b,Directed\nb,c,Undirected": "line 3: this edge is \"Undirected\"",
		"1 2\n2 3\n4\n":                                    "line 3: an edge needs two ends",
		"1,2\n2,3\n4;5\n":                                  "line 3: an edge needs two ends with commas",
		"src,dst\na,\"b\nb\"\n,c\n":                        "line 4: an end is empty",
		"src,dst\nSmith, J,Doe\n":                          "line 2: the row has 3 fields",
		"Reno Boston\nBoston Reno\nNew York Reno\n":        "quote",
		"Reno Boston\nReno Ely\nNew York Reno\n":           "line 3: the row has 3 fields",
		"1 2 3\n2 4 5 6 7\n":                               "--adjacency",
		"1 2 3\n1 4 5 6 7\n":                               "line 2: the row has 5 fields",
		"New York Reno {}\n":                               "an id holds a space",
		"src,dst\na,\"b\nc,d\n":                            "line 2: a quote is opened and never closed",
		"src,dst\n1,2\n2,3\n3,4\nTotal,9\n":                "line 5: \"Total\", \"9\" looks like a row of totals",
		"src,dst\nid,id\n" + strings.Repeat("1,2\n", 12):   "second header",
		"src,dst,weight\na,b,-1\n":                         "line 2: the weight is -1",
		"src;dst;weight\na;b;1,234\n":                      "--decimal-comma",
		"src,dst,ts\na,b,01/02/2026\n":                     "--time none",
		"src,dst,action\na,b,unfollow\n":                   "DELETE_WORDS",
		"a b\nZo\xeb c\n":                                  "line 2: the id \"Zo\\xeb\" is not valid UTF-8",
		"a " + strings.Repeat("x", event.MaxIDBytes+1):     "limit",
		"a\x00 \x00b\x00\n\x00":                            "NUL bytes",
		"{\"src\":1,\"dst\":2}\n{\"src\":1}\n":             "line 2: field \"dst\"",
		"{\"fan\":1,\"idol\":2}\n":                         "SRC_FIELD",
		gzipped(strings.Repeat("1 2\n", 999))[:40]:         "cut short",
	} {
		events, _, err := readAll(t.Context(), strings.NewReader(content), config.Default(), Options{})
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.HasPrefix(err.Error(), "standard input") {
			t.Errorf("%.60q gave %q, %v; want an error with %q", content, brief(events, true), err, cause)
		}
	}
}

func TestAFarFutureTimeIsRefusedWhereEdgesExpire(t *testing.T) {
	_, _, err := readAll(t.Context(), strings.NewReader("src,dst,ts\na,b,2020-01-01\nb,c,2920-01-01\n"), settings("EDGE_TTL=1h"), Options{})
	if err == nil || !strings.Contains(err.Error(), "line 3: the time 2920") {
		t.Errorf("got %v", err)
	}
}

func TestAnOpMayBeRequired(t *testing.T) {
	_, _, err := readAll(t.Context(), strings.NewReader("5 2 insert\n2 3\n"), config.Default(), Options{Op: "3", NeedOp: true})
	if err == nil || !strings.Contains(err.Error(), "line 2: column 3 is empty") {
		t.Errorf("got %v", err)
	}
}

func TestRowsAcrossChunks(t *testing.T) {
	var content strings.Builder
	var want []event.Event
	for i := range 25_000 {
		fmt.Fprintf(&content, "%d,\"é\r\n%d\"\r\n", i, i%7)
		want = append(want, event.Event{Src: fmt.Sprint(i), Dst: fmt.Sprint("é\n", i%7), Weight: 1})
	}
	for pad := range 12 { // so that a chunk ends at each byte of a row
		file := "src,dst" + strings.Repeat(" ", pad) + "\r\n" + content.String() + "lone\r\n"
		events, _, err := readAll(t.Context(), strings.NewReader(file), config.Default(), Options{})
		if err == nil || !strings.Contains(err.Error(), "line 50002:") || len(events) < 24_000 || !slices.Equal(events, want[:len(events)]) {
			t.Fatalf("%d events, and %v", len(events), err)
		}
	}
}

func TestWhatEncodingCSVWritesIsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 180))
	id := func() string {
		text := "x"
		for range random.IntN(6) {
			text += []string{`"`, ",", ";", "\t", " ", "\n", `\`, "é"}[random.IntN(8)]
		}
		return []string{"", " ", `"`}[random.IntN(3)] + text + []string{"y", `"`}[random.IntN(2)]
	}
	for _, sep := range ",;\t " {
		var file bytes.Buffer
		var want []event.Event
		w := csv.NewWriter(&file)
		w.Comma = sep
		for len(want) < 2000 {
			if e := (event.Event{Src: id(), Dst: id(), Weight: 1}); sep != ' ' || !strings.Contains(e.Src+e.Dst, "\t") { // a tab is a blank too
				want = append(want, e)
				must(0, w.Write([]string{e.Src, e.Dst}))
			}
		}
		w.Flush()
		got, _, err := readAll(t.Context(), &file, config.Default(), Options{Separator: string(sep), NoHeader: true, Src: "1", Dst: "2"})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with %q: %d events, %v", sep, len(got), err)
		}
	}
}

// A space at the end of each line keeps a file off the short cut for pairs of numbers.
func TestTheShortCutForNumbersChangesNothing(t *testing.T) {
	for _, sep := range []string{" ", "\t", ","} {
		var top strings.Builder
		for i := range 1500 { // more than the sample, and than a chunk
			fmt.Fprintf(&top, "%0180d%s%d\n", i, sep, i%977)
		}
		for _, odd := range []string{"", "# note", "7_x", "x_7", "7_8_9", "7__8", "7_", "_7", "7", "-7_8", `"7"_8`, "7_" + strings.Repeat("8", event.MaxIDBytes+1)} {
			content := top.String() + strings.ReplaceAll(odd+"\n5_6\n", "_", sep)
			if got, want := outcome(t, content, "", Options{}), outcome(t, strings.ReplaceAll(content, "\n", " \n"), "", Options{}); got != want {
				t.Errorf("%.20q gave ...%s, want ...%s", odd, got[max(0, len(got)-100):], want[max(0, len(want)-100):])
			}
		}
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)[:len(p)/len(e)*len(e)]), nil
}

func TestEndlessLinesAreRefusedInLittleMemory(t *testing.T) {
	bomb := strings.Repeat(gzipped(strings.Repeat("a", 1<<20)), 2000) // gzip members may be joined
	for name, content := range map[string]io.Reader{
		"first line":  endless("a"),
		"later line":  io.MultiReader(strings.NewReader("1 2\n"), endless("3 ")),
		"open quote":  io.MultiReader(strings.NewReader("src,dst\na,\"b\n"), endless("c,d\n")),
		"many quotes": io.MultiReader(strings.NewReader("src,dst\na,\""), endless(strings.Repeat("b", 99)+"\n\",\"")),
		"gzip":        strings.NewReader(bomb),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := readAll(t.Context(), content, config.Default(), Options{})
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errLongLine) && !errors.Is(err, errOpenQuote) || used > 64<<20 {
			t.Errorf("%s: %v, after %d MB", name, err, used>>20)
		}
	}
}

func TestReadingStopsWhenToldTo(t *testing.T) {
	r := must(Open(t.Context(), "-", SettingsOf(config.Default()), Options{Stdin: endless("1 2\n")}))
	enough := errors.New("enough")
	if err := r.Each(func([]event.Event) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
	silent, typist := io.Pipe()
	defer typist.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := readAll(ctx, silent, config.Default(), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"1 2\n2 3 {'weight': 2}\n", "Title\n\n\"Source\";Target;Weight;ts;op\r\na;\"b\nc\";1,5;2026-03-01;delete\n", "% sym\n# from to\n1\t2\n",
		`{"src":1,"dst":2}`, `{"treeline_export":1}` + "\n" + `{"src":"a","dst":"b","weight":1}`, ",0,1\n0,a,b\n",
		`[{"src":1,"dst":2}]`, "1: 2,3\n2: [4]\n", ":START_ID(a),:END_ID,ts,weight:int\n1,2,27 Mar 2026 2:05 PM,\"1,577.5\"\n", "%%MatrixMarket matrix coordinate real\n1 2 1\n1 2 3\n",
	} {
		f.Add(seed, false)
	}
	cfg := config.Default()
	f.Fuzz(func(t *testing.T, content string, adjacency bool) {
		events, _, _ := readAll(t.Context(), strings.NewReader(content), cfg, Options{Adjacency: adjacency})
		for _, e := range events {
			if event.CheckID(e.Src) != nil || e.Op == event.Insert && errors.Join(event.CheckID(e.Dst), event.CheckWeight(e.Weight)) != nil {
				t.Fatalf("invalid event %v", e)
			}
		}
	})
}
