package sim_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/warpsim/warpsim/sim"
)

// repeated is a kernel that repeats a body, in which r7 counts the trips.
type repeated struct {
	cluster, before, body, after string
	blocks, threads              int
}

// cyclesPerTrip is what each further trip adds.
func (l repeated) cyclesPerTrip(t *testing.T, gpu *sim.Config) float64 {
	t.Helper()
	const few, many = 8, 40
	cycles := func(trips int) int64 {
		text := fmt.Sprintf(".reg .b32 c<128>; mov.u32 r1, tile; %s\nmov.u32 r7, 0;\nTRIP: %s\nadd.u32 r7, r7, 1; setp.lt.u32 p3, r7, %d; @p3 bra TRIP;\n%s", l.before, l.body, trips, l.after)
		ptx := hopperKernel(l.cluster, text, ".shared .align 1024 .b8 tile[32768]; .shared .u64 ready;")
		return newRig(t, gpu, timing(), ptx, 1<<20).launch(max(l.blocks, 1), max(l.threads, 1)).finish()[0].Cycles
	}
	return float64(cycles(many)-cycles(few)) / (many - few)
}

func expectNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	t.Logf("%s: %.1f; expected %.1f", what, got, want)
	if math.Abs(got-want) > tolerance*want {
		t.Errorf("%s is more than %g%% off", what, 100*tolerance)
	}
}

// products is a group of four wgmma of halves, and a wait for the group before.
func products(n int, a string) string {
	var registers []string
	for i := range n / 2 {
		registers = append(registers, fmt.Sprint("c", i))
	}
	transposes := "0, 0"
	if a[0] == '{' {
		transposes = "0"
	}
	one := fmt.Sprintf("wgmma.mma_async.sync.aligned.m64n%dk16.f32.f16.f16 {%s}, %s, 0x4000004000000000, 1, 1, 1, %s;", n, strings.Join(registers, ", "), a, transposes)
	return strings.Repeat(one, 4) + "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;"
}

const (
	aInShared    = "0x4000004000000000"
	aInRegisters = "{r0, r1, r2, r3}"
	initReady    = "setp.eq.u32 p0, tid, 0; @p0 mbarrier.init.shared.b64 [ready], 1; bar.sync 0;"
	waitForReady = "and.b32 r6, r7, 1; WAIT: mbarrier.try_wait.parity.shared.b64 p1, [ready], r6; @!p1 bra WAIT;"
)

func bulkLoad(bytes int) string {
	return fmt.Sprintf(`@p0 mbarrier.arrive.expect_tx.shared.b64 _, [ready], %d;
	@p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [data], %[1]d, [ready];`, bytes)
}

// NVIDIA gives 989.4 dense TFLOPS in halves for the H100 SXM, with 132 SMs at 1830 MHz.
func TestWgmmaReachesThePublishedRate(t *testing.T) {
	t.Parallel()
	cycles := repeated{body: products(256, aInShared), threads: 256}.cyclesPerTrip(t, smallHopper())
	expectNear(t, "TFLOPS", 2*4*2*64*256*16/cycles*132*1830e-6, 989.4, 0.05)
}

func TestWgmmaTakesSharedMemorysBandwidth(t *testing.T) {
	t.Parallel()
	// With 32 columns a product needs a tensor core for 16 cycles, but 3 KiB from shared memory, or 1 KiB without A.
	expectNear(t, "cycles with A in shared memory", repeated{body: products(32, aInShared), threads: 256}.cyclesPerTrip(t, smallHopper()), 8*3072/128, 0.05)
	expectNear(t, "cycles with A in registers", repeated{body: products(32, aInRegisters), threads: 256}.cyclesPerTrip(t, smallHopper()), 8*16, 0.05)
}

func TestAWarpComputesWhileItsProductsRun(t *testing.T) {
	t.Parallel()
	chain := strings.Repeat("fma.rn.f32 r4, r4, r4, r4;", 100) // 400 cycles
	expectNear(t, "cycles", repeated{body: products(256, aInShared) + chain, threads: 128}.cyclesPerTrip(t, smallHopper()), 4*128, 0.02)
}

