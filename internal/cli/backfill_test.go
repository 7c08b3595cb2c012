package cli

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"example.com/treeline/vectors"
)

// timedEdges returns a seeded stream of four communities, out of order and with some deletes, up to a time.
func timedEdges(before int) string {
	random, text := rand.New(rand.NewPCG(1, 3)), "src,dst,op,ts\n"
	for range 1500 {
		src, at := random.IntN(120), 1000+random.IntN(1000)
		dst, op := 4*random.IntN(30)+src%4, []string{"insert", "insert", "insert", "delete"}[random.IntN(4)]
		if at < before {
			text += fmt.Sprintf("%d,%d,%s,%d\n", src, dst, op, at)
		}
	}
	return text
}

type vectorRow struct {
	ID     string
	TS     int
	Vector []float32
}

func vectorRows(t *testing.T, jsonLines string) (rows []vectorRow) {
	t.Helper()
	for line := range strings.Lines(jsonLines) {
		var row vectorRow
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestABackfilledRowIsTheSameWithoutLaterEvents(t *testing.T) {
	saved, whole := filepath.Join(t.TempDir(), "graph.space"), fileHolding(t, timedEdges(9999))
	invoke(t, "", "DIM=8", "embed", whole, "-o", "-", "--space-out", saved).expect(t, exitOK)
	for _, setting := range []string{"EDGE_TTL=", "SPACE_FILE=" + saved, "EDGE_TTL=5m", "REPEATS=sum", "METHOD=nrp"} {
		asked := []string{"7,1900", "8,1300", "7,1301", "ghost,1500", "7,1000", "9,5000"}
		got := invoke(t, "id,ts\n"+strings.Join(asked, "\n"), "DIM=8", setting, "backfill", whole, "--at", "-", "-o", "-").expect(t, exitOK, "rows=6 null=2")
		lines := strings.SplitAfter(got.stdout, "\n")
		for i, row := range vectorRows(t, got.stdout) {
			if fmt.Sprint(row.ID, ",", row.TS) != asked[i] || (row.Vector == nil) != (i == 3 || i == 4) {
				t.Errorf("%s: row %d is %+v", setting, i, row)
			}
			cut := fileHolding(t, timedEdges(row.TS))
			if alone := invoke(t, "id,ts\n"+asked[i], "DIM=8", "WORKERS=3", setting, "backfill", cut, "--at", "-", "-o", "-").expect(t, exitOK); alone.stdout != lines[i] {
				t.Errorf("%s: without later events, %s became %s", setting, lines[i], alone.stdout)
			}
		}
	}
}

func TestASavedSpaceMakesFilesComparable(t *testing.T) {
	saved, early := filepath.Join(t.TempDir(), "graph.space"), fileHolding(t, timedEdges(1800))
	embed := func(args ...string) map[string][]float32 {
		out := filepath.Join(t.TempDir(), "vectors.jsonl")
		invoke(t, "", append(append([]string{"DIM=4", "DIRECTED=false"}, args...), "-o", out)...).expect(t, exitOK, "space=")
		byID := map[string][]float32{}
		for _, row := range vectorRows(t, contentOf(t, out)) {
			byID[row.ID] = row.Vector
		}
		return byID
	}
	production := embed("embed", fileHolding(t, timedEdges(9999)), "--space-out", saved)
	staging := embed("SPACE_FILE="+saved, "embed", early)
	rows := invoke(t, "id,ts\n5,1800\n", "DIM=4", "DIRECTED=false", "SPACE_FILE="+saved, "backfill", early, "--at", "-", "-o", "-").expect(t, exitOK)
	staging["5"] = vectorRows(t, rows.stdout)[0].Vector
	for id, vector := range staging {
		if cosine := vectors.Cosine(vector, production[id]); cosine < 0.99 {
			t.Errorf("%s has a cosine of %g", id, cosine)
		}
	}

	other, at := fileHolding(t, "src,dst,ts\na,b,1000\nb,c,1000\n"), fileHolding(t, "id,ts\na,2000\n")
	for _, command := range [][]string{{"embed", other, "-o", "-"}, {"backfill", other, "--at", at, "-o", "-"}} {
		run := func(settings ...string) outcome { return invoke(t, "", append(settings, command...)...) }
		run("DIM=8", "SPACE_FILE="+saved).expect(t, exitUsage, "DIM=4, not 8", "DIRECTED=false, not true")
		run("DIM=4", "DIRECTED=false", "SPACE_FILE="+saved).expect(t, exitFailure, "does not fit this graph", "reference nodes")
		run("SPACE_FILE="+other).expect(t, exitUsage, "not a saved space")
	}
}

func TestRowsFromBeforeTheSavedSpacesNodesAreNull(t *testing.T) {
	text := timedEdges(9999)
	for line := range strings.Lines(strings.TrimPrefix(text, "src,dst,op,ts\n")) {
		fields := strings.Split(strings.TrimSpace(line), ",")
		text += fmt.Sprintf("new%s,new%s,%s,1%s\n", fields[0], fields[1], fields[2], fields[3])
	}
	saved, history := filepath.Join(t.TempDir(), "graph.space"), fileHolding(t, text)
	invoke(t, "", "DIM=4", "EDGE_TTL=1h", "embed", history, "-o", "-", "--space-out", saved).expect(t, exitOK)
	got := invoke(t, "id,ts\n5,2000\nnew5,12000\n", "DIM=4", "EDGE_TTL=1h", "SPACE_FILE="+saved, "backfill", history, "--at", "-", "-o", "-")
	if rows := vectorRows(t, got.expect(t, exitOK, "does not fit the saved space").stdout); rows[0].Vector != nil || rows[1].Vector == nil {
		t.Errorf("got %+v", rows)
	}
}

func TestBackfillNamesWhatItLacks(t *testing.T) {
	at := fileHolding(t, "id,ts\na,2000\n")
	invoke(t, "a b\n", "backfill", "-", "--at", at, "-o", "-").expect(t, exitFailure, "no time", "--time")
	invoke(t, "a b\n", "backfill", "-", "--at", at, "-o", filepath.Join(t.TempDir(), "x.npy")).expect(t, exitUsage, ".jsonl")
	invoke(t, "src,dst,ts\nx,y,1000\n", "DIM=4", "backfill", "-", "--at", at, "-o", "-").expect(t, exitOK, "every row is null")
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestPairsAreBackfilledInEitherFormat(t *testing.T) {
	events := fileHolding(t, "src,dst,weight,ts\na,b,4,1700000000\nb,c,-2,1700003600\na,c,1,1700007200\n")
	const want = `{"src":"a","dst":"c","ts":1700007200,"features":{"src_out_pos_degree":1,"src_out_pos_weight":4,"src_out_pos_recency":0.5,`
	for _, rows := range []string{"id,src,dst,ts\n7,a,c,1700007200\n", `{"src": "a", "dst": "c", "ts": 1700007200}`} {
		invoke(t, rows, "NEUTRAL_WEIGHT=0", "backfill", events, "--at", "-", "-o", "-").expect(t, exitOK, want, `"edge_weight":0,`, `"paths_pos_neg":1,`, `"cosine":null}}`)
	}
	invoke(t, "src,dst,ts\na,,1700007200\n", "NEUTRAL_WEIGHT=0", "backfill", events, "--at", "-", "-o", "-").expect(t, exitFailure, "dst", "line 2")
	invoke(t, "src,dst,ts\nx,y,1700007200\n", "NEUTRAL_WEIGHT=0", "backfill", events, "--at", "-", "-o", "-").expect(t, exitOK, "no node of any row")

	out := filepath.Join(t.TempDir(), "pairs.parquet")
	invoke(t, "", "NEUTRAL_WEIGHT=0", "backfill", events, "--at", events, "-o", out).expect(t, exitOK, "rows=3")
	rows, err := parquet.ReadFile[struct {
		Dst      string `parquet:"dst"`
		TS       int64  `parquet:"ts"`
		Features struct {
			Weight *float64 `parquet:"dst_in_neg_weight,optional"`
			Cosine *float64 `parquet:"cosine,optional"`
		} `parquet:"features"`
	}](out)
	if err != nil || len(rows) != 3 || rows[2].Dst != "c" || rows[2].TS != 1700007200 || *rows[2].Features.Weight != -2 || rows[2].Features.Cosine != nil {
		t.Errorf("the file holds %+v, %v", rows, err)
	}
}

// The rows ask for the weight of a>b on each of four days.
func TestAChangeToARowCountsFromWhenItWasMade(t *testing.T) {
	day := func(n int) string { return fmt.Sprintf("2026-03-%02d", n) }
	change := func(op string, made, id, weight int) string {
		return fmt.Sprintf(`{"op":%q,"source":{"ts_ms":"%s"},"after":{"id":%d,"src":"a","dst":"b","weight":%d,"created_at":"%s"}}`+"\n", op, day(made), id, weight, day(id))
	}
	rows := "src,dst,ts\n"
	for n := 1; n <= 4; n++ {
		rows += "a,b," + day(n) + "T12:00:00Z\n"
	}
	for _, c := range []struct {
		name, setting, file string
		want                []float64
	}{
		{"one of an edge's rows leaves", "TIME_FIELD=ts", "id,src,dst,weight,op,ts\n1,a,b,2,,2026-03-01\n2,a,b,3,,2026-03-02\n1,a,b,,delete,2026-03-03\n", []float64{2, 5, 3, 3}},
		{"an update keeps the row's time", "TIME_FIELD=created_at", change("c", 1, 1, 2) + change("u", 3, 1, 7), []float64{2, 2, 7, 7}},
		{"a snapshot comes later than its rows", "TIME_FIELD=created_at", change("r", 3, 2, 3) + change("r", 3, 1, 2) + change("u", 4, 1, 7), []float64{2, 5, 5, 10}},
	} {
		out := filepath.Join(t.TempDir(), "pairs.jsonl")
		invoke(t, rows, "ROW_KEY=id", "REPEATS=sum", c.setting, "backfill", fileHolding(t, c.file), "--at", "-", "-o", out).expect(t, exitOK)
		var got []float64
		for line := range strings.Lines(contentOf(t, out)) {
			got = append(got, gjson.Get(line, "features.edge_weight").Num)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("where %s, the weights are %v, not %v", c.name, got, c.want)
		}
	}
}
