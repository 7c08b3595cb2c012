package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/offline/eval"
	"example.com/treeline/internal/testbed"
)

// churnTable is a CSV of inserts and deletes among 100 nodes, with times.
func churnTable() string {
	var table strings.Builder
	table.WriteString("src,dst,op,ts\n")
	for i, e := range testbed.Churn(1, 100, 900) {
		fmt.Fprintf(&table, "%s,%s,%s,%d\n", e.Src, e.Dst, map[event.Op]string{event.Insert: "insert", event.Delete: "delete"}[e.Op], 1700000000+i)
	}
	return table.String()
}

func invokeSmall(t *testing.T, stdin string, words ...string) outcome {
	t.Helper()
	return invoke(t, stdin, append([]string{"DIRECTED=false", "DIM=8", "RMAX=1e-3"}, words...)...)
}

func evalReport(t *testing.T, stdin string, words ...string) (report eval.Report) {
	t.Helper()
	testbed.Must(t, json.Unmarshal([]byte(invokeSmall(t, stdin, append(words, "--json")...).expect(t, exitOK).stdout), &report))
	return report
}

func TestEvalPrintsTablesAndAPlot(t *testing.T) {
	labels, nodes, plot := "id,label\n", "id,tag\n", filepath.Join(t.TempDir(), "replay.svg")
	for node := range 100 {
		labels += fmt.Sprintf("%d,class %d\n", node, node/20)
		nodes += fmt.Sprintf("%d,tag %d\n", node, node/10)
	}
	invokeSmall(t, churnTable(), "eval", "-", "--nodes", fileHolding(t, nodes), "--labels", fileHolding(t, labels), "--plot", plot, "-k", "5").
		expect(t, exitOK, append(eval.RowNames(), "630 events", "(latest)", "recall@5", "micro-F1", "nodes with no edge", "lowest steadiness")...)
	if svg, err := os.ReadFile(plot); err != nil || !strings.Contains(string(svg), "<svg") {
		t.Errorf("the plot is %.40q, %v", svg, err)
	}
	report := evalReport(t, churnTable(), "METHOD=nrp", "eval", "-", "--time", "none", "--window", "300", "--rows", "nrp,popularity")
	if report.Split.Hold != eval.HoldRandom || report.K != 20 || len(report.Rows) != 2 || len(report.History) != (report.Split.Events+299)/300 {
		t.Errorf("%+v", report)
	}
}

func TestEvalScoresWhatEmbedWroteAsItsOwnRow(t *testing.T) {
	edges, x, y := fileHolding(t, churnTable()), filepath.Join(t.TempDir(), "x.npy"), filepath.Join(t.TempDir(), "y.txt")
	invokeSmall(t, "", "embed", edges, "--out", x, "--targets", y).expect(t, exitOK)
	pairs, held := "u;v;linked\n", "src,dst\n"
	for node := range 99 {
		pairs, held = pairs+fmt.Sprintf("%d;%d;TRUE\n%d;%d;FALSE\n", node, node+1, node, (node+50)%100), held+fmt.Sprintf("%d,%d\n", node, node+1)
	}
	for flag, content := range map[string]string{"--pairs": pairs, "--held-out": held} {
		report := evalReport(t, "", "TRACK_MATCH=*", "eval", edges, flag, fileHolding(t, content), "--vectors", x, "--targets", y, "--rows", "tree")
		tree, yours := report.Rows[0], report.Rows[1]
		if *tree.LinkAUC < 70 || *tree.LinkAUC != *yours.LinkAUC || *tree.Recall != *yours.Recall || report.Split.Negatives != report.Split.Positives {
			t.Errorf("%s: AUC %v and %v on %+v", flag, *tree.LinkAUC, *yours.LinkAUC, report.Split)
		}
	}
	invokeSmall(t, "", "eval", edges, "--pairs", fileHolding(t, pairs), "--rows", "popularity").expect(t, exitOK, "not held out")
}

func TestEvalNamesWhatIsWrong(t *testing.T) {
	vectors, plot := fileHolding(t, "1 2\n1 0.5 0.5\n"), filepath.Join(t.TempDir(), "replay.svg")
	for fault, flags := range map[string][]string{
		"--hold must":            {"--hold", "oldest"},
		"--share must":           {"--share", "30"},
		"none of tree":           {"--rows", "svd"},
		"nothing to measure":     {"--hold", "none"},
		"may have seen":          {"--vectors", vectors, "--targets", vectors},
		"--targets needs":        {"--targets", vectors},
		"--vectors needs":        {"--vectors", vectors, "--hold", "none", "--window", "1"},
		"must name an .svg":      {"--plot", "replay.png"},
		"must not be negative":   {"--window", "-1"},
		"none of the others can": {"--hold", "random", "--pairs", vectors},
	} {
		invoke(t, "", append([]string{"eval", "-"}, flags...)...).expect(t, exitUsage, fault)
	}
	for fault, flags := range map[string][]string{
		"there is no column 3": {"--pairs", fileHolding(t, "1 2\n")},
		"no row with a 1":      {"--pairs", fileHolding(t, "1 2 0\n")},
		"have a label":         {"--labels", fileHolding(t, "1 a\n2 b\n")},
		"check their ids":      {"--labels", fileHolding(t, "x a\ny b\n")},
		"no held-out edge":     {"--held-out", fileHolding(t, "1 new\n")},
		"and the targets 1":    {"--pairs", fileHolding(t, "1 2 1\n"), "--vectors", vectors, "--targets", fileHolding(t, "1 1\n2 0.5\n")},
	} {
		invokeSmall(t, churnTable(), append([]string{"eval", "-", "--plot", plot}, flags...)...).expect(t, exitFailure, fault)
	}
	invoke(t, "a a\n", "eval", "-").expect(t, exitFailure, "no edge is left")
	if left, _ := os.ReadDir(filepath.Dir(plot)); len(left) > 0 {
		t.Errorf("a failure left %v", left)
	}
}
