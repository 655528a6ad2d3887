package sim_test

import (
	"testing"

	"github.com/warpsim/warpsim/sim/internal/stats"
)

func TestThreadAccessesCountActiveThreadsByTheSpaceThatTheyReach(t *testing.T) {
	t.Parallel()
	const threads = 40 // a whole warp and a part of one
	ptx := kernelOf(`
	.local .u32 own;
	setp.lt.u32 p0, tid, 5;
	ld.global.u32 r0, [mine];
	@p0 st.global.u32 [mine], r0;
	@p0 atom.global.add.u32 r0, [mine], 1;
	st.local.u32 [own], r0;
	ld.const.u32 r0, [table];
	atom.shared.add.u32 r0, [tile], 1;
	cvta.shared.u64 d0, tile;
	selp.b64 d0, d0, mine, p0;
	ld.u32 r0, [d0];
	{ .param .b32 argument; st.param.b32 [argument], r0; call take, (argument); }`,
		".const .u32 table; .shared .u32 tile; .func take(.param .b32 x) { .reg .b32 r; ld.param.b32 r, [x]; ret; }")
	k := newRig(t, smallGPU(), timing(), ptx, 4*threads).launch(1, threads).finish()[0]
	got := k.ThreadAccesses
	want := stats.ThreadAccesses{Loads: threads + 5 + (threads - 5), Stores: 5 + threads, Shared: threads + 5, Constant: threads, WarpInsts: got.WarpInsts}
	if got != want || k.ParamThreadInsts != 3*threads {
		t.Errorf("got %+v and %d parameter accesses, want %+v and %d", got, k.ParamThreadInsts, want, 3*threads)
	}
}
