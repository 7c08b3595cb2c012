package cli

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// randomEdges writes one seeded graph with the given form for a row.
func randomEdges(top, row string) string {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		top += fmt.Sprintf(row, random.IntN(60), random.IntN(60))
	}
	return top
}

func idsOf(word2vec string) (ids []string) {
	for _, line := range strings.Split(strings.TrimSpace(word2vec), "\n")[1:] {
		ids = append(ids, strings.Fields(line)[0])
	}
	slices.Sort(ids)
	return ids
}

func TestEveryFormOfAGraphGivesTheSameBytes(t *testing.T) {
	want := invoke(t, randomEdges("", "%d %d\n"), "DIM=8", "DIRECTED=false", "WORKERS=1", "embed", "-", "-o", "-").expect(t, exitOK, "60 8\n", "kernel=", "landmarks=60").stdout
	for _, content := range []string{
		randomEdges("% sym unweighted\n", "%d\t%d 5\n"),
		randomEdges("# Undirected graph\n", "%d %d {}\n"),
		randomEdges("\uFEFFMy graph\r\n\r\nTarget;Source;Type\r\n", "%[2]d;\"%[1]d\";Undirected\r\n"),
		randomEdges("# undirected\n", `{"from":%d,"to":"%d"}`+"\n"),
	} {
		if got := invoke(t, "", "DIM=8", "WORKERS=3", "embed", fileHolding(t, content), "-o", "-").expect(t, exitOK, "as the file says"); got.stdout != want {
			t.Errorf("%.40q gave other vectors", content)
		}
	}
}

func TestIDsComeOutAsTheyWentIn(t *testing.T) {
	ids := []string{"007", "12345678901234567890", "1e3", "7", "NA", "Дмитрий", "北京"}
	content := "src,dst\n"
	for i, id := range ids {
		content += id + "," + ids[(i+1)%len(ids)] + "\n"
	}
	if got := idsOf(invoke(t, content, "DIM=4", "embed", "-", "-o", "-").expect(t, exitOK).stdout); !slices.Equal(got, ids) {
		t.Errorf("got %q", got)
	}
}

func TestTheSubsetNamesIDsWithTheirPrefixes(t *testing.T) {
	subset := fileHolding(t, "user:1\nuser:9\n")
	got := invoke(t, "1 1\n2 1\n", "DIM=4", "SRC_PREFIX=user:", "DST_PREFIX=item:", "SUBSET_FILE="+subset, "TRACK_MATCH=item:*", "embed", "-", "-o", "-").
		expect(t, exitOK, "edges=2", `no vector" count=1`)
	if ids := idsOf(got.stdout); !slices.Equal(ids, []string{"item:1", "user:1"}) {
		t.Errorf("got %q", ids)
	}
}

func TestWindows(t *testing.T) {
	content := randomEdges("", "%d %d\n") + randomEdges("", "hub%[1]d hub\n")
	path := fileHolding(t, content)
	whole := invoke(t, "", "DIM=4", "embed", path, "-o", "-").expect(t, exitOK)
	for flags, later := range map[string]string{"--initial 100 --window 300": "count=3 ", "--window 200": "count=3 ", "--initial 799": "count=1 "} {
		got := invoke(t, "", append([]string{"DIM=4", "embed", path, "-o", "-"}, strings.Fields(flags)...)...).expect(t, exitOK, "events=800", later)
		if ids := idsOf(got.stdout); !slices.Equal(ids, idsOf(whole.stdout)) || !slices.Contains(ids, "hub") {
			t.Errorf("%s tracked %q", flags, ids)
		}
		piped := invoke(t, content, append([]string{"DIM=4", "embed", "-", "-o", "-"}, strings.Fields(flags)...)...)
		if piped.expect(t, exitOK).stdout != got.stdout {
			t.Errorf("%s gave other vectors from standard input", flags)
		}
	}
}

