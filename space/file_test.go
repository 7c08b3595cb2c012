package space_test

import (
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
