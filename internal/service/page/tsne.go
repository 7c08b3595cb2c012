package page

import (
	"math/rand/v2"
	"slices"

	"example.com/treeline/internal/compute/kernel"
)

const (
	// Each anchor is drawn toward this many others.
	attractedBy = 20
	// About half the width of a finished layout, in t-SNE's units.
	layoutRadius = 12
)

// layOut is exact t-SNE (van der Maaten and Hinton, 2008) for a few points, given their cosines. Start and result
// lie in the square from -1 to 1; a start of 0 is unknown. Where most are known, it keeps the shape that they have.
func layOut(cosines kernel.Matrix, start []complex128) []complex128 {
	n := len(start)
	affinity := make([]float64, n*n)
	for i := range n {
		cosines.Row(i)[i] = slices.Min(cosines.Row(i))
		near, weights := weighNearest(cosines.Row(i), attractedBy)
		for k, j := range near {
			affinity[i*n+j] += weights[k] / float64(2*n)
			affinity[j*n+i] += weights[k] / float64(2*n)
		}
	}
	places, random, known := make([]complex128, n), rand.New(rand.NewPCG(1, 1)), 0
	for i := range places {
		places[i] = layoutRadius*start[i] + complex(random.NormFloat64(), random.NormFloat64())/100
		if start[i] != 0 {
			known++
		}
	}
	if known < n/2 || n < 2*attractedBy {
		descend(places, affinity, 4, 100) // exaggerated attraction gathers the clusters first
		descend(places, affinity, 1, 60)
	}
	descend(places, affinity, 1, 40)
	fitSquare(places)
	return places
}

// descend takes steps down the gradient of the Kullback-Leibler divergence, with momentum.
func descend(places []complex128, affinity []float64, exaggeration float64, steps int) {
	const momentum = 0.7
	n := len(places)
	rate := float64(n) / exaggeration / 2
	speed, pull, push := make([]complex128, n), make([]complex128, n), make([]complex128, n)
	for range steps {
		clear(pull)
		clear(push)
		total := 1e-12
		for i := range n {
			for j := range i {
				gap := places[i] - places[j]
				near := 1 / (1 + real(gap)*real(gap) + imag(gap)*imag(gap))
				attraction, repulsion := scaled(gap, affinity[i*n+j]*near), scaled(gap, near*near)
				pull[i], pull[j] = pull[i]-attraction, pull[j]+attraction
				push[i], push[j] = push[i]+repulsion, push[j]-repulsion
				total += 2 * near
			}
		}
		for i := range places {
			speed[i] = scaled(speed[i], momentum) + scaled(pull[i], rate*exaggeration) + scaled(push[i], rate/total)
			places[i] += speed[i]
		}
	}
}

// fitSquare moves and stretches the places to span -1 to 1 each way.
func fitSquare(places []complex128) {
	low, high := places[0], places[0]
	for _, p := range places {
		low = complex(min(real(low), real(p)), min(imag(low), imag(p)))
		high = complex(max(real(high), real(p)), max(imag(high), imag(p)))
	}
	centre, half := (low+high)/2, (high-low)/2+complex(1e-9, 1e-9)
	for i, p := range places {
		places[i] = complex(real(p-centre)/real(half), imag(p-centre)/imag(half))
	}
}

func scaled(z complex128, factor float64) complex128 { return complex(real(z)*factor, imag(z)*factor) }
