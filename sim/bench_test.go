package sim_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// BenchmarkLibrary loads 100 MB of kernels, and launches one.
func BenchmarkLibrary(b *testing.B) {
	_, kernel, _ := strings.Cut(string(must(os.ReadFile("../configs/jobs/heat/heat.ptx"))), ".address_size 64")
	var text strings.Builder
	text.WriteString(kernelOf(""))
	for i := 0; text.Len() < 100e6; i++ {
		text.WriteString(strings.ReplaceAll(kernel, "sweep", fmt.Sprint("sweep", i)))
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		newRig(b, tinyGPU(), sim.Options{}, text.String(), 4).launch(1, 1).finish()
	}
}

// BenchmarkMatmul runs the bundled product of halves functionally, on one thread.
func BenchmarkMatmul(b *testing.B) {
	const size, matrixBytes = 512, 2 * 512 * 512
	r := newRig(b, smallGPU(), sim.Options{Threads: 1}, string(must(os.ReadFile("../configs/jobs/matmul/matmul.ptx"))), 3*matrixBytes)
	halves := unrulyData(2 * matrixBytes)
	for i := 1; i < len(halves); i += 2 {
		halves[i] = halves[i]&0x83 | 0x38 // from a half to one, with either sign
	}
	check(b, r.Write(r.buffer, halves))
	launch := &sim.Launch{Symbol: "matmul", Grid: [3]uint32{size / 32, size / 64, 1}, Block: [3]uint32{128, 1, 1}}
	launch.Params = must(binary.Append(nil, binary.LittleEndian, []uint64{r.buffer, r.buffer + matrixBytes, r.buffer + 2*matrixBytes}))
	launch.Params = binary.LittleEndian.AppendUint32(launch.Params, size)
	for b.Loop() {
		must(r.Launch(launch))
		r.finish()
	}
	b.ReportMetric(float64(b.N)*size*size*size/float64(b.Elapsed()), "G-multiply-adds/s")
}

// BenchmarkPause takes snapshots of a full v100 in the middle of a timed kernel, whose caches are full too.
func BenchmarkPause(b *testing.B) {
	const blocks, threads = 8192, 256
	ptx := kernelOf("ld.global.u32 r0, [mine]; mad.lo.u32 r0, r0, id, tid; st.global.u32 [mine], r0;")
	r := newRig(b, must(runner.GPU("v100", nil)), sim.Options{Timed: true, Threads: 1}, ptx, 4*blocks*threads).launch(blocks, threads)
	check(b, r.runTo(sim.Point{Unit: sim.Insts, Count: 7 * blocks * threads}))
	for b.Loop() {
		must(r.Snapshot()).Release()
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms-paused")
}

// BenchmarkInstructions runs a loop of one statement functionally, on both code paths.
func BenchmarkInstructions(b *testing.B) {
	const blocks, threads, rounds, unrolled = 8, 256, 32, 16
	for _, c := range [][2]string{
		{"fma.f32", "fma.rn.f32 r0, r0, r1, r2;"}, {"fma.f16x2", "fma.rn.f16x2 r0, r0, r1, r2;"}, {"fma.bf16x2", "fma.rn.bf16x2 r0, r0, r1, r2;"},
		{"mma.m16n8k16", "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {r0, r1, r2, r3}, {r4, r4, r4, r4}, {r4, r4}, {r0, r1, r2, r3};"},
		{"mma.m8n8k4", "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {r0, r1, r2, r3}, {r4, r4}, {r4, r4}, {r0, r1, r2, r3};"},
		{"ldmatrix.x4", "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {r0, r1, r2, r3}, [r5];"}, {"cp.async", "cp.async.cg.shared.global [r5], [data], 16;"},
		{"shfl", "shfl.sync.bfly.b32 r0, r0, 1, 31, -1;"},
	} {
		ptx := kernelOf(fmt.Sprintf("mov.u32 r5, tile; mad.lo.u32 r5, tid, 16, r5; again: %s add.u32 r7, r7, 1; setp.lt.u32 p0, r7, %d; @p0 bra again;", strings.Repeat(c[1], unrolled), rounds), tile)
		for _, portable := range []bool{false, true} {
			b.Run(c[0]+pick(portable, "/portable", ""), func(b *testing.B) {
				r := newRig(b, tinyGPU(), sim.Options{Portable: portable}, ptx, 16)
				for b.Loop() {
					r.launch(blocks, threads).finish()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*blocks*threads/32*rounds*unrolled), "ns/warp-instruction")
			})
		}
	}
}
