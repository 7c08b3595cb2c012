package edgefile

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// testdata/export-2.jsonl must never be written again: later releases have to open it.
func TestAnExportCarriesKinds(t *testing.T) {
	like := event.NewKind("", "like")
	follow := event.NewKind("follows", "")
	events := []event.Event{
		{Src: "a", Dst: "b", Weight: 3, Time: 1772366400000, Kind: like}, {Src: "a", Dst: "b", Weight: 1, Kind: follow}, {Src: "b", Dst: "c", Weight: 1},
	}
	rows := []codec.Row{{Key: "follows/1\x00t\x00", Src: "a", Dst: "b", Weight: 1, Kind: follow, Changed: 1772366400001, Snapshot: 7}}
	export := Export{Topics: map[string]codec.TopicState{"follows": {HasRows: true, HasTable: true, Table: "app.follows"}}}
	var written bytes.Buffer
	if err := WriteExport(&written, config.Default(), export, slices.Values(events), slices.Values(rows)); err != nil {
		t.Fatal(err)
	}
	fixture, err := os.ReadFile("testdata/export-2.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range [][]byte{written.Bytes(), fixture} {
		got, r, err := readAll(t.Context(), bytes.NewReader(content), config.Default(), Options{})
		if err != nil || !slices.Equal(got, events) || !slices.Equal(slices.Collect(r.Rows()), rows) || !reflect.DeepEqual(r.Export().Topics, export.Topics) {
			t.Errorf("%s gave %v, %v", content, got, err)
		}
	}
}

func TestAnExportWithATimeInMicrosecondsOpens(t *testing.T) {
	const micros = 1772366400123456
	content := fmt.Sprintf(`{"treeline_export":1,"directed":true,"event_time":%d}
{"src":"a","dst":"b","weight":1,"ts":%q}
{"op":"end","lines":1}`, micros, event.FormatTime(micros))
	got, r, err := readAll(t.Context(), strings.NewReader(content), config.Default(), Options{})
	if err != nil || got[0].Time != micros/1000 || r.Export().EventTime != micros/1000 {
		t.Errorf("got %v, %v", got, err)
	}
}
