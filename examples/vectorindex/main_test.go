package main

import (
	"encoding/binary"
	"strings"
	"testing"

	"example.com/treeline/internal/testbed"
)

func TestTheIndexFollowsTheVectors(t *testing.T) {
	server := testbed.NewRedis(t)
	if server.Client.VCard(t.Context(), "any").Err() != nil {
		t.Skip("vector sets need Redis 8")
	}
	for id, values := range map[string][]float32{"ann": {3, 4}, "bob": {8, 6}, "cy d": {-4, 3}, "eve": {-3, -4}} {
		data, _ := binary.Append(nil, binary.LittleEndian, values)
		testbed.Must(t, server.Client.HSet(t.Context(), "shop:vec:"+id, "vector", data, "version", 1, "space", "s").Err())
	}
	for _, want := range []string{"0.9600 \"bob\"\n0.0000 \"cy d\"\n-1.0000 \"eve\"\n", "0.0000 \"cy d\"\n-1.0000 \"eve\"\n"} {
		var out strings.Builder
		testbed.Must(t, run(t.Context(), &out, server.URL(), "shop", "ann"))
		if got := strings.ReplaceAll(out.String(), "-0.0000", "0.0000"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		testbed.Must(t, server.Client.Del(t.Context(), "shop:vec:bob").Err())
	}
}
