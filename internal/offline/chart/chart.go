// Package chart draws line charts as SVG.
package chart

import (
	"fmt"
	"html"
	"io"
	"math"
	"strconv"
	"strings"
)

// Chart is some lines over one pair of axes.
type Chart struct {
	Title string
	X, Y  Axis
	Lines []Line
}

// Axis spans all the points and the values in Include, from one round number to another.
type Axis struct {
	Label   string
	Log     bool // all its values must then be above 0
	Include []float64
}

// Line is a series of points. It has an entry in the legend if it has a name and any points.
type Line struct {
	Name   string
	X, Y   []float64
	Marked bool // with a dot at each point
}

// Add appends a point.
func (l *Line) Add(x, y float64) {
	l.X, l.Y = append(l.X, x), append(l.Y, y)
}

// The plot's edges and the legend's line height, in pixels.
const width, left, right, top, bottom, legendRow = 720, 70, 685, 40, 380, 22

// These can be told apart with any colour vision.
var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7"}

// WriteSVG draws the chart. The legend stands under the axes, where it hides no line.
func (c Chart) WriteSVG(w io.Writer) error {
	var xs, ys []float64
	for _, line := range c.Lines {
		xs, ys = append(xs, line.X...), append(ys, line.Y...)
	}
	x, y := newScale(c.X, xs, left, right), newScale(c.Y, ys, bottom, top)

	var body strings.Builder
	text := func(x, y float64, anchor, content string) {
		fmt.Fprintf(&body, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x, y, anchor, html.EscapeString(content))
	}
	text(width/2, top-16, "middle", c.Title)
	text(width/2, bottom+42, "middle", c.X.Label)
	fmt.Fprintf(&body, "<text transform='translate(20 %d) rotate(-90)' text-anchor='middle'>%s</text>\n", (top+bottom)/2, html.EscapeString(c.Y.Label))
	for _, tick := range x.ticks {
		fmt.Fprintf(&body, "<path d='M%.1f %dv5' stroke='#000'/>\n", x.pixel(tick), bottom)
		text(x.pixel(tick), bottom+20, "middle", strconv.FormatFloat(tick, 'f', -1, 32))
	}
	for _, tick := range y.ticks {
		fmt.Fprintf(&body, "<path d='M%d %.1fH%d' stroke='#ddd'/>\n", left, y.pixel(tick), right)
		text(left-8, y.pixel(tick)+4, "end", strconv.FormatFloat(tick, 'f', -1, 32))
	}
	fmt.Fprintf(&body, "<path d='M%d %dV%dH%d' stroke='#000' fill='none'/>\n", left, top, bottom, right)

	height := bottom + 60
	for i, line := range c.Lines {
		colour := colours[i%len(colours)]
		line.draw(&body, colour, x, y)
		if line.Name != "" && len(line.X) > 0 {
			fmt.Fprintf(&body, "<path d='M%d %dh24' stroke='%s' stroke-width='2'/>\n", left, height+4, colour)
			text(left+32, float64(height+8), "start", line.Name)
			height += legendRow
		}
	}
	_, err := fmt.Fprintf(w, "<svg xmlns='http://www.w3.org/2000/svg' width='%[1]d' height='%[2]d' viewBox='0 0 %[1]d %[2]d'>\n"+
		"<rect width='100%%' height='100%%' fill='#fff'/>\n<g font-family='sans-serif' font-size='14'>\n%[3]s</g>\n</svg>\n", width, height, &body)
	return err
}

func (l Line) draw(out *strings.Builder, colour string, x, y scale) {
	points := make([]string, len(l.X))
	for i := range l.X {
		points[i] = fmt.Sprintf("%.1f,%.1f", x.pixel(l.X[i]), y.pixel(l.Y[i]))
		if l.Marked {
			fmt.Fprintf(out, "<circle cx='%.1f' cy='%.1f' r='3.5' fill='%s'/>\n", x.pixel(l.X[i]), y.pixel(l.Y[i]), colour)
		}
	}
	fmt.Fprintf(out, "<polyline points='%s' stroke='%s' stroke-width='2' fill='none'/>\n", strings.Join(points, " "), colour)
}

// scale maps an axis's values to pixels.
type scale struct {
	ticks []float64
	pixel func(value float64) float64
}

func newScale(axis Axis, values []float64, from, to float64) scale {
	same := func(v float64) float64 { return v }
	forward, back := same, same
	if axis.Log {
		forward, back = math.Log10, func(v float64) float64 { return math.Pow(10, v) }
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, value := range append(values, axis.Include...) {
		low, high = min(low, forward(value)), max(high, forward(value))
	}
	if low > high {
		low = 0
	}
	if high <= low {
		high = low + 1
	}
	step := 1.0
	if !axis.Log {
		step = roundStep((high - low) / 6)
	}
	const slack = 1e-6 // so that a rounding error adds no tick
	first, last := math.Floor(low/step+slack), math.Ceil(high/step-slack)
	last = max(last, first+1)
	s := scale{pixel: func(value float64) float64 { return from + (to-from)*(forward(value)/step-first)/(last-first) }}
	for i := range int(last-first) + 1 {
		s.ticks = append(s.ticks, back((first+float64(i))*step))
	}
	return s
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is at least step.
func roundStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= step {
			return factor * power
		}
	}
	return 10 * power
}
