package systemtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

func TestLiveAndBackfilledFeaturesAreEqual(t *testing.T) {
	const events, cut, start = 1200, 900, 1700000000
	random, lines := rand.New(rand.NewPCG(1, 2)), []string{"src,dst,weight,op,ts"}
	rows, pairs := []string{"src,dst,ts"}, []vectors.Pair{}
	for i := range events {
		src, dst := fmt.Sprint("n", random.IntN(40)), fmt.Sprint("n", random.IntN(40))
		op := []string{"insert", "insert", "trade", "delete"}[random.IntN(4)]
		lines = append(lines, fmt.Sprintf("%s,%s,%.1f,%s,%d", src, dst, 10*random.Float64()-3, op, start+600*i))
		if i >= cut {
			rows, pairs = append(rows, fmt.Sprintf("%s,%s,%d", src, dst, start+600*cut)), append(pairs, vectors.Pair{Src: src, Dst: dst})
		}
	}
	s, own := newSystem(t), settings{"DIRECTED": "true", "DIM": "8", "NEUTRAL_WEIGHT": "0", "ACTIONS": "trade:2"}
	m := s.start(own)
	s.Await()
	output(t, s.command(own, "send", testbed.WriteFile(t, lines[:1+cut]...)))
	live, err := m.client().Pairs(t.Context(), vectors.PairsRequest{Pairs: pairs, Freshness: vectors.Freshness{After: s.Await().Offsets()}})
	testbed.Must(t, err)

	backfilled := json.NewDecoder(bytes.NewReader(output(t, s.command(own, "backfill", testbed.WriteFile(t, lines...), "--at", testbed.WriteFile(t, rows...), "-o", "-"))))
	for _, want := range live.Pairs {
		var got vectors.PairFeatures
		testbed.Must(t, backfilled.Decode(&got))
		got.Features["cosine"] = want.Features["cosine"]
		if !reflect.DeepEqual(got, want) || *want.Features["src_out_degree:trade"]+*want.Features["src_age"] == 0 {
			text, _ := json.Marshal([]any{got, want})
			t.Fatalf("backfilled and live:\n%s", strings.ReplaceAll(string(text), "}},", "}},\n"))
		}
	}
}
