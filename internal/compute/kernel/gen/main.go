// Command gen writes the amd64 assembly of package kernel.
package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// block is the number of floats that every width is a multiple of.
const block = 16

// target is an instruction set, with the shapes that fill its registers.
type target struct {
	name       string
	lanes      int
	tileRows   int
	tileBlocks int
	rowBlocks  int
	register   func() reg.VecVirtual
}

func main() {
	for _, t := range []target{
		{"AVX512", 16, 8, 3, 9, build.ZMM},
		{"AVX2", 8, 6, 1, 6, build.YMM},
	} {
		for blocks := 1; blocks <= t.tileBlocks; blocks++ {
			t.tile(t.tileRows, blocks)
			t.tile(1, blocks)
		}
		for blocks := 1; blocks <= t.rowBlocks; blocks++ {
			t.gather(blocks)
			t.scatter(blocks)
		}
		for pairs := 1; pairs <= t.rowBlocks/2; pairs++ {
			t.gatherBFloat(pairs)
		}
		for blocks := 1; blocks <= 4; blocks++ {
			t.gatherInt8(blocks)
		}
		t.log1p()
	}
	prefetch()
	build.Generate()
}

// prefetch emits a routine that asks for each line of the cache that some bytes lie in.
func prefetch() {
	target{}.begin("prefetch", "func(first *byte, bytes int)")
	line, past := param("first"), param("bytes")
	build.ADDQ(line, past)
	build.ANDQ(operand.I8(-64), line)
	build.Label("line")
	build.PREFETCHT0(operand.Mem{Base: line})
	build.ADDQ(operand.I8(64), line)
	build.CMPQ(line, past)
	build.JB(operand.LabelRef("line"))
	build.RET()
}

func (t target) begin(name, signature string) {
	build.TEXT(name+t.name, build.NOSPLIT, strings.ReplaceAll(signature, "floats", "*float32"))
	build.Pragma("noescape")
}

func end() {
	build.VZEROUPPER()
	build.RET()
}

