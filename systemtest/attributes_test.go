package systemtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

// awaitList waits until a node's list under a filter has just these ids, with spaces between them.
func (m *member) awaitList(node, where, want string) {
	t := m.system.t
	t.Helper()
	request := vectors.RecommendRequest{Node: node}
	testbed.Must(t, json.Unmarshal([]byte(where), &request.Where))
	testbed.Eventually(t, func() error {
		answer, err := m.client().Recommend(t.Context(), request)
		var ids []string
		for _, item := range answer.Items {
			ids = append(ids, item.ID)
		}
		slices.Sort(ids)
		return testbed.Unless(err == nil && strings.Join(ids, " ") == want, "%.80s gives %v and %v, want %q", where, ids, err, want)
	})
}

func TestAttributesAreKeptExportedAndErased(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	rows := []string{"id,shelf"}
	for i := range 300 {
		rows = append(rows, fmt.Sprintf("item:%d,s%d", i, i%3))
		s.Send(event.Event{Src: fmt.Sprint("user:", i%30), Dst: fmt.Sprint("item:", i), Weight: 1})
	}
	own := settings{"NODES_FILE": testbed.WriteFile(t, rows...), "ATTRIBUTE_DIM": "16", "STATE_DIR": t.TempDir()}
	m := s.start(own)
	s.Send(testbed.SetNode("item:new", `{"shelf":"s1","new":true}`), testbed.SetNode("item:gone", `{"shelf":"s1","new":true,"note":"a secret"}`))
	m.awaitList("user:0", `{"new": true}`, "item:gone item:new")
	s.Await()
	before := s.Values()
	if len(before["item:new"]) != 144 {
		t.Fatalf("the new item's vector is %v", before["item:new"])
	}
	s.Send(event.Event{Src: "item:gone", Op: event.DeleteNode})
	if s.Await(); slices.Contains(s.IDs("vec"), "item:gone") {
		t.Error("the deleted item has a vector")
	}

	m.stop()
	s.Kafka.Truncate(s.input(), s.Kafka.Ends(s.input())) // only the checkpoint knows the attributes now
	m.start()
	m.awaitList("user:0", `{"new": true}`, "item:new")
	m.stop()
	path := filepath.Join(t.TempDir(), "graph.jsonl")
	output(t, s.command(own, "export", "--out", path))
	export, err := os.ReadFile(path)
	if err != nil || bytes.Contains(export, []byte("gone")) || bytes.Contains(export, []byte("secret")) {
		t.Errorf("the export has a trace of the deleted item, or: %v", err)
	}
	s.start(settings{"BOOTSTRAP_FILE": path, "ATTRIBUTE_DIM": "16"}).awaitList("user:0", `{"new": true, "shelf": "s1"}`, "item:new")
	s.Await()
	if cosine := vectors.Cosine(before["item:new"], s.Values()["item:new"]); cosine < 0.999 {
		t.Errorf("the new item's vector has moved to a cosine of %v", cosine)
	}
}
