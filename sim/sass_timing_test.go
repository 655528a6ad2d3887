package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/synthetic"
)

// timeBlock runs a block whole, in pieces and without timing, which must all agree.
func timeBlock(t *testing.T, gpu *sim.Config, warps ...[]string) sim.KernelStats {
	t.Helper()
	s := shelve(t, oneBlock(warps...))
	whole, r := s.rig(t, gpu, timing()).finish()[0], s.rig(t, gpu, timing())
	var pieces []sim.KernelStats
	for ; len(pieces) == 0; pieces = r.TakeFinished() {
		r.restore()
		check(t, r.runTo(sim.Point{Unit: sim.Cycles, Count: r.Progress().Cycles + whole.Cycles/4 + 1}))
	}
	if untimed := s.rig(t, gpu, sim.Options{Profile: true}).finishInPieces(whole.ThreadInsts/3 + 1)[0]; pieces[0].Cycles != whole.Cycles || untimed.ThreadInsts != whole.ThreadInsts {
		t.Errorf("%d cycles in pieces and %d whole; %d instructions untimed and %d timed", pieces[0].Cycles, whole.Cycles, untimed.ThreadInsts, whole.ThreadInsts)
	}
	return whole
}

// plainGPU takes 100 cycles for each of a chain of FADDs, and nothing for fetching.
func plainGPU(preset string, overrides ...string) *sim.Config {
	plain := []string{
		"core.count=2", "launch.latency=0", "instruction_cache.size=0", "core.pipeline_overhead=0", `sass.fp32={pipeline="fp32", latency=100, interval=8}`,
	}
	if preset == "h100" {
		plain = append(plain, "cluster.groups=1")
	}
	return must(runner.GPU(preset, append(plain, overrides...)))
}

func chain(count int) []string { return slices.Repeat([]string{"ffffffff 1 R1 FADD 1 R1 0"}, count) }

func expectBetween(t *testing.T, what string, got, least, most int64) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: %d is not from %d to %d", what, got, least, most)
	}
}

func TestAUnitsLatencyAndIntervalComeFromTheConfig(t *testing.T) {
	t.Parallel()
	gpu := plainGPU("v100", "pipelines.branch=4", `sass.branch={pipeline="branch", latency=4, interval=5}`)
	for line, each := range map[string]int64{"ffffffff 1 R1 FADD 1 R1 0": 100, "ffffffff 1 R255 FADD 1 R255 0": 8, "00000000 0 BRA 0 0": 5} {
		more := timeBlock(t, gpu, slices.Repeat([]string{line}, 30)).Cycles - timeBlock(t, gpu, slices.Repeat([]string{line}, 20)).Cycles
		expectBetween(t, line, more, 10*each, 10*each)
	}
}

