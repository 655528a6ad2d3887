package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// loaded gives the bodies below values that the assembler knows nothing of, and a barrier that nothing is moved across.
const loaded = `.reg .f32 f<4>; .reg .b32 x<4>; .reg .b64 y<4>;
	ld.global.v2.f32 {f0, f1}, [mine]; ld.global.v2.u32 {r0, r1}, [mine]; ld.global.v2.u64 {d0, d1}, [data];
	st.global.u32 [mine], r5; bar.sync 0;`

func assembled(t *testing.T, body string, overrides ...string) sim.KernelStats {
	t.Helper()
	ptx := kernelOf(toTile+loaded+body+"bar.sync 0;", tile, ".const .f32 weights[4];")
	return newRig(t, smallGPU(overrides...), timing(), ptx, 1<<20).launch(1, 1).finish()[0]
}

// The operations are those that ptxas 12.4 selects for sm_70, where the results are used.
func TestInstructionsBecomeMachineOperations(t *testing.T) {
	t.Parallel()
	none := issuesOf(assembled(t, ""))
	for name, c := range map[string]struct {
		body string
		ops  int64
	}{
		"a product and a sum fuse":       {"mul.f32 f2, f0, f1; add.f32 f3, f2, f1;", 1},
		"unless they are to be rounded":  {"mul.rn.f32 f2, f0, f1; add.rn.f32 f3, f2, f1;", 2},
		"or the product is wanted too":   {"mul.f32 f2, f0, f1; add.f32 f3, f2, f1; st.global.f32 [mine], f2;", 3},
		"also in a reused register":      {"mul.f32 f0, f0, f1; add.f32 f0, f0, f1;", 1},
		"a negation is an operand":       {"neg.f32 f2, f0; fma.rn.f32 f3, f2, f1, f1;", 1},
		"a constant is an operand":       {"ld.const.f32 f2, [weights+4]; fma.rn.f32 f3, f0, f2, f1;", 1},
		"but not two":                    {"ld.const.f32 f2, [weights+4]; fma.rn.f32 f3, f0, f2, 0f40000000;", 2},
		"a sum has three operands":       {"add.s32 x0, r0, r1; add.s32 x1, x0, 7;", 1},
		"but not four":                   {"add.s32 x0, r0, r1; add.s32 x1, x0, x0;", 2},
		"so has logic":                   {"and.b32 x0, r0, r1; xor.b32 x1, x0, 7;", 1},
		"an index is scaled and added":   {"mul.wide.u32 y0, r0, 4; add.s64 y1, d0, y0;", 1},
		"an offset goes into its access": {"add.s64 y0, mine, 64; cvta.to.global.u64 y1, y0; ld.global.u32 x0, [y1];", 1},
		"a wide sum has two halves":      {"add.s64 y0, d0, d1;", 2},
		"a wide product has four parts":  {"mul.lo.s64 y0, d0, d1;", 4},
		"a subnormal has to be scaled":   {"ex2.approx.f32 f2, f0;", 4},
		"unless it may be flushed":       {"ex2.approx.ftz.f32 f2, f0;", 1},
		"a short branch becomes guards":  {"setp.eq.u32 p0, r0, 0; @p0 bra over; st.global.u32 [mine], r1; over:", 2},
	} {
		if got := issuesOf(assembled(t, c.body)) - none; got != c.ops {
			t.Errorf("%s: %d operations, want %d", name, got, c.ops)
		}
	}
}

func TestWithoutTheAssemblerEachInstructionIsAnOperation(t *testing.T) {
	t.Parallel()
	k := assembled(t, "mul.f32 f2, f0, f1; add.f32 f3, f2, f1; div.u64 y0, d0, 3;", "assembler.enabled=false")
	if issuesOf(k) != k.WarpInsts {
		t.Errorf("%d operations for %d instructions", issuesOf(k), k.WarpInsts)
	}
}

