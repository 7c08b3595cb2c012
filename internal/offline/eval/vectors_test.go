package eval

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/internal/files/vectorfile"
	"example.com/treeline/internal/testbed"
)

func TestWhatEmbedWritesIsReadBack(t *testing.T) {
	want := Vectors{"007": {1, -2.5e-20, 0}, "7": {0.1, 3e30, -1}, `名"前`: {0, 0, 0}}
	for _, name := range []string{"x.txt", "x.txt.gz", "x.npy", "x.NPY.gz", "x.jsonl"} {
		path := filepath.Join(t.TempDir(), name)
		w, err := vectorfile.Create(path, nil)
		testbed.Must(t, err)
		inOrder := func(yield func(string, []float32) bool) {
			for _, id := range slices.Sorted(maps.Keys(want)) {
				yield(id, want[id])
			}
		}
		_, err = w.Write(t.Context(), inOrder, 3, 1)
		testbed.Must(t, err)
		testbed.Must(t, vectorfile.Commit(w))
		if got, err := ReadVectors(path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}

func TestVectorFilesOfOtherTools(t *testing.T) {
	want := Vectors{"1": {1, 2}, "b": {3, 4}}
	for _, c := range []struct{ name, content, fault string }{
		{"x.vec", "\ufeff2 2\r\n1 1.0 2e0 \r\n\r\nb\t3\t4", ""},
		{"x.jsonl", `{"id": 1, "vector": [1, 2]}` + "\n" + `{"vector": [3, 4], "id": "b", "version": 7}`, ""},
		{"x.txt", "", "holds no vector"},
		{"x.txt", "1 1 2\nb 3 4\n", "line 1: word2vec text starts"},
		{"x.txt", "3 2\n1 1 2\nb 3 4\n", "announces 3 vectors and holds 2"},
		{"x.txt", "2 2\n1 1 2\nb 3\n", "line 3: an id and 2 values"},
		{"x.txt", "2 2\n1 1 2\n1 3 4\n", "has a vector already"},
		{"x.txt", "1 2\n1 1 NaN\n", "not finite"},
		{"x.txt", "1 2\n1 1 1,5\n", "not a float32"},
		{"x.jsonl", `{"id": 1.5, "vector": [1]}`, "string or an integer"},
		{"x.jsonl", `{"vector": [1]}`, "an id and its vector"},
		{"x.jsonl", `{"id": "a", "vector": [1]}` + "\n" + `{"id": "b", "vector": [1, 2]}`, "line 2"},
		{"x.npy", "", "x.ids.txt"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		testbed.Must(t, os.WriteFile(path, []byte(c.content), 0o600))
		got, err := ReadVectors(path)
		if c.fault == "" && (err != nil || !reflect.DeepEqual(got, want)) || c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
			t.Errorf("%q gives %v, %v", c.content, got, err)
		}
	}
}

func TestADamagedArrayIsRefused(t *testing.T) {
	const header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }"
	for fault, text := range map[string]string{
		"cut short":         header,
		"must be float32":   strings.Replace(header, "f4", "i8", 1),
		"need as many rows": strings.Replace(header, "1, 2", "2, 2", 1),
		"not as numpy.save": strings.TrimSuffix(header, "}"),
	} {
		content := "\x93NUMPY\x01\x00" + string([]byte{byte(len(text) + 1), 0}) + text + "\n1234"
		if _, err := readArray(strings.NewReader(content), 1); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
