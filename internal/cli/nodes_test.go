package cli

import (
	"strings"
	"testing"
)

func TestAttributesChangeVectorsOnlyUnderTheSetting(t *testing.T) {
	edges, nodes := fileHolding(t, churnTable()), fileHolding(t, "id,tag\nnew,a\n7,a\n3,a\n")
	embed := func(words ...string) string {
		return invokeSmall(t, "", append(words, edges, "--out", "-", "--window", "300")...).expect(t, exitOK).stdout
	}
	if embed("embed") != embed("embed", "--nodes", nodes) {
		t.Error("attributes change the vectors without ATTRIBUTE_DIM")
	}
	if !strings.Contains(embed("ATTRIBUTE_DIM=4", "embed", "--nodes", nodes), "\nnew ") {
		t.Error("the node with no edge has no vector")
	}
}

func TestBackfillUsesTheAttributesOfTheTime(t *testing.T) {
	const before, later = "id,tag,ts\n1,a,1700000000\n2,a,1700000000\n8,b,1700000000\n9,b,1700000000\nnew,a,1700000500\n", "new,b,1700000700\n"
	edges, at := fileHolding(t, churnTable()), fileHolding(t, "id,ts\nnew,1700000500\nnew,1700000700\nnew,1700000701\n")
	backfill := func(nodes string) []string {
		out := invokeSmall(t, "", "ATTRIBUTE_DIM=4", "backfill", edges, "--nodes", fileHolding(t, nodes), "--at", at, "--out", "-")
		return strings.Split(out.expect(t, exitOK).stdout, "\n")
	}
	cut, whole := backfill(before), backfill(before+later)
	if !strings.Contains(whole[0], "null") || strings.Contains(whole[1], "null") || whole[1] != cut[1] || whole[2] == cut[2] {
		t.Errorf("the rows are %q, and without the later change %q", whole, cut)
	}
}