func TestSharedAccessesMergeWhereTheyAreKnownToBeAligned(t *testing.T) {
	t.Parallel()
	words := func(stride int, between string) string {
		return fmt.Sprintf("mad.lo.u32 r6, r0, %d, r4; ld.shared.u32 x0, [r6]; ld.shared.u32 x1, [r6+4]; %s ld.shared.u32 x2, [r6+8]; ld.shared.u32 x3, [r6+12];", stride, between)
	}
	none := assembled(t, "").Activity.Operations.Memory
	for body, want := range map[string]int64{
		words(16, ""): 1, words(8, ""): 2, words(4, ""): 4,
		words(16, "st.shared.u32 [r5], r1;"): 3, words(16, "st.global.u32 [mine], r1;"): 2,
	} {
		if got := assembled(t, body).Activity.Operations.Memory - none; got != want {
			t.Errorf("%s makes %d accesses, want %d", body, got, want)
		}
	}
}

func TestAStoreThatIsOvertakenKeepsItsAddressesAndWaitsForItsValue(t *testing.T) {
	t.Parallel()
	var body strings.Builder
	for i := range 6 {
		fmt.Fprintf(&body, "{ .reg .b32 x; ld.global.nc.u32 x, [mine+%d]; mad.wide.u32 d0, id, %d, data; st.global.u32 [d0+65536], x; }", 4096*i, 4<<(i%4))
	}
	scheduled, inOrder := timeOneWarp(t, body.String()), timeOneWarp(t, body.String(), "core.hoists_loads=false")
	const tripToDRAM, tripToL2 = 400, 200
	if !slices.Equal(scheduled.GlobalStores, inOrder.GlobalStores) || scheduled.Cycles < tripToDRAM+tripToL2 || scheduled.Cycles > inOrder.Cycles/2 {
		t.Errorf("scheduled: %d cycles and %v; in order: %d and %v", scheduled.Cycles, scheduled.GlobalStores, inOrder.Cycles, inOrder.GlobalStores)
	}
}

func TestLoadsAreHoistedAsFarAsThereAreRegisters(t *testing.T) {
	t.Parallel()
	const loads, trip = 96, 425
	var body strings.Builder
	for i := range loads {
		fmt.Fprintf(&body, "{ .reg .f32 x; ld.global.f32 x, [mine+%d]; add.rn.f32 r0, r0, x; }", 4096*i)
	}
	for registers, trips := range map[int]int64{32: 4, 64: 2, 128: 1} {
		r := newRig(t, smallGPU("instruction_cache.size=0", "dram.channels=32", "l2.size=1MiB"), timing(), kernelOf(body.String()), 1<<20)
		launch := r.launchOf(1, 1)
		launch.Registers = registers
		must(r.Launch(launch))
		// Issuing the loads, and the chain of sums, each take four cycles for a load.
		if cycles := r.finish()[0].Cycles; cycles < trips*trip || cycles > trips*trip*5/4+2*4*loads {
			t.Errorf("with %d registers it takes %d cycles, and not %d trips to DRAM", registers, cycles, trips)
		}
	}
}

func TestAStackBeyondThePTXsLocalMemoryIsSpilled(t *testing.T) {
	t.Parallel()
	const values = 40
	var first, second strings.Builder
	for i := range values {
		fmt.Fprintf(&first, "ld.global.u32 v%d, [mine+%d];", i, 128*i)
		fmt.Fprintf(&second, "st.global.u32 [mine+%d], v%d;", 128*i, i)
	}
	ptx := kernelOf(fmt.Sprintf(".reg .b32 v<%d>;", values) + first.String() + "bar.sync 0;" + second.String())
	for _, spilled := range []int{0, 3, 10} {
		r := newRig(t, smallGPU(), timing(), ptx, 1<<20)
		r.stackBytes = 4 * spilled
		k := r.launch(1, 32).finish()[0]
		// Each goes out and comes back once, and a warp's word is four sectors.
		if want := int64(4 * 2 * (values + spilled)); k.L1.Accesses != want {
			t.Errorf("with %d words of stack there are %d accesses to L1, want %d", spilled, k.L1.Accesses, want)
		}
	}
}
