package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// gridBarrier holds every block until all have come, and then has each leave its place in the order of arrival.
const gridBarrier = `setp.ne.u32 p0, tid, 0; @p0 bra met; atom.add.u32 r0, [data], 1; mov.u32 r2, %nctaid.x;
	again: ld.volatile.u32 r1, [data]; setp.lt.u32 p1, r1, r2; @p1 bra again;
	mad.wide.u32 d0, block, 4, data; st.u32 [d0+4], r0; met: bar.sync 0;`

func TestAllResidentBlocksMakeProgress(t *testing.T) {
	t.Parallel()
	const cores, threads = 80, 1024 // 5,120 warps, which is more than a round starts with
	gpu, blocks := smallGPU(fmt.Sprint("core.count=", cores)), 2*cores
	whole := newRig(t, gpu, sim.Options{Threads: 1}, kernelOf(gridBarrier), 4+4*blocks).launch(blocks, threads)
	insts := whole.finish()[0].ThreadInsts
	if arrived := whole.words()[0]; arrived != uint32(blocks) {
		t.Fatalf("%d blocks arrived", arrived)
	}
	parts := newRig(t, gpu, sim.Options{Threads: 3}, kernelOf(gridBarrier), 4+4*blocks).launch(blocks, threads)
	if again := parts.finishInPieces(insts/3 + 1)[0].ThreadInsts; again != insts || !slices.Equal(whole.words(), parts.words()) {
		t.Errorf("on threads and in pieces it took %d instructions, not %d, or blocks arrived in another order", again, insts)
	}
}

func TestALoopOfPlainLoadsLetsOtherWarpsRun(t *testing.T) {
	t.Parallel()
	body := `setp.ge.u32 p0, tid, 32; @p0 bra produce; again: ld.shared.u32 r3, [tile]; setp.eq.u32 p1, r3, 0; @p1 bra again; bra out;
		produce: mov.u32 r3, 7; st.shared.u32 [tile], r3; out:` + storeResult
	expectWords(t, kernelOf(body, tile), 1, 64, func(uint32) uint32 { return 7 })
}

func TestLaunchesOfTwoStreamsWaitForEachOther(t *testing.T) {
	t.Parallel()
	for name, extra := range map[string]string{"in one state": "", "counting their trips": "add.u32 r5, r5, 1; st.shared.u32 [tile], r5;"} {
		t.Run(name, func(t *testing.T) {
			// Launches 1 and 2 take turns to raise the count to 4.
			body := `mov.u64 d0, %gridid; cvt.u32.u64 r0, d0; setp.eq.u32 p2, r0, 1; selp.u32 r0, 1, 0, p2;
				again: ` + extra + ` ld.volatile.u32 r1, [data]; setp.ne.u32 p0, r1, r0; @p0 bra again;
				red.add.u32 [data], 1; add.u32 r0, r0, 2; setp.lt.u32 p0, r0, 4; @p0 bra again;`
			var totals []int64
			for _, piece := range []int64{1 << 40, 30_011} {
				r := newRig(t, smallGPU(), sim.Options{Warn: func(m string) { t.Error(m) }}, kernelOf(body, tile), 4)
				for stream := range 2 {
					l := r.launchOf(1, 1)
					l.Stream.ID = stream + 1
					must(r.Launch(l))
				}
				r.finishInPieces(piece)
				r.expect(func(uint32) uint32 { return 4 })
				totals = append(totals, r.Progress().ThreadInsts)
			}
			if totals[0] != totals[1] {
				t.Errorf("stopping changed the instructions: %v", totals)
			}
		})
	}
}

func TestASpinGetsOneWarning(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		loop  string
		spins bool
	}{
		"a volatile load":                {"ld.volatile.u32 r1, [data];", true},
		"an atomic that changes nothing": {"atom.add.u32 r1, [data], 0;", true},
		"with a barrier and a sleep":     {"ld.acquire.gpu.u32 r1, [data];\nbar.sync 0; nanosleep.u32 20;", true},
		"a count in a register":          {"add.u32 r2, r2, 1; shr.u32 r1, r2, 30;", false},
		"a count in memory":              {"red.add.u32 [data], 1;", false},
		"the clock":                      {"mov.u64 d0, %clock64; shr.u64 d0, d0, 40; cvt.u32.u64 r1, d0; mov.u64 d0, 0;", false},
	} {
		t.Run(name, func(t *testing.T) {
			var warnings []string
			ptx := kernelOf(".loc 1 42 0\nagain: "+c.loop+"\nsetp.eq.u32 p0, r1, 0; @p0 bra again;", `.file 1 "wait.cu"`)
			r := newRig(t, smallGPU(), sim.Options{Warn: func(m string) { warnings = append(warnings, m) }}, ptx, 4).launch(2, 33)
			for range 40 {
				must(r.Advance(nil))
			}
			if len(warnings) != pick(c.spins, 1, 0) {
				t.Fatalf("the warnings are %q", warnings)
			}
			before, _, _ := strings.Cut(ptx, "again:")
			line := 1 + strings.Count(before, "\n")
			for _, want := range []string{fmt.Sprintf("test.ptx:%d (wait.cu:42)", line), "does not see the host's writes"} {
				if c.spins && !strings.Contains(warnings[0], want) {
					t.Errorf("%q lacks %q", warnings[0], want)
				}
			}
		})
	}
}
