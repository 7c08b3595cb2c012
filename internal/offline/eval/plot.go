package eval

import (
	"io"

	"example.com/treeline/internal/offline/chart"
)

// Plot draws the replay as SVG.
func (h History) Plot(w io.Writer) error {
	lines := []chart.Line{
		{Name: "agreement with a rebuild", Marked: true},
		{Name: "agreement without updates", Marked: true},
		{Name: "steadiness: mean cosine with the window before"},
	}
	for _, window := range h {
		for i, value := range []*float64{window.Agreement, window.Frozen, window.Steadiness} {
			if value != nil {
				lines[i].Add(float64(window.Events), *value)
			}
		}
	}
	return chart.Chart{
		Title: "Replay in windows",
		X:     chart.Axis{Label: "events"},
		Y:     chart.Axis{Include: []float64{0, 1}},
		Lines: lines,
	}.WriteSVG(w)
}
