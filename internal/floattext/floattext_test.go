package floattext

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestFloatsComeBackExactly(t *testing.T) {
	values := []float32{0, 1, -1, math.MaxFloat32, math.SmallestNonzeroFloat32}
	for e := -45; e <= 38; e++ {
		power := float32(math.Pow10(e))
		values = append(values, power, math.Nextafter32(power, 0), math.Nextafter32(power, math.MaxFloat32))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for len(values) < 300_000 {
		if v := math.Float32frombits(random.Uint32()); !math.IsNaN(float64(v)) && !math.IsInf(float64(v), 0) {
			values = append(values, v)
		}
	}
	for i, text := range strings.Fields(string(Append(nil, values, ' '))) {
		if got, err := strconv.ParseFloat(text, 32); err != nil || float32(got) != values[i] {
			t.Fatalf("%g was written as %s", values[i], text)
		}
	}
}
