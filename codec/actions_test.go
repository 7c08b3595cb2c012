package codec

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/event"
)

var shop = []string{"ACTIONS=view:1,like:3,buy:10", "UNDO_ACTIONS=unlike:like", "IGNORE_ACTIONS=impression"}

func act(op string) string { return fmt.Sprintf(`{"src":"ann","dst":"hat","op":%q}`, op) }

func TestUnlikeLeavesThePurchase(t *testing.T) {
	m := newReplica(t, shop...)
	for _, step := range []struct {
		op     string
		weight float64
	}{{"buy", 10}, {"Like", 13}, {"like", 13}, {"unlike", 10}, {"impression", 10}, {"view", 11}} {
		m.feed("", act(step.op))
		m.expect(map[string]float64{"ann>hat": step.weight})
	}
	m.feed("", `{"op":"impression"}`)
	m.feed("", act("delete"))
	m.expect(nil)
	if ignored := m.decoder.TakeCounts().Ignored; ignored != 2 {
		t.Errorf("%d records were ignored", ignored)
	}
}

func TestAnEncoderWritesActions(t *testing.T) {
	options := OptionsOf(settings(t, append(shop, "OP_FIELD=verb", "TIME_FIELD=meta.at", "SRC_PREFIX=u:", "DST_PREFIX=i:")...))
	like := event.NewKind("", "like")
	for _, want := range []event.Event{
		{Src: "u:a", Dst: "i:b", Weight: 3, Kind: like}, {Src: "u:a", Dst: "i:b", Weight: 7.5, Kind: like},
		{Src: "u:a", Dst: "i:b", Kind: like, Op: event.Undo}, {Src: "u:a", Op: event.DeleteNode, Time: stampOfTests},
	} {
		_, value, err := NewEncoder(options).Encode(want)
		if got, _ := NewDecoder(options).Decode(nil, Record{Value: value}); err != nil || !slices.Equal(got, []event.Event{want}) {
			t.Errorf("%v came back from %s as %v, %v", want, value, got, err)
		}
	}
}

func TestRowsOfActions(t *testing.T) {
	m := newReplica(t, "ACTIONS=like:3,buy:10", "OP_FIELD=type")
	m.feed(`{"id":1}`, envelope("c", "null", `{"id":1,"src":"a","dst":"b","type":"like"}`))
	m.feed(`{"id":2}`, envelope("c", "null", `{"id":2,"src":"a","dst":"b","type":"buy"}`))
	m.feed(`{"id":1}`, envelope("d", `{"id":1,"src":"","dst":"","type":""}`, "null"))
	m.expect(map[string]float64{"a>b": 10})
}

func TestDeleteNodeTakesTheIDWithItsPrefix(t *testing.T) {
	m := newReplica(t, "SRC_PREFIX=user:", "DST_PREFIX=item:", "OP_FIELD=verb")
	for i := range 3 {
		m.feed("", fmt.Sprintf(`{"src":%d,"dst":%d}`, i, i))
	}
	if err := m.try("", `{"op":"delete_node","node":"0"}`); err == nil || !strings.Contains(err.Error(), "prefix") {
		t.Errorf("an id that no node can have gave %v", err)
	}
	m.feed("", `{"op":"delete_node","node":"item:0"}`)
	m.feed("", `{"verb":"delete_node","src":1}`)
	m.expectPairs("user:2>item:2")
}

func TestADeletedNodeLeavesTheRows(t *testing.T) {
	m := newReplica(t, "DIRECTED=false", "DELETED_FIELD=gone")
	row := func(src, dst string) string { return fmt.Sprintf(`{"src":%q,"dst":%q}`, src, dst) }
	m.feed(row("alice", "bob"), envelope("c", "null", row("alice", "bob")))
	m.feed(row("cy", "alice"), envelope("c", "null", `{"src":"cy","dst":"alice","gone":true}`))
	m.feed(`{"id":7}`, envelope("c", "null", row("dee", "alice")))
	m.feed(row("bob", "cy"), envelope("c", "null", row("bob", "cy")))
	m.feed("", `{"op":"delete_node","node":"alice"}`)
	if rows := fmt.Sprint(slices.Collect(m.decoder.Snapshot().Rows)); strings.Contains(rows, "alice") {
		t.Errorf("the rows are %s", rows)
	}
	m.restart()
	m.feed(`{"id":7}`, envelope("d", "null", "null")) // the database's cascade is no fault
	m.expectPairs("bob>cy")
}

func TestATopicCannotChangeItsInput(t *testing.T) {
	own := []string{"INPUT_0_TOPIC=edges", "INPUT_0_SRC_PREFIX=u:"}
	for i, was := range [][]string{nil, own, own[:1]} {
		m := newReplica(t, was...)
		m.feed("", act("insert"))
		for j, now := range [][]string{nil, own, own[:1]} {
			err := newReplica(t, now...).decoder.CheckInputs(m.decoder.Snapshot().Topics, map[string]map[int]int64{"edges": {0: 1}})
			if (err == nil) != (i == j) {
				t.Errorf("from %v to %v: %v", was, now, err)
			}
		}
	}
}
