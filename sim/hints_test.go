package sim_test

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// sleepFor takes about so many cycles, with few instructions.
func sleepFor(cycles int) string { return fmt.Sprintf("nanosleep.u32 %d;", cycles) }

func gigahertzGPU(overrides ...string) *sim.Config {
	return smallGPU(append([]string{"core.clock_mhz=1000"}, overrides...)...)
}

func endOf(k *sim.KernelStats) int64 { return *k.StartCycle + k.Cycles }

func TestAnUrgentKernelsBlocksGoFirst(t *testing.T) {
	t.Parallel()
	// The first kernel has ten waves of small blocks, and the second one wave of large ones, which comes a little later.
	endOfSecond := func(priority int) int64 {
		r := newRig(t, gigahertzGPU("launch.latency=500"), timing(), kernelOf(sleepFor(2000)), 4).launchApart(10*2*16, 128)
		check(t, r.runTo(sim.Point{Unit: sim.Cycles, Count: 600}))
		second := r.launchOf(4, 1024)
		second.Stream.ID, second.Hints.Priority = 2, priority
		must(r.Launch(second))
		r.restore()
		for _, k := range r.finish() {
			if k.ID == 2 {
				return endOf(&k)
			}
		}
		return 0
	}
	if plain, urgent := endOfSecond(0), endOfSecond(-1); plain < 11*2000 || urgent < 2*2000 || urgent > 3*2000 {
		t.Errorf("with waves of 2,000 cycles, the second kernel ends at %d, or at %d if it is urgent", plain, urgent)
	}
}

func TestACarveOutTradesBlocksForL1(t *testing.T) {
	t.Parallel()
	// One warp reads 64 KiB twice. Of the 128 KiB of a core, shared memory can take 0, 8, 16, 32, 64 or 96.
	const sweep = "mov.u32 r0, 0; again: and.b32 r1, r0, 511; mad.wide.u32 d0, r1, 128, mine; ld.global.u32 r2, [d0];" +
		"add.u32 r0, r0, r2; add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 1024; @p0 bra again;"
	for _, c := range []struct {
		percent *int
		blocks  int
		hits    bool
	}{{nil, 9, false}, {new(0), 1, true}, {new(30), 3, true}, {new(100), 9, false}} {
		r := newRig(t, smallGPU(), timing(), kernelOf(sweep), 1<<20)
		l := r.launchOf(1, 32)
		l.DynamicShared, l.Hints.CarveOut = 10<<10, c.percent
		must(r.Launch(l))
		if k := r.finish()[0]; k.BlocksPerCore != c.blocks || must(r.BlocksPerCore(l)) != c.blocks || (k.L1.Hits == k.L1.Accesses/2) != c.hits {
			t.Errorf("%+v: %d blocks on a core, and %d of %d sectors hit", c, k.BlocksPerCore, k.L1.Hits, k.L1.Accesses)
		}
	}
}

