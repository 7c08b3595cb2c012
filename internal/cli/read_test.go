package cli

import (
	"encoding/binary"
	"testing"

	"github.com/alicebob/miniredis/v2"
)

func TestReadingCommands(t *testing.T) {
	server := miniredis.RunT(t)
	url := "REDIS_URL=redis://" + server.Addr()
	invoke(t, "", url, "get", "ann").expect(t, exitFailure, "nothing is published at treeline:meta")

	server.HSet("treeline:meta", "version", "7", "offsets", "{}", "recommend_k", "20", "track_match", "shop:*")
	for id, values := range map[string][]float32{"ann": {3, 4}, "bob": {4, 3}, "<cy>\x1b[2J\n": {-3, -4}} {
		data, _ := binary.Append(nil, binary.LittleEndian, values)
		server.HSet("treeline:vec:"+id, "id", id, "vector", string(data), "version", "7", "space", "s1")
	}
	_, _ = server.SetAdd("treeline:tracked", "dee")
	_, _ = server.ZAdd("treeline:rec:ann", 0.5, "low")
	_, _ = server.ZAdd("treeline:rec:ann", 2.25, "high")

	for want, words := range map[string][]string{
		"id          ann\nversion     7\nspace       s1\ndimensions  2\nnorm        5\nvector       3.0000  4.0000\n": {"get", "ann"},
		`{"id":"ann","version":7,"space":"s1","vector":[3,4]}` + "\n":                                                 {"get", "ann", "--json"},
		"rank  cosine   id\n1     0.9600   bob\n2     -1.0000  \"<cy>\\x1b[2J\\n\"\n":                                 {"similar", "ann"},
		`[{"id":"bob","score":0.96}]` + "\n":                                                                          {"similar", "ann", "-k", "1", "--json"},
		"rank  score   id\n1     2.2500  high\n2     0.5000  low\n":                                                   {"recommend", "ann"},
		`[{"id":"<cy>\u001b[2J\n","score":-1}]` + "\n":                                                                {"similar", "ann", "--match", "x*,<*", "--json"},
		"[]\n": {"recommend", "bob", "--json"},
	} {
		if got := invoke(t, "", append([]string{url}, words...)...).expect(t, exitOK); got.stdout != want {
			t.Errorf("%v printed\n%s\nwant\n%s", words, got.stdout, want)
		}
	}
	invoke(t, "", url, "similar", "dee").expect(t, exitFailure, "is tracked, but has no edge")
	invoke(t, "", url, "recommend", "shop:1").expect(t, exitFailure, "fits the pattern", "has no edge")
	invoke(t, "", url, "get", "eve").expect(t, exitFailure, "is not tracked")
	server.HSet("treeline:meta", "over_limit", "3", "unseen", "0")
	invoke(t, "", url, "get", "dee").expect(t, exitFailure, "is in the graph, but is kept out by TREELINE_MAX_TRACKED")
	server.HSet("treeline:meta", "unseen", "1")
	for _, id := range []string{"dee", "shop:1"} {
		invoke(t, "", url, "get", id).expect(t, exitFailure, "If it is in the graph", "kept out by TREELINE_MAX_TRACKED")
	}
	invoke(t, "", url, "get", "eve").expect(t, exitFailure, "is not tracked")
	server.HSet("treeline:meta", "recommend_k", "0")
	invoke(t, "", url, "recommend", "ann").expect(t, exitFailure, "RECOMMEND_K=0")
}
