package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim"
	"github.com/warpsim/warpsim/sim/codec"
)

// The programs here mix into r0 whatever shows the order in which warps and lanes run, and their branches go anywhere.
var orderShowingForms = []string{
	"mad.lo.u32 r0, r0, 33, id;", "add.u32 r0, r0, unset; mov.u32 unset, r0;", "mov.u32 r1, %clock;", "mov.u32 r1, %smid;",
	"mov.u32 r1, place;", "ld.shared.u32 r1, [cell]; st.shared.u32 [cell], r0;", "atom.shared.add.u32 r1, [cell], 1;",
	"atom.shared.or.b32 r1, [cell], 1;", "atom.global.exch.b32 r1, [data], id;", "ld.volatile.global.u32 r1, [data];",
	"shfl.sync.bfly.b32 r1, r0, 1, 31, -1;", "activemask.b32 r1;", "call (r1), twice, (r1);", "nanosleep.u32 5;",
}

const twice = ".func (.reg .b32 y) twice(.reg .b32 x) { .reg .pred odd; setp.lt.s32 odd, x, 0; mov.u32 y, x; @odd bra out; add.u32 y, x, x; out: ret; }"

// tangledProgram has loops of at most so many trips in all, in each thread.
func tangledProgram(t *rapid.T, trips int) string {
	w := &unrulyWriter{programWriter: programWriter{T: t}}
	var body strings.Builder
	for part := range 2 {
		labels := 1 + w.below(8)
		for label := range labels {
			fmt.Fprintf(&body, "P%d_%d:", part, label)
			for range w.below(3) {
				body.WriteString(w.oneOf(orderShowingForms[:pick(w.below(2) == 0, 6, len(orderShowingForms))]...) + "xor.b32 r0, r0, r1;")
			}
			fmt.Fprintf(&body, "and.b32 r2, %s; setp.%s.u32 p0, r2, 0;", w.oneOf("r0, 4", "r0, 28", "tid, 1", "tid, 32", "tid, 65", "block, 1", "left, 1"), w.oneOf("eq", "ne"))
			switch w.below(8) {
			case 0, 1, 2:
				fmt.Fprintf(&body, "@p0 bra P%d_%d; mad.lo.u32 r0, r0, 5, r1; ld.shared.u32 r1, [cell]; st.shared.u32 [cell], r0;", part, label+1)
			case 3, 4:
				fmt.Fprintf(&body, "%s bra P%d_%d;", w.oneOf("@p0", "@!p0", ""), part, label+1+w.below(labels-label))
			case 5, 6:
				fmt.Fprintf(&body, "sub.s32 left, left, 1; setp.gt.and.s32 p0, left, 0, p0; @p0 bra P%d_%d;", part, w.below(label+1))
			default:
				body.WriteString(w.oneOf("", "", "st.u32 [mine+4], r0; @p0 exit;"))
			}
			body.WriteString("\n")
		}
		fmt.Fprintf(&body, "P%d_%d: %s\n", part, labels, w.oneOf("", "bar.sync 0;"))
	}
	return kernelOf(fmt.Sprintf(".reg .b32 left, unset, place; mad.lo.u32 place, %%ctaid.y, 7, block; mov.u32 left, %d; mul.lo.u32 r0, id, 2654435761; shr.u32 r0, r0, 9; mov.u32 r1, 0;\n%s"+
		"atom.shared.xor.b32 r1, [cell], r0; xor.b32 r0, r0, r1; ld.u32 r1, [mine+4]; mad.lo.u32 r0, r1, 3, r0; st.u32 [mine+4], r0;", trips, &body), ".shared .u32 cell;", twice)
}

// A snapshot has the SIMT stacks, the budgets, the scores of polls and each instruction's counts.
func TestCompiledControlLeavesTheInterpretersStateWhereverItStops(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ptx := tangledProgram(t, rapid.SampledFrom([]int{3, 3, 3, 600}).Draw(t, "trips"))
		threads := rapid.SampledFrom([]int{20, 96, 110}).Draw(t, "threads")
		var rigs [2]*rig
		for i, o := range []sim.Options{sim.Interpreting(), sim.CompilingAtOnce()} {
			rigs[i] = newRig(t, smallGPU("core.count=3"), o, ptx, 4*(5*threads+1))
			launch := rigs[i].launchOf(5, threads)
			launch.Grid[1] = 2
			must(rigs[i].Launch(launch))
		}
		for step := int64(200); !rigs[0].Done(); step *= 2 {
			now := rigs[0].Progress()
			point := sim.Point{Unit: sim.Insts, Count: now.ThreadInsts + step + rapid.Int64Range(0, step).Draw(t, "instructions")}
			var states [2]string
			var fault error
			for i, r := range rigs {
				fault = r.runTo(point)
				states[i] = fmt.Sprint(fault) + string(r.contents())
				if fault == nil {
					snapshot := must(r.Snapshot())
					states[i] += string(must(codec.Marshal(snapshot)))
					snapshot.Release()
				}
			}
			if states[0] != states[1] {
				t.Fatalf("they differ at %d instructions of\n%s", point.Count, ptx)
			}
			if fault != nil {
				return
			}
		}
	})
}
