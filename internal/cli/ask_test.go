package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestCommandsAskTheAPI(t *testing.T) {
	var asked string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked = r.Header.Get("Authorization") + " " + r.URL.Path + " " + string(body)
		_, _ = io.WriteString(w, `{"items": [{"id": "b", "score": 0.5, "because": ["x", "y"]}], "source": "popular", "space": "s",
			"vectors": {"a": [3, 4]}, "pairs": [{"features": {"cosine": null, "edge_weight": -2}}]}`)
	}))
	defer server.Close()
	for _, c := range []struct{ line, request, output string }{
		{"recommend --item x --item y --explain -k 3", ` /v1/recommend {"items":["x","y"],"explain":true,"k":3}`, "0.5000  b   x, y\n"},
		{"recommend a --exclude c --api URL", `Bearer one /v1/recommend {"node":"a","exclude":["c"]}`, "these are the popular nodes"},
		{"similar a --match i*,j* --api URL", `Bearer one /v1/similar {"node":"a","k":10,"match":["i*","j*"]}`, "1     0.5000  b\n"},
		{"get a --api URL", `Bearer one /v1/vectors {"ids":["a"]}`, "norm        5\n"},
		{"pair a b", ` /v1/pairs {"pairs":[{"src":"a","dst":"b"}]}`, "cosine       null\nedge_weight  -2\n"},
	} {
		line := "API_KEY=one,two HTTP_ADDR=" + server.Listener.Addr().String() + " " + strings.ReplaceAll(c.line, "URL", server.URL)
		if invoke(t, "", strings.Fields(line)...).expect(t, exitOK, c.output); asked != c.request {
			t.Errorf("%s asks %s", c.line, asked)
		}
	}
	invoke(t, "", "get", "nobody", "--api", server.URL).expect(t, exitFailure, "has no edge")
	invoke(t, "", "recommend").expect(t, exitUsage)
	invoke(t, "", "API_ADDR=127.0.0.1:0", "run").expect(t, exitUsage, "TREELINE_API_KEY")
}
