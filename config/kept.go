package config

import (
	"fmt"
	"log/slog"
)

// FormerRMax was the default of RMAX up to release 0.2.0, whose vectors had no local block.
const FormerRMax = 1e-5

// Keeping returns the settings under which a space that was made with these values goes on: LOCAL_DIM and RMAX keep
// them where they are unset, so that a new default breaks no model. Another METHOD or DIM ends the space in any case.
func (c *Config) Keeping(method Method, dim, localDim int, rmax float64) *Config {
	kept := *c
	if method != c.Method || dim != c.Dim {
		return &kept
	}
	if !c.IsSet("LOCAL_DIM") && localDim+c.AttributeDim < dim {
		kept.LocalDim = localDim
	}
	if !c.IsSet("RMAX") {
		kept.RMax = rmax
	}
	return &kept
}

// LogGain tells the operator what the defaults in c would gain, where kept has those of release 0.2.0.
func (c *Config) LogGain(log *slog.Logger, kept *Config) {
	const cost = ". That starts a new space, so models must be trained again"
	if kept.LocalDim == 0 && c.LocalDim > 0 {
		log.Info(fmt.Sprintf("the space keeps its vectors with no local block. With %sLOCAL_DIM=%d, a node's nearest vectors "+
			"hold a third more of its future links, or over twice as many on a web graph", Prefix, c.LocalDim) + cost)
	}
	if kept.RMax == FormerRMax && c.RMax > FormerRMax && c.Method == MethodTree {
		log.Info(fmt.Sprintf("the space keeps its %[1]sRMAX=%[2]g. With a local block, %[1]sRMAX=%[3]g is about as good, and "+
			"a large graph is embedded up to three times as fast", Prefix, kept.RMax, c.RMax) + cost)
	}
}