// Luo et al. (arXiv 2501.12084) measure 170 cycles more than for a load, and 180 cycles and 3.27 TB/s between SMs, on 114 of them at 1755 MHz.
func TestCopiesAndClustersHaveThePublishedTimes(t *testing.T) {
	t.Parallel()
	gpu := smallHopper("l2.partitions=1")
	load := repeated{body: "ld.global.cg.u64 d0, [data]; add.u64 data, data, d0;"}.cyclesPerTrip(t, gpu)
	copied := repeated{before: initReady, body: bulkLoad(16) + waitForReady}.cyclesPerTrip(t, gpu)
	expectNear(t, "a bulk copy's extra latency", copied-load, 170, 0.1)

	const other = "mov.u32 r0, %cluster_ctarank; xor.b32 r0, r0, 1; mov.u32 r1, tile; mad.lo.u32 r1, tid, 4, r1; mapa.shared::cluster.u32 r1, r1, r0;"
	remote := repeated{cluster: "2", blocks: 2, before: other, body: strings.Repeat("ld.shared::cluster.u32 r2, [r1]; add.u32 r1, r1, r2;", 8), after: clusterSync}
	expectNear(t, "latency between SMs", remote.cyclesPerTrip(t, gpu)/8, 180, 0.1)
	remote.threads = 1024
	expectNear(t, "GB/s between SMs", 8*4096/remote.cyclesPerTrip(t, gpu)*114*1.755, 3270, 0.1)
}

func TestAWarpWaitsForACopyThatAnotherHasIssued(t *testing.T) {
	t.Parallel()
	const issuerLeaves = "setp.lt.u32 p2, tid, 32; @p2 exit; mov.u32 r7, 0;"
	for name, issue := range map[string]string{
		"bulk":     bulkLoad(16),
		"cp.async": "@p0 cp.async.cg.shared.global [tile], [data], 16; @p0 cp.async.mbarrier.arrive.noinc.shared.b64 [ready];",
	} {
		waited := func(gpu *sim.Config) float64 {
			ptx := hopperKernel("", initReady+issue+issuerLeaves+waitForReady+"mov.u32 r0, %clock; st.u32 [data+16], r0;", ".shared .align 16 .b8 tile[16]; .shared .u64 ready;")
			r := newRig(t, gpu, timing(), ptx, 32).launch(1, 64)
			r.finish()
			return float64(r.words()[4])
		}
		expectNear(t, name+": what 300 cycles more in DRAM add", waited(smallHopper("dram.latency=700"))-waited(smallHopper("dram.latency=400")), 300, 0.02)
	}
}

func TestCopiesOverlapWithProducts(t *testing.T) {
	t.Parallel()
	gpu := smallHopper()
	copying := repeated{before: initReady, body: bulkLoad(8192) + waitForReady + "bar.sync 0;", threads: 128}.cyclesPerTrip(t, gpu)
	multiply := strings.Repeat(products(256, aInRegisters), 2) + "wgmma.wait_group.sync.aligned 0;"
	multiplying := repeated{body: multiply, threads: 128}.cyclesPerTrip(t, gpu)
	both := repeated{before: initReady, body: bulkLoad(8192) + multiply + waitForReady + "bar.sync 0;", threads: 128}.cyclesPerTrip(t, gpu)
	if copying < multiplying/3 {
		t.Fatalf("a copy takes only %.0f cycles", copying)
	}
	expectNear(t, "cycles", both, max(copying, multiplying), 0.1)
}

func TestAClusterRunsAtOnceWithinOneGroup(t *testing.T) {
	t.Parallel()
	// Only one block fits on a core, and a group has four. Each block stores the number of its core.
	r := newRig(t, smallHopper(), timing(), hopperKernel("3", clusterSync+"mov.u32 r0, %smid; st.u32 [mine], r0;", ".extern .shared .b8 all[];"), 4*12)
	l := r.launchOf(12, 1)
	l.DynamicShared = 200 << 10
	must(r.Launch(l))
	r.finish()
	cores := r.words()
	for i := 0; i < len(cores); i += 3 {
		a, b, c := cores[i], cores[i+1], cores[i+2]
		if a == b || b == c || a == c || a/2%2 != b/2%2 || a/2%2 != c/2%2 {
			t.Errorf("a cluster ran on the cores %v", cores[i:i+3])
		}
	}
}

