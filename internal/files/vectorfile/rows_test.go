package vectorfile

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/treeline/internal/files/edgefile"
)

// saveRows gives the first row a vector, and the others none.
func saveRows(t *testing.T, rowsPath, content, path string) string {
	rows := must(edgefile.ReadRows(t.Context(), rowsPath, edgefile.Options{Stdin: strings.NewReader(content)}))
	path = filepath.Join(t.TempDir(), path)
	must(0, CheckRowsPath(path))
	w := must(Create(path, io.Discard))
	must(0, w.WriteRows(t.Context(), rows, func(row int) []float32 {
		if row == 0 {
			return []float32{0.5, 0}
		}
		return nil
	}, 2, 3))
	must(0, Commit(w))
	return path
}

const parquetRows = "../parquetfile/testdata/nodes.parquet"

func TestRowsKeepTheirTimesAsGiven(t *testing.T) {
	for _, c := range [][4]string{
		{"-", "id,ts\n7,1774612800\n8,1774612800.50\n", "1774612800", "1774612800.50"},
		{"-", "ts;id\n27.03.2026;7\n2026-03-28 10:00;8\n", `"27.03.2026"`, `"2026-03-28 10:00"`},
		{"-", `{"id":7,"ts":"1774612800"}` + "\n" + `{"id":"8","ts":5}`, `"1774612800"`, "5"},
		{parquetRows, "", `"2026-03-27T12:00:00.25"`, `"2026-03-28T00:00:00"`},
	} {
		want := `{"id":"7","ts":` + c[2] + `,"vector":[0.500000000,0]}` + "\n" + `{"id":"8","ts":` + c[3] + `,"vector":null}` + "\n"
		if got := string(must(os.ReadFile(saveRows(t, c[0], c[1], "rows.jsonl")))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if CheckRowsPath("rows.npy") == nil || CheckRowsPath("rows.jsonl.gz") != nil {
		t.Error("the wrong formats take rows")
	}
}

func TestPyarrowReadsParquet(t *testing.T) {
	t.Setenv("PYTHONPATH", os.Getenv("TREELINE_TEST_PYTHONPATH"))
	if exec.Command("python3", "-c", "import pyarrow").Run() != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs python3 with pyarrow")
	}
	const script = `
import sys, pyarrow.parquet as pq
for path in sys.argv[1:]:
    table = pq.read_table(path)
    print(len(table), *(f"{f.name}:{getattr(f.type, 'value_type', f.type)}" for f in table.schema), end=" ")
    print(*(str(value) for row in table.slice(len(table) - 2).to_pylist() for value in row.values()))`
	vectors := filepath.Join(t.TempDir(), "v.parquet")
	tb := randomTable(5000, 2, "北京")
	tb.values[4998], tb.values[4999] = []float32{1, -2}, []float32{0.25, 0}
	must(0, save(t.Context(), vectors, tb, 2))
	got, err := exec.Command("python3", "-c", script, vectors,
		saveRows(t, parquetRows, "", "r.parquet"),
		saveRows(t, "-", "id,ts\n7,5\n8,6\n", "r.parquet"),
		saveRows(t, "-", "id,ts\n7,5\n8,6.5\n", "r.parquet"),
		saveRows(t, "-", "id,ts\n7,5\n8,2026-03-27\n", "r.parquet"),
	).CombinedOutput()
	const want = `5000 id:string vector:float n4998 [1.0, -2.0] n4999 [0.25, 0.0]
2 id:string ts:timestamp[us] vector:float 7 2026-03-27 12:00:00.250000 [0.5, 0.0] 8 2026-03-28 00:00:00 None
2 id:string ts:int64 vector:float 7 5 [0.5, 0.0] 8 6 None
2 id:string ts:double vector:float 7 5.0 [0.5, 0.0] 8 6.5 None
2 id:string ts:string vector:float 7 5 [0.5, 0.0] 8 2026-03-27 None
`
	if err != nil || string(got) != want {
		t.Errorf("%v:\n%s", err, got)
	}
}
