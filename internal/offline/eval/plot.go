package eval

import (
	"fmt"
	"image/color"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Plot draws the replay as SVG.
func (h History) Plot(w io.Writer) error {
	p := plot.New()
	p.Title.Text, p.X.Label.Text = "Replay in windows", "events"
	for _, style := range []*text.Style{&p.Title.TextStyle, &p.X.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle} {
		style.Font.Variant = "Sans"
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{Y: 0xdd}
	p.Add(grid)
	for _, series := range []struct {
		name   string
		colour color.RGBA // told apart with any colour vision
		glyph  draw.GlyphDrawer
		value  func(Window) *float64
	}{
		{"steadiness: mean cosine with the window before", color.RGBA{0x00, 0x9e, 0x73, 0xff}, nil, func(w Window) *float64 { return w.Steadiness }},
		{"agreement with a rebuild", color.RGBA{0x00, 0x72, 0xb2, 0xff}, draw.CircleGlyph{}, func(w Window) *float64 { return w.Agreement }},
		{"agreement without updates", color.RGBA{0xd5, 0x5e, 0x00, 0xff}, draw.BoxGlyph{}, func(w Window) *float64 { return w.Frozen }},
	} {
		var points plotter.XYs
		for _, window := range h {
			if value := series.value(window); value != nil {
				points = append(points, plotter.XY{X: float64(window.Events), Y: *value})
			}
		}
		if len(points) == 0 {
			continue
		}
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		line.Color, line.Width, marks.Color, marks.Shape = series.colour, vg.Points(1.5), series.colour, series.glyph
		p.Add(line, marks)
		p.Legend.Add(series.name, line, marks)
	}
	var fifths plot.ConstantTicks
	for i := -5.0; i <= 5; i++ {
		fifths = append(fifths, plot.Tick{Value: i / 5, Label: fmt.Sprint(i / 5)})
	}
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker = min(0, p.Y.Min), 1.02, fifths

	// The legend stands under the axes, where it hides no line.
	const width, height, margin, legendHeight = 560, 390, 12, 64
	legend, canvas := p.Legend, vgsvg.New(width, height)
	p.Legend, legend.Left, legend.Padding = plot.NewLegend(), true, 5
	whole := draw.New(canvas)
	whole.FillPolygon(color.White, []vg.Point{{}, {X: width}, {X: width, Y: height}, {Y: height}})
	p.Draw(draw.Crop(whole, margin, -margin, legendHeight, -margin))
	legend.Draw(draw.Crop(whole, 3*margin, 0, margin, 0))
	_, err := canvas.WriteTo(w)
	return err
}
