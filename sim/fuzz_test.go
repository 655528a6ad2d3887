package sim_test

import (
	"errors"
	"os"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// FuzzPTX takes text through parsing, lowering and a little execution on both engines. Any error is fine; a panic is not.
func FuzzPTX(f *testing.F) {
	f.Add(string(must(os.ReadFile("../configs/jobs/heat/heat.ptx"))))
	f.Add(kernelOf(toTile+"L: setp.lt.and.u32 p0|p1, id, 8, !p0; shfl.sync.up.b32 r3|p2, r0, 1, 0, -1; @p1 bar.red.popc.u32 r1, 0, 64, p0; mov.b64 {r0, r1}, d0; @p2 bra L;", tile))
	f.Add(kernelOf("{ .param .b32 a; call.uni f, (a); } atom.cas.b64 d0, [g+8], d1, 5; cvt.rzi.sat.s8.f32 r0, 0f3F800000; ld.v2.s16 {h0, _}, [mine]; vote.any.pred p0, p1; madc.hi.cc.u64 d0, d0, 3, d1;",
		".global .u64 g[2] = {generic(g), 0xFF(g+1)};", ".func f(.param .b32 x) { .local .b8 y[4]; .reg .v2 .b32 v; ld.param.b32 v.x, [x]; st.b32 [y], v.y; bar.warp.sync -1; }"))
	f.Fuzz(func(t *testing.T, text string) {
		module, err := sim.ParseModule("fuzz.ptx", text)
		if err != nil {
			if !errors.Is(err, sim.ErrBadPTX) {
				t.Fatalf("%v is not reported as bad PTX", err)
			}
			return
		}
		for _, o := range []sim.Options{{}, timing()} {
			d := must(sim.New(tinyGPU(), o))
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
