package codec

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// stampOfTests is the timestamp of the tests' records: 2026-03-01T12:00:00Z.
const stampOfTests = 1772366400000

// settings takes NAME=value pairs.
func settings(t testing.TB, pairs ...string) *config.Config {
	t.Helper()
	environ := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		environ[config.Prefix+name] = value
	}
	cfg, err := config.Load(environ)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func decode(cfg *config.Config, value string) ([]event.Event, error) {
	return NewDecoder(OptionsOf(cfg)).Decode(nil, Record{Value: []byte(value), Time: stampOfTests})
}

func TestDecode(t *testing.T) {
	mapped := []string{
		"SRC_FIELD=actor.id", "DST_FIELD=object.user.id", "OP_FIELD=verb", "WEIGHT_FIELD=m.amount", "TIME_FIELD=at",
		"INSERT_WORDS=follow,like", "DELETE_WORDS=unfollow", "SRC_PREFIX=user:", "DST_PREFIX=item:", "DELETED_FIELD=gone",
	}
	const ends = `"actor":{"id":42},"object":{"user":{"id":"42"}}`
	for _, c := range []struct {
		settings []string
		value    string
		want     event.Event
	}{
		{nil, `{"src":"a","dst":42}`, plainEvent("a", "42", 1, stampOfTests, event.Insert)},
		{nil, ` {"dst":"042", "src":123456789012345678901234567890, "x":[{"src":1}]} `, plainEvent("123456789012345678901234567890", "042", 1, stampOfTests, event.Insert)},
		{nil, `{"src":"a b\n{c}","dst":"\u5317\ud83d\ude00\ufffd","weight":"2.5","op":null}`, plainEvent("a b\n{c}", "北😀\uFFFD", 2.5, stampOfTests, event.Insert)},
		{nil, `{"src":-1,"dst":"b","op":"DELETE","weight":0,"ts":"2020-01-01T01:00:00.250+01:00"}`, plainEvent("-1", "b", 0, 1577836800250, event.Delete)},
		{nil, `{"schema":{"type":"struct"},"payload":{"src":"a","dst":"b","ts":1577836800}}`, plainEvent("a", "b", 1, 1577836800000, event.Insert)},
		{nil, `{"src":"a","dst":"b","ts":"2999-01-01"}`, plainEvent("a", "b", 1, stampOfTests, event.Insert)},
		{[]string{"EDGE_TTL=1h"}, `{"src":"a","dst":"b","ts":"2026-03-02T12:00:00Z"}`, plainEvent("a", "b", 1, stampOfTests, event.Insert)},
		{[]string{"DELETE_WORDS=d"}, `{"src":"a","dst":"b","op":"d","source":{"app":"web"}}`, plainEvent("a", "b", 0, stampOfTests, event.Delete)},
		{mapped, `{` + ends + `,"verb":"Follow","m":{"amount":3},"at":1577836800123,"gone":false}`, plainEvent("user:42", "item:42", 3, 1577836800123, event.Insert)},
		{mapped, `{` + ends + `,"verb":"unfollow"}`, plainEvent("user:42", "item:42", 0, stampOfTests, event.Delete)},
		{mapped, `{` + ends + `,"gone":"2026-01-01"}`, plainEvent("user:42", "item:42", 0, stampOfTests, event.Delete)},
		{mapped, `{"actor.id":1,"object.user.id":2,"gone":null}`, plainEvent("user:1", "item:2", 1, stampOfTests, event.Insert)},
	} {
		if got, err := decode(settings(t, c.settings...), c.value); err != nil || !slices.Equal(got, []event.Event{c.want}) {
			t.Errorf("%s gave %v, %v; want %v", c.value, got, err, c.want)
		}
	}
}

func TestBadRecordsNameTheirCause(t *testing.T) {
	cfg := settings(t, "EDGE_TTL=1h")
	for value, cause := range map[string]string{
		`{"src":"a","dst":`:                                                 "malformed JSON",
		`{"src":"a","dst":"b"} {"src":"c","dst":"d"}`:                       "malformed JSON",
		`{"src":007,"dst":"b"}`:                                             "malformed JSON",
		`{"src":"a","dst":"b","weight":NaN}`:                                "malformed JSON",
		"{\"src\":\"a\xff\",\"dst\":\"b\"}":                                 "UTF-8",
		`{"src":"a\ud800","dst":"b"}`:                                       "Unicode",
		`["a","b"]`:                                                         "not a JSON object",
		`{"src":"a"}`:                                                       `"dst" (TREELINE_DST_FIELD): the id is missing`,
		`{"src":"","dst":"b"}`:                                              "empty",
		`{"src":1.0,"dst":"b"}`:                                             "a string or an integer",
		`{"src":{"id":1},"dst":"b"}`:                                        "a string or an integer",
		`{"src":"a","dst":"b","op":"upsert"}`:                               `unknown op "upsert"`,
		`{"src":"a","dst":"b","weight":-1}`:                                 "above 0",
		`{"src":"a","dst":"b","weight":0}`:                                  "above 0",
		`{"src":"a","dst":"b","weight":1e999}`:                              "finite",
		`{"src":"a","dst":"b","weight":"NaN"}`:                              "finite",
		`{"src":"a","dst":"b","weight":true}`:                               "not a number",
		`{"src":"a","dst":"b","ts":"01/02/2026"}`:                           "ISO 8601",
		`{"src":"a","dst":"b","ts":"2026-03-02T12:00:01Z"}`:                 "MAX_TIME_AHEAD",
		`{"op":"track","node":"a"}`:                                         "control topic",
		"\x00\x00\x00\x00\x07\x02a\x02b":                                    "Avro, Protobuf",
		"":                                                                  "tombstone",
		strings.Repeat("[", 200_000):                                        "nested",
		strings.Repeat(" ", MaxRecordBytes) + `{"src":1,"dst":2}`:           "limit",
		`{"src":"` + strings.Repeat("x", event.MaxIDBytes+1) + `","dst":1}`: "limit",
	} {
		if got, err := decode(cfg, value); len(got) > 0 || err == nil || !strings.Contains(err.Error(), cause) || len(err.Error()) > 300 {
			t.Errorf("%s gave %v, %.300v; want a short error with %q", event.Quote(value), got, err, cause)
		}
	}
}

