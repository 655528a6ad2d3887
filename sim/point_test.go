package sim_test

import (
	"fmt"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestPointSpellings(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]sim.Point{
		"kernel=3":                      {ID: 3},
		"kernel=sgemm#2":                {Name: "sgemm", Nth: 2},
		"insn=2e9":                      {Unit: sim.Insts, Count: 2_000_000_000},
		"insn=9007199254740993":         {Unit: sim.Insts, Count: 1<<53 + 1},
		" Kernel = 3 , Cycle = 1_500":   {ID: 3, Unit: sim.Cycles, Count: 1500},
		"kernel=tile<16, 8>#2,block=50": {Name: "tile<16, 8>", Nth: 2, Unit: sim.Blocks, Count: 50},
	} {
		var got, again sim.Point
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want || again.UnmarshalText(must(got.MarshalText())) != nil || again != want {
			t.Errorf("%q gives %+v and %v", text, got, err)
		}
	}
	for _, text := range []string{"", "3", "kernel=0", "kernel=a#0", "block=5", "insn=1.5", "insn=-1", "cycle=1e99", "cycle=1,insn=1", "kernel=1,warp=2", "kernel=1,cycle=1,insn=2"} {
		if err := new(sim.Point).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestAPointIsTheSameStateOnAnyNumberOfThreads(t *testing.T) {
	t.Parallel()
	ptx := kernelOf("again: add.u32 r3, r3, id; add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 9; @p0 bra again; atom.global.add.u32 r3, [next], r3;"+storeResult, ".global .u32 next;")
	for _, point := range []sim.Point{{ID: 2}, {ID: 2, Unit: sim.Blocks, Count: 2500}, {Name: "test", Nth: 2, Unit: sim.Insts, Count: 1e6}} {
		states := map[string]bool{}
		for _, threads := range []int{1, 5} {
			r := newRig(t, smallGPU(), sim.Options{Threads: threads}, ptx, 4*3000*64).launch(3000, 64).launch(3000, 64)
			check(t, r.runTo(point))
			at := r.Progress().Current
			if at.ID != 2 || at.Started != (point.Unit != sim.Start) || point.Unit == sim.Blocks && at.BlocksDone != point.Count ||
				point.Unit == sim.Insts && (at.ThreadInsts < point.Count || at.ThreadInsts > point.Count+64*10) {
				t.Errorf("%v stops at %+v", point, at)
			}
			if states[fmt.Sprint(r.Progress(), r.MemoryDigest())] = true; len(states) > 1 {
				t.Errorf("%v gives the states %v", point, states)
			}
		}
	}
}
