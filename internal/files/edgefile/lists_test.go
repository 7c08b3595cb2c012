package edgefile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "list")
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestReadIDs(t *testing.T) {
	want := []string{"007", "New York", "#go", "Smith, J"}
	for _, content := range []string{
		"007\nNew York\n#go\nSmith, J\n007",
		"\uFEFF# tracked\r\n 007 \r\n\r\nNew York\r\n\"#go\"\r\n\"Smith, J\"\r\n",
		"Node ID\n007\nNew York\n#go\nSmith, J\n",
		"Our accounts\n\nid\n007\nNew York\n#go\nSmith, J\n",
		"id;\n007;\nNew York;\n#go;\nSmith, J;\n;\n",
		"sep=;\nid;n\n007;1\nNew York;2\n#go;3\nSmith, J;4\n",
		",0\n0,007\n1,New York\n2,#go\n3,\"Smith, J\"\n",
		"# tracked\n" + `{"id":"007"}` + "\n\n" + `{"n":1, "Node":"New York"}` + "\n" + `{"id":"#go"}` + "\n" + `{"id":"Smith, J"}`,
		gzipped(utf16(unicode.LittleEndian, "Label\tId\na\t007\nb\tNew York\n\t#go\nd\tSmith, J\n")),
	} {
		if got, err := ReadIDs(t.Context(), fileWith(t, content)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %q, %v", content, got, err)
		}
	}
	for content, cause := range map[string]string{
		"1,2,3\n": "one id a line", "1\ta\n2\tb\n": "tabs", "a\nZo\xeb\n": "line 2", "id,n\n,1\n": "empty", "id,n\na,1,2\n": "3 fields", "1 a\n2 b\n": "spaces",
		`{"id":1.5}`: "integer", `{"who":1}`: `"id"`, `{"id":1}` + "\n" + `{"id":`: "line 2",
	} {
		if got, err := ReadIDs(t.Context(), fileWith(t, content)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %q, %v", content, got, err)
		}
	}
}

func TestATitleMayStandRightAboveAListOfNumbers(t *testing.T) {
	if got, err := ReadIDs(t.Context(), fileWith(t, "Our accounts\nid\n1\n2\n")); err != nil || !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadLabels(t *testing.T) {
	for _, content := range []string{
		"1 a\n2 b c\n",
		"# classes\n2,c\n1,a\n2,b\n2,b\n",
		`{"id":1,"label":"a"}` + "\n" + `{"labels":["b","c"],"node":"2"}`,
		"id label\n1 a\n2 b\n2 c\n",
		"Pages\r\n\r\npage_type;ID\r\na;1\r\nb;2\r\nc;2\r\n",
		",node,name,Class\n0,1,x,a\n1,2,y,b\n2,2,y,c\n",
	} {
		if got, err := ReadLabels(t.Context(), fileWith(t, content)); err != nil || fmt.Sprint(got) != "map[1:[a] 2:[b c]]" {
			t.Errorf("%q gave %v, %v", content, got, err)
		}
	}
	for content, cause := range map[string]string{"1 a\n2\n3 b\n": "line 2: the node \"2\" has no label", "id,x,y\n1,a,b\n": "one column label", "page,kind\n1,a\n": "header"} {
		if got, err := ReadLabels(t.Context(), fileWith(t, content)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, %v", content, got, err)
		}
	}
}

func TestReadRows(t *testing.T) {
	for _, content := range []string{
		"id,ts\n007,1772323200\nann,2026-03-27\n007,1772323200000\n",
		"Training set\r\n\r\nlabel;Timestamp;User ID\r\n1;01/03/2026;007\r\n0;27/03/2026;ann\r\n;;\r\n1;01/03/2026 00:00;007\r\n",
		`[{"ts":"2026-03-01","id":"007"},{"id":"ann","ts":1774569600},{"id":"007","ts":"1772323200"}]`,
		gzipped("id\tts\n007\t20260301\nann\t20260327\n007\t20260301\n"),
	} {
		rows, err := ReadRows(t.Context(), "-", Options{Stdin: strings.NewReader(content)})
		if err != nil {
			t.Fatalf("%q: %v", content, err)
		}
		var got []any
		for _, row := range rows.List {
			got = append(got, row.ID, row.Time)
		}
		if fmt.Sprintln(got...) != "007 1772323200000 ann 1774569600000 007 1772323200000\n" {
			t.Errorf("%q gave %v", content, got)
		}
	}
	for content, cause := range map[string]string{
		"id,age\n1,30\n": "one column ts", "a,5\n": "one column id", "id,ts\n": "no rows", "id,ts\na,\n": `line 2: the node "a" has no ts`,
		"id,ts\na,5\nb,soon\n": "line 3", "id,ts\na,01/02/2026\n": "--day-first", "id,ts\na,46108\n": "--spreadsheet-dates", `{"id":1}`: "no ts",
	} {
		if _, err := ReadRows(t.Context(), fileWith(t, content), Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v", content, err)
		}
	}
}

func FuzzReadRows(f *testing.F) {
	for _, seed := range []string{"id,ts\na,27/03/2026 2:05 PM\n", "t\n\nid;ts\n\"a\nb\";20260301\n", `[{"id":1,"ts":5}]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		rows, err := ReadRows(t.Context(), "-", Options{Stdin: strings.NewReader(content)})
		if err == nil && slices.ContainsFunc(rows.List, func(r Row) bool { return r.ID == "" || r.TimeText == "" }) {
			t.Fatalf("got %v", rows.List)
		}
	})
}
