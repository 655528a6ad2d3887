package sim_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// wgmmaElement is a type of multiplicand, with the encodings of 0, 1, 2 and -1.
type wgmmaElement struct {
	types     string
	bytes     int
	encodings [4]uint32
}

var (
	wgmmaValues   = [4]int{0, 1, 2, -1}
	wgmmaElements = []wgmmaElement{
		{"f32.f16.f16", 2, [4]uint32{0, 0x3c00, 0x4000, 0xbc00}},
		{"f32.bf16.bf16", 2, [4]uint32{0, 0x3f80, 0x4000, 0xbf80}},
		{"f32.tf32.tf32", 4, [4]uint32{0, 0x3f801fff, 0x40000000, 0xbf800000}}, // the low 13 bits are cut off
		{"f32.e4m3.e4m3", 1, [4]uint32{0, 0x38, 0x40, 0xb8}},
		{"f32.e5m2.e5m2", 1, [4]uint32{0, 0x3c, 0x40, 0xbc}},
		{"s32.s8.s8", 1, [4]uint32{0, 1, 2, 0xff}},
	}
)

// sharedLayout is one of the manual's canonical layouts. Its offsets are far enough apart for any matrix here.
type sharedLayout struct {
	start, span int
	transposed  bool
}

const leadingOffset, strideOffset = 8192, 1024

func (l sharedLayout) descriptor() uint64 {
	mode := map[int]uint64{0: 0, 128: 1, 64: 2, 32: 3}[l.span]
	return mode<<62 | strideOffset/16<<32 | leadingOffset/16<<16 | uint64(l.start/16)
}

// offsetOf follows the manual's table of layouts, for element k of a row of A or a column of B.
func (l sharedLayout) offsetOf(line, k, bytes int) int {
	var offset int
	switch {
	case !l.transposed && l.span == 0:
		offset = line%8*16 + line/8*strideOffset + k*bytes%16 + k*bytes/16*leadingOffset
	case !l.transposed:
		offset = line%8*l.span + line/8*strideOffset + k*bytes
	case l.span == 0:
		offset = line*bytes%16 + line*bytes/16*strideOffset + k%8*16 + k/8*leadingOffset
	default:
		offset = line*bytes%l.span + line*bytes/l.span*leadingOffset + k%8*l.span + k/8*strideOffset
	}
	return l.start + swizzled(offset, l.span)
}

func TestWgmmaMultipliesInEveryLayout(t *testing.T) {
	t.Parallel()
	const sharedBytes, fragmentsAt, resultsAt = 1 << 16, 1 << 16, 1<<16 + 128*16
	rapid.Check(t, func(t *rapid.T) {
		e := rapid.SampledFrom(wgmmaElements).Draw(t, "type")
		n, depth := 8*rapid.IntRange(1, 4).Draw(t, "n"), 32/e.bytes
		drawLayout := func(start int) sharedLayout {
			return sharedLayout{start, rapid.SampledFrom([]int{0, 32, 64, 128}).Draw(t, "swizzle"), e.bytes == 2 && rapid.Bool().Draw(t, "transposed")}
		}
		layoutA, layoutB := drawLayout(0), drawLayout(sharedBytes/2)
		inRegisters := rapid.Bool().Draw(t, "A in registers")

		input := make([]byte, resultsAt)
		choices := randomBytes(rapid.Byte().Draw(t, "seed"), (64+n)*depth)
		put := func(offset int, choice byte) {
			copy(input[offset:], binary.LittleEndian.AppendUint32(nil, e.encodings[choice%4])[:e.bytes])
		}
		for i, choice := range choices {
			line, k := i/depth, i%depth
			if line >= 64 {
				put(layoutB.offsetOf(line-64, k, e.bytes), choice)
				continue
			}
			put(layoutA.offsetOf(line, k, e.bytes), choice)
			thread, register := line/16*32+line%8*4+k*e.bytes%16/4, line%16/8+k*e.bytes/16*2
			put(fragmentsAt+thread*16+register*4+k*e.bytes%4, choice)
		}

		a, options := fmt.Sprint(layoutA.descriptor()), ""
		if inRegisters {
			a = "{r0, r1, r2, r3}"
		}
		sign := 1
		if e.types[0] == 'f' {
			sign = -1
			options = ", 1, -1"
		}
		flag := map[bool]string{false: ", 0", true: ", 1"}
		if e.bytes == 2 && !inRegisters {
			options += flag[layoutA.transposed]
		}
		if e.bytes == 2 {
			options += flag[layoutB.transposed]
		}
		var registers, stores []string
		for i := range n / 2 {
			registers = append(registers, fmt.Sprint("c", i))
			stores = append(stores, fmt.Sprintf("st.u32 [mine+%d], c%d;", resultsAt+512*i, i))
		}
		product := fmt.Sprintf("wgmma.mma_async.sync.aligned.m64n%dk%d.%s {%s}, %s, %d, ", n, depth, e.types, strings.Join(registers, ", "), a, layoutB.descriptor())
		o := hopperEngines()[rapid.SampledFrom(slices.Sorted(maps.Keys(hopperEngines()))).Draw(t, "engine")]
		r := newRig(t, smallHopper(), o, hopperKernel("", `
	.reg .b32 c<16>;
	mad.wide.u32 d0, tid, 512, data; mov.u32 r0, tile; mad.lo.u32 r0, tid, 512, r0;
	mov.u32 r1, 0;
COPY:
	cp.async.cg.shared.global [r0], [d0], 16;
	add.u32 r0, r0, 16; add.u64 d0, d0, 16; add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 32; @p0 bra COPY;
	cp.async.wait_all; fence.proxy.async; bar.sync 0;
	mad.wide.u32 d0, tid, 16, data; ld.v4.u32 {r0, r1, r2, r3}, [d0+65536];
	mov.b32 c0, 12345;
	wgmma.fence.sync.aligned;`+product+"0"+options+";"+product+"1"+options+`;
	wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;`+strings.Join(stores, ""), ".shared .align 1024 .b8 tile[65536];"), resultsAt+512*n/2)
		check(t, r.Write(r.buffer, input))
		r.launch(1, 128).finish()

		for at, got := range r.words()[resultsAt/4:] {
			thread, i := at%128, at/128
			row, column := thread/32*16+thread%32/4+i%4/2*8, i/4*8+thread%4*2+i%2
			want := 0
			for k := range depth {
				want += 2 * sign * wgmmaValues[choices[row*depth+k]%4] * wgmmaValues[choices[(64+column)*depth+k]%4]
			}
			if e.types[0] == 'f' && math.Float32frombits(got) != float32(want) || e.types[0] == 's' && int32(got) != int32(want) {
				t.Fatalf("%s: (%d, %d) is %#x, want %d", product, row, column, got, want)
			}
		}
	})
}
