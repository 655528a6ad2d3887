package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim"
)

// racing has every thread read and write words that others do, with and without atomics. The first thread of each block
// also takes a lock, and adds one to the word that it guards with a plain load and store. Word 0 is the lock.
const racing = `
	mov.u32 r0, id; mov.u32 r7, 0;
again:
	mul.lo.u32 r1, r0, 2654435761; shr.u32 r1, r1, 24; mad.wide.u32 d0, r1, 4, data;
	ld.global.u32 r2, [d0+128]; add.u32 r0, r0, r2; st.global.u32 [d0+132], r0;
	and.b32 r1, r0, 63; mad.wide.u32 d1, r1, 4, data;
	atom.global.exch.b32 r3, [d1+128], id; ld.global.u32 r4, [d1+128]; xor.b32 r0, r0, r4;
	red.global.add.u32 [data+8], 1;
	add.u32 r7, r7, 1; setp.lt.u32 p0, r7, 3; add.u32 r0, r0, r3; @p0 bra again;
	st.global.u32 [mine+2048], r0;
	setp.ne.u32 p1, tid, 0; @p1 ret;
lock:
	atom.global.cas.b32 r5, [data], 0, 1; setp.ne.u32 p2, r5, 0; @p2 bra lock;
	membar.gl; ld.volatile.global.u32 r6, [data+4]; add.u32 r6, r6, 1; st.volatile.global.u32 [data+4], r6; membar.gl;
	st.volatile.global.u32 [data], 0;`

func TestARacingProgramGivesTheSameOnAnyThreadsAndAcrossStops(t *testing.T) {
	t.Parallel()
	const blocks, threads, launches = 20, 128, 2
	rapid.Check(t, func(t *rapid.T) {
		gpu := smallGPU(strings.Fields(rapid.SampledFrom([]string{
			"core.count=12 dram.channels=4", "core.count=7 core.max_blocks=2 l2.partitions=2", "core.count=9 l2.latency=3 interconnect.latency=1",
		}).Draw(t, "gpu"))...)
		var traces [2]strings.Builder
		var rigs [2]*rig
		for i, hostThreads := range []int{1, rapid.IntRange(2, 6).Draw(t, "host threads")} {
			o := sim.Options{Threads: hostThreads, Timed: true}
			o.Trace = sim.TraceOptions{Streams: []string{"memory_subpartition_unit", "liveness"}, Core: -1, To: 2000, Output: &traces[i]}
			rigs[i] = newRig(t, gpu, o, kernelOf(racing), 2048+4*blocks*threads).launch(blocks, threads).launch(blocks, threads)
		}
		whole, parts := rigs[0], rigs[1]
		kernels, pieces := whole.finish(), []sim.KernelStats(nil)
		for range 3 {
			step := rapid.Int64Range(1, whole.Progress().Cycles/3).Draw(t, "cycles")
			check(t, parts.runTo(sim.Point{Unit: sim.Cycles, Count: parts.Progress().Cycles + step}))
			pieces = append(pieces, parts.TakeFinished()...)
			parts.options.Threads = rapid.IntRange(1, 6).Draw(t, "host threads")
			parts.restore()
		}
		pieces = append(pieces, parts.finish()...)
		if diff := cmp.Diff(kernels, pieces) + cmp.Diff(whole.MemoryDigest(), parts.MemoryDigest()); diff != "" || traces[0].String() != traces[1].String() {
			t.Fatalf("the runs or their traces differ: %s", diff)
		}
		if got := whole.words(); got[1] != launches*blocks || got[2] != launches*blocks*threads*3 {
			t.Fatalf("the lock guarded %d additions, and %d were atomic", got[1], got[2])
		}
	})
}

func TestWritesThatArePendingAtAStopReachAnotherEngine(t *testing.T) {
	t.Parallel()
	const blocks, threads = 4, 64
	// Each thread draws a ticket, and marks the word of that number.
	ptx := kernelOf("atom.global.add.u32 r0, [data], 1; mad.wide.u32 d0, r0, 4, data; st.global.u32 [d0+4], 7;")
	for cycle := int64(10); cycle < 500; cycle += 35 {
		r := newRig(t, smallGPU(), timing(), ptx, 4+4*blocks*threads).launch(blocks, threads)
		check(t, r.runTo(sim.Point{Unit: sim.Cycles, Count: cycle}))
		r.options = sim.Options{}
		r.restore()
		r.finish()
		for i, word := range r.words() {
			if word != pick[uint32](i == 0, blocks*threads, 7) {
				t.Fatalf("after a stop at cycle %d, word %d is %d", cycle, i, word)
			}
		}
	}
}

