package pipeline

import (
	"example.com/treeline/factor"
	"example.com/treeline/internal/compute/dense"
)

const (
	// A basis from the saved references serves if so many power steps give it this share of the energy of Tree-SVD's.
	// On the graphs tried, one step does that until they have doubled.
	mostPowerSteps, leastSavedEnergy = 3, 0.95
	// Saved references are not renewed, so they must be given up well before the space is lost for want of them.
	leastSavedFit, mostSavedTurnover = 0.75, 0.25
)

// align rotates Tree-SVD's fit into the space, or puts one from the saved references in its place.
//
// An SVD's weakest directions depend on the landmarks and on the moment, and a rotation onto old references does not
// settle those that are new. So a service and a backfill would each go their own way. A few power steps from the
// references are a smooth function of the graph and the file alone, and the two agree on it.
func (d *draft) align() {
	k := &d.space
	hold, fit := k.isSaved() && !k.isPastSaved(), 1.0
	if k.isPastSaved() {
		// Such a basis resembles the references on any graph, so Tree-SVD's says how well they fit.
		a := k.current.Align(d.embedding(d.fit))
		if a.Lost == nil && a.Fit >= leastSavedFit && a.Turnover <= mostSavedTurnover {
			if saved := d.fromReferences(); saved != nil {
				d.fit, hold, fit = saved, true, a.Fit
			}
		}
	}
	if rotation := k.align(d.embedding(d.fit), hold); rotation != nil {
		d.fit.Rotate(rotation)
	}
	k.fit = min(k.fit, fit)
}

// fromReferences returns nil if it finds no basis that is nearly as good as the draft's.
func (d *draft) fromReferences() *factor.Fit {
	references := map[string][]float32{}
	for _, r := range d.space.current.References {
		references[r.ID] = r.Vector
	}
	weights := make([][]float32, d.rowCount)
	for i, id := range d.ids {
		weights[d.rows[i]] = references[id]
	}
	fit := d.job.Refit(weights)
	for range mostPowerSteps {
		for row := range weights {
			weights[row] = fit.Vector(row)
		}
		fit = d.job.Refit(weights)
		fit.Scale(float32(d.scale))
		if d.energy(fit) >= leastSavedEnergy*d.energy(d.fit) {
			fit.Refactored = d.fit.Refactored
			return fit
		}
	}
	return nil
}

// energy is the sum of the singular values that a fit has found.
func (d *draft) energy(fit *factor.Fit) (sum float64) {
	for _, row := range d.rows {
		length := dense.Norm(fit.Vector(row))
		sum += length * length
	}
	return sum
}
