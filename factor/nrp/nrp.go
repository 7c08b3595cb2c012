// Package nrp embeds every node of a graph by NRP (Yang, Shi, Xiao, Yang and Bhowmick, 2020).
//
// Each node gets a forward and a backward vector. Forward(u)·Backward(v) approximates the personalized
// PageRank of v from u, times a weight for each end that makes a node's scores add up to its degree.
// Time and memory are linear in the edges. Results do not depend on the number of workers.
package nrp

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Options are the parameters of the method.
type Options struct {
	Dim    int     // the length of each of a node's two vectors
	Alpha  float64 // the chance that a walk stops at each step
	Epochs int     // of reweighting; with 0, the weights are the out-degree and 1
	// BothWays takes a directed graph as undirected.
	BothWays bool
	Workers  pool.Pool
}

// Embedding is the vectors of the nodes of one view. Those of a node with no edge are zero. It never changes.
type Embedding struct {
	forward, backward kernel.Matrix
}

// Embed computes the vectors.
func Embed(g *graph.View, options Options) *Embedding {
	workers := options.Workers
	a := newAdjacency(g, options.BothWays, workers)
	x, y := a.approxPPR(options.Dim, options.Alpha)
	w := newWeights(a, x, y)
	for range options.Epochs {
		w.epoch()
	}
	for node := range x.Rows {
		dense.Scale(x.Row(node), float32(w.forward.weights[node]))
		dense.Scale(y.Row(node), float32(w.backward.weights[node]))
	}
	return &Embedding{x, y}
}

// Len returns the number of nodes.
func (e *Embedding) Len() int { return e.forward.Rows }

// Forward returns a node's vector as the source of a link. It is read-only.
func (e *Embedding) Forward(node graph.Node) []float32 { return e.forward.Row(int(node)) }

// Backward returns a node's vector as the target of a link. It is read-only.
func (e *Embedding) Backward(node graph.Node) []float32 { return e.backward.Row(int(node)) }

// Rotated returns every vector times an orthogonal matrix, given by its rows. That keeps every score.
func (e *Embedding) Rotated(workers pool.Pool, rows [][]float32) *Embedding {
	rotation := dense.FromRows(rows, e.forward.Cols)
	return &Embedding{dense.Mul(workers, e.forward, rotation), dense.Mul(workers, e.backward, rotation)}
}
