package space_test

import (
	"reflect"
	"slices"
	"testing"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/space"
)

func TestASpaceHoldsOnlyTheGlobalBlock(t *testing.T) {
	plain := space.Settings{Method: "tree", Dim: 4, Alpha: 0.5, RMax: 1e-5}
	blocks := plain
	blocks.LocalDim = 1
	for version, settings := range map[byte]space.Settings{1: plain, 2: blocks} {
		vector := []float32{1, 2, 3, 4}
		data, err := space.FromVectors(space.New(settings).ID, settings, map[string][]float32{"a": vector}).MarshalBinary()
		testbed.Must(t, err)
		parsed, err := space.Parse(data)
		testbed.Must(t, err)
		if data[8] != version || parsed.Settings != settings || !slices.Equal(parsed.References[0].Vector, vector[:settings.GlobalDim()]) {
			t.Errorf("format %d came back as format %d with %+v", version, data[8], parsed)
		}
	}
	if id := space.New(plain).ID; blocks.Made(id) || space.New(blocks).Check(plain) == nil {
		t.Error("spaces with and without a local block pass for each other")
	}
}

func TestAnOriginAndALocalRotationAreReadOnlyInTheirShape(t *testing.T) {
	settings := space.Settings{Method: "tree", Dim: 3, LocalDim: 2}
	origin := func(centroids ...[]float32) *space.Origin {
		return &space.Origin{Nodes: 64, Edges: 99, Centroids: centroids, Nearness: 0.5}
	}
	for i, c := range []struct {
		origin   *space.Origin
		rotation [][]float32
	}{
		{origin([]float32{1, 0.6, 0.8}), [][]float32{{0, 1}, {-1, 0}}}, // the only right one
		{origin(), nil},
		{origin([]float32{1, 0}), nil},
		{origin([]float32{1e30, 0, 0}), nil},
		{nil, [][]float32{{1, 0}}},
		{nil, [][]float32{{1, 0}, {1}}},
	} {
		s := space.New(settings)
		s.Origin, s.LocalRotation, s.SavedAt = c.origin, c.rotation, 7
		s.References = []space.Reference{{ID: "a", Vector: []float32{1}}, {ID: "b", Vector: []float32{2}, Later: true}}
		data, err := s.MarshalBinary()
		testbed.Must(t, err)
		if parsed, err := space.Parse(data); (err == nil) != (i == 0) || err == nil && !reflect.DeepEqual(parsed, s) {
			t.Errorf("case %d: read %+v: %v", i, parsed, err)
		}
	}
}
