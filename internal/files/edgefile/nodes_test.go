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
		parquetOf(struct{ Sku, V string }{"a", "b"}):                "needs a header with a column id",
		`{"id":"a"}` + "\n" + `{"name":"Hat"}`:                      `line 2: the object lacks the member "id"`,
		"id;price;n\na;1.577,5;NA\nb;2,5;3\n":                       `a 0 {"price":1577.5} b 0 {"n":3,"price":2.5}`,
		"id,price,genres\na,\"1,577.5\",\"1,2\"\nb,n/a,\"1,2,3\"\n": `a 0 {"genres":"1,2","price":1577.5} b 0 {"genres":"1,2,3"}`,
		"id;price\na;1,234\n":                                       "--decimal-comma",
		"id,n\n1,2\n2,3\nTotal,5\n":                                 "line 4: \"Total\", \"5\" looks like a row of totals",
		"id,n,k\na,2,x\nb,-3.5,y\nTotal,-1.5,\n":                    "line 4: \"Total\", \"-1.5\" looks like a row of totals",
		"id;n\na;1.000,5\nb;2,5\nGrand Total;1.003\n":               "looks like a row of totals",
		"id,k\na,x\nb,y\nTotal,\n":                                  "looks like a row of totals",
		"id,n,k\nShell,2,oil\nEni,3,oil\nTotal,5,oil\n":             `Total 0 {"k":"oil","n":5}`,
		"id\nShell\nEni\n":                                          "and a column for each attribute",
		"id,ts\nShell,\nEni,\nTotal,\n":                             `Total 0`,
		"id,n\nsum,7\ntotal,8\nwhole,2\n":                           `total 0 {"n":8}`,
		"```csv\nid,n\na,2\n```\n":                                  `[a 0 {"n":2}] <nil>`,
		"id,n\n99999,2\n1e+05,3\n":                                  "line 3: \"1e+05\", \"3\" has an id like",
		"id,time\na,30 min\n":                                       `a 0 {"time":"30 min"}`,
		`{"op":"delete_node","node":"a"}`:                           "belongs in the file of edges",
		"sku,v\na,1\n":                                              "needs a header with a column id",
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

func TestNodesThatNoEdgeHasAreReported(t *testing.T) {
	for nodes, warns := range map[string]bool{"id,v\n1.0,x\n2.0,y\n": true, "id,v\n9,x\n2,y\n": false} {
		_, r, err := readAll(t.Context(), strings.NewReader("1 2\n"), config.Default(), Options{Nodes: fileWith(t, nodes)})
		if err != nil || strings.Contains(fmt.Sprint(r.Summary().Warnings), `such as "2.0"`) != warns {
			t.Errorf("%q gave %v, %v", nodes, r.Summary().Warnings, err)
		}
	}
}
