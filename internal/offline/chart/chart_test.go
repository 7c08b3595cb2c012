package chart

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

func TestPointsStandAtTheirTicks(t *testing.T) {
	c := Chart{
		Title: "a < b", X: Axis{Log: true}, Y: Axis{Include: []float64{0, 1}},
		Lines: []Line{{Name: "<one>", X: []float64{1, 10, 100}, Y: []float64{0, 0.5, 1}}, {Name: "empty"}},
	}
	var svg strings.Builder
	if err := c.WriteSVG(&svg); err != nil {
		t.Fatal(err)
	}
	var drawing struct {
		Texts []string `xml:"g>text"`
		Lines []struct {
			Points string `xml:"points,attr"`
		} `xml:"g>polyline"`
	}
	if err := xml.Unmarshal([]byte(svg.String()), &drawing); err != nil {
		t.Fatal(err)
	}
	if want := []string{"a < b", "", "", "1", "10", "100", "0", "0.2", "0.4", "0.6", "0.8", "1", "<one>"}; !slices.Equal(drawing.Texts, want) {
		t.Errorf("the texts are %q", drawing.Texts)
	}
	if got := drawing.Lines[0].Points; got != "70.0,380.0 377.5,210.0 685.0,40.0" {
		t.Errorf("the points are %s", got)
	}
}
