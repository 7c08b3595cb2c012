package dense

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

func gaussian(rng *rand.Rand, rows, cols int) kernel.Matrix {
	m := kernel.NewMatrix(rows, cols)
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = float32(rng.NormFloat64())
		}
	}
	return m
}

// eachShape tries matrices of full and of lost rank.
func eachShape(test func(rng *rand.Rand, m kernel.Matrix, rank int)) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		cols := 1 + rng.IntN(70)
		rank := min(cols, 1+rng.IntN(2*cols))
		rows := 4*rank + rng.IntN(900)
		test(rng, Mul(pool.New(2), gaussian(rng, rows, rank), Orthonormal(pool.New(2), gaussian(rng, 4*cols, rank)).Slice(0, cols).Transposed()), rank)
	}
}

func TestTheSpectrumMatchesGonumsSVD(t *testing.T) {
	eachShape(func(_ *rand.Rand, m kernel.Matrix, rank int) {
		var svd mat.SVD
		svd.Factorize(Widen(m), mat.SVDNone)
		want, spectrum := svd.Values(nil), NewSpectrum(Cross(pool.New(2), m, m))
		images := Mul(pool.New(2), m, spectrum.Scaled(rank, 0)).Transposed()
		for i := range rank {
			if got := Norm(images.Row(i)); math.Abs(got-want[i]) > 2e-3*want[0] {
				t.Fatalf("%d×%d of rank %d: vector %d has the value %g, want %g", m.Rows, m.Cols, rank, i, got, want[i])
			}
		}
	})
	if s := NewSpectrum(kernel.NewMatrix(3, 3)); len(s.Values) != 0 || Norm(s.Scaled(2, -1).Data) != 0 {
		t.Errorf("the zero matrix has the values %v", s.Values)
	}
}

// A graph of small components gives such vectors: each lies along one axis, and a new basis numbers the axes anew.
func TestProcrustesMovesVectorsFromAxisToAxis(t *testing.T) {
	const dim = 32
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 9))
		rows, axes := 16+rng.IntN(16), rng.Perm(dim)
		from, onto := kernel.NewMatrix(rows, dim), kernel.NewMatrix(rows, dim)
		for i := range rows {
			from.Row(i)[axes[i]], onto.Row(i)[axes[i+1]] = 1, 1
		}
		if rotation, ok := Procrustes(pool.New(2), from, onto); !ok || !mat.EqualApprox(Widen(Mul(pool.New(2), from, rotation)), Widen(onto), 1e-3) {
			t.Fatalf("seed %d: found a rotation: %t, but not the right one", seed, ok)
		}
	}
}

func TestProcrustesUndoesARotation(t *testing.T) {
	eachShape(func(rng *rand.Rand, m kernel.Matrix, rank int) {
		turn, _ := polar(pool.New(2), gaussian(rng, m.Cols, m.Cols))
		turned := Mul(pool.New(2), m, turn)
		rotation, ok := Procrustes(pool.New(2), m, turned)
		if !ok {
			t.Fatalf("%d×%d of rank %d: no rotation", m.Rows, m.Cols, rank)
		}
		var gram mat.Dense
		gram.Mul(Widen(rotation).T(), Widen(rotation))
		for i := range m.Cols {
			gram.Set(i, i, gram.At(i, i)-1)
		}
		if mat.Norm(&gram, 2) > 1e-4 || !mat.EqualApprox(Widen(Mul(pool.New(2), m, rotation)), Widen(turned), 2e-2) {
			t.Fatalf("%d×%d of rank %d: the rotation is %g from orthogonal, or the wrong one", m.Rows, m.Cols, rank, mat.Norm(&gram, 2))
		}
	})
}
