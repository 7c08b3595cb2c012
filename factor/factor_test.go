package factor

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// table is a sparse matrix that reports its changes to a tree.
type table struct {
	rows []map[int32]float32
	cols int
}

func (m *table) Dims() (int, int) { return len(m.rows), m.cols }

func (m *table) AppendRow(row int, cols []int32, values []float32) ([]int32, []float32) {
	for _, col := range slices.Backward(slices.Sorted(maps.Keys(m.rows[row]))) {
		cols, values = append(cols, col), append(values, m.rows[row][col])
	}
	return cols, values
}

func (m *table) set(tree *Tree, row int, col int32, value float32) {
	tree.Change(row, []int32{col}, []float32{m.rows[row][col]}, []float32{value})
	m.rows[row][col] = value
}

func (m *table) dense() *mat.Dense {
	d := mat.NewDense(len(m.rows), m.cols, nil)
	for i, row := range m.rows {
		for j, value := range row {
			d.Set(i, int(j), float64(value))
		}
	}
	return d
}

// communities returns a matrix of that many overlapping blocks of falling weight, with some noise.
func communities(rng *rand.Rand, rows, cols, groups int, noise float32) *table {
	m := &table{cols: cols}
	for i := range rows {
		row := map[int32]float32{}
		for j := range int32(cols) {
			if i%groups == int(j)%groups {
				row[j] = 1 + 4/float32(1+i%groups)
			}
			if rng.IntN(10) == 0 {
				row[j] += noise * rng.Float32()
			}
		}
		m.rows = append(m.rows, row)
	}
	return m
}

// product returns X·Yᵀ.
func product(tree *Tree, m *table) *mat.Dense {
	y := mat.NewDense(m.cols, tree.options.Dim, nil)
	for col := range m.cols {
		for j, value := range tree.Targets().Vector(int32(col)) {
			y.Set(col, j, float64(value))
		}
	}
	var p mat.Dense
	p.Mul(dense.Widen(tree.x), y.T())
	return &p
}

// refresh takes a new basis, rotated onto the old vectors, and returns the number of leaves refactored.
func refresh(tree *Tree) int {
	fit := tree.NewJob().Fit()
	align(fit, tree.x)
	tree.Use(fit)
	return fit.Refactored
}

func align(fit *Fit, onto kernel.Matrix) bool {
	rotation, ok := dense.Procrustes(pool.Alone(), fit.x, onto)
	if ok {
		fit.Rotate(dense.Rows(rotation))
	}
	return ok
}

func distance(a, b mat.Matrix) float64 {
	var d mat.Dense
	d.Sub(a, b)
	return mat.Norm(&d, 2)
}

// checkAgainstGonum requires X·Yᵀ to be nearly the best approximation, and XᵀX to have the singular values.
func checkAgainstGonum(t *testing.T, tree *Tree, m *table) {
	t.Helper()
	exact := m.dense()
	var svd mat.SVD
	svd.Factorize(exact, mat.SVDNone)
	values, best := svd.Values(nil), 0.0
	for _, value := range values[min(tree.options.Dim, len(values)):] {
		best = math.Hypot(best, value)
	}
	if got := distance(product(tree, m), exact); !(got <= 1.02*best+2e-3*values[0]) {
		t.Errorf("the error is %g, and the least possible %g", got, best)
	}
	svd.Factorize(dense.Widen(tree.x), mat.SVDNone)
	for i, root := range svd.Values(nil) {
		if want := values[min(i, len(values)-1)]; i < len(values) && !(math.Abs(root*root-want) <= 0.1*want+1e-3*values[0]) {
			t.Errorf("singular value %d is %g, want %g", i, root*root, want)
		}
	}
}

func TestTheTreeMatchesGonumsSVD(t *testing.T) {
	for seed, c := range []struct {
		rows, cols, groups, dim, leaves, fanout int
		noise                                   float32
	}{
		{1, 1, 1, 8, 64, 8, 0},
		{2, 2, 1, 128, 64, 8, 0},
		{5, 300, 5, 128, 64, 8, 1},
		{140, 150, 140, 128, 64, 8, 1},
		{300, 7, 7, 32, 64, 8, 1},
		{200, 900, 3, 16, 64, 8, 0},
		{150, 2500, 12, 12, 64, 8, 1},
		{150, 1200, 20, 20, 7, 3, 1},
		{150, 800, 5, 1, 1, 2, 1},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			m := communities(rand.New(rand.NewPCG(uint64(seed), 3)), c.rows, c.cols, c.groups, c.noise)
			tree := New(m, Options{Dim: c.dim, Leaves: c.leaves, Fanout: c.fanout, Drift: 0.3})
			refresh(tree)
			checkAgainstGonum(t, tree, m)
		})
	}
}

