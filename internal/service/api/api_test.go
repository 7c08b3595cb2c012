package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

func newAPI(t testing.TB, environ map[string]string) *API {
	cfg, err := config.Load(environ)
	testbed.Must(t, err)
	return New(Options{
		Config: cfg, Log: slog.New(slog.DiscardHandler),
		HasRead: func(consumer.Offsets) bool { return false }, OnAnswer: func(string, int, time.Duration) {},
	})
}

// serving returns an API on a ring of nodes from n0 to n39.
func serving(t testing.TB) *API {
	a := newAPI(t, map[string]string{"TREELINE_DIM": "8"})
	engine := pipeline.New(pipeline.OptionsOf(a.options.Config, nil))
	for i := range 80 {
		engine.Apply([]event.Event{{Src: fmt.Sprint("n", i/2), Dst: fmt.Sprint("n", (i/2+1+i%2)%40), Weight: 1}})
	}
	engine.Step()
	engine.Analyze()
	offsets := consumer.Offsets{"edges": {0: 80}}
	a.Serve(State{Engine: engine, View: engine.View(), Read: offsets, Covered: offsets})
	return a
}

func post(handler http.Handler, name, body string, header ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodPost, "http://localhost/v1/"+name, strings.NewReader(body)), httptest.NewRecorder()
	for ; len(header) > 0; header = header[2:] {
		request.Header.Set(header[0], header[1])
	}
	handler.ServeHTTP(response, request)
	return response
}

func expect(t *testing.T, response *httptest.ResponseRecorder, status int, field string) {
	t.Helper()
	var refusal vectors.Refusal
	err := json.Unmarshal(response.Body.Bytes(), &refusal)
	if err != nil || response.Code != status || refusal.Field != field || !strings.Contains(refusal.Message, field) {
		t.Errorf("got %d %.200s, want %d and the field %q", response.Code, response.Body, status, field)
	}
}

func TestAnErrorNamesItsField(t *testing.T) {
	handler := serving(t).Open()
	for _, c := range [][3]string{
		{"recommend", `{"k": 0}`, "k"}, {"recommend", `{"k": "5"}`, "k"}, {"recommend", `{"k": 1e30}`, "k"},
		{"recommend", `{"nod": "n1"}`, "nod"}, {"recommend", `{"node": 7}`, "node"}, {"recommend", `{"items": ["n1", ""]}`, "items[1]"},
		{"recommend", `{"match": "n*"}`, "match"}, {"recommend", `{"match": [""]}`, "match"}, {"recommend", `{"repeats": 1}`, "repeats"},
		{"recommend", `{"node": "` + strings.Repeat("n", event.MaxIDBytes+1) + `"}`, "node"},
		{"recommend", `{"after": {"other": {"0": 1}}}`, "after"}, {"recommend", `{"after": {"edges": {"x": 1}}}`, "after"},
		{"recommend", `{"after": {"edges": {"0": -1}}}`, "after"},
		{"recommend", ``, "body"}, {"recommend", `null`, "body"}, {"recommend", `{} {}`, "body"}, {"recommend", `{"k":`, "body"},
		{"recommend", "{\"node\": \"\xff\"}", "body"}, {"recommend", `{"items": ` + strings.Repeat("[", 100000), "body"},
		{"similar", `{}`, "node"}, {"vectors", `{}`, "ids"}, {"pairs", `{}`, "pairs"},
		{"pairs", `{"pairs": [{"src": "n1"}]}`, "pairs[0].dst"}, {"pairs", `{"pairs": [{"src": 1}]}`, "pairs.src"},
	} {
		expect(t, post(handler, c[0], c[1]), http.StatusBadRequest, c[2])
	}
	expect(t, post(handler, "recommend", strings.Repeat(" ", mostBodyBytes+1)), http.StatusRequestEntityTooLarge, "body")
	expect(t, post(handler, "recommended", `{}`), http.StatusNotFound, "")
	expect(t, post(handler, "openapi.json", `{}`), http.StatusMethodNotAllowed, "")
	expect(t, post(newAPI(t, nil).Open(), "recommend", `{}`), http.StatusServiceUnavailable, "")
}

func TestTheDocumentIsTrueOfTheServer(t *testing.T) {
	handler, response := serving(t).Open(), httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://localhost/v1/openapi.json", nil))
	type body struct {
		Content map[string]struct{ Schema *huma.Schema }
	}
	var document struct {
		Paths map[string]struct {
			Post struct {
				RequestBody body
				Responses   map[string]body
			}
		}
		Components struct{ Schemas map[string]*huma.Schema }
	}
	testbed.Must(t, json.Unmarshal(response.Body.Bytes(), &document))
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	for name, schema := range document.Components.Schemas {
		schemas.Map()[name] = schema
		schema.PrecomputeMessages()
	}
	fits := func(of body, value any) []error {
		var result huma.ValidateResult
		huma.Validate(schemas, of.Content["application/json"].Schema, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, value, &result)
		return result.Errors
	}

	entries := map[string]any{"items": "n1", "ids": "n1", "match": "n*", "exclude": "n2", "pairs": map[string]any{"src": "n1", "dst": "ghost"}}
	least := map[string]string{"recommend": `{"node": "n3", "explain": true}`, "similar": `{"node": "n3"}`, "vectors": `{"ids": []}`, "pairs": `{"pairs": []}`}
	for name, text := range least {
		operation := document.Paths["/v1/"+name].Post
		try := func(field string, value any) {
			var request, answer map[string]any
			testbed.Must(t, json.Unmarshal([]byte(text), &request))
			request[field] = value
			encoded, _ := json.Marshal(request)
			response := post(handler, name, string(encoded))
			testbed.Must(t, json.Unmarshal(response.Body.Bytes(), &answer))
			if faults := fits(operation.RequestBody, request); (len(faults) == 0) != (response.Code == http.StatusOK) {
				t.Errorf("%s with %s: the document finds %v, and the server says %d", name, field, faults, response.Code)
			}
			if faults := fits(operation.Responses[fmt.Sprint(response.Code)], answer); len(faults) > 0 {
				t.Errorf("%s with %s: the answer has %v", name, field, faults)
			}
		}
		try("unknown", true)
		try("after", map[string]any{"edges": map[string]any{"0": 80.0}})
		for field, schema := range schemas.SchemaFromRef(operation.RequestBody.Content["application/json"].Schema.Ref).Properties {
			switch schema.Type {
			case "array":
				try(field, slices.Repeat([]any{entries[field]}, *schema.MaxItems))
				try(field, slices.Repeat([]any{entries[field]}, *schema.MaxItems+1))
			case "integer":
				for _, value := range []float64{*schema.Minimum - 1, *schema.Minimum, *schema.Maximum, *schema.Maximum + 1} {
					try(field, value)
				}
			case "boolean":
				try(field, true)
			}
		}
	}
	if len(document.Paths) != len(least) {
		t.Errorf("the document has %d paths", len(document.Paths))
	}
}

