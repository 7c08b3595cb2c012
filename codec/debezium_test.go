package codec

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/config"
)

func envelope(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"postgresql","table":"follows"},"op":%q}`, before, after, op)
}

func wrap(payload string) string {
	return `{"schema":{"type":"struct","name":"db.public.follows.Value"},"payload":` + payload + `}`
}

// forms are the ways in which a connector may be set to write a change. A delete's tombstone follows.
var forms = map[string]func(op, key, before, after string) (string, string){
	"envelope": func(op, key, before, after string) (string, string) { return key, envelope(op, before, after) },
	"wrapped": func(op, key, before, after string) (string, string) {
		return wrap(key), wrap(envelope(op, before, after))
	},
	"rewritten": func(op, key, before, after string) (string, string) {
		if op == "d" {
			return key, `{"__deleted":"true",` + before[1:]
		}
		return key, `{"__deleted":"false",` + after[1:]
	},
	"flat":         func(_, key, _, after string) (string, string) { return key, after },
	"flat wrapped": func(_, key, _, after string) (string, string) { return wrap(key), wrap(after) },
}

func TestADeleteNeedsNeitherItsOldRowNorItsSource(t *testing.T) {
	f := newReplica(t)
	f.feed(`{"id":1}`, `{"op":"c","before":null,"after":{"id":1,"src":5,"dst":6}}`)
	f.expect(map[string]float64{"5>6": 1})
	f.feed(`{"id":1}`, `{"op":"d","before":null,"after":null}`)
	f.expect(map[string]float64{})
}

func TestCreatesThenDeletesUnderTheDefaultReplicaIdentity(t *testing.T) {
	for name, form := range forms {
		for _, ownID := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/own id ", ownID), func(t *testing.T) {
				f := newReplica(t, "SRC_FIELD=follower", "DST_FIELD=followee")
				row := func(i int) (key, placeholders, whole string) {
					ends := fmt.Sprintf(`"follower":%d,"followee":%d`, i%50, 100+i/50)
					if ownID {
						return fmt.Sprintf(`{"id":%d}`, i), fmt.Sprintf(`{"id":%d,"follower":0,"followee":0}`, i), fmt.Sprintf(`{"id":%d,%s}`, i, ends)
					}
					return "{" + ends + "}", "{" + ends + `,"note":""}`, "{" + ends + `,"note":"x"}`
				}
				for i := range 3000 {
					key, _, whole := row(i)
					f.feed(form([]string{"r", "c"}[i/1500], key, "null", whole))
				}
				for i := range 100 {
					key, placeholders, _ := row(30 * i)
					key, value := form("d", key, placeholders, "null")
					f.feed(key, value)
					if i%20 == 0 {
						f.restart()
					}
					f.feed(key, "")
				}
				if _, stays := f.edges()["0>100"]; f.graph.Edges() != 2900 || stays {
					t.Errorf("%d edges are left, want 2900", f.graph.Edges())
				}
			})
		}
	}
}

func TestTheGraphFollowsARandomTable(t *testing.T) {
	type row struct{ src, dst, weight int }
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			f, table := newReplica(t, "REPEATS=sum", "DELETED_FIELD=deleted_at"), map[int]row{}
			exists, random := map[int]bool{}, rand.New(rand.NewPCG(7, 8))
			for step := range 2000 {
				id := random.IntN(30)
				key, op := fmt.Sprintf(`{"id":%d}`, id), map[bool]string{false: "c", true: "u"}[exists[id]]
				r := row{random.IntN(3), 3 + random.IntN(3), 1 + random.IntN(9)}
				after := fmt.Sprintf(`{"id":%d,"src":%d,"dst":%d,"weight":%d,"deleted_at":null}`, id, r.src, r.dst, r.weight)
				before := "null"
				table[id] = r
				switch choice := random.IntN(8); {
				case choice < 2 && exists[id]:
					op, before, after = "d", fmt.Sprintf(`{"id":%d,"src":0,"dst":0,"weight":0}`, id), "null"
					delete(table, id)
				case choice == 2:
					after = strings.Replace(after, "null", "1772366400000000", 1)
					delete(table, id)
				case choice == 3: // delivered twice
					f.feed(form(op, key, before, after))
				}
				f.feed(form(op, key, before, after))
				if exists[id] = op != "d"; step%97 == 0 {
					f.restart()
				}
				want := map[string]float64{}
				for _, r := range table {
					want[fmt.Sprint(r.src, ">", r.dst)] += float64(r.weight)
				}
				f.expect(want)
			}
		})
	}
}

func TestUpdatesAndDeletes(t *testing.T) {
	const ab, ac = `{"id":1,"src":"a","dst":"b"}`, `{"id":1,"src":"a","dst":"c"}`
	created := [2]string{`{"id":1}`, envelope("c", "null", ab)}
	plain := [2]string{"", `{"src":"a","dst":"b"}`}
	for name, c := range map[string]struct {
		records [][2]string
		want    []string
	}{
		"an end moves":              {[][2]string{created, {`{ "id": 1 }`, envelope("u", "null", ac)}}, []string{"a>c"}},
		"an end becomes NULL":       {[][2]string{created, {`{"id":1}`, envelope("u", "null", `{"id":1,"src":"a","dst":null}`)}}, nil},
		"a whole old row, no key":   {[][2]string{plain, {"", envelope("u", ab, ac)}}, []string{"a>c"}},
		"a whole old row, new key":  {[][2]string{plain, {`{"src":"a","dst":"c"}`, envelope("u", ab, ac)}}, []string{"a>c"}},
		"a whole old row of node 0": {[][2]string{{"", `{"src":0,"dst":5}`}, {`{"id":9}`, envelope("d", `{"id":9,"src":0,"dst":5}`, "null")}}, nil},
		"a second row keeps the edge": {[][2]string{
			created, {`{"id":2}`, envelope("c", "null", ab)}, {`{"id":1}`, envelope("d", ab, "null")}, {`{"id":1}`, envelope("d", ab, "null")},
		}, []string{"a>b"}},
		"a key shared by plain events": {[][2]string{{`{"tenant":1}`, `{"tenant":1,"src":"a","dst":"b"}`}, {`{"tenant":1}`, `{"tenant":1,"src":"a","dst":"c"}`}}, []string{"a>b", "a>c"}},
		"a message":                    {[][2]string{created, {`{"prefix":"x"}`, `{"op":"m","source":{},"message":{}}`}}, []string{"a>b"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newReplica(t)
			for _, record := range c.records {
				f.feed(record[0], record[1])
			}
			if got := slices.Sorted(maps.Keys(f.edges())); !slices.Equal(got, c.want) {
				t.Errorf("the edges are %v, want %v", got, c.want)
			}
		})
	}
}

func TestWhatCannotBeResolvedIsAnError(t *testing.T) {
	f := newReplica(t)
	if err := f.try(`{"follow_id":1}`, ""); err == nil || !strings.Contains(err.Error(), "KEYED_ROWS") {
		t.Errorf("a tombstone on a topic with no rows gave %v", err)
	}
	f.feed(`{"id":1}`, envelope("c", "null", `{"id":1,"src":5,"dst":0}`))
	for key, before := range map[string]string{`{"id":2}`: `{"id":2,"src":0,"dst":0}`, `{"id":3}`: `{"id":3,"src":null,"dst":""}`, `{"src":5}`: `{"src":5,"dst":0}`} {
		if err := f.try(key, envelope("d", before, "null")); err == nil || !strings.Contains(err.Error(), "cannot resolve the delete") {
			t.Errorf("the delete of %s gave %v", before, err)
		}
	}
	f.expect(map[string]float64{"5>0": 1})
}

func TestKeyedRowsNeedNoSign(t *testing.T) {
	f := newReplica(t, "KEYED_ROWS=true")
	f.feed("17", `{"src":"a","dst":"b"}`)
	f.feed("18", `{"src":"a","dst":"c"}`)
	f.feed("17", `{"src":"a","dst":"d"}`)
	f.feed("18", "")
	f.expect(map[string]float64{"a>d": 1})
}

func TestDecimals(t *testing.T) {
	row := func(weight string) string { return envelope("c", "null", `{"src":1,"dst":2,"weight":`+weight+`}`) }
	withSchema := func(weight string) string {
		return `{"schema":{"fields":[{"field":"after","fields":[{"field":"weight","parameters":{"scale":"2"}}]}]},"payload":` + row(weight) + `}`
	}
	for _, value := range []string{withSchema(`"BNI="`), row(`{"scale":2,"value":"BNI="}`), row(`"12.34"`)} { // 0x04D2 is 1234
		if got, err := decode(config.Default(), value); err != nil || got[0].Weight != 12.34 {
			t.Errorf("%s gave %v, %v", value, got, err)
		}
	}
	for value, cause := range map[string]string{row(`"BNI="`): "decimal.handling.mode", withSchema(`"+y4="`): "-12.34"} {
		if _, err := decode(config.Default(), value); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, want %q", value, err, cause)
		}
	}
}

func TestExpiredRowsAreForgotten(t *testing.T) {
	f := newReplica(t, "REPEATS=sum", "EDGE_TTL=100s")
	pay := func(id int, dst string) {
		f.feed(fmt.Sprintf(`{"id":%d}`, id), envelope("c", "null", fmt.Sprintf(`{"src":"a","dst":%q,"weight":%d}`, dst, id)))
	}
	pay(1, "b")
	early := f.decoder.Snapshot()
	for id := 10; id < 5000; id++ {
		f.now += 1000
		pay(id, fmt.Sprint(id))
	}
	if rows := f.decoder.Snapshot().RowCount; rows > 300 || early.RowCount != 1 {
		t.Errorf("%d rows are kept for 100 live edges, and the early snapshot has %d", rows, early.RowCount)
	}
	f.now += 100_000
	pay(2, "b")
	pay(3, "b")
	for _, id := range []string{"1", "2"} {
		f.feed(`{"id":`+id+`}`, envelope("d", `{"src":"","dst":""}`, "null"))
	}
	f.expect(map[string]float64{"a>b": 3})
}
