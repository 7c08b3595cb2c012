package vectors

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/testbed"
)

// prefix holds what a scan's pattern must not take for wildcards.
const prefix = "a[1]*"

func serve(t *testing.T) (*miniredis.Miniredis, *Reader) {
	server := miniredis.RunT(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	t.Cleanup(func() { client.Close() })
	return server, NewReader(client, prefix)
}

func put(server *miniredis.Miniredis, key, space string, values ...float32) {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	server.HSet(key, "vector", string(data), "version", "7", "space", space, "event_time", "2026-03-01T12:00:00.5Z")
}

func TestGetAndSimilarAcrossBatches(t *testing.T) {
	server, reader := serve(t)
	ids := []string{"missing"}
	for i := range 2500 { // around a quarter of a circle
		angle, id := float64(i*i)/4e6, fmt.Sprint("n {", i, "}")
		put(server, prefix+":vec:"+id, "s", float32(math.Cos(angle))*float32(1+i), float32(math.Sin(angle))*float32(1+i))
		ids = append(ids, id)
	}
	put(server, "a1-other:vec:stranger", "t", 1, 0)
	found, err := reader.Get(t.Context(), ids...)
	first := found["n {0}"]
	if err != nil || len(found) != 2500 || !slices.Equal(first.Values, []float32{1, 0}) || first.Version != 7 || first.EventTime.UnixMilli() != 1772366400500 {
		t.Fatalf("%d vectors, the first %v, and %v", len(found), first, err)
	}
	near, err := reader.Similar(t.Context(), found["n {2499}"], 2)
	if err != nil || len(near) != 2 || near[0].ID != "n {2498}" || near[1].ID != "n {2497}" || math.Abs(near[1].Score-math.Cos(4*2498/4e6)) > 1e-9 {
		t.Errorf("got %v, %v", near, err)
	}
}

func TestVectorsThatCannotBeUsedAreErrors(t *testing.T) {
	server, reader := serve(t)
	put(server, prefix+":tgt:a", "old", 1)
	put(server, prefix+":tgt:b", "new", 1, 2)
	if _, err := reader.Targets(t.Context(), "a", "b"); !errors.Is(err, ErrMixedSpaces) {
		t.Errorf("two spaces gave %v", err)
	}
	server.HSet(prefix+":vec:cut", "vector", "abc")
	if found, err := reader.Get(t.Context(), "cut"); err == nil {
		t.Errorf("three bytes gave %v", found)
	}
	if _, err := reader.Meta(t.Context()); !errors.Is(err, ErrNotPublished) {
		t.Errorf("no meta gave %v", err)
	}
}

func TestMeta(t *testing.T) {
	server, reader := serve(t)
	server.HSet(prefix+":meta", "version", "9007199254740991", "edges", "12", "offsets", `{"edges":{"3":1200}}`,
		"event_time", "", "updated_at", "2026-03-01T12:00:00Z", "from_a_later_release", "x")
	meta, err := reader.Meta(t.Context())
	if err != nil || meta.Version != 1<<53-1 || meta.Edges != 12 || meta.Offsets["edges"][3] != 1200 || !meta.EventTime.IsZero() || meta.UpdatedAt.Year() != 2026 {
		t.Errorf("got %+v, %v", meta, err)
	}
}

func TestACluster(t *testing.T) {
	_, client := testbed.NewRedisCluster(t)
	want := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	for _, id := range want {
		testbed.Must(t, client.HSet(t.Context(), "p:vec:"+id, "vector", "\x00\x00\x80\x3f", "version", 1).Err())
	}
	reader := NewReader(client, "p")
	ids, err := reader.IDs(t.Context())
	testbed.Must(t, err)
	if found, err := reader.Get(t.Context(), ids...); err != nil || !slices.Equal(ids, want) || len(found) != len(want) {
		t.Errorf("the ids %v gave %v, %v", ids, found, err)
	}
}
