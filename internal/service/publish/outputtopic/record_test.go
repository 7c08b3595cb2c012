package outputtopic

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

func TestRecordsHoldEveryFloatExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	v := &vectors.Vector{ID: "a\"\n<\u2028", Version: 1<<53 - 1, Values: []float32{0, 1, -1e21, 1e-7, math.MaxFloat32, math.SmallestNonzeroFloat32}}
	for power := -6; power <= 2; power++ {
		near := math.Float32bits(float32(math.Pow10(power)))
		for bits := near - 20; bits <= near+20; bits++ {
			v.Values = append(v.Values, math.Float32frombits(bits))
		}
	}
	for len(v.Values) < 100000 {
		if x := []float32{math.Float32frombits(random.Uint32()), float32(random.NormFloat64())}; x[0]*0 == 0 {
			v.Values = append(v.Values, x...)
		}
	}
	var record struct {
		ID      string
		Version int64
		Vector  []float64 // as most readers will parse them
	}
	testbed.Must(t, json.Unmarshal(appendVector(nil, v), &record))
	if record.ID != v.ID || record.Version != v.Version || !slices.EqualFunc(record.Vector, v.Values, func(a float64, b float32) bool { return float32(a) == b }) {
		t.Errorf("%q at version %d came back with other values", record.ID, record.Version)
	}
}