func TestWarpsWaitAtTheBarriersThatTheTraceNames(t *testing.T) {
	t.Parallel()
	gpu := plainGPU("v100")
	alone := timeBlock(t, gpu, chain(10)).Cycles
	for _, c := range []struct {
		first, second string
		serial        bool
	}{
		{"ffffffff 0 BAR.SYNC 0 0 0 0 NoVal", "ffffffff 0 BAR.SYNC 0 0 0 0 NoVal", true},
		{"ffffffff 0 BAR.ARV 0 0 3 64 NoVal", "ffffffff 1 R7 BAR.SYNC 0 0 64 0 Val 1 3", true},
		{"ffffffff 0 BAR.SYNC 0 0 3 64 NoVal", "ffffffff 0 BAR.ARV 0 0 3 64 NoVal", false},
		{"ffffffff 0 NOP 0 0", "ffffffff 0 BAR.SYNC 0 0 0 0 NoVal", true}, // an exit opens it too
		{"ffffffff 0 NOP 0 0", "00000000 0 BAR.SYNC 0 0 0 0 NoVal", false},
	} {
		least := map[bool]int64{true: 900}[c.serial]
		more := timeBlock(t, gpu, append(chain(10), c.first), append([]string{c.second}, chain(10)...)).Cycles - alone
		expectBetween(t, c.second, more, least, least+100)
	}
	for _, o := range []sim.Options{timing(), {Profile: true}} {
		err := shelve(t, oneBlock([]string{"ffffffff 0 BAR.SYNC 0 0 1 64 NoVal"}, nil)).rig(t, gpu, o).runTo()
		if err == nil || !strings.Contains(err.Error(), "wait at barriers that too few come to") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAGenericAccessGoesToTheSpaceOfItsAddress(t *testing.T) {
	t.Parallel()
	load := func(address uint64, stride int) string {
		return fmt.Sprintf("ffffffff 1 R1 LD.E 1 R2 4 1 %#x %d", address, stride)
	}
	k := timeBlock(t, plainGPU("v100"), []string{load(synthetic.SharedBase+64, 4), load(synthetic.LocalBase+0xfffc00, 0), load(synthetic.Array(0), 128)})
	// The lanes' words of local memory lie side by side, in 4 sectors.
	if k.ThreadAccesses.Shared != 32 || k.ThreadAccesses.Loads != 64 || k.L1.Accesses != 4+32 {
		t.Errorf("got %+v, and %d sectors in L1", k.ThreadAccesses, k.L1.Accesses)
	}
}

func TestADependencyBarrierWaitsForAllButTheNewestGroupsOfCopies(t *testing.T) {
	t.Parallel()
	leaving := func(groups int) int64 {
		start := []string{"ffffffff 0 LDGSTS.E.128 2 R2 R4 16 1 0x7f0100000000 16 0 0", "ffffffff 0 LDGDEPBAR 0 0", fmt.Sprint("ffffffff 0 DEPBAR.LE 0 0 ", groups)}
		return timeBlock(t, plainGPU("v100"), append(start, chain(10)...)).Cycles
	}
	expectBetween(t, "a trip to DRAM", leaving(0)-leaving(1), 350, 550)
}

func TestAWarpgroupWaitsForItsProducts(t *testing.T) {
	t.Parallel()
	gpu := plainGPU("h100")
	products := func(count int) int64 {
		lines := slices.Repeat([]string{"ffffffff 1 R24 HGMMA.64x256x16.F16 1 R24 1 0"}, count)
		return timeBlock(t, gpu, slices.Concat(lines, []string{"ffffffff 0 WARPGROUP.DEPBAR.LE 0 0 0"}, chain(10))).Cycles
	}
	// A sub-core does 1,024 multiply-adds in a cycle.
	const each = 16 * 256 * 16 / 1024 * 2
	expectBetween(t, "four products", products(6)-products(2), 4*each, 4*each+16)
}

// These are lines of a warp's first lane, for an mbarrier at 0x400.
const (
	initialiseForOne = "00000001 1 UR63 SYNCS.EXCH.64 2 UR4 UR6 8 2 0x400 0 0 Val 1 0 1 400 1 1ffffe"
	expect128Bytes   = "00000001 1 R255 SYNCS.ARRIVE.TRANS64 2 R2 R3 8 2 0x400 0 0 Val 1 0 1 400 1 80"
	load128Bytes     = "00000001 0 UTMALDG.2D 0 32 0x400 0 128 0 4 0x7f0100000000 4 32 32 32 0 0 NoVal"
	waitForPhase0    = "00000001 1 P0 SYNCS.PHASECHK.TRANS64.TRYWAIT 2 R2 R3 8 2 0x400 0 0 Val 1 0 1 400 1 0"
	waitForPhase1    = "00000001 1 P0 SYNCS.PHASECHK.TRANS64.TRYWAIT 2 R2 R3 8 2 0x400 0 0 Val 1 0 1 400 1 80000000"
	syncBlock        = "ffffffff 0 BAR.SYNC 0 0 0 0 NoVal"
)

func TestAConsumerWaitsAtAnMbarrierForItsProducersBulkCopy(t *testing.T) {
	t.Parallel()
	gpu := plainGPU("h100")
	producer := slices.Concat([]string{initialiseForOne, syncBlock}, chain(5), []string{expect128Bytes, load128Bytes})
	consumer := func(polls ...string) sim.KernelStats {
		return timeBlock(t, gpu, producer, slices.Concat([]string{syncBlock}, polls, chain(20)))
	}
	free, waiting := consumer(waitForPhase1), consumer(waitForPhase0)
	const producing, toDRAM = 400, 800
	expectBetween(t, "the wait", waiting.Cycles-free.Cycles, producing+toDRAM-100, producing+toDRAM+500)
	expectBetween(t, "the polls that failed on the GPU", consumer(waitForPhase0, waitForPhase0, waitForPhase0).Cycles-waiting.Cycles, 0, 100)
	expectBetween(t, "the sectors", waiting.BulkCopies.Sectors, 4, 4)
	// Nothing ends the second phase, so that poll must have failed on the GPU too.
	expectBetween(t, "a poll in vain", consumer(waitForPhase0, waitForPhase1).Cycles-waiting.Cycles, 0, 100)
}

func TestWhatATraceOfHopperCannotTellIsNamed(t *testing.T) {
	t.Parallel()
	clustered := strings.Replace(oneBlock([]string{initialiseForOne}), "warp = 0", "cluster rank = 1\nwarp = 0", 1)
	noValues, _, _ := strings.Cut(initialiseForOne, "Val")
	for text, want := range map[string]string{
		clustered:                         ":14: SYNCS.EXCH.64 may reach other blocks of its cluster",
		oneBlock([]string{noValues}):      ":13: SYNCS.EXCH.64 cannot be timed without its registers' values",
		oneBlock([]string{waitForPhase0}): "waits for an mbarrier at 0x400 that it has not initialised",
	} {
		if err := shelve(t, text).rig(t, plainGPU("h100"), timing()).runTo(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := shelve(t, oneBlock([]string{load128Bytes})).rig(t, smallGPU(), timing()).runTo(); err == nil || !strings.Contains(err.Error(), "bulk_copy.requests") {
		t.Errorf("a GPU without the unit gave %v", err)
	}
}

func TestTracesOverlapOnlyInOtherStreamsOfAGPUWhoseKernelsShareCores(t *testing.T) {
	t.Parallel()
	first := oneBlock(chain(50))
	for _, c := range []struct {
		stream           int
		shares, overlaps bool
	}{{0, true, false}, {7, false, false}, {7, true, true}} {
		second := fmt.Sprintf("-cuda stream id = %d\n%s", c.stream, first)
		kernels := shelve(t, first, second).rig(t, plainGPU("v100", fmt.Sprint("launch.kernels_share_cores=", c.shares), "launch.stream_latency=1"), timing()).finish()
		if overlaps := *kernels[1].StartCycle < kernels[0].Cycles; overlaps != c.overlaps {
			t.Errorf("%+v: the second starts at %d, and the first takes %d", c, *kernels[1].StartCycle, kernels[0].Cycles)
		}
	}
}
