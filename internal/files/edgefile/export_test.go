package edgefile

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/event"
)

func TestAnExportComesBackWhole(t *testing.T) {
	const written = "DIRECTED=false SRC_PREFIX=u: SRC_FIELD=fan REPEATS=sum EDGE_TTL=1h"
	export := Export{Offsets: map[string]map[int]int64{"edges": {0: 1 << 60, 3: 7}}, EventTime: 1772366400123, Service: []byte(`{"a":1}`)}
	events := []event.Event{
		{Src: "u:007", Op: event.Track},
		{Src: " a\r\n", Op: event.Untrack},
		{Src: "u:# \"x\"\r\n\x00\u2028", Dst: "北京 ", Weight: 0.1 + 0.2, Time: 5},
		{Src: "src", Dst: "dst", Weight: 5e-324, Time: -1000},
		{Src: "1e3", Dst: "NA", Weight: 1.7e308},
	}
	rows := []codec.Row{{Key: "t/"}, {Key: `t/"k",1`, Src: "u:a", Dst: "b", Weight: 2.5, Time: 1772366400123, Stamp: 9, Lane: 1 << 31}}
	if err := export.Erased.UnmarshalBinary([]byte(strings.Repeat("12345678", 3))); err != nil {
		t.Fatal(err)
	}
	var file strings.Builder
	if err := WriteExport(&file, settings(written), export, slices.Values(events), slices.Values(rows)); err != nil {
		t.Fatal(err)
	}
	whole := file.String()
	got, r, err := readAll(t.Context(), strings.NewReader(whole), settings("SRC_PREFIX=u:"), Options{})
	if err != nil || !slices.Equal(got, events) || !slices.Equal(slices.Collect(r.Rows()), rows) || !reflect.DeepEqual(*r.Export(), export) || r.Directed() {
		t.Fatalf("got %v, %v from %s", got, err, whole)
	}

	lines := strings.SplitAfter(whole, "\n")
	for _, c := range []struct{ content, settings, cause string }{
		{strings.Join(lines[:4], ""), written, "cut short"},
		{lines[0] + strings.Join(lines[2:], ""), written, "says 8"},
		{whole + whole, written, "more after"},
		{strings.Replace(whole, `_export":3`, `_export":4`, 1), written, "upgrade"},
		{whole, "SRC_PREFIX=u: DIRECTED=true", "DIRECTED=false"},
		{whole, "", `SRC_PREFIX="u:"`},
	} {
		if _, _, err := readAll(t.Context(), strings.NewReader(c.content), settings(c.settings), Options{}); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want an error with %q", err, c.cause)
		}
	}
}

// Later releases must read what this one wrote.
func TestVersionOneStaysReadable(t *testing.T) {
	const file = `{"treeline_export":1,"directed":true,"src_prefix":"","dst_prefix":"","offsets":{"edges":{"0":12}},"event_time":1000}
{"op":"track","node":"a"}
{"src":"a","dst":"b","weight":2.5,"ts":"1970-01-01T00:00:01Z"}
{"op":"row","key":"edges/1","src":"a","dst":"b","weight":2.5,"ts":"1970-01-01T00:00:01Z"}
{"op":"end","lines":3}
`
	got, r, err := readAll(t.Context(), strings.NewReader(file), settings(""), Options{})
	want := []event.Event{{Src: "a", Op: event.Track}, {Src: "a", Dst: "b", Weight: 2.5, Time: 1000}}
	if err != nil || !slices.Equal(got, want) || r.Export().Offsets["edges"][0] != 12 || slices.Collect(r.Rows())[0].Key != "edges/1" {
		t.Errorf("got %v, %v", got, err)
	}
}