func TestAnotherSitesPageCannotCallTheOpenListener(t *testing.T) {
	handler := serving(t).Open()
	expect(t, post(handler, "recommend", `{}`, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden, "Origin")
	expect(t, post(handler, "recommend", `{}`, "Origin", "http://other.example"), http.StatusForbidden, "Origin")
	expect(t, post(handler, "recommend", `{}`, "Origin", "http://localhost", "Sec-Fetch-Site", "same-origin"), http.StatusOK, "")
	rebound := httptest.NewRecorder()
	handler.ServeHTTP(rebound, httptest.NewRequest(http.MethodPost, "http://other.example/v1/recommend", strings.NewReader(`{}`)))
	expect(t, rebound, http.StatusForbidden, "Host")
}

func TestKeysAreRotatedWithNoRestart(t *testing.T) {
	path := testbed.WriteFile(t, "first", "second")
	handler := newAPI(t, map[string]string{"TREELINE_API_ADDR": "127.0.0.1:0", "TREELINE_API_KEY_FILE": path}).Keyed()
	passes := func(key string) bool {
		return post(handler, "recommend", `{}`, "Authorization", "Bearer "+key).Code != http.StatusUnauthorized
	}
	if !passes("first") || !passes("second") || passes("third") || passes("") {
		t.Error("the keys are not those of the file")
	}
	testbed.Must(t, os.WriteFile(path, []byte("second,third\n"), 0o600))
	testbed.Eventually(t, func() error { return testbed.Unless(!passes("first") && passes("third"), "the old keys hold") })
}

// spaces is a body with no end and no stated length.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(" ", min(len(p), 4096))), nil
}

func TestAFloodIsRefusedInBoundedMemory(t *testing.T) {
	const callers, mostHeap = 1000, 4 * mostBytes
	a := serving(t)
	handler, long := a.Open(), `{"ids": [`+strings.Repeat(`"n1",`, mostBodyBytes/6)+`"n1"]}`
	testbed.Must(t, a.load.turns.Acquire(t.Context(), int64(a.options.Config.Workers)))
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	var flood sync.WaitGroup
	for i := range callers {
		flood.Go(func() {
			body := []io.Reader{strings.NewReader(`{"ids": ["n1"]}`), strings.NewReader(long), spaces{}}[i%3]
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "http://localhost/v1/vectors", body))
			isRefused := response.Code == http.StatusTooManyRequests && response.Header().Get("Retry-After") != ""
			if !isRefused && response.Code != http.StatusRequestEntityTooLarge {
				t.Errorf("while no worker is free, a request gets %d", response.Code)
			}
		})
	}
	for range 3 {
		if grown := heap() - before; grown > mostHeap {
			t.Errorf("the heap has grown by %d MB", grown>>20)
		}
	}
	flood.Wait()
	a.load.turns.Release(int64(a.options.Config.Workers))
	expect(t, post(handler, "vectors", `{"ids": ["n1"]}`), http.StatusOK, "")
	if !a.load.active.TryAcquire(mostBytes) {
		t.Error("some request has kept its share")
	}
}

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		`{"node": "n1", "items": ["n2", "x"], "k": 3, "match": ["n*1"], "exclude": ["n4"], "repeats": true, "explain": true}`,
		`{"ids": ["n1", "n1"], "after": {"edges": {"0": 3}}}`, `{"pairs": [{"src": "n1", "dst": "n1"}]}`, `{"items": ["n9"], "k": null}`,
	} {
		f.Add(seed)
	}
	handler := serving(f).Open()
	f.Fuzz(func(t *testing.T, body string) {
		ended, end := context.WithCancel(t.Context()) // so that no request waits for its offsets
		end()
		for _, name := range []string{"recommend", "similar", "vectors", "pairs"} {
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, httptest.NewRequestWithContext(ended, http.MethodPost, "http://localhost/v1/"+name, strings.NewReader(body)))
			var refusal vectors.Refusal
			err := json.Unmarshal(response.Body.Bytes(), &refusal)
			if err != nil || response.Code == http.StatusInternalServerError || response.Code != http.StatusOK && refusal.Field == "" {
				t.Errorf("%s gives %d %s", name, response.Code, response.Body)
			}
		}
	})
}
