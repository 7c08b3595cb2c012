package vectorfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type table struct {
	ids    []string
	values [][]float32
}

func randomTable(rows, dim int, ids ...string) table {
	random := rand.New(rand.NewPCG(3, 4))
	for len(ids) < rows {
		ids = append(ids, "n"+strconv.Itoa(len(ids)))
	}
	values := make([][]float32, rows)
	for i := range values {
		for range dim {
			values[i] = append(values[i], float32(random.NormFloat64()))
		}
	}
	return table{ids, values}
}

// all reuses one slice, as the engine does.
func (tb table) all() iter.Seq2[string, []float32] {
	return func(yield func(string, []float32) bool) {
		var row []float32
		for i, id := range tb.ids {
			if row = append(row[:0], tb.values[i]...); !yield(id, row) {
				return
			}
		}
	}
}

func save(ctx context.Context, path string, tb table, dim int) error {
	w, err := Create(path, io.Discard)
	if err != nil {
		return err
	}
	defer w.Discard()
	if _, err := w.Write(ctx, tb.all(), dim, 3); err != nil {
		return err
	}
	return Commit(w)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readLines(path string) []string {
	return strings.FieldsFunc(string(must(os.ReadFile(path))), func(r rune) bool { return r == '\n' })
}

func load(t *testing.T, path string, dim int) (got table) {
	t.Helper()
	switch filepath.Ext(path) {
	case ".jsonl":
		for _, line := range readLines(path) {
			var row struct {
				ID     string
				Vector []float32
			}
			if err := json.Unmarshal([]byte(line), &row); err != nil {
				t.Fatal(err)
			}
			got.ids, got.values = append(got.ids, row.ID), append(got.values, row.Vector)
		}
	case ".parquet":
		must(0, ReadParquet(path, func(id string, vector []float32) error {
			got.ids, got.values = append(got.ids, id), append(got.values, vector)
			return nil
		}))
	case ".npy":
		got.ids = readLines(strings.TrimSuffix(path, ".npy") + ".ids.txt")
		data := must(os.ReadFile(path))
		start := 10 + int(binary.LittleEndian.Uint16(data[8:]))
		if start%64 != 0 || data[start-1] != '\n' || !bytes.Contains(data[:start], fmt.Appendf(nil, "(%d, %d)", len(got.ids), dim)) {
			t.Fatalf("header %q", data[:start])
		}
		flat := make([]float32, (len(data)-start)/4)
		must(binary.Decode(data[start:], binary.LittleEndian, flat))
		got.values = slices.Collect(slices.Chunk(flat, dim))
	default:
		lines := readLines(path)
		if want := fmt.Sprint(len(lines)-1, dim); lines[0] != want {
			t.Fatalf("header %q, want %q", lines[0], want)
		}
		for _, line := range lines[1:] {
			fields := strings.Split(line, " ")
			var row []float32
			for _, text := range fields[1:] {
				row = append(row, float32(must(strconv.ParseFloat(text, 32))))
			}
			got.ids, got.values = append(got.ids, fields[0]), append(got.values, row)
		}
	}
	return got
}

func TestEveryFormatHoldsTheSameVectors(t *testing.T) {
	const dim = 37
	for _, want := range []table{{}, randomTable(9000, dim, "007", "1e3", "NA", "12345678901234567890", "北京", `<"a\b">`)} {
		for _, name := range []string{"v.txt", "v.npy", "v.jsonl", "v.parquet"} {
			path := filepath.Join(t.TempDir(), name)
			if err := save(t.Context(), path, want, dim); err != nil {
				t.Fatal(err)
			}
			if got := load(t, path, dim); !slices.Equal(got.ids, want.ids) || !slices.EqualFunc(got.values, want.values, slices.Equal) {
				t.Errorf("%s with %d rows came back changed", name, len(want.ids))
			}
		}
	}
}

func TestAnIDThatDoesNotFitNamesAFormatThatHoldsIt(t *testing.T) {
	for name, id := range map[string]string{"v.txt": "New York", "v.vec": "a\u00a0b", "v.npy": "two\nlines"} {
		dir, tb := t.TempDir(), randomTable(3, 2, "fine", id)
		if err := save(t.Context(), filepath.Join(dir, name), tb, 2); err == nil || !strings.Contains(err.Error(), ".jsonl") {
			t.Errorf("%s: error %v", name, err)
		}
		if left := must(os.ReadDir(dir)); len(left) > 0 {
			t.Errorf("%s: left %v", name, left)
		}
		path := filepath.Join(dir, "v.jsonl")
		if err := save(t.Context(), path, tb, 2); err != nil || load(t, path, 2).ids[1] != id {
			t.Errorf("JSON Lines lost %q: %v", id, err)
		}
	}
}

func TestAnInterruptedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "v.txt")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := save(ctx, path, randomTable(9000, 16), 16); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
	if len(must(os.ReadDir(filepath.Dir(path)))) != 1 || readLines(path)[0] != "old" {
		t.Error("the folder changed")
	}
}

func BenchmarkWrite(b *testing.B) {
	tb := randomTable(100_000, 128)
	for _, name := range []string{"v.txt", "v.npy", "v.parquet", "v.jsonl.gz"} {
		path := filepath.Join(b.TempDir(), name)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(0, save(b.Context(), path, tb, 128))
			}
		})
	}
}
