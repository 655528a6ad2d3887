package sim_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// FuzzPTX takes text through parsing, lowering and a little execution on both engines. Any error is fine; a panic is not.
func FuzzPTX(f *testing.F) {
	gpu := smallGPU()
	f.Add(string(must(os.ReadFile("../configs/jobs/heat/heat.ptx"))))
	f.Add(kernelOf(toTile+"L: setp.lt.and.u32 p0|p1, id, 8, !p0; shfl.sync.up.b32 r3|p2, r0, 1, 0, -1; @p1 bar.red.popc.u32 r1, 0, 64, p0; mov.b64 {r0, r1}, d0; @p2 bra L;", tile))
	f.Add(kernelOf("{ .param .b32 a; call.uni f, (a); } atom.cas.b64 d0, [g+8], d1, 5; cvt.rzi.sat.s8.f32 r0, 0f3F800000; ld.v2.s16 {h0, _}, [mine]; vote.any.pred p0, p1; madc.hi.cc.u64 d0, d0, 3, d1;",
		".global .u64 g[2] = {generic(g), 0xFF(g+1)};", ".func f(.param .b32 x) { .local .b8 y[4]; .reg .v2 .b32 v; ld.param.b32 v.x, [x]; st.b32 [y], v.y; bar.warp.sync -1; }"))
	f.Add(string(must(os.ReadFile("../configs/jobs/matmul/matmul.ptx"))))
	for _, body := range []string{
		"{ .param .b32 x, y; mov.u64 d0, fib; st.param.b32 [x], 1 < 2 ? 5 : (.u64)3; call (y), d0, (x); } T: .branchtargets L<2>; brx.idx r0, T; L0: alloca.u64 d0, 8, 32; L1: call (d1), malloc, (id);",
		"call spawn, (data, 1, 3, 1); tex.level.a2d.v4.f16.f32 {h0, h1, h2, h3}|p0, [d0, {r0, r1, r2, r3}], r0, {1, 2}; sust.b.1d.v2.b8.zero [d0, {r0}], {h0, h1};",
		"vmad.s32.u32.u32.sat r0, -r1.b1, r2.h0, r3; vmax4.u32.u32.u32.add r0.b31, r1.b7012, r2, r3; cvt.pack.sat.u2.s32.b32 r0, r0, r1, r2; .reg .b128 q; ld.b128 q, [data]; mov.b128 {r0, r1, r2, r3}, q;",
		"wmma.load.a.sync.aligned.col.m32n8k16.s8 {r0, r1, r2, r3}, [data], 32; wmma.mma.sync.aligned.row.col.m8n8k4.f64.f64.f64.f64 {d0, d1}, {d0}, {d1}, {d2, d3}; wmma.store.d.sync.aligned.row.m8n8k4.f64 [data], {d0, d1};",
		"mbarrier.init.b64 [data], 3; mbarrier.arrive.b64 d0, [data]; mbarrier.test_wait.b64 p0, [data], d0; nanosleep.u32 r0; prefetch.L1 [mine]; .global .u64 g = g; atom.add.noftz.f16 h0, [g], h1;",
	} {
		f.Add(kernelOf(body, fib, heapCalls, pick(strings.Contains(body, "spawn"), launchers, "")))
	}
	f.Add(sim.JoinPTX([]sim.Source{{Name: "a", Text: kernelOf("call f;", ".extern .func f();")}, {Name: "b", Text: header + ".global .u8 x; .weak .func f() { st.u8 [x], 1; }"}}))
	f.Fuzz(func(t *testing.T, text string) {
		module, err := sim.ParseModule("fuzz.ptx", text)
		if err != nil {
			if !errors.Is(err, sim.ErrBadPTX) {
				t.Fatalf("%v is not reported as bad PTX", err)
			}
			return
		}
		for _, o := range []sim.Options{{}, timing()} {
			d := must(sim.New(gpu, o))
			runBriefly(d, module, text)
			check(t, d.Close())
		}
	})
}

func runBriefly(d *sim.Device, module *sim.Module, text string) {
	buffer := must(d.Allocate(4096, ""))
	if _, err := d.LoadModule("fuzz.ptx", text); err != nil {
		return
	}
	for _, k := range module.Kernels() {
		params := make([]byte, min(k.ParamBytes, 4096))
		for i := range params {
			params[i] = byte(buffer >> (i % 8 * 8))
		}
		if _, err := d.Launch(&sim.Launch{Symbol: k.Symbol, Grid: [3]uint32{2, 1, 1}, Block: [3]uint32{40, 1, 1}, Params: params}); err != nil {
			return
		}
	}
	for !d.Done() {
		if reached, err := d.Advance([]sim.Point{{Unit: sim.Insts, Count: 5000}, {Unit: sim.Cycles, Count: 50000}}); err != nil {
			return
		} else if len(reached) > 0 {
			must(d.Snapshot())
			return
		}
	}
}