func TestAFailureLeavesNoOutput(t *testing.T) {
	dir := t.TempDir()
	out, targets := filepath.Join(dir, "x.npy"), filepath.Join(dir, "y.txt")
	bad := fileHolding(t, randomEdges("", "%d %d\n")+"7\n")
	invoke(t, "", "embed", bad, "--out", out, "--targets", targets, "--window", "100").expect(t, exitFailure, bad+", line 401")
	invoke(t, "src,dst\na,New York\n", "embed", "-", "--out", out, "--targets", targets).expect(t, exitFailure, "New York", ".jsonl")
	invoke(t, "a b\n", "embed", "-", "--out", out, "--targets", filepath.Join(dir, "absent", "y.txt")).expect(t, exitFailure, "absent/y.txt")
	invoke(t, "a b\n", "embed", "-", "--out", out, "--targets", filepath.Join(dir, "x.ids.txt")).expect(t, exitUsage, "another output")
	invoke(t, "src,dst\n", "embed", "-", "--out", out).expect(t, exitFailure, "no edges")
	invoke(t, "1 1\n", "embed", "-", "--out", out).expect(t, exitFailure, "no edges")
	invoke(t, "", "embed", bad, "--out", bad).expect(t, exitUsage, "an input")
	invoke(t, "", "embed", filepath.Dir(bad), "--out", bad).expect(t, exitUsage, "an input's folder")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestActionsInAFileGiveTheGraphThatTheyLeave(t *testing.T) {
	embed := func(content string, args ...string) outcome {
		settings := []string{"DIM=4", "SRC_PREFIX=u:", "DST_PREFIX=i:", "ACTIONS=view:1,like:3,buy:10", "UNDO_ACTIONS=unlike:like", "IGNORE_ACTIONS=impression", "DELETED_FIELD=gone"}
		return invoke(t, content, slices.Concat(settings, []string{"embed", "-", "-o", "-"}, args)...)
	}
	want := embed("src,dst,weight,gone\nann,hat,10\nann,cap,5\nbob,hat,10\nbob,cap,1\n").expect(t, exitOK).stdout
	rows := [][4]string{
		{"ann", "hat", "buy"}, {"ann", "hat", "like"}, {"ann", "hat", "unlike"}, {"ann", "cap", "like"}, {"ann", "cap", "view"}, {"ann", "cap", ""},
		{"bob", "hat", "Buy"}, {"bob", "hat", "like"}, {"bob", "hat", "like", "true"}, {"bob", "cap", "view"}, {"bob", "", "impression"},
		{"cy", "hat", "buy"}, {"cy", "", "delete_node"},
	}
	table, objects := "src,dst,event,gone\n", ""
	for _, row := range rows {
		table += strings.Join(row[:], ",") + "\n"
		objects += fmt.Sprintf(`{"src":%q,"dst":%q,"event":%q,"gone":%q}`+"\n", row[0], row[1], row[2], row[3])
	}
	table += "ann,pen,buy,\n,pen,delete_node,\n"
	embed(table).expect(t, exitFailure, "--op event")
	embed(objects).expect(t, exitFailure, "--op event")
	for _, content := range []string{table, objects} {
		if got := embed(content, "--op", "event").expect(t, exitOK, "edges=4", `IGNORE_ACTIONS" count=1`).stdout; got != want {
			t.Errorf("%.30q gave\n%swant\n%s", content, got, want)
		}
	}
}

func TestAnOutputIsNotReplacedByNothing(t *testing.T) {
	dir := t.TempDir()
	subset, out := filepath.Join(dir, "subset"), filepath.Join(dir, "out.txt")
	for path, content := range map[string]string{subset: "1.0\n2.0\n", out: "older"} {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	invoke(t, "1 2\n2 3\n", "SUBSET_FILE="+subset, "embed", "-", "--out", out).expect(t, exitFailure, `look like "1.0"`)
	invoke(t, "1 2\n2 3\n", "TRACK_MATCH=user:*", "embed", "-", "--out", out).expect(t, exitFailure, "TRACK_MATCH")
	if content, _ := os.ReadFile(out); string(content) != "older" {
		t.Errorf("the output is %q", content)
	}
}