func param(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// stride loads a distance in floats as one in bytes.
func stride(name string) reg.Register {
	r := param(name)
	build.SHLQ(operand.U8(2), r)
	return r
}

// repeat emits a loop that runs body count times, at least once.
func repeat(label string, count reg.Register, body func()) {
	build.Label(label)
	body()
	build.DECQ(count)
	build.JNZ(operand.LabelRef(label))
}

func (t target) vector(base reg.Register, i int) operand.Mem {
	return operand.Mem{Base: base, Disp: 4 * t.lanes * i}
}

func (t target) load(base reg.Register, blocks int) []reg.VecVirtual {
	row := make([]reg.VecVirtual, blocks*block/t.lanes)
	for i := range row {
		row[i] = t.register()
		build.VMOVUPS(t.vector(base, i), row[i])
	}
	return row
}

func (t target) store(base reg.Register, row []reg.VecVirtual) {
	for i, r := range row {
		build.VMOVUPS(r, t.vector(base, i))
	}
}

func (t target) broadcast(from operand.Mem) reg.VecVirtual {
	r := t.register()
	build.VBROADCASTSS(from, r)
	return r
}

func (t target) zero() reg.VecVirtual {
	r := t.register()
	build.VXORPS(r, r, r)
	return r
}

// tile emits c += a·b for a tile of c that stays in registers.
func (t target) tile(rows, blocks int) {
	t.begin(fmt.Sprintf("tile%dx%d", rows, blocks*block), "func(c, a, b floats, depth, cStride, aDown, aAcross, bStride int)")
	c, a, b, depth := param("c"), param("a"), param("b"), param("depth")
	cStride, down, across, bStride := stride("cStride"), stride("aDown"), stride("aAcross"), stride("bStride")
	down3, lower := build.GP64(), build.GP64()
	build.LEAQ(operand.Mem{Base: down, Index: down, Scale: 2}, down3)
	build.LEAQ(operand.Mem{Base: a, Index: down, Scale: 4}, lower)
	element := func(row int) operand.Mem {
		base := []reg.Register{a, lower}[row/4]
		return []operand.Mem{
			{Base: base}, {Base: base, Index: down, Scale: 1}, {Base: base, Index: down, Scale: 2}, {Base: base, Index: down3, Scale: 1},
		}[row%4]
	}

	sums := make([][]reg.VecVirtual, rows)
	for row := range sums {
		for range blocks * block / t.lanes {
			sums[row] = append(sums[row], t.zero())
		}
	}
	repeat("step", depth, func() {
		right := t.load(b, blocks)
		for i := range blocks {
			build.PREFETCHT0(operand.Mem{Base: b, Index: bStride, Scale: 8, Disp: 4 * block * i})
		}
		for row := range sums {
			left := t.broadcast(element(row))
			for i, sum := range sums[row] {
				build.VFMADD231PS(right[i], left, sum)
			}
		}
		build.ADDQ(across, a)
		build.ADDQ(across, lower)
		build.ADDQ(bStride, b)
	})
	for row := range sums {
		for i, sum := range sums[row] {
			build.VADDPS(t.vector(c, i), sum, sum)
			build.VMOVUPS(sum, t.vector(c, i))
		}
		build.ADDQ(cStride, c)
	}
	end()
}

const sparseSignature = "func(x, table floats, index *int32, values floats, count, width, tableStride int)"

// loop is the state of a loop over a sparse vector.
type loop struct {
	value operand.Mem
	left  reg.Register // entries, this one included
	// row emits the address of the table row for an entry this many ahead.
	row func(ahead int) reg.Register
}

// entries emits a loop over a sparse vector.
func entries(body func(loop)) {
	table, index, values, count, tableStride := param("table"), param("index"), param("values"), param("count"), stride("tableStride")
	repeat("entry", count, func() {
		body(loop{operand.Mem{Base: values}, count, func(ahead int) reg.Register {
			row := build.GP64()
			build.MOVLQSX(operand.Mem{Base: index, Disp: 4 * ahead}, row)
			build.IMULQ(tableStride, row)
			build.ADDQ(table, row)
			return row
		}})
		build.ADDQ(operand.U8(4), index)
		build.ADDQ(operand.U8(4), values)
	})
}

// gather emits x += Σ values[i]·table[index[i]].
func (t target) gather(blocks int) {
	t.begin(fmt.Sprintf("gather%d", blocks*block), sparseSignature)
	x := param("x")
	sums := t.load(x, blocks)
	entries(func(l loop) {
		row, scale := l.row(0), t.broadcast(l.value)
		for i, sum := range sums {
			build.VFMADD231PS(t.vector(row, i), scale, sum)
		}
	})
	t.store(x, sums)
	end()
}

// scatter emits table[index[i]] += values[i]·x.
func (t target) scatter(blocks int) {
	t.begin(fmt.Sprintf("scatter%d", blocks*block), sparseSignature)
	x := t.load(param("x"), blocks)
	entries(func(l loop) {
		row, scale := l.row(0), t.broadcast(l.value)
		for i := range x {
			sum := t.register()
			build.VMOVUPS(t.vector(row, i), sum)
			build.VFMADD231PS(x[i], scale, sum)
			build.VMOVUPS(sum, t.vector(row, i))
		}
	})
	end()
}

// upperHalves emits a mask of the upper 16 bits of each lane.
func (t target) upperHalves() reg.VecVirtual {
	upper, bits := t.register(), build.GP32()
	build.MOVL(operand.U32(0xFFFF0000), bits)
	build.VMOVD(bits, upper.AsX())
	build.VPBROADCASTD(upper.AsX(), upper)
	return upper
}

// unpack emits the two values in each word at an address.
func (t target) unpack(words operand.Mem, upper reg.VecVirtual) (high, low reg.VecVirtual) {
	high, low = t.register(), t.register()
	build.VMOVUPS(words, high)
	build.VPSLLD(operand.U8(16), high, low)
	build.VANDPS(upper, high, high)
	return high, low
}

// gatherBFloat is gather on a bfloat16 table, for some pairs of blocks. It is used on tables that the cache
// does not hold, so it fetches rows ahead: all of a row of 128 columns, even if that takes two routines.
func (t target) gatherBFloat(pairs int) {
	const ahead = 12
	lines := pairs
	if pairs == t.rowBlocks/2 {
		lines = max(4, pairs)
	}
	t.begin(fmt.Sprintf("gatherBFloat%d", 2*pairs*block), sparseSignature)
	x := param("x")
	sums, perBlock := t.load(x, 2*pairs), block/t.lanes
	upper := t.upperHalves()
	entries(func(l loop) {
		build.CMPQ(l.left, operand.U8(ahead))
		build.JLE(operand.LabelRef("last"))
		later := l.row(ahead)
		for line := range lines {
			build.PREFETCHT0(operand.Mem{Base: later, Disp: 4 * block * line})
		}
		build.Label("last")
		row, scale := l.row(0), t.broadcast(l.value)
		for i := range pairs * perBlock {
			high, low := t.unpack(t.vector(row, i), upper)
			at := i + i/perBlock*perBlock
			build.VFMADD231PS(high, scale, sums[at])
			build.VFMADD231PS(low, scale, sums[at+perBlock])
		}
	})
	t.store(x, sums)
	end()
}

// gatherInt8 is gather on a table of bytes, for up to a line of the cache. Its sums are too short to fetch rows ahead,
// and its loop so short that the processor runs ahead by itself.
func (t target) gatherInt8(blocks int) {
	t.begin(fmt.Sprintf("gatherInt8x%d", blocks*block), sparseSignature)
	x := param("x")
	sums := t.load(x, blocks)
	entries(func(l loop) {
		row, scale := l.row(0), t.broadcast(l.value)
		for i, sum := range sums {
			values := t.register()
			build.VPMOVSXBD(operand.Mem{Base: row, Disp: t.lanes * i}, values)
			build.VCVTDQ2PS(values, values)
			build.VFMADD231PS(values, scale, sum)
		}
	})
	t.store(x, sums)
	end()
}

// log1p emits x[i] = log(1 + scale·max(0, x[i])), by the method and with the constants of the portable routine.
func (t target) log1p() {
	t.begin("log1p", "func(x floats, blocks int, scale float32, constants *[9]float32)")
	x, constants := param("x"), param("constants")
	var c [9]reg.VecVirtual
	for i := range c {
		c[i] = t.broadcast(operand.Mem{Base: constants, Disp: 4 * i})
	}
	one, ln2, series, scale, zero := c[0], c[1], c[2:], t.register(), t.zero()
	build.VBROADCASTSS(build.Load(build.Param("scale"), build.XMM()), scale)
	repeat("block", param("blocks"), func() {
		for i := range block / t.lanes {
			y, exponent, sum := t.register(), t.register(), t.register()
			build.VMAXPS(t.vector(x, i), zero, y)
			build.VFMADD213PS(one, scale, y)
			build.VPSUBD(one, y, exponent)
			build.VPSRLD(operand.U8(23), exponent, exponent)
			build.VPSLLD(operand.U8(23), exponent, sum)
			build.VPSUBD(sum, y, y)
			build.VSUBPS(one, y, y)
			build.VMOVAPS(series[0], sum)
			for _, coefficient := range series[1:] {
				build.VFMADD213PS(coefficient, y, sum)
			}
			build.VMULPS(y, sum, sum)
			build.VCVTDQ2PS(exponent, exponent)
			build.VFMADD231PS(exponent, ln2, sum)
			build.VMOVUPS(sum, t.vector(x, i))
		}
		build.ADDQ(operand.U8(4*block), x)
	})
	end()
}
