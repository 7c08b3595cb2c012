package kernel

import "math"

// logConstants ends with a least-squares fit of log(1 + y)/y between 0 and 1, the highest power first.
var logConstants = [9]float32{1, math.Ln2, 0.0115605415, -0.0580246923, 0.138786045, -0.228823571, 0.32931436, -0.499657617, 0.999992387}

// Log1p sets x[i] = log(1 + scale·max(0, x[i])), to within a few millionths. x may have any length.
func Log1p(x []float32, scale float32) {
	blocks := len(x) / Block
	if blocks > 0 {
		active.log1p(&x[0], blocks, scale, &logConstants)
	}
	scalarLog1p(x[blocks*Block:], scale, &logConstants)
}

func scalarLog1p(x []float32, scale float32, c *[9]float32) {
	for i, value := range x {
		x[i] = log1pOf(scale*max(0, value), c)
	}
}

// Log1pOf returns log(1 + x), as Log1p does, for an x that is not negative.
func Log1pOf(x float32) float32 { return log1pOf(x, &logConstants) }

// log1pOf splits 1 + x into 2ᵉ·(1 + y) with y below 1, and takes a polynomial in y.
func log1pOf(x float32, c *[9]float32) float32 {
	bits := math.Float32bits(1 + x)
	exponent := bits>>23 - 127
	y := math.Float32frombits(bits-exponent<<23) - 1
	return float32(exponent)*c[1] + y*(c[8]+y*(c[7]+y*(c[6]+y*(c[5]+y*(c[4]+y*(c[3]+y*c[2]))))))
}
