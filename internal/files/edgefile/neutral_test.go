package edgefile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSignedWeightsAreReadAndExported(t *testing.T) {
	for _, content := range []string{
		"src,dst,weight\na,b,-2\na,c,3\na,d,\na,e,-1234.5\n",
		"src;dst;weight\na;b;-2,0\na;c;3\na;d;\na;e;-1.234,5\n",
		`{"src":"a","dst":"b","weight":-2}` + "\n" + `{"src":"a","dst":"c","weight":"3"}` + "\n" + `{"src":"a","dst":"d"}` + "\n" +
			`{"src":"a","dst":"e","weight":"-1,234.5"}`,
	} {
		if _, _, err := readAll(t.Context(), strings.NewReader(content), settings(""), Options{}); !strings.Contains(fmt.Sprint(err), "NEUTRAL_WEIGHT") {
			t.Errorf("with no setting, %q gave %v", content, err)
		}
		cfg := settings("NEUTRAL_WEIGHT=3")
		events, _, err := readAll(t.Context(), strings.NewReader(content), cfg, Options{})
		var weights []float64
		for _, e := range events {
			weights = append(weights, e.Weight)
		}
		if err != nil || !slices.Equal(weights, []float64{-5, 0, 1, -1237.5}) {
			t.Fatalf("%q gave %v, %v", content, weights, err)
		}
		var export bytes.Buffer
		err = WriteExport(&export, cfg, Export{}, slices.Values(events), nil)
		if again, _, readErr := readAll(t.Context(), bytes.NewReader(export.Bytes()), cfg, Options{}); err != nil || !slices.Equal(again, events) {
			t.Errorf("the export gave %v, %v, %v", again, err, readErr)
		}
		if _, _, err := readAll(t.Context(), strings.NewReader(strings.Replace(export.String(), `,"weight":0`, "", 1)), cfg, Options{}); err == nil {
			t.Error("an export's edge with no weight was read")
		}
	}
}