// exampleProduct queues the example of configs/jobs/hopper, in which B is twice the identity.
func exampleProduct(t tester, o sim.Options) (r *rig, checkResult func()) {
	const n, matrixBytes = 256, 2 * 256 * 256
	r = newRig(t, smallHopper(), o, string(must(os.ReadFile("../configs/jobs/hopper/hopper.ptx"))), 3*matrixBytes+2*sim.TensorMapBytes)
	valueAt := func(i int) float32 { return float32(i*7%509 + 1) }
	var input []byte
	for i := range 2 * n * n {
		value := valueAt(i)
		if i >= n*n {
			value = float32(2 - 2*min((i-n*n)%(n+1), 1))
		}
		input = binary.LittleEndian.AppendUint16(input, float16.Fromfloat32(value).Bits())
	}
	for i := range uint64(2) {
		m := sim.TensorMap{Element: sim.TensorF16, Address: r.buffer + i*matrixBytes, Sizes: []uint64{n, n}, Strides: []uint64{2 * n}, Box: []uint32{64, 64}, SwizzleBytes: 128}
		input = append(input, must(m.Encode())...)
	}
	check(t, r.Write(r.buffer, input))
	params := must(binary.Append(nil, binary.LittleEndian, []uint64{r.buffer + 2*matrixBytes, r.buffer + uint64(len(input))}))
	must(r.Launch(&sim.Launch{
		Symbol: "matmul", Grid: [3]uint32{4, 2, 1}, Block: [3]uint32{288, 1, 1}, DynamicShared: 96 << 10, Params: binary.LittleEndian.AppendUint32(params, n),
	}))
	return r, func() {
		result := r.contents()[len(input):]
		for i := range n * n {
			if got := float16.Frombits(binary.LittleEndian.Uint16(result[2*i:])).Float32(); got != 2*valueAt(i) {
				t.Fatalf("element %d is %v, want %v", i, got, 2*valueAt(i))
			}
		}
	}
}

func TestAProductInClustersIsTheSameAcrossStopsAndThreads(t *testing.T) {
	t.Parallel()
	whole, checkResult := exampleProduct(t, timing())
	want := whole.finish()
	checkResult()
	for _, threads := range []int{1, 3} {
		r, checkResult := exampleProduct(t, sim.Options{Timed: true, Threads: threads})
		var got []sim.KernelStats
		for cycle := int64(threads); !r.Done(); cycle += 397 {
			check(t, r.runTo(sim.Point{Unit: sim.Cycles, Count: cycle}))
			got = append(got, r.TakeFinished()...)
			r.restore()
		}
		checkResult()
		if a, b := must(json.Marshal(want)), must(json.Marshal(got)); !bytes.Equal(a, b) {
			t.Errorf("whole:\n%s\nin pieces, on %d threads:\n%s", a, threads, b)
		}
	}
}

func TestAProductInClustersMovesBetweenTheEngines(t *testing.T) {
	t.Parallel()
	for i := range int64(12) {
		from := 1 + 31_013*i
		to := from + 20_011*(1+i%5)
		region := sim.Region{From: sim.Point{Unit: sim.Insts, Count: from}, To: sim.Point{Unit: sim.Insts, Count: to}}
		r, checkResult := exampleProduct(t, sim.Options{Timed: true, Regions: []sim.Region{region}, WarmUp: 50_000})
		if i%2 == 0 { // It leaves timing through a checkpoint, with copies in flight.
			check(t, r.runTo(sim.Point{Unit: sim.Insts, Count: (from + to) / 2}))
			r.options = sim.Options{}
			r.restore()
		}
		r.finish()
		checkResult()
	}
}
