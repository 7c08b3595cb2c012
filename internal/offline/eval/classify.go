package eval

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
)

const (
	maxClasses = 256
	minNodes   = 4
	// shuffles of the nodes are each cut in two, and each half is predicted from the other.
	shuffles = 5
	// penalty on the squared weights, against the loss summed over the nodes: 1/C in scikit-learn's terms.
	penalty = 0.1
)

// classification is the tracked nodes that have labels.
type classification struct {
	ids     []string
	classes [][]int // of each node
	count   int
}

func newClassification(tracked []string, labels map[string][]string) (c classification, err error) {
	numbers := map[string]int{}
	for _, id := range tracked {
		var classes []int
		for _, label := range labels[id] {
			if _, known := numbers[label]; !known {
				numbers[label] = len(numbers)
			}
			classes = append(classes, numbers[label])
		}
		if classes != nil {
			c.ids, c.classes = append(c.ids, id), append(c.classes, classes)
		}
	}
	c.count = len(numbers)
	switch {
	case labels == nil:
	case len(c.ids) < minNodes:
		err = fmt.Errorf("%d of the tracked nodes have a label, and micro-F1 needs %d: check the ids and their prefixes", len(c.ids), minNodes)
	case c.count < 2 || c.count > maxClasses:
		err = fmt.Errorf("micro-F1 needs from 2 to %d classes, and the tracked nodes have %d", maxClasses, c.count)
	}
	return c, err
}

// microF1 is the share of labels that logistic regression on unit vectors gets right. A node with several
// labels is given as many guesses, so precision, recall and F1 are the same. A missing vector counts as zero.
func (c classification) microF1(vectors Vectors, seed uint64, workers pool.Pool) float64 {
	scores := make([]float64, 2*shuffles)
	workers.For(len(scores), func(_, i int) {
		order := rand.New(rand.NewPCG(seed, uint64(2+i/2))).Perm(len(c.ids))
		halves := [2][]int{order[:len(order)/2], order[len(order)/2:]}
		train, test := halves[i%2], halves[1-i%2]
		scores[i] = c.accuracy(c.fit(c.features(vectors, train), train), c.features(vectors, test), test)
	})
	return floats.Sum(scores) / float64(len(scores))
}

// features has a row for each of the nodes: its unit vector, and a 1 for the intercept.
func (c classification) features(vectors Vectors, nodes []int) *mat.Dense {
	dim := Dim(vectors)
	x := mat.NewDense(len(nodes), dim+1, nil)
	for i, node := range nodes {
		vector, row := vectors[c.ids[node]], x.RawRowView(i)
		length := max(1e-12, dense.Norm(vector))
		for j, value := range vector {
			row[j] = float64(value) / length
		}
		row[dim] = 1
	}
	return x
}

// fit returns the weights of a softmax regression, a row for each class.
func (c classification) fit(x *mat.Dense, nodes []int) *mat.Dense {
	_, width := x.Dims()
	strength := penalty
	if c.count == 2 {
		strength *= 2 // two rows share what a binary regression puts in one
	}
	// The optimizer asks for the loss and then for the gradient at the same point.
	logitGradients, at, loss := mat.NewDense(len(nodes), c.count, nil), []float64(nil), 0.0
	evaluate := func(weights []float64) float64 {
		if slices.Equal(at, weights) {
			return loss
		}
		at, loss = append(at[:0], weights...), 0
		logitGradients.Mul(x, mat.NewDense(c.count, width, weights).T())
		for i, node := range nodes {
			loss += crossEntropy(logitGradients.RawRowView(i), c.classes[node])
		}
		for row := range slices.Chunk(weights, width) {
			loss += strength / 2 * floats.Dot(row[:width-1], row[:width-1])
		}
		return loss
	}
	gradient := func(gradient, weights []float64) {
		evaluate(weights)
		mat.NewDense(c.count, width, gradient).Mul(logitGradients.T(), x)
		for from := 0; from < len(weights); from += width {
			floats.AddScaled(gradient[from:from+width-1], strength, weights[from:from+width-1])
		}
	}
	// The loss is convex, so a search that stalls has stalled at its minimum, and the result stands.
	result, _ := optimize.Minimize(optimize.Problem{Func: evaluate, Grad: gradient}, make([]float64, c.count*width),
		&optimize.Settings{GradientThreshold: 1e-4 * float64(len(nodes)), MajorIterations: 500}, &optimize.LBFGS{})
	return mat.NewDense(c.count, width, result.X)
}

// crossEntropy returns the loss of one node's logits, and replaces them by its gradient.
func crossEntropy(logits []float64, classes []int) float64 {
	total, share := floats.LogSumExp(logits), 1/float64(len(classes))
	loss := total
	for _, class := range classes {
		loss -= share * logits[class]
	}
	for j, logit := range logits {
		logits[j] = math.Exp(logit - total)
	}
	for _, class := range classes {
		logits[class] -= share
	}
	return loss
}

func (c classification) accuracy(weights, x *mat.Dense, nodes []int) float64 {
	var logits mat.Dense
	logits.Mul(x, weights.T())
	var right, all float64
	for i, node := range nodes {
		row, guesses := logits.RawRowView(i), dense.Indexes(c.count)
		slices.SortStableFunc(guesses, func(a, b int32) int { return cmp.Compare(row[b], row[a]) })
		for _, guess := range guesses[:len(c.classes[node])] {
			all++
			if slices.Contains(c.classes[node], int(guess)) {
				right++
			}
		}
	}
	return right / all
}