func TestPersistingLinesOutlastAStream(t *testing.T) {
	t.Parallel()
	const tableBytes, streamBytes = 64 << 10, 1 << 20
	persisting := sim.AccessWindow{Bytes: tableBytes, HitRatio: 1, Hit: sim.AccessPersisting}
	half := sim.AccessWindow{Bytes: tableBytes, HitRatio: 0.5, Hit: sim.AccessPersisting, Miss: sim.AccessStreaming}
	for name, c := range map[string]struct {
		table, stream sim.AccessWindow
		setAside      uint64
		resets        bool
		least, most   float64 // of the table's second reading hits
	}{
		"no window":         {setAside: 192 << 10},
		"nothing set aside": {table: persisting},
		"persisting":        {table: persisting, setAside: 192 << 10, least: 1, most: 1},
		"half of it":        {table: half, setAside: 192 << 10, least: 0.49, most: 0.51},
		"little set aside":  {table: persisting, setAside: 16 << 10, most: 0.25},
		"reset":             {table: persisting, setAside: 192 << 10, resets: true},
		"streaming":         {stream: sim.AccessWindow{Bytes: streamBytes, HitRatio: 1, Hit: sim.AccessStreaming}, least: 0.95, most: 1},
	} {
		gpu := smallGPU("l2.size=256KiB", "l2.sets=8", "l2.max_persisting=192KiB")
		r := newRig(t, gpu, timing(), kernelOf("mad.wide.u32 d0, id, 16, data; ld.global.v4.u32 {r0, r1, r2, r3}, [d0];"), tableBytes+streamBytes)
		read := func(offset uint64, bytes int, window sim.AccessWindow) sim.KernelStats {
			l := r.launchOf(bytes/16/256, 256)
			l.Params = binary.LittleEndian.AppendUint64(nil, r.buffer+offset)
			l.Hints.Window = window
			l.Hints.Window.Address = r.buffer + offset
			must(r.Launch(l))
			return r.finishInPieces(int64(bytes) / 4)[0]
		}
		r.SetAsideL2(c.setAside)
		read(0, tableBytes, c.table)
		if c.resets {
			r.ResetPersistingL2()
		}
		read(tableBytes, streamBytes, c.stream)
		k := read(0, tableBytes, sim.AccessWindow{})
		if rate := float64(k.L2.Hits) / float64(k.L2.Accesses); rate < c.least || rate > c.most {
			t.Errorf("%s: %.2f of the table hits, want from %g to %g", name, rate, c.least, c.most)
		}
	}
}

// Each kernel has a prologue, then triples its word after a while. In the stream's order that makes 1, 4, 13.
func dependentChain(t *testing.T, o sim.Options, release string, dependent bool) *rig {
	t.Helper()
	body := sleepFor(3000) + "griddepcontrol.wait;" + release + "ld.global.u32 r0, [mine];" + sleepFor(5000) + "mad.lo.u32 r0, r0, 3, 1; st.global.u32 [mine], r0;"
	ptx := kernelOf(body)
	r := newRig(t, gigahertzGPU("compute_capability=90"), o, ".version 8.0\n.target sm_90\n.address_size 64\n"+ptx[len(header):], 4*4*64)
	for range 3 {
		l := r.launchOf(4, 64)
		l.Hints.Dependent = dependent
		must(r.Launch(l))
	}
	r.RecordEvent(1, sim.Stream{})
	return r
}

func TestADependentLaunchOverlapsOnceItIsReleased(t *testing.T) {
	t.Parallel()
	const release = "griddepcontrol.launch_dependents;"
	for _, c := range []struct {
		release   string
		dependent bool
		sleeps    uint64
	}{{release, false, 3 * 8000}, {"", true, 3 * 8000}, {release, true, 3000 + 3*5000}} {
		whole := dependentChain(t, timing(), c.release, c.dependent)
		kernels := whole.finish()
		whole.expect(always(13))
		if at, _ := whole.EventClock(1); at != whole.Clock() || at < c.sleeps || at > c.sleeps+3000 {
			t.Errorf("%+v: the chain ends at %d, and the event after it is at %d", c, whole.Clock(), at)
		}

		parts := dependentChain(t, sim.Options{Timed: true, Threads: 2}, c.release, c.dependent)
		var again []sim.KernelStats
		for ; !parts.Done(); parts.restore() {
			check(t, parts.runTo(sim.Point{Unit: sim.Cycles, Count: parts.Progress().Cycles + 1111}))
			again = append(again, parts.TakeFinished()...)
		}
		if !reflect.DeepEqual(again, kernels) {
			t.Errorf("%+v: through checkpoints its statistics differ", c)
		}
	}
}

func TestADependentLaunchKeepsItsOrderWhenTimingEndsOrMoves(t *testing.T) {
	t.Parallel()
	const release = "griddepcontrol.launch_dependents;"
	overlap := sim.Point{Unit: sim.Cycles, Count: 7500} // the second waits for the first
	region := dependentChain(t, sim.Options{Timed: true, Regions: []sim.Region{{To: overlap}}}, release, true)
	region.finish()
	region.expect(always(13))

	moved := dependentChain(t, timing(), release, true)
	check(t, moved.runTo(overlap))
	moved.gpu = gigahertzGPU("compute_capability=90", "core.count=1", "core.max_blocks=1")
	moved.restore()
	moved.finish()
	moved.expect(always(13))
}