func TestAThreadSeesItsOwnAccessesInOrder(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		body string
		want uint32
	}{
		"a load after a store":    {"st.global.u32 [mine], 3; ld.global.u32 r0, [mine]; add.u32 r0, r0, 1; st.global.u32 [mine], r0;", 4},
		"a load after an atomic":  {"red.global.add.u32 [mine], 5; ld.global.u32 r0, [mine]; add.u32 r0, r0, r0; st.global.u32 [mine], r0;", 10},
		"a store after an atomic": {"red.global.add.u32 [mine], 5; st.global.u32 [mine], 2;", 2},
		"an atomic after a store": {"st.global.u32 [mine], 2; red.global.add.u32 [mine], 5;", 7},
		"a result that one path drops": {`st.global.u32 [mine], 9; atom.global.add.u32 r0, [mine], 0; setp.lt.u32 p0, id, 999; @p0 bra other;
			st.global.u32 [mine], r0; ret; other: add.u32 r1, id, 6; ld.global.u32 r2, [mine]; sub.u32 r1, r1, id; add.u32 r1, r1, r2; st.global.u32 [mine], r1;`, 15},
		"a result that lanes exchange from two places": {`st.global.u32 [mine], 8; mov.u32 r0, 8; and.b32 r1, id, 1; setp.eq.u32 p0, r1, 0; @p0 bra even;
			atom.global.add.u32 r0, [mine], 1; shfl.sync.bfly.b32 r2, r0, 1, 31, -1; bra done;
			even: shfl.sync.bfly.b32 r2, r0, 1, 31, -1; done: st.global.u32 [mine], r2;`, 8},
	} {
		r := newRig(t, smallGPU(), timing(), kernelOf(c.body), 4*64).launch(1, 64)
		r.finish()
		for i, word := range r.words() {
			if word != c.want {
				t.Fatalf("%s: thread %d has %d, and not %d", name, i, word, c.want)
			}
		}
	}
}

func TestAPointIsTheFirstCycleThatReachesItsCount(t *testing.T) {
	t.Parallel()
	start := func() *rig {
		return newRig(t, smallGPU("core.count=4"), sim.Options{Timed: true, Threads: 3}, kernelOf(racing), 2048+4*40*128).launch(40, 128)
	}
	for _, p := range []sim.Point{{Unit: sim.Insts, Count: 1}, {Unit: sim.Insts, Count: 150_000}, {ID: 1, Unit: sim.Blocks, Count: 7}} {
		r, before := start(), start()
		check(t, r.runTo(p))
		check(t, before.runTo(sim.Point{Unit: sim.Cycles, Count: r.Progress().Cycles - 1}))
		count := func(r *rig) int64 {
			return pick(p.Unit == sim.Insts, r.Progress().ThreadInsts, r.Progress().Current.BlocksDone)
		}
		if count(r) < p.Count || count(before) >= p.Count {
			t.Errorf("%v is found where the count has gone from %d to %d", p, count(before), count(r))
		}
	}
}

func TestATimedKernelThatSpinsGetsAWarningWithItsLine(t *testing.T) {
	t.Parallel()
	for _, poll := range []string{"ld.volatile.global.u32 r0, [data]", "atom.global.add.u32 r0, [data], 0"} {
		var said strings.Builder
		o := sim.Options{Timed: true, Warn: func(message string) { fmt.Fprintln(&said, message) }}
		r := newRig(t, smallGPU(), o, kernelOf("wait: "+poll+"; setp.eq.u32 p0, r0, 0; @p0 bra wait;"), 4).launch(2, 32)
		check(t, r.runTo(sim.Point{Unit: sim.Cycles, Count: 1 << 19}))
		if strings.Count(said.String(), "spins with no change of state") != 1 || !strings.Contains(said.String(), poll) {
			t.Errorf("with %s the warnings are: %s", poll, &said)
		}
	}
}
