package query

import (
	"reflect"
	"slices"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

func TestInspectSaysWhyANodeHasNoVector(t *testing.T) {
	cfg, err := config.Load(map[string]string{"TREELINE_TRACK_MATCH": "u*", "TREELINE_MAX_TRACKED": "1", "TREELINE_DIM": "4"})
	testbed.Must(t, err)
	options := pipeline.OptionsOf(cfg, []string{"absent"})
	options.Live = true
	engine := pipeline.New(options)
	engine.Apply([]event.Event{
		{Src: "u1", Dst: "a", Weight: 1, Time: 10}, {Src: "u1", Dst: "b", Weight: 2, Time: 30}, {Src: "u1", Dst: "c", Weight: 3, Time: 20},
		{Src: "u2", Dst: "u1", Weight: 4, Time: 40},
	})
	engine.Step()
	for id, want := range map[string]NodeState{
		"u1": NodeTracked, "u2": NodeOverLimit, "u3": NodeUnknown, "a": NodeUntracked, "absent": NodeUnseen,
	} {
		if got := Inspect(engine.View(), id, 2).State; got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
	want := NodeInfo{
		State: NodeTracked,
		Out:   EdgeSample{Total: 3, Edges: []Neighbour{{ID: "b", Weight: 2}, {ID: "c", Weight: 3}}},
		In:    EdgeSample{Total: 1, Edges: []Neighbour{{ID: "u2", Weight: 4}}},
	}
	if got := Inspect(engine.View(), "u1", 2); !reflect.DeepEqual(got, want) {
		t.Errorf("u1 is %+v, want %+v", got, want)
	}

	before := engine.View().TrackedIDs()
	engine.Apply([]event.Event{{Op: event.DeleteNode, Src: "u1", Time: 50}, {Src: "u2", Dst: "a", Weight: 1, Time: 60}})
	engine.Step()
	if old, now := slices.Collect(before), slices.Collect(engine.View().TrackedIDs()); !slices.Equal(old, []string{"u1"}) || !slices.Equal(now, []string{"u2"}) {
		t.Errorf("it tracked %q, and then %q", old, now)
	}
}
