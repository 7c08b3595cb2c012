package consumer

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
)

func TestDivideShards(t *testing.T) {
	warm := func(id string, held ...int) candidacy { return candidacy{id: id, Warm: true, Count: 3, Held: held} }
	for name, c := range map[string]struct {
		leader candidacy
		others []candidacy
		want   map[string][]int
	}{
		"alone":                      {warm("a"), nil, map[string][]int{"a": {0, 1, 2}}},
		"the leader has the fewest":  {warm("a", 0, 1, 2), []candidacy{warm("b")}, map[string][]int{"a": {0}, "b": {1, 2}}},
		"a newcomer stands by":       {warm("a", 0), []candidacy{warm("b"), warm("c", 2), warm("d", 1)}, map[string][]int{"a": {0}, "c": {2}, "d": {1}}},
		"a holder becomes leader":    {warm("c", 2), []candidacy{warm("b"), warm("d", 1)}, map[string][]int{"c": {0}, "b": {2}, "d": {1}}},
		"a leader with one shard":    {candidacy{id: "a", Warm: true}, []candidacy{warm("b")}, map[string][]int{"a": {0}}},
		"the leader's count decides": {candidacy{id: "a", Warm: true, Count: 2}, []candidacy{warm("b", 2)}, map[string][]int{"a": {0}, "b": {1}}},
		"all are cold":               {candidacy{id: "a", Count: 2}, []candidacy{{id: "b", Count: 2}}, map[string][]int{"a": {0}, "b": {1}}},
		"none is fit": {warm("a"), []candidacy{
			{id: "cold", Count: 3}, {id: "unsharded", Warm: true}, {id: "cut off", CutOff: true, Count: 3, Held: []int{1}},
			{id: "other settings", Warm: true, Count: 3, Profile: "x"},
		}, map[string][]int{"a": {0, 1, 2}}},
	} {
		if got := divideShards(c.leader, c.others); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestShardsAreDividedWhollyEvenlyAndStably(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		count := 2 + random.IntN(9)
		members := make([]candidacy, 1+random.IntN(8))
		for i := range members {
			members[i] = candidacy{id: strconv.Itoa(i), Warm: true, Count: count, Held: random.Perm(12)[:random.IntN(4)]}
		}
		shards := divideShards(members[0], members[1:])
		var all, sizes []int
		for _, own := range shards {
			all, sizes = append(all, own...), append(sizes, len(own))
		}
		slices.Sort(all)
		if len(all) != count || len(slices.Compact(all)) != count || shards["0"][0] != 0 ||
			len(sizes) != min(count, len(members)) || slices.Max(sizes)-slices.Min(sizes) > 1 {
			t.Fatalf("%d shards among %v became %v", count, members, shards)
		}
		for i := range members {
			members[i].Held = shards[members[i].id]
		}
		others := members[1:]
		random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		if again := divideShards(members[0], others); !reflect.DeepEqual(again, shards) {
			t.Fatalf("with no change, %v became %v", shards, again)
		}
	}
}