func built(seed uint64, options Options) (*Tree, *table, *rand.Rand) {
	rng := rand.New(rand.NewPCG(seed, 4))
	m := communities(rng, 120, 1600, 8, 1)
	options.Dim, options.Leaves, options.Fanout = 8, 16, 4
	tree := New(m, options)
	refresh(tree)
	return tree, m, rng
}

func TestChangesAreProjectedAtOnce(t *testing.T) {
	tree, m, rng := built(1, Options{Drift: 0.3})
	tree.Targets()
	// Row 0 moves to another community, a new row joins that one, and it reaches a new column.
	m.rows, m.cols = append(m.rows, map[int32]float32{}), m.cols+1
	tree.Begin()
	cols, values := m.AppendRow(0, nil, nil)
	tree.Clear(0, cols, values)
	clear(m.rows[0])
	for col, value := range m.rows[1] {
		m.set(tree, 0, col, value)
		m.set(tree, 120, col, value)
	}
	for row := 1; row < 120; row += 8 {
		m.set(tree, row, 1600, 3+rng.Float32()/100)
	}
	rows, moved := tree.Commit()
	if len(rows) != 17 || !slices.Contains(moved, 1600) {
		t.Errorf("%d rows moved, and the new column: %v", len(rows), slices.Contains(moved, 1600))
	}
	x := dense.Widen(tree.x)
	for _, row := range []int{0, 120} {
		if off := distance(x.RowView(row), x.RowView(1)); off > 2e-3*mat.Norm(x.RowView(1), 2) {
			t.Errorf("row %d is %g from its twin", row, off)
		}
	}
	if p := product(tree, m); math.Abs(p.At(9, 1600)-3) > 0.1 || math.Abs(p.At(120, 9)-3) > 0.3 {
		t.Errorf("the new column scores %g and the new row %g, want 3", p.At(9, 1600), p.At(120, 9))
	}
}

func TestABasisOutlivesItsTreeAndProjectsOnAnyGoroutine(t *testing.T) {
	tree, m, _ := built(6, Options{Drift: 0.3})
	fit := tree.NewJob().Fit()
	tree.Use(new(*fit))
	basis, want := tree.Basis(), dense.Widen(tree.x)
	var readers sync.WaitGroup
	for _, project := range []func([]float32, []int32, []float32){basis.Project, basis.Project, fit.Basis().Project} {
		readers.Go(func() {
			got := kernel.NewMatrix(120, 8)
			for row := range m.rows {
				cols, values := m.AppendRow(row, []int32{5000}, []float32{1})
				project(got.Row(row), cols, values)
			}
			if off := distance(dense.Widen(got), want) / mat.Norm(want, 2); off > 2e-3 {
				t.Errorf("the projected rows are %g from their vectors", off)
			}
		})
	}
	tree.Reset(nil)
	tree.Use(tree.NewJob().Fit())
	readers.Wait()
}

func TestRefitMakesAnotherTreesBasisFromItsWeights(t *testing.T) {
	tree, m, _ := built(7, Options{Drift: 0.3})
	other := New(m, tree.options)
	fit := other.NewJob().Refit(tree.Basis().Weights(pool.Alone()))
	align(fit, tree.x)
	fit.Scale(2)
	other.Use(fit)
	want := dense.Widen(tree.x)
	want.Scale(2, want)
	scores := product(tree, m)
	if off := distance(dense.Widen(other.x), want) / mat.Norm(want, 2); off > 1e-3 || distance(product(other, m), scores) > 1e-3*mat.Norm(scores, 2) {
		t.Errorf("the vectors are %g apart, or the scores differ", off)
	}
}

func TestWindowsGoOnWhileAJobRuns(t *testing.T) {
	tree, m, rng := built(8, Options{Drift: 0.3})
	job, fitted := tree.NewJob(), make(chan *Fit)
	go func() { fitted <- job.Fit() }()
	m.rows = append(m.rows, map[int32]float32{})
	tree.Begin()
	for range 300 {
		m.set(tree, 100+rng.IntN(21), rng.Int32N(1600), 5)
	}
	tree.Commit()
	tree.Use(<-fitted)
	want := kernel.NewMatrix(121, 8)
	for row := range m.rows {
		cols, values := m.AppendRow(row, nil, nil)
		tree.Basis().Project(want.Row(row), cols, values)
	}
	if off := distance(dense.Widen(tree.x), dense.Widen(want)) / mat.Norm(dense.Widen(want), 2); off > 2e-3 || tree.Drift() == 0 {
		t.Errorf("the vectors are %g from those of the present rows, at a drift of %g", off, tree.Drift())
	}
}

