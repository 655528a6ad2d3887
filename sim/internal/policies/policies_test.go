package policies_test

import (
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner/modeltest"
)

func with(settings string) modeltest.Options { return modeltest.Options{Set: strings.Fields(settings)} }

// narrowMemory leaves two SMs as little of L2 and DRAM as each has when all of a V100's are busy.
const narrowMemory = "dram.channels=1 l2.size=192KiB "

func TestTheMechanismsPassTheCheckThatExtensionsDo(t *testing.T) {
	t.Parallel()
	for settings, job := range map[string]string{
		"core.scheduler=ccws": "thrash",
		"l1.prefetcher=stride l2.prefetcher=next_line launch.scheduler=consecutive translation.scheme=tlb": "strided",
	} {
		o := with(settings)
		o.Jobs = []string{job}
		modeltest.Check(t, o)
	}
}

func TestCCWSKeepsAWorkingSetInL1(t *testing.T) {
	t.Parallel()
	gto := modeltest.Run(t, "thrash", with(narrowMemory))
	ccws := modeltest.Run(t, "thrash", with(narrowMemory+"core.scheduler=ccws"))
	if 10*gto.L1.Hits > 2*gto.L1.Accesses || 10*ccws.L1.Hits < 4*ccws.L1.Accesses || 3*ccws.Cycles > 2*gto.Cycles {
		t.Errorf("of %d accesses, GTO hits %d in %d cycles, and CCWS %d in %d", gto.L1.Accesses, gto.L1.Hits, gto.Cycles, ccws.L1.Hits, ccws.Cycles)
	}
}

func TestCCWSLeavesAloneWhatDoesNotThrash(t *testing.T) {
	t.Parallel()
	gto, ccws := modeltest.Run(t, "strided", with("")), modeltest.Run(t, "strided", with("core.scheduler=ccws"))
	if ccws.Cycles != gto.Cycles || ccws.Policies["core.scheduler.lost_locality"] != 0 {
		t.Errorf("CCWS takes %d cycles, not %d, and counts %v", ccws.Cycles, gto.Cycles, ccws.Policies)
	}
}

// The job's two launches each have 128 warps, which read 128 rows of four sectors.
func TestTheStridePrefetcherCoversAllButTheLoadsThatTrainIt(t *testing.T) {
	t.Parallel()
	const sectorsOfRow, rows = 2 * 128 * 4, 128
	none, stride := modeltest.Run(t, "strided", with("")), modeltest.Run(t, "strided", with("l1.prefetcher=stride l1.prefetcher_options.degree=4"))
	// The third row repeats the stride, and the last four prefetches are beyond the end.
	p := stride.L1.Prefetch
	if p.Uncovered != 3*sectorsOfRow || p.Useful != (rows-3)*sectorsOfRow || p.Issued != (rows+1)*sectorsOfRow || p.Dropped != 0 {
		t.Errorf("it counts %+v", p)
	}
	if 2*stride.Cycles > none.Cycles {
		t.Errorf("it takes %d cycles, against %d", stride.Cycles, none.Cycles)
	}
	near := modeltest.Run(t, "strided", with("l1.prefetcher=stride l1.prefetcher_options.degree=1"))
	if near.L1.Prefetch.Lateness() <= p.Lateness() {
		t.Errorf("one row ahead, %v are late, and four rows ahead %v", near.L1.Prefetch.Lateness(), p.Lateness())
	}
}

func TestTheNextLinePrefetcherHelpsOnlyAStream(t *testing.T) {
	t.Parallel()
	const cold = "l2.filled_by_copies=false l2.slice_interleave=512 "
	none, next := modeltest.Run(t, "thrash", with(cold)), modeltest.Run(t, "thrash", with(cold+"l2.prefetcher=next_line"))
	// A slice has four lines in a row, so it can prefetch three of them.
	if p := next.L2.Prefetch; p.Accuracy() != 1 || p.Coverage() != 0.75 || next.DRAM.Reads != none.DRAM.Reads {
		t.Errorf("on a stream it counts %+v, and DRAM reads %d sectors, not %d", p, next.DRAM.Reads, none.DRAM.Reads)
	}
	if p := modeltest.Run(t, "gather", with("l1.prefetcher=next_line")).L1.Prefetch; p.Accuracy() > 0.2 {
		t.Errorf("on random reads it counts %+v", p)
	}
}

func TestConsecutiveBlocksShareL1(t *testing.T) {
	t.Parallel()
	spread, together := modeltest.Run(t, "heat", with("")), modeltest.Run(t, "heat", with("launch.scheduler=consecutive"))
	if together.L2.Accesses >= spread.L2.Accesses {
		t.Errorf("L2 has %d accesses, against %d", together.L2.Accesses, spread.L2.Accesses)
	}
}

// The job reads 2 MiB and writes 16 KiB, and each of a warp's rows is in another page.
func TestTheSharedTLBMissesOnceOnEachPage(t *testing.T) {
	t.Parallel()
	const pages, tlb = (2<<20 + 16<<10) / 4096, "translation.scheme=tlb "
	none, large := modeltest.Run(t, "strided", with("")), modeltest.Run(t, "strided", with(tlb))
	small := modeltest.Run(t, "strided", with(tlb+"translation.scheme_options.page_bits=12"))
	count := func(name string) int64 { return small.Policies["translation.scheme."+name] }
	// Buffers need not start on a page.
	if misses := count("l2_misses"); misses < pages || misses > pages+2 || count("l1_misses") != misses+count("l2_hits") || count("walk_reads") < misses {
		t.Errorf("for %d pages it counts %v", pages, small.Policies)
	}
	if small.L2.Accesses != none.L2.Accesses+count("walk_reads") {
		t.Errorf("L2 has %d accesses, against %d without %d reads of the page table", small.L2.Accesses, none.L2.Accesses, count("walk_reads"))
	}
	if none.Cycles >= large.Cycles || 3*large.Cycles > 2*small.Cycles {
		t.Errorf("it takes %d cycles with no translation, %d with large pages and %d with small", none.Cycles, large.Cycles, small.Cycles)
	}
}
