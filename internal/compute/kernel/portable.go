package kernel

import (
	"math"
	"slices"
	"unsafe"
)

func portable() *set {
	const widest = 16
	return &set{
		name:          "portable",
		tileRows:      1,
		tiles:         []tileFunc{portableTile},
		gathers:       slices.Repeat([]sparseFunc{portableGather}, widest),
		scatters:      slices.Repeat([]sparseFunc{portableScatter}, widest),
		bfloatGathers: slices.Repeat([]sparseFunc{portableGatherBFloat}, widest),
		int8Gathers:   slices.Repeat([]sparseFunc{portableGatherInt8}, widest),
		log1p:         portableLog1p,
	}
}

// span returns the width floats that start offset floats after base.
func span(base *float32, offset, width int) []float32 {
	return unsafe.Slice(base, offset+width)[offset:]
}

func portableTile(c, a, b *float32, depth, _, _, aAcross, bStride int) {
	left, right, out := span(a, 0, (depth-1)*aAcross+1), span(b, 0, (depth-1)*bStride+Block), span(c, 0, Block)
	for half := 0; half < Block; half += 8 {
		// Separate variables stay in registers, where an array would not.
		var s0, s1, s2, s3, s4, s5, s6, s7 float32
		for k := range depth {
			x, y := left[k*aAcross], (*[8]float32)(right[k*bStride+half:])
			s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
			s4, s5, s6, s7 = s4+x*y[4], s5+x*y[5], s6+x*y[6], s7+x*y[7]
		}
		for j, sum := range [8]float32{s0, s1, s2, s3, s4, s5, s6, s7} {
			out[half+j] += sum
		}
	}
}

func addScaled(sum, term []float32, scale float32) {
	for ; len(sum) >= 4 && len(term) >= 4; sum, term = sum[4:], term[4:] {
		sum[0] += scale * term[0]
		sum[1] += scale * term[1]
		sum[2] += scale * term[2]
		sum[3] += scale * term[3]
	}
}

func portableGather(x, table *float32, index *int32, values *float32, count, width, stride int) {
	scales := span(values, 0, count)
	for i, row := range unsafe.Slice(index, count) {
		addScaled(span(x, 0, width), span(table, int(row)*stride, width), scales[i])
	}
}

func portableScatter(x, table *float32, index *int32, values *float32, count, width, stride int) {
	scales := span(values, 0, count)
	for i, row := range unsafe.Slice(index, count) {
		addScaled(span(table, int(row)*stride, width), span(x, 0, width), scales[i])
	}
}

func portableGatherBFloat(x, table *float32, index *int32, values *float32, count, width, stride int) {
	sums, scales := span(x, 0, width), span(values, 0, count)
	for i, row := range unsafe.Slice(index, count) {
		words := span(table, int(row)*stride, width/2)
		for at := 0; at < len(words); at += Block {
			pair := (*[2 * Block]float32)(sums[2*at:])
			for j, word := range (*[Block]float32)(words[at:]) {
				pair[j] += scales[i] * math.Float32frombits(math.Float32bits(word)&^0xFFFF)
				pair[Block+j] += scales[i] * math.Float32frombits(math.Float32bits(word)<<16)
			}
		}
	}
}

func portableGatherInt8(x, table *float32, index *int32, values *float32, count, width, stride int) {
	sums, scales := span(x, 0, width), span(values, 0, count)
	for i, row := range unsafe.Slice(index, count) {
		for j, value := range unsafe.Slice((*int8)(unsafe.Add(unsafe.Pointer(table), 4*int(row)*stride)), width) {
			sums[j] += scales[i] * float32(value)
		}
	}
}

func portableLog1p(x *float32, blocks int, scale float32, constants *[9]float32) {
	scalarLog1p(span(x, 0, blocks*Block), scale, constants)
}
