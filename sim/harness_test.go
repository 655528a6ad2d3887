package sim_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// tester is what the helpers need of a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// smallGPU is a v100 with few enough parts for small tests to fill.
func smallGPU(overrides ...string) *sim.Config {
	small := []string{"core.count=2", "dram.channels=2", "l2.size=64KiB", "dram.size=64MiB", "launch.latency=10", "launch.block_latency=0", "launch.block_interval=0"}
	return must(runner.GPU("v100", append(small, overrides...)))
}

func timing() sim.Options { return sim.Options{Timed: true} }

func compiledTiming() sim.Options {
	o := sim.CompilingAtOnce()
	o.Timed = true
	return o
}

// inEveryEngine runs a test on each way of executing, all of which must compute the same.
func inEveryEngine(t *testing.T, test func(*testing.T, sim.Options)) {
	t.Helper()
	for name, o := range map[string]sim.Options{"functional": {Threads: 1}, "threads": {Threads: 4}, "portable": {Portable: true}, "compiled": sim.CompilingAtOnce(), "timing": timing()} {
		t.Run(name, func(t *testing.T) { test(t, o) })
	}
}

const header = ".version 8.0\n.target sm_80\n.address_size 64\n"

// kernelOf wraps a body in a kernel named test. In it, data points at the buffer, id
// is the thread's index in the grid, and mine points at that element of 32-bit words.
func kernelOf(body string, declarations ...string) string {
	return header + strings.Join(declarations, "\n") + `
.visible .entry test(.param .u64 buffer) {
	.reg .pred p<4>; .reg .b16 h<4>; .reg .b32 r<8>, id, tid, size, block; .reg .b64 d<4>, data, mine;
	ld.param.u64 data, [buffer];
	mov.u32 tid, %tid.x; mov.u32 size, %ntid.x; mov.u32 block, %ctaid.x;
	mad.lo.u32 id, block, size, tid;
	mad.wide.u32 mine, id, 4, data;
` + body + "\n}\n"
}

// rig is a device with one module and one buffer.
type rig struct {
	*sim.Device
	t       tester
	gpu     *sim.Config
	options sim.Options
	buffer  uint64
	bytes   int
	// stackBytes is that of its launches.
	stackBytes int
}

func newRig(t tester, gpu *sim.Config, o sim.Options, ptx string, bytes int) *rig {
	t.Helper()
	r := &rig{Device: must(sim.New(gpu, o)), t: t, gpu: gpu, options: o, bytes: bytes}
	t.Cleanup(func() { check(t, r.Close()) })
	_, err := r.LoadModule("test.ptx", ptx)
	check(t, err)
	r.buffer = must(r.Allocate(uint64(bytes), "buffer"))
	return r
}

func (r *rig) launchOf(blocks, threads int) *sim.Launch {
	return &sim.Launch{
		Symbol: "test", Grid: [3]uint32{uint32(blocks), 1, 1}, Block: [3]uint32{uint32(threads), 1, 1},
		Params: binary.LittleEndian.AppendUint64(nil, r.buffer), StackBytes: r.stackBytes,
	}
}

func (r *rig) launch(blocks, threads int) *rig {
	r.t.Helper()
	_, err := r.Launch(r.launchOf(blocks, threads))
	check(r.t, err)
	return r
}

// runTo advances to one of the points or to the end, and returns any fault.
func (r *rig) runTo(points ...sim.Point) error {
	for !r.Done() {
		if reached, err := r.Advance(points); err != nil || len(reached) > 0 {
			return err
		}
	}
	return nil
}

func (r *rig) finish() []sim.KernelStats {
	r.t.Helper()
	check(r.t, r.runTo())
	return r.TakeFinished()
}

func (r *rig) contents() []byte {
	data := make([]byte, r.bytes)
	check(r.t, r.Read(r.buffer, data))
	return data
}

func (r *rig) words() []uint32 {
	words := make([]uint32, r.bytes/4)
	must(binary.Decode(r.contents(), binary.LittleEndian, words))
	return words
}

// restore replaces the device with one made from its snapshot.
func (r *rig) restore() {
	r.t.Helper()
	restored, err := sim.Restore(r.gpu, r.options, must(r.Snapshot()))
	check(r.t, err)
	check(r.t, r.Close())
	r.Device = restored
}

// finishInPieces runs to the end, through a checkpoint after every so many thread instructions.
func (r *rig) finishInPieces(insts int64) (kernels []sim.KernelStats) {
	r.t.Helper()
	for !r.Done() {
		check(r.t, r.runTo(sim.Point{Unit: sim.Insts, Count: r.Progress().ThreadInsts + insts}))
		kernels = append(kernels, r.TakeFinished()...)
		r.restore()
	}
	return kernels
}

func (r *rig) expect(want func(id uint32) uint32) {
	r.t.Helper()
	for id, got := range r.words() {
		if got != want(uint32(id)) {
			r.t.Fatalf("word %d is %#x, want %#x", id, got, want(uint32(id)))
		}
	}
}

// expectWords runs a kernel in every engine, whole and through checkpoints, and compares the word that each thread leaves at mine.
func expectWords(t *testing.T, ptx string, blocks, threads int, want func(id uint32) uint32) {
	t.Helper()
	inEveryEngine(t, func(t *testing.T, o sim.Options) {
		t.Helper()
		r := newRig(t, smallGPU(), o, ptx, 4*blocks*threads).launch(blocks, threads)
		insts := r.finish()[0].ThreadInsts
		r.expect(want)
		parts := newRig(t, smallGPU(), o, ptx, 4*blocks*threads).launch(blocks, threads)
		parts.finishInPieces(insts/7 + 1)
		parts.expect(want)
	})
}
