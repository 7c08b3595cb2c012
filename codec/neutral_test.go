package codec

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/event"
)

func TestWeightsOfZeroAndBelow(t *testing.T) {
	const actions = "ACTIONS=seen:0,dislike:-5,buy:10"
	for _, c := range []struct{ settings, fields, want string }{
		{"NEUTRAL_WEIGHT=3", `"weight":1`, "-2"},
		{"NEUTRAL_WEIGHT=3", `"weight":"3"`, "0"},
		{"NEUTRAL_WEIGHT=3", `"weight":0`, "-3"},
		{"NEUTRAL_WEIGHT=3", `"weight":null`, "1"},
		{"NEUTRAL_WEIGHT=0", `"weight":-10`, "-10"},
		{"NEUTRAL_WEIGHT=0", `"weight":"NaN"`, "finite"},
		{"NEUTRAL_WEIGHT=-1e308", `"weight":1e308`, "finite"},
		{"NEUTRAL_WEIGHT=3 " + actions, `"op":"buy","weight":2`, "-10"},
		{"NEUTRAL_WEIGHT=3 " + actions, `"op":"buy"`, "10"},
		{"NEUTRAL_WEIGHT=3 " + actions, `"op":"dislike","weight":1`, "-10"},
		{"NEUTRAL_WEIGHT=3 " + actions, `"op":"dislike","weight":3`, "0"},
		{actions, `"op":"seen","weight":7`, "0"},
		{actions, `"op":"dislike"`, "-5"},
		{actions, `"op":"dislike","weight":-1`, "NEUTRAL_WEIGHT"},
		{actions, `"weight":0`, "NEUTRAL_WEIGHT"},
		{"ACTIONS=a:1e-300", `"op":"a","weight":1e-300`, "too small"},
	} {
		options := OptionsOf(settings(t, strings.Fields(c.settings)...))
		events, err := NewDecoder(options).Decode(nil, Record{Value: []byte(`{"src":"a","dst":"b",` + c.fields + `}`)})
		if err != nil {
			if len(c.want) < 4 || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%v gave %v", c, err)
			}
			continue
		}
		_, value, err := NewEncoder(options).Encode(events[0])
		again, _ := NewDecoder(options).Decode(nil, Record{Value: value})
		if fmt.Sprint(events[0].Weight) != c.want || err != nil || !slices.Equal(again, events) {
			t.Errorf("%v gave %v, and from %s, %v, %v", c, events, value, again, err)
		}
	}
	for _, e := range []event.Event{{Weight: -1}, {Weight: 2, Kind: event.NewKind("", "seen")}, {Weight: 2, Kind: event.NewKind("", "dislike")}} {
		e.Src, e.Dst = "a", "b"
		if _, value, err := NewEncoder(OptionsOf(settings(t, actions))).Encode(e); err == nil {
			t.Errorf("%v was written as %s", e, value)
		}
	}
}

func TestRowsOfRatingsAddUpThroughZero(t *testing.T) {
	m := newReplica(t, "NEUTRAL_WEIGHT=3", "REPEATS=sum")
	row := func(id, stars int) string { return fmt.Sprintf(`{"id":%d,"src":"a","dst":"b","weight":%d}`, id, stars) }
	expect := func(want float64) {
		t.Helper()
		m.graph.Commit()
		if edges := slices.Collect(m.graph.EdgesByKind()); len(edges) != 1 || edges[0].Weight != want {
			t.Fatalf("the edges are %v, want one of %g", edges, want)
		}
	}
	m.feed(`{"id":1}`, envelope("c", "null", row(1, 0)))
	expect(-3)
	m.feed(`{"id":2}`, envelope("c", "null", row(2, 5)))
	expect(-1)
	m.feed(`{"id":1}`, envelope("u", "null", row(1, 4)))
	expect(3)
	m.feed(`{"id":3}`, envelope("c", "null", row(3, 1)))
	m.feed(`{"id":2}`, envelope("d", `{"id":2}`, "null"))
	expect(-1)
}
