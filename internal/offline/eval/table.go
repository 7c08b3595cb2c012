package eval

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Print writes the report as tables.
func (r *Report) Print(w io.Writer) error {
	var text strings.Builder
	r.Split.print(&text)
	scores := [][]string{{"", "link precision", "AUC", fmt.Sprintf("recall@%d", r.K), fmt.Sprintf("similar@%d", r.K), "micro-F1", "coverage"}}
	for _, row := range r.Rows {
		scores = append(scores, append([]string{row.Name}, cells("%.1f", row.LinkPrecision, row.LinkAUC, row.Recall, row.SimilarRecall, row.MicroF1, row.Coverage)...))
	}
	printTable(&text, slices.DeleteFunc(scores, func(row []string) bool { return strings.Trim(strings.Join(row[1:], ""), blank) == "" }))
	r.printNext(&text, fmt.Sprintf("next new target of %d", r.Split.NextNew), func(row Row) *NextScores { return row.NextNew })
	r.printNext(&text, fmt.Sprintf("next target of %d, with %d repeats", r.Split.NextAny, r.Split.NextRepeats), func(row Row) *NextScores { return row.NextAny })

	if s := r.Stripped; s != nil {
		printTable(&text, [][]string{
			{fmt.Sprintf("%d nodes with no edge", s.Nodes), "micro-F1", fmt.Sprintf("recall@%d", r.K), "by chance"},
			append([]string{"with attributes"}, cells("%.1f", s.MicroF1, s.Recall, s.Chance)...),
		})
	}
	checks := [][]string{{"window", "events", "edges", "agreement", "without updates", "lowest steadiness"}}
	var lowest *float64 // since the line before
	for i, window := range r.History {
		if window.Steadiness != nil && (lowest == nil || *window.Steadiness < *lowest) {
			lowest = window.Steadiness
		}
		if window.Frozen != nil || i == len(r.History)-1 {
			counts := []string{fmt.Sprint(i + 1), fmt.Sprint(window.Events), fmt.Sprint(window.Edges)}
			checks = append(checks, append(counts, cells("%.3f", window.Agreement, window.Frozen, lowest)...))
			lowest = nil
		}
	}
	printTable(&text, checks)
	_, err := io.WriteString(w, text.String())
	return err
}

func (r *Report) printNext(text *strings.Builder, title string, of func(Row) *NextScores) {
	table := [][]string{{title, fmt.Sprintf("hit rate@%d", r.K), fmt.Sprintf("NDCG@%d", r.K), fmt.Sprintf("MRR@%d", r.K)}}
	for _, row := range r.Rows {
		if s := of(row); s != nil {
			table = append(table, append([]string{row.Name}, cells("%.1f", &s.HitRate, &s.NDCG, &s.MRR)...))
		}
	}
	printTable(text, table)
}

func (s Summary) print(text *strings.Builder) {
	kind := map[bool]string{true: "directed", false: "undirected"}[s.Directed]
	fmt.Fprintf(text, "learned from  %d events: %d nodes, %d %s edges\n", s.Events, s.Nodes, s.Edges, kind)
	fmt.Fprintf(text, "tracked       %d nodes, chosen by %s", s.Tracked, s.Subset)
	if s.Labelled > 0 {
		fmt.Fprintf(text, "; %d have a label", s.Labelled)
	}
	if s.Hold != HoldNone {
		fmt.Fprintf(text, "\nasked about   %d held-out edges (%s) and %d non-edges", s.Positives, s.Hold, s.Negatives)
	}
	if s.Unpredictable > 0 {
		fmt.Fprintf(text, "\nleft out      %d held-out edges that no list could foresee", s.Unpredictable)
	}
	text.WriteString("\n")
}

const blank = "-"

func cells(format string, values ...*float64) []string {
	texts := slices.Repeat([]string{blank}, len(values))
	for i, value := range values {
		if value != nil {
			texts[i] = fmt.Sprintf(format, *value)
		}
	}
	return texts
}

// printTable aligns the first column to the left and the others to the right, and drops those that are all blank.
func printTable(text *strings.Builder, rows [][]string) {
	if len(rows) < 2 {
		return
	}
	width := len(slices.MaxFunc(rows, func(a, b []string) int { return len(a[0]) - len(b[0]) })[0])
	text.WriteString("\n")
	table := tabwriter.NewWriter(text, 0, 0, 0, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		line := fmt.Sprintf("%-*s\t", width, row[0])
		for col := 1; col < len(row); col++ {
			if slices.ContainsFunc(rows[1:], func(other []string) bool { return other[col] != blank }) {
				line += "  " + row[col] + "\t"
			}
		}
		_, _ = fmt.Fprintln(table, line)
	}
	_ = table.Flush() // a Builder does not fail
}