func TestDriftFollowsTheNormOfTheChangeAndForgetsWhatIsUndone(t *testing.T) {
	tree, m, rng := built(2, Options{Drift: 0.3})
	before := m.dense()
	tree.Begin()
	for range 5000 {
		m.set(tree, rng.IntN(120), rng.Int32N(1600), 5*rng.Float32())
	}
	tree.Commit()
	var svd mat.SVD
	svd.Factorize(before, mat.SVDNone)
	if want := distance(before, m.dense()) / floats.Norm(svd.Values(nil)[1:], 2); math.Abs(tree.Drift()/want-1) > 0.1 || !tree.Due() {
		t.Errorf("drift %g, want %g and a refresh", tree.Drift(), want)
	}
	tree.Begin()
	for i, row := range m.rows {
		for col := range row {
			m.set(tree, i, col, float32(before.At(i, int(col))))
		}
	}
	if tree.Commit(); tree.Drift() > 1e-3 {
		t.Errorf("drift %g after all was undone", tree.Drift())
	}
}

func TestOnlyLeavesThatMovedAreRefactored(t *testing.T) {
	for _, c := range []struct {
		options Options
		want    int
	}{{Options{Drift: 0.3}, 1}, {Options{Drift: 0.9}, 0}, {Options{Drift: 0.9, Delta: 0.4}, 1}, {Options{Drift: 0.3, Delta: 0.9}, 0}, {Options{Drift: 0.3, Delta: 1e-3}, 16}} {
		tree, m, _ := built(3, c.options)
		before := dense.Widen(tree.x)
		tree.Begin()
		for i, row := range m.rows {
			for col, value := range row {
				if col < 90 {
					m.set(tree, i, col, 3*value)
				}
			}
		}
		tree.Commit()
		if got := refresh(tree); got != c.want {
			t.Errorf("%+v: %d leaves refactored, want %d", c.options, got, c.want)
		}
		checkAgainstGonum(t, tree, m)
		if off := distance(before, dense.Widen(tree.x)) / mat.Norm(before, 2); off > 0.15 {
			t.Errorf("%+v: the new basis moved the vectors by %g", c.options, off)
		}
	}
}

func TestLeavesStayBalancedAsColumnsArrive(t *testing.T) {
	m := communities(rand.New(rand.NewPCG(5, 4)), 8, 10, 4, 0)
	tree := New(m, Options{Dim: 4, Leaves: 16, Fanout: 4, Drift: 0.3})
	refresh(tree)
	for m.cols < 30000 {
		tree.Begin()
		for range m.cols/10 + 1 {
			m.set(tree, m.cols%8, int32(m.cols), 1)
			m.cols++
		}
		tree.Commit()
		refactored, widest := refresh(tree), 0
		for _, leaf := range tree.Leaves() {
			widest = max(widest, leaf.Columns)
		}
		if m.cols > 500 && (refactored > 8 || widest > m.cols/6) {
			t.Fatalf("at %d columns, %d leaves were refactored and the widest has %d", m.cols, refactored, widest)
		}
	}
	checkAgainstGonum(t, tree, m)
}

func TestAligningUndoesARotationAndKeepsScores(t *testing.T) {
	tree, m, _ := built(4, Options{Drift: 0.3})
	fit := tree.NewJob().Fit()
	tree.Use(new(*fit))
	scores := product(tree, m)
	wanted := make([][]float32, 120)
	for row := range wanted {
		wanted[row] = slices.Clone(tree.Vector(row))
		slices.Reverse(wanted[row])
	}
	if align(fit, kernel.NewMatrix(120, 8)) {
		t.Error("aligned to nothing")
	}
	align(fit, dense.FromRows(append(make([][]float32, 20), wanted[20:]...), 8))
	tree.Use(fit)
	for row := range wanted {
		if !slices.EqualFunc(tree.Vector(row), wanted[row], func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-3 }) {
			t.Fatalf("row %d is %v, want %v", row, tree.Vector(row), wanted[row])
		}
	}
	if off := distance(scores, product(tree, m)); off > 1e-4*mat.Norm(scores, 2) {
		t.Errorf("scores moved by %g", off)
	}
}
