package sim_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// Each thread reads what one of the next block wrote, after a barrier in the memory that the driver supplies.
func TestCooperativeBlocksAllRunAtOnce(t *testing.T) {
	t.Parallel()
	const blocks, threads = 130, 1024 // more warps than a functional round usually has
	ptx := kernelOf(`mov.u32 r0, %envreg2; mov.u32 r1, %envreg1; mov.b64 d0, {r0, r1}; mov.u32 r4, %nctaid.x;
		st.u32 [mine], id; bar.sync 0; setp.ne.u32 p0, tid, 0; @p0 bra met; red.release.gpu.add.u32 [d0+4], 1;
		wait: ld.acquire.gpu.u32 r2, [d0+4]; setp.lt.u32 p1, r2, r4; @p1 bra wait;
		met: bar.sync 0; add.u32 r2, id, size; mul.lo.u32 r4, r4, size; rem.u32 r2, r2, r4; mad.wide.u32 d1, r2, 4, data;
		ld.u16 r3, [d1]; st.u16 [mine+2], r3;`)
	inEveryEngine(t, func(t *testing.T, o sim.Options) {
		t.Helper()
		r := newRig(t, smallGPU("core.count=65"), o, ptx, 4*blocks*threads)
		l := r.launchOf(blocks+1, threads)
		l.Cooperative = true
		if _, err := r.Launch(l); !errors.Is(err, sim.ErrTooManyBlocks) {
			t.Errorf("one block too many gives %v", err)
		}
		l.Grid[0] = blocks
		must(r.Launch(l))
		r.finishInPieces(1_600_000)
		r.expect(func(id uint32) uint32 { return (id+threads)%(blocks*threads)<<16 | id&0xffff })
	})
}

// note appends a digit to the buffer's first word and then, for a 1, launches itself with a 2.
const launchers = `.extern .func (.param .b64 p) __cudaCDP2GetParameterBufferV2(.param .b64 f, .param .align 4 .b8 g[12], .param .align 4 .b8 b[12], .param .b32 s);
.extern .func (.param .b32 e) __cudaCDP2LaunchDeviceV2(.param .b64 p, .param .b64 s);
.extern .func (.param .b32 e) __cudaCDP2GetLastError();
.entry note(.param .u64 buffer, .param .u32 digit);
.func spawn(.reg .b64 data, .reg .b32 digit, .reg .b64 stream, .reg .b32 threads) {
	.reg .b64 f, p; .reg .b32 e; .param .align 4 .b8 grid[12], block[12];
	st.param.b32 [grid], 1; st.param.b32 [grid+4], 1; st.param.b32 [grid+8], 1;
	st.param.b32 [block], threads; st.param.b32 [block+4], 1; st.param.b32 [block+8], 1;
	mov.u64 f, note; call (p), __cudaCDP2GetParameterBufferV2, (f, grid, block, 0);
	st.u64 [p], data; st.u32 [p+8], digit; call (e), __cudaCDP2LaunchDeviceV2, (p, stream); }
.entry note(.param .u64 buffer, .param .u32 digit) {
	.reg .b64 data; .reg .b32 x, d; .reg .pred again;
	ld.param.u64 data, [buffer]; ld.param.u32 d, [digit]; ld.u32 x, [data]; mad.lo.u32 x, x, 10, d; st.u32 [data], x;
	setp.eq.u32 again, d, 1; @again call spawn, (data, 2, 4, 1); }`

func TestChildrenRunInTheirStreamsOrderBeforeTheHostsNextLaunch(t *testing.T) {
	t.Parallel()
	ptx := kernelOf(`call spawn, (data, 4, 3, 1); call spawn, (data, 1, 0, 1); call spawn, (data, 9, 0, 2000); call spawn, (data, 3, 0, 1);
		call (r0), __cudaCDP2GetLastError, (); call (r1), __cudaCDP2GetLastError, (); mad.lo.u32 r0, r0, 10, r1; st.u32 [data+4], r0;`, launchers)
	inEveryEngine(t, func(t *testing.T, o sim.Options) {
		t.Helper()
		r := newRig(t, smallGPU(), o, ptx, 8)
		l := r.launchOf(1, 1)
		l.Stream.ID = 7
		must(r.Launch(l))
		must(r.Launch(l))
		var order [][3]int
		for _, k := range r.finishInPieces(7) {
			order = append(order, [3]int{k.ID, k.Parent, k.Stream})
		}
		want := [][3]int{{1, 0, 7}, {4, 1, 7}, {6, 4, 7}, {5, 1, 7}, {3, 1, 7}, {2, 0, 7}, {8, 2, 7}, {10, 8, 7}, {9, 2, 7}, {7, 2, 7}}
		if !slices.Equal(r.words(), []uint32{12341234, 90}) || !slices.Equal(order, want) {
			t.Errorf("got %v from the launches %v", r.words(), order)
		}
	})
}
