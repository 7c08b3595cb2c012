package registry_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/codec/registry"
	"example.com/treeline/internal/testbed"
)

const (
	notFound  = `{"error_code":40403,"message":"Schema not found"}`
	forbidden = `{"error_code":403,"message":"Forbidden (missing required ACLs)"}`
)

// answering has a registry give these answers, by path and subject, and refuse every other request.
func answering(t *testing.T, status int, refusal string, answers map[string]string) (*testbed.Registry, *registry.Registry) {
	server := testbed.NewRegistry(t)
	server.Fault.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answer, ok := answers[r.URL.Path+" "+r.FormValue("subject")]; ok {
			fmt.Fprint(w, answer)
			return
		}
		http.Error(w, refusal, status)
	})))
	r, err := registry.New(t.Context(), registry.Options{URLs: []string{server.URL}, Username: "ann", Password: func() string { return "word" }})
	testbed.Must(t, err)
	return server, r
}

func TestKeysThatAreNumbersNeitherFloodTheRegistryNorStall(t *testing.T) {
	for status, refusal := range map[int]string{404: notFound, 403: forbidden} {
		server, r := answering(t, status, refusal, nil)
		for i := range uint64(1000) {
			if _, err := r.AppendKey(nil, "edges", binary.BigEndian.AppendUint64(nil, (1+i)<<24)); err == nil || codec.IsTemporary(err) {
				t.Fatalf("under status %d, key %d gives %v", status, i, err)
			}
		}
		if asked := server.Requests.Load(); asked > 100 {
			t.Errorf("under status %d it made %d requests", status, asked)
		}
	}
	_, r := answering(t, 403, forbidden, nil)
	if _, err := r.AppendKey(nil, "edges", []byte("\x00\x00\x00\x00\x01\x08abcd")); !codec.IsTemporary(err) {
		t.Errorf("a refused key that can be no number gives %v", err)
	}
}

func TestAnIDIsLookedUpInItsSubjectsContext(t *testing.T) {
	_, r := answering(t, 404, notFound, map[string]string{
		"/schemas/ids/1 ":                   `{"schema": "\"boolean\""}`,
		"/schemas/ids/1 plain-value":        `{"schema": "\"boolean\""}`,
		"/schemas/ids/1 staged-value":       `{"subject": ":.staging:staged-value", "schema": "\"E\"", "references": [{"name": "E", "subject": "e", "version": 1}]}`,
		"/subjects/e/versions/1 ":           `{"schema": "{\"type\": \"enum\", \"name\": \"E\", \"symbols\": [\"DEFAULT\"]}"}`,
		"/subjects/:.staging:e/versions/1 ": `{"schema": "{\"type\": \"enum\", \"name\": \"E\", \"symbols\": [\"STAGED\"]}"}`,
	})
	for topic, want := range map[string]string{"plain": "false", "staged": `"STAGED"`} {
		if got, _, err := r.AppendValue(nil, topic, []byte{0, 0, 0, 0, 1, 0}); err != nil || string(got) != want {
			t.Errorf("%s gives %s, %v", topic, got, err)
		}
	}
}

// Karapace answers a missing ACL as it does an unknown id, and Redpanda the other way round.
func TestAMissingACLIsToldFromAnUnknownID(t *testing.T) {
	record := []byte{0, 0, 0, 0, 7, 0}
	for status, refusal := range map[int]string{404: notFound, 403: forbidden} {
		_, r := answering(t, status, refusal, map[string]string{"/subjects ": "[]"})
		if _, _, err := r.AppendValue(nil, "edges", record); !codec.IsTemporary(err) || !errors.Is(err, registry.ErrDenied) || r.Ping() == nil {
			t.Errorf("with no ACL, status %d gives %v, and a ping %v", status, err, r.Ping())
		}
		_, r = answering(t, status, refusal, map[string]string{"/subjects ": `["edges-value"]`, "/subjects/edges-value/versions/latest ": `{"schema": "\"int\""}`})
		if _, _, err := r.AppendValue(nil, "edges", record); err == nil || codec.IsTemporary(err) || r.Ping() != nil {
			t.Errorf("with the ACL, status %d gives %v, and a ping %v", status, err, r.Ping())
		}
	}
}
