package edgefile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

func TestFilesOfNodes(t *testing.T) {
	type product struct {
		ID     int64
		Since  time.Time `parquet:"ts,timestamp(millisecond)"`
		Zip    string
		Price  *float64
		Sold   bool
		Tags   []string  `parquet:"Tags,list"`
		Vector []float32 `parquet:"Vector,list"`
		Maker  struct{ Land string }
	}
	hat := product{7, time.UnixMilli(2000), "10001", new(1.5), true, []string{"x", `"y"`}, []float32{0.5, 1}, struct{ Land string }{"NULL"}}
	for content, want := range map[string]string{
		"id,zip,price,ok,tags,note\na,02134,1.5,True,\"['x', 'y']\",NA\nb,10001,,false,[],\n": `a 0 {"note":"NA","ok":true,"price":1.5,"tags":["x","y"],"zip":"02134"} b 0 {"ok":false,"tags":[],"zip":"10001"}`,
		"id\tts\tv\na\t1700000002\t2\na\t1700000001\t1\n":                                     `a 1700000001000 {"v":1} a 1700000002000 {"v":2}`,
		`{"name":"Hat","id":7,"e":[0.5,1]}` + "\n" + `{"id":"b","ts":"2024-01-01"}`:           `7 0 {"e":[0.5,1],"name":"Hat"} b 1704067200000 {}`,
		`{"op":"set_node","node":"a","attributes":{"k":"v"}}`:                                 `a 0 {"k":"v"}`,
		`{"id":"a"}` + "\n" + `{"id":"b","x":{}}`:                                             `line 2: attribute "x"`,
		parquetOf(hat, product{ID: 8, Since: time.UnixMilli(1000)}): `8 1000 {"Sold":false,"Tags":[],"Vector":[]} ` +
			`7 2000 {"Maker.Land":"NULL","Price":1.5,"Sold":true,"Tags":["x","\"y\""],"Vector":[0.5,1],"Zip":"10001"}`,
		parquetOf(struct{ Sku, V string }{"a", "b"}): "needs a header with a column id",
		`{"id":"a"}` + "\n" + `{"name":"Hat"}`:       `line 2: the object lacks the member "id"`,
		"id,time\na,30 min\n":                        `a 0 {"time":"30 min"}`,
		`{"op":"delete_node","node":"a"}`:            "belongs in the file of edges",
		"sku,v\na,1\n":                               "needs a header with a column id",
	} {
		path := filepath.Join(t.TempDir(), "nodes")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		var got []string
		r, err := Open(t.Context(), "", SettingsOf(config.Default()), Options{Nodes: path})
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
