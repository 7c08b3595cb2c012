package edgefile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
)

func TestFilesOfNodes(t *testing.T) {
	for content, want := range map[string]string{
		"id,zip,price,ok,tags,note\na,02134,1.5,True,\"['x', 'y']\",NA\nb,10001,,false,[],\n": `a 0 {"note":"NA","ok":true,"price":1.5,"tags":["x","y"],"zip":"02134"} b 0 {"ok":false,"tags":[],"zip":"10001"}`,
		"id\tts\tv\na\t1700000002\t2\na\t1700000001\t1\n":                                     `a 1700000001000 {"v":1} a 1700000002000 {"v":2}`,
		`{"name":"Hat","id":7,"e":[0.5,1]}` + "\n" + `{"id":"b","ts":"2024-01-01"}`:           `7 0 {"e":[0.5,1],"name":"Hat"} b 1704067200000 {}`,
		`{"op":"set_node","node":"a","attributes":{"k":"v"}}`:                                 `a 0 {"k":"v"}`,
		`{"id":"a"}` + "\n" + `{"id":"b","x":{}}`:                                             `line 2: attribute "x"`,
		"id,time\na,30 min\n":             `a 0 {"time":"30 min"}`,
		`{"op":"delete_node","node":"a"}`: "belongs in the file of edges",
		"sku,v\na,1\n":                    "needs a header with a column id",
	} {
		path := filepath.Join(t.TempDir(), "nodes")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		var got []string
		r, err := edgefile.Open(t.Context(), "", edgefile.SettingsOf(config.Default()), edgefile.Options{Nodes: path})
		if err != nil {
			t.Fatal(err)
		}
		err = r.Each(func(events []event.Event) error {
			for _, e := range events {
				got = append(got, fmt.Sprintf("%s %d %s", e.Src, e.Time, e.Attributes().AppendJSON(nil)))
			}
			return nil
		})
		if text := fmt.Sprint(got, err); !strings.Contains(text, want) {
			t.Errorf("%q: got %s, want %s", content, text, want)
		}
		r.Close()
	}
}
