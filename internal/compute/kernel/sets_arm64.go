package kernel

// available lists the sets that this processor runs, the fastest first. Every arm64 processor has NEON.
func available() []*set {
	neon := &set{
		name:          "neon",
		tileRows:      6,
		tiles:         []tileFunc{tile6x16NEON},
		rowTiles:      []tileFunc{tile1x16NEON},
		gathers:       []sparseFunc{gather16NEON, gather32NEON, gather48NEON, gather64NEON, gather80NEON, gather96NEON},
		scatters:      []sparseFunc{scatter16NEON, scatter32NEON, scatter48NEON, scatter64NEON, scatter80NEON, scatter96NEON},
		bfloatGathers: []sparseFunc{gatherBFloat32NEON, gatherBFloat64NEON, gatherBFloat96NEON},
		int8Gathers:   []sparseFunc{gatherInt8x16NEON, gatherInt8x32NEON, gatherInt8x48NEON, gatherInt8x64NEON},
		log1p:         log1pNEON,
	}
	return []*set{neon, portable()}
}

func prefetch(first *byte, bytes int) { prefetchNEON(first, bytes) }
