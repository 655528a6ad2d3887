package sim_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestAtomicsLoseNothing(t *testing.T) {
	t.Parallel()
	const n = 6 * 100
	for instruction, want := range map[string]uint32{
		"red.global.add.u32 [data], id;":                                 n * (n - 1) / 2,
		"atom.max.s32 r0, [data], id;":                                   n - 1,
		"atom.global.inc.u32 r0, [data], 6;":                             n % 7,
		"atom.global.dec.u32 r0, [data], 6;":                             7 - n%7,
		"atom.global.add.f32 r0, [data], 0.5;":                           math.Float32bits(n / 2),
		"mov.b32 r1, 0x3c004000; red.global.add.noftz.f16x2 [data], r1;": uint32(roundHalf(n, "f16", "rn")<<16 | roundHalf(2*n, "f16", "rn")),
		"mov.b16 h1, 0x3c00; atom.add.noftz.f16 h0, [data+2], h1;":       uint32(roundHalf(n, "f16", "rn") << 16),
		"setp.ge.u32 p0, tid, 7; @p0 ret; again: ld.volatile.u16 h0, [data]; add.u16 h1, h0, 1; atom.cas.b16 h1, [data], h0, h1; setp.ne.u16 p0, h0, h1; @p0 bra again;": 6 * 7,
		// A lock that the lanes of one warp contend for, as is allowed since Volta.
		`spin: atom.global.cas.b32 r0, [data+4], 0, 1; setp.ne.u32 p0, r0, 0; @p0 bra spin;
		 ld.volatile.global.u32 r1, [data]; add.u32 r1, r1, 1; st.volatile.global.u32 [data], r1; membar.gl; atom.global.exch.b32 r0, [data+4], 0;`: n,
	} {
		inEveryEngine(t, func(t *testing.T, o sim.Options) {
			t.Helper()
			r := newRig(t, smallGPU(), o, kernelOf(instruction), 8).launch(6, 100)
			if r.finish(); r.words()[0] != want {
				t.Errorf("%s leaves %d, want %d", instruction, r.words()[0], want)
			}
		})
	}
}

// Each thread updates a cell of its own, through a generic address.
func TestEveryAtomicOperation(t *testing.T) {
	t.Parallel()
	flush := func(x uint64) float32 {
		return float32(pick(math.Abs(valueOf(x, "f32")) < 0x1p-126, math.Copysign(0, valueOf(x, "f32")), valueOf(x, "f32")))
	}
	bits := func(x float32) uint64 { return pick(math.IsNaN(float64(x)), 0x7fffffff, uint64(math.Float32bits(x))) }
	for form, want := range map[string]func(in operands) uint64{
		"add.u64": func(in operands) uint64 { return in[0] + in[1] }, "add.s32": func(in operands) uint64 { return in[0] + in[1] },
		"and.b64": func(in operands) uint64 { return in[0] & in[1] }, "or.b32": func(in operands) uint64 { return in[0] | in[1] },
		"xor.b32": func(in operands) uint64 { return in[0] ^ in[1] }, "exch.b64": func(in operands) uint64 { return in[1] },
		"min.s64": func(in operands) uint64 { return uint64(min(int64(in[0]), int64(in[1]))) }, "max.u32": func(in operands) uint64 { return max(in[0], in[1]) },
		"inc.u32": func(in operands) uint64 { return pick(in[0] >= in[1], 0, in[0]+1) },
		"dec.u32": func(in operands) uint64 { return pick(in[0] == 0 || in[0] > in[1], in[1], in[0]-1) },
		"cas.b64": func(in operands) uint64 { return pick(in[0] == in[1], in[2], in[0]) },
		"add.f32": func(in operands) uint64 { return bits(flush(bits(flush(in[0]) + flush(in[1])))) },
	} {
		testAtomic(t, form, "", want)
	}
	testAtomic(t, "add.f32", ".shared .b64 cells[64]; cvta.shared.u64 d0, cells; mad.wide.u32 d0, tid, 8, d0;",
		func(in operands) uint64 { return bits(float32(valueOf(in[0], "f32")) + float32(valueOf(in[1], "f32"))) })
}

func testAtomic(t *testing.T, form, moveCell string, want func(operands) uint64) {
	t.Helper()
	typ := form[len(form)-3:]
	statement := fmt.Sprintf("mov.u64 d0, mine; %s st.%s [d0], a; atom.relaxed.sys.%s _, [d0], b%s; ld.%[2]s x, [d0]", moveCell, typ, form, pick(form[:3] == "cas", ", c", ""))
	testExactly(t, statement, times(4, typ), want)
}
