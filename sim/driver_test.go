package sim_test

import (
	"errors"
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