func TestBracketsInStringsAreNotNesting(t *testing.T) {
	id := `\"` + strings.Repeat("[{", MaxDepth)
	if got, err := decode(config.Default(), `{"src":"`+id+`","dst":1}`); err != nil || got[0].Src != id[1:] {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestParseTime(t *testing.T) {
	want := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).UnixMilli()
	for _, text := range []string{
		"2026-03-01T12:00:00Z", "2026-03-01 12:00:00", "2026-03-01 13:00:00+01", "2026-03-01T17:30:00+0530", "2026/03/01 12:00",
		"2026-03-01 12:00:00.000000 UTC", "1772366400", "1772366400.0", "1772366400000", "1772366400000000", "1772366400000000000", "1.7723664e9",
		"2026-03-01 12:00:00 +0000 UTC", "2026-03-01 13:00:00.0 +0100 CET m=+0.25", "2026-03-01 17:30:00 +0530 +0530", "2026-03-01T13:00+01:00[Europe/Paris]",
	} {
		if got, err := ParseTime(text); got != want || err != nil {
			t.Errorf("%s gave %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "NaN", "1e30", "03/01/2026", "2026-13-01", "noon"} {
		if got, err := ParseTime(text); err == nil {
			t.Errorf("%q gave %d", text, got)
		}
	}
}

func TestControlRecords(t *testing.T) {
	for _, want := range []event.Event{{Src: "user:a \"b\"\n", Op: event.Track}, {Src: "007", Op: event.Untrack}} {
		if got, err := DecodeControl(nil, EncodeControl(want.Op, want.Src)); err != nil || !slices.Equal(got, []event.Event{want}) {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
	}
	for _, value := range []string{`{"op":"track"}`, `{"op":"insert","node":"a"}`, `{"op":"track","node":""}`, `track a`} {
		if got, err := DecodeControl(nil, []byte(value)); err == nil {
			t.Errorf("%s gave %v", value, got)
		}
	}
}

func TestADecoderUndoesAnEncoder(t *testing.T) {
	ids := []string{"a", "007", "1e3", "x y", "\"\\\n\x00<", "北京", "user:a"}
	random := rand.New(rand.NewPCG(5, 6))
	for _, cfg := range []*config.Config{
		config.Default(),
		settings(t, "DIRECTED=false", "SRC_FIELD=e.from.id", "DST_FIELD=e.to", "OP_FIELD=meta.verb", "TIME_FIELD=e.from.at", "DELETE_WORDS=d"),
		settings(t, "SRC_PREFIX=user:", "DST_PREFIX=item:", "INSERT_WORDS=delete", "DELETE_WORDS=undo", "REPEATS=sum"),
	} {
		encoder, decoder := NewEncoder(OptionsOf(cfg)), NewDecoder(OptionsOf(cfg))
		for range 500 {
			want := plainEvent(cfg.SrcPrefix+ids[random.IntN(len(ids))], cfg.DstPrefix+ids[random.IntN(len(ids))], random.ExpFloat64(), 1+random.Int64N(stampOfTests), event.Insert)
			if random.IntN(3) == 0 {
				want.Op, want.Weight = event.Delete, 0
			}
			key, value, err := encoder.Encode(want)
			if err != nil || !json.Valid(value) {
				t.Fatalf("%v gave %s, %v", want, value, err)
			}
			if got, err := decoder.Decode(nil, Record{Key: key, Value: value, Time: stampOfTests}); err != nil || !slices.Equal(got, []event.Event{want}) {
				t.Fatalf("%v came back from %s as %v, %v", want, value, got, err)
			}
			if back, _, _ := encoder.Encode(event.Event{Src: want.Dst, Dst: want.Src, Weight: 1}); !cfg.Directed && string(back) != string(key) {
				t.Fatalf("one edge has the keys %s and %s", key, back)
			}
		}
	}
}
