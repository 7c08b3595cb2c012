package kernel

import "golang.org/x/sys/cpu"

// available lists the sets that this processor runs, the fastest first.
func available() []*set {
	var sets []*set
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		sets = append(sets, &set{
			name:     "avx512",
			tileRows: 8,
			tiles:    []tileFunc{tile8x16AVX512, tile8x32AVX512, tile8x48AVX512},
			rowTiles: []tileFunc{tile1x16AVX512, tile1x32AVX512, tile1x48AVX512},
			gathers: []sparseFunc{
				gather16AVX512, gather32AVX512, gather48AVX512, gather64AVX512, gather80AVX512,
				gather96AVX512, gather112AVX512, gather128AVX512, gather144AVX512,
			},
			scatters: []sparseFunc{
				scatter16AVX512, scatter32AVX512, scatter48AVX512, scatter64AVX512, scatter80AVX512,
				scatter96AVX512, scatter112AVX512, scatter128AVX512, scatter144AVX512,
			},
			bfloatGathers: []sparseFunc{gatherBFloat32AVX512, gatherBFloat64AVX512, gatherBFloat96AVX512, gatherBFloat128AVX512},
			int8Gathers:   []sparseFunc{gatherInt8x16AVX512, gatherInt8x32AVX512, gatherInt8x48AVX512, gatherInt8x64AVX512},
			log1p:         log1pAVX512,
		})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, &set{
			name:          "avx2",
			tileRows:      6,
			tiles:         []tileFunc{tile6x16AVX2},
			rowTiles:      []tileFunc{tile1x16AVX2},
			gathers:       []sparseFunc{gather16AVX2, gather32AVX2, gather48AVX2, gather64AVX2, gather80AVX2, gather96AVX2},
			scatters:      []sparseFunc{scatter16AVX2, scatter32AVX2, scatter48AVX2, scatter64AVX2, scatter80AVX2, scatter96AVX2},
			bfloatGathers: []sparseFunc{gatherBFloat32AVX2, gatherBFloat64AVX2, gatherBFloat96AVX2},
			int8Gathers:   []sparseFunc{gatherInt8x16AVX2, gatherInt8x32AVX2, gatherInt8x48AVX2, gatherInt8x64AVX2},
			log1p:         log1pAVX2,
		})
	}
	return append(sets, portable())
}
