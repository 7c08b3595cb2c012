package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func random(rng *rand.Rand, rows, cols int) Matrix {
	m := NewMatrix(rows, cols)
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = rng.Float32()*2 - 1
		}
	}
	return m
}

func using(s *set, f func()) {
	defer func(before *set) { active = before }(active)
	active = s
	f()
}

// exercise runs every kernel on inputs of ragged sizes drawn from the seed, and returns the results with their padding.
func exercise(seed uint64) map[string][]float32 {
	rng := rand.New(rand.NewPCG(seed, 0))
	rows, depth, cols := 1+rng.IntN(30), 1+rng.IntN(600), 1+rng.IntN(310)
	c, ct, table, x := random(rng, rows, cols), random(rng, rows, cols), random(rng, depth, cols), random(rng, 1, cols)
	MulAdd(c, random(rng, rows, depth), table)
	MulAddT(ct, random(rng, depth, rows), table)

	index := make([]int32, rng.IntN(40))
	for i := range index {
		index[i] = rng.Int32N(int32(depth))
	}
	values := random(rng, 1, len(index)).Data
	Gather(x.Row(0), table, index, values)
	short, sum, logs := rounded(table), make([]float32, BFloat16Width(cols)), random(rng, 1, cols).Row(0)
	short.Gather(sum, index, values)
	bytes, byteSum := NewInt8Matrix(depth, cols), make([]float32, Pad(cols))
	for i := range bytes.data {
		bytes.data[i] = int8(rng.Uint32())
	}
	bytes.Gather(byteSum, index, values)
	for j := range byteSum {
		byteSum[j] /= 128
	}
	Log1p(logs, 1e5)
	Scatter(table, x.Row(0), index, values)
	return map[string][]float32{
		"MulAdd": c.Data, "MulAddT": ct.Data, "Gather": x.Data, "Scatter": table.Data, "BFloat16 Gather": sum, "Log1p": logs,
		"Int8 Gather": byteSum,
	}
}

func rounded(m Matrix) BFloat16Matrix {
	short := NewBFloat16Matrix(m.Rows, m.Cols)
	for i := range m.Rows {
		short.SetRow(i, m.Row(i))
	}
	return short
}

func TestBFloat16KeepsEightBits(t *testing.T) {
	m, got := random(rand.New(rand.NewPCG(1, 0)), 3, 70), make([]float32, BFloat16Width(70))
	rounded(m).Gather(got, []int32{2}, []float32{1})
	for j, want := range m.Row(2) {
		if math.Abs(float64(got[j]/want-1)) > 1.0/256 {
			t.Errorf("column %d is %g, want %g", j, got[j], want)
		}
	}
}

func TestLog1pMatchesTheStandardOne(t *testing.T) {
	x := []float32{-1, 0}
	for value := float32(1e-12); value < 10; value *= 1.01 {
		x = append(x, value)
	}
	got := slices.Clone(x)
	Log1p(got, 1e5)
	for i, value := range x {
		if want := math.Log1p(1e5 * max(0, float64(value))); math.Abs(float64(got[i])-want) > 3e-6*min(1, 1e30*want) {
			t.Errorf("%g gives %g, want %g", value, got[i], want)
		}
	}
}

func near(a, b float32) bool { return math.Abs(float64(a-b)) < 2e-4 }

func TestEverySetMatchesThePortableOne(t *testing.T) {
	for seed := range uint64(150) {
		var want, got map[string][]float32
		using(portable(), func() { want = exercise(seed) })
		for _, s := range available() {
			using(s, func() { got = exercise(seed) })
			for name := range want {
				if !slices.EqualFunc(got[name], want[name], near) {
					t.Fatalf("%s %s differs for seed %d", s.name, name, seed)
				}
			}
		}
	}
}

func TestPortableMatchesGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	a, b := random(rng, 7, 300), random(rng, 300, 37)
	wide := func(m Matrix) *mat.Dense {
		d := mat.NewDense(m.Rows, m.Cols, nil)
		d.Apply(func(i, j int, _ float64) float64 { return float64(m.Row(i)[j]) }, d)
		return d
	}
	var want mat.Dense
	want.Mul(wide(a), wide(b))

	got := map[string]Matrix{}
	for _, name := range []string{"MulAdd", "MulAddT", "Gather", "Scatter"} {
		got[name] = NewMatrix(a.Rows, b.Cols)
	}
	index := make([]int32, b.Rows)
	for i := range index {
		index[i] = int32(i)
	}
	using(portable(), func() {
		at := a.Transposed()
		MulAdd(got["MulAdd"], a, b)
		MulAddT(got["MulAddT"], at, b)
		for i := range a.Rows {
			Gather(got["Gather"].Row(i), b, index, a.Row(i))
		}
		for k := range b.Rows {
			Scatter(got["Scatter"], b.Row(k), index[:a.Rows], at.Row(k))
		}
	})
	for name, m := range got {
		if !mat.EqualApprox(wide(m), &want, 1e-4) {
			t.Errorf("%s differs from gonum's product", name)
		}
	}
}

func BenchmarkMulAdd(b *testing.B) {
	const rows, depth, cols = 3000, 1024, 144
	rng := rand.New(rand.NewPCG(1, 0))
	left, right, c := random(rng, rows, depth), random(rng, depth, cols), NewMatrix(rows, cols)
	for _, s := range available() {
		b.Run(fmt.Sprintf("%s/%dx%dx%d", s.name, rows, depth, cols), func(b *testing.B) {
			using(s, func() {
				for b.Loop() {
					MulAdd(c, left, right)
				}
			})
			b.ReportMetric(2*rows*depth*cols*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOPS")
		})
	}
}
