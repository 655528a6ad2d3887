package sim_test

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim"
)

// A random program is a tree of statements. Each writes its PTX, and also says what
// it does to one thread; that is the plain evaluation to which the engines are held.

const variables = 4

type thread struct {
	id     uint32
	r      [variables]uint32
	memory [3]uint32 // its words of global, shared and local memory
	broke  bool
	exited bool
}

type statement struct {
	ptx string
	run func(*thread)
}

type programWriter struct {
	*rapid.T
	labels int
}

func (w *programWriter) below(n int) int { return rapid.IntRange(0, n-1).Draw(w.T, "choice") }

func (w *programWriter) label() string {
	w.labels++
	return fmt.Sprint("L", w.labels)
}

// sequence writes statements. loopEnd is the label that leaves the innermost loop, if there is one.
func (w *programWriter) sequence(depth int, loopEnd string) statement {
	var list []statement
	var ptx strings.Builder
	for range 1 + w.below(4) {
		list = append(list, w.statement(depth, loopEnd))
		ptx.WriteString(list[len(list)-1].ptx + "\n")
	}
	return statement{ptx.String(), func(t *thread) {
		for _, s := range list {
			if !t.broke && !t.exited {
				s.run(t)
			}
		}
	}}
}

func (w *programWriter) condition() (string, func(*thread) bool) {
	r, tested := w.below(variables), uint32(1+w.below(127))
	return fmt.Sprintf("and.b32 r7, r%d, %d; setp.eq.u32 p0, r7, 0;", r, tested), func(t *thread) bool { return t.r[r]&tested == 0 }
}

func (w *programWriter) statement(depth int, loopEnd string) statement {
	d, a, b, k := w.below(variables), w.below(variables), w.below(variables), uint32(w.below(1000))
	test, holds := w.condition()
	switch kind := w.below(pick(depth > 0, 15, 10)) - 4; {
	case kind == -4: // which the assembler may turn into guards
		skipped, end := w.statement(0, loopEnd), w.label()
		return statement{fmt.Sprintf("%s @!p0 bra %s; %s\n%[2]s:", test, end, skipped.ptx), func(t *thread) {
			if holds(t) {
				skipped.run(t)
			}
		}}
	case kind == -3: // each lane reads itself, so it waits for no other
		ptx := fmt.Sprintf("and.b32 r7, tid, 31; shl.b32 r6, 1, r7; shfl.sync.idx.b32 r%d, r%d, r7, 31, r6;", d, a)
		return statement{ptx, func(t *thread) { t.r[d] = t.r[a] }}
	case kind == -2:
		ptx := fmt.Sprintf("%s mov.u64 d0, halve; mov.u64 d1, fib; selp.u64 d0, d0, d1, p0; and.b32 r7, r%d, 5; call (r%d), d0, (r7);", test, a, d)
		return statement{ptx, func(t *thread) { t.r[d] = pick(holds(t), halved, fibonacci)(t.r[a] & 5) }}
	case kind == -1:
		ptx := fmt.Sprintf("{ .param .b32 x, y; st.param.b32 [x], r%d; %s @!p0 call (y), halve, (x); @!p0 ld.param.b32 r%d, [y]; }", a, test, d)
		return statement{ptx, func(t *thread) { t.r[d] = pick(holds(t), t.r[d], halved(t.r[a])) }}
	case kind == 0 && k%3 == 0: // a product that may be fused with its uses, unless a factor changes first
		ptx := fmt.Sprintf("{ .reg .b64 wide, sum; cvt.u64.u32 d1, r%d; mul.wide.u32 wide, r%d, %d; add.s64 sum, d1, wide; cvt.u32.u64 r%d, sum; add.s64 sum, wide, sum; cvt.u32.u64 r%[1]d, sum; }", b, a, k, d)
		return statement{ptx, func(t *thread) { t.r[d], t.r[b] = t.r[b]+t.r[a]*k, t.r[b]+2*t.r[a]*k }}
	case kind == 0:
		return statement{fmt.Sprintf("mad.lo.u32 r%d, r%d, %d, r%d;", d, a, k, b), func(t *thread) { t.r[d] = t.r[a]*k + t.r[b] }}
	case kind == 1: // through a register that is written once, and so may be computed ahead of time
		return statement{fmt.Sprintf("{ .reg .b32 once; add.u32 once, tid, %d; xor.b32 r%d, r%d, once; }", k, d, a), func(t *thread) { t.r[d] = t.r[a] ^ (t.id%randomThreads + k) }}
	case kind == 2:
		return statement{fmt.Sprintf("%s @p0 mul.wide.u32 d1, r%d, r%d; @p0 mov.b64 {_, r%d}, d1;", test, a, b, d), func(t *thread) {
			t.r[d] = pick(holds(t), uint32(uint64(t.r[a])*uint64(t.r[b])>>32), t.r[d])
		}}
	case kind == 3 || kind == 4:
		space := w.below(3)
		where := []string{"global.u32 %[1]s[mine]%[2]s", "shared.u32 %[1]s[r5]%[2]s", "local.u32 %[1]s[frame]%[2]s"}[space]
		ptx := fmt.Sprintf("ld."+where+";", "r6, ", "") + fmt.Sprintf("st."+where+";", "", fmt.Sprint(", r", a)) + fmt.Sprintf("add.u32 r%d, r%[1]d, r6;", d)
		return statement{ptx, func(t *thread) { t.r[d], t.memory[space] = t.r[d]+t.memory[space], t.r[a] }}
	case kind == 5 && loopEnd != "":
		return statement{test + "@p0 bra " + loopEnd + ";", func(t *thread) { t.broke = holds(t) }}
	case kind == 5:
		return statement{test + "@p0 bra finish;", func(t *thread) { t.exited = holds(t) }}
	case kind <= 7:
		yes, no, other, end := w.sequence(depth-1, loopEnd), w.sequence(depth-1, loopEnd), w.label(), w.label()
		return statement{fmt.Sprintf("%s @!p0 bra %s;\n%s bra %s;\n%[2]s: %[5]s %[4]s:", test, other, yes.ptx, end, no.ptx), func(t *thread) { pick(holds(t), yes, no).run(t) }}
	case kind == 8:
		return w.table(depth, a, loopEnd)
	default:
		return w.loop(depth, a)
	}
}

// table is a switch in which the first case falls through to the second.
func (w *programWriter) table(depth, by int, loopEnd string) statement {
	name, first, second := w.label(), w.sequence(depth-1, loopEnd), w.sequence(depth-1, loopEnd)
	ptx := fmt.Sprintf("%s: .branchtargets %[1]s_<3>; rem.u32 r7, r%[2]d, 3; brx.idx r7, %[1]s;\n%[1]s_0: %[3]s %[1]s_1: %[4]s %[1]s_2:", name, by, first.ptx, second.ptx)
	return statement{ptx, func(t *thread) {
		for _, s := range []statement{first, second}[t.r[by]%3:] {
			if !t.broke && !t.exited {
				s.run(t)
			}
		}
	}}
}

func halved(x uint32) uint32 { return x>>min(bits.TrailingZeros32(x), 5) + 1 }

func (w *programWriter) loop(depth, by int) statement {
	top, end := w.label(), w.label()
	body := w.sequence(depth-1, end)
	ptx := fmt.Sprintf(".reg .b32 left%s; and.b32 left%[1]s, r%[2]d, 3;\n%[1]s: %[3]s sub.s32 left%[1]s, left%[1]s, 1; setp.ge.s32 p0, left%[1]s, 0; @p0 bra %[1]s;\n%[4]s:", top, by, body.ptx, end)
	return statement{ptx, func(t *thread) {
		for left := int(t.r[by] & 3); left >= 0 && !t.broke; left-- {
			body.run(t)
		}
		t.broke = false
	}}
}

// halve divides out up to five factors of two, and adds one. Its lanes return at different times.
const halve = `.func (.param .b32 out) halve(.param .b32 in) {
	.reg .b32 x, y, left; .reg .pred done;
	ld.param.b32 x, [in]; mov.u32 left, 5;
	again: add.u32 y, x, 1; st.param.b32 [out], y; and.b32 y, x, 1; setp.ne.u32 done, y, 0; setp.eq.or.u32 done, left, 0, done; @done ret;
	shr.u32 x, x, 1; sub.u32 left, left, 1; bra again; }`

const randomBlocks, randomThreads = 5, 75

// randomProgram returns a kernel, and the memory that it must leave.
func randomProgram(t *rapid.T) (string, []uint32) {
	w := &programWriter{T: t}
	first, second := w.sequence(3, ""), w.sequence(2, "")
	ptx := kernelOf(".local .u32 frame;"+toTile+"mov.u32 r0, id; mul.lo.u32 r1, id, 2654435761; shr.u32 r2, id, 5; mov.u32 r3, 12345;\n"+
		first.ptx+"bar.sync 0;\n"+second.ptx+"finish: xor.b32 r0, r0, r1; add.u32 r2, r2, r3; mad.lo.u32 r3, r0, 31, r2;"+storeResult, tile, halve, fib)
	want := make([]uint32, randomBlocks*randomThreads)
	for id := range uint32(len(want)) {
		th := thread{id: id, r: [...]uint32{id, id * 2654435761, id >> 5, 12345}}
		first.run(&th)
		second.run(&th)
		want[id] = (th.r[0]^th.r[1])*31 + th.r[2] + th.r[3]
	}
	return ptx, want
}

// randomGPU varies everything that may change when things happen, down to queues of one entry.
func randomGPU(t *rapid.T) *sim.Config {
	var overrides []string
	for _, choices := range [][]string{
		{"core.count=1", "core.count=3"}, {"core.sub_cores=1", "core.sub_cores=3"}, {"core.max_blocks=1", "core.max_blocks=2"},
		{"core.scheduler=lrr", "core.scheduler=ccws", "core.scheduler=two_level core.scheduler_options.active_warps=1"},
		{"assembler.enabled=false", "assembler.predicated_instructions=20 assembler.uniform_datapath=true"},
		{"instruction_cache.size=256 instruction_cache.miss_latency=30", "instruction_cache.size=0"},
		{"dram.write_batch=0 dram.refreshes_by_bank=false", "dram.write_batch=4 dram.write_wait=50"},
		{"core.issue_width=2"}, {"core.hoists_loads=false"}, {"core.instruction_buffer=1 core.fetches_per_cycle=1"},
		{"core.collectors=1 core.register_banks=1 core.register_bank_ports=1"}, {"core.pipeline_queue=3 core.pipeline_overhead=90"},
		{"pipelines.int=1 pipelines.fp32=7"}, {"launch.blocks_per_cycle=1 launch.block_latency=300"},
		{"shared.carve_outs=[] l1.size=0", "shared.carve_outs=[] l1.size=128 l1.sets=1"}, {"l1.replacement=srrip", "l1.replacement=fifo"},
		{"l1.write_policy=evict", "l1.caches_global=false", "l1.write_allocate=false l1.local_write_back=false"},
		{"l2.size=0", "l2.size=512 l2.sets=1", "l2.size=768 l2.sets=1 dram.channels=3 l2.hash=linear"},
		{"l2.partitions=2"}, {"l2.write_allocate=false", "l2.replacement=srrip l2.replacement_options.bypass_stores=1"},
		{"interconnect.clock_mhz=333 interconnect.reply_flit_bytes=8", "l2.clock_mhz=4000"}, {"dram.scheduler=fcfs dram.banks=1 dram.bank_groups=1"},
		{"dram.channel_interleave=128 l2.slice_interleave=128"},
		{"l1.line_size=32", "l1.line_size=64 l1.sector_size=64", "l1.sector_size=128", "shared.carve_outs=[] l1.size=1024 l1.sets=1 l1.line_size=512 l1.sector_size=64"},
		{"l2.line_size=32", "l2.line_size=64", "l2.sector_size=64", "dram.channels=2 dram.channel_interleave=256 l2.slice_interleave=256 l2.size=2048 l2.sets=1 l2.line_size=256"},
		{"l1.prefetcher=stride l1.prefetcher_options.confidence=0", "l1.prefetcher=next_line l2.prefetcher=next_line l2.prefetcher_options.degree=3"},
		{"translation.scheme=tlb translation.scheme_options={page_bits=12,l1_entries=1,l2_entries=1}"}, {"launch.scheduler=consecutive"},
		{"core.load_store_queue=1 l1.mshrs=1 l1.mshr_merges=1 interconnect.input_buffer=1 interconnect.output_buffer=1 l2.mshrs=1 l2.mshr_merges=1 l2.miss_queue=1 dram.queue=1"},
	} {
		overrides = append(overrides, strings.Fields(rapid.SampledFrom(append(choices, "")).Draw(t, "config"))...)
	}
	return smallGPU(overrides...)
}

func TestRandomProgramsMatchAPlainEvaluationOnAnyGPU(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ptx, want := randomProgram(t)
		gpu, counts := randomGPU(t), map[[2]int64]bool{}
		for _, o := range []sim.Options{{Threads: 3}, {Portable: true}, sim.CompilingAtOnce(), timing(), compiledTiming()} {
			r := newRig(t, gpu, o, ptx, 4*len(want)).launch(randomBlocks, randomThreads)
			k := r.finish()[0]
			if counts[[2]int64{k.ThreadInsts, k.WarpInsts}] = true; !slices.Equal(r.words(), want) || len(counts) > 1 {
				t.Fatalf("with %+v the counts are %v and the memory differs by %s for\n%s", o, counts, cmp.Diff(want, r.words()), ptx)
			}
		}
	})
}

// A restore also wakes every part of the timing model, so this shows that waking one early changes nothing.
func TestStoppingAndRestoringAnywhereChangesNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ptx, want := randomProgram(t)
		gpu, timed := randomGPU(t), rapid.SampledFrom([]string{"1-3", "1", "2", "3", "1-2", "1,3", "2-3", "4"}).Draw(t, "timed launches")
		stackBytes := rapid.SampledFrom([]int{0, 64}).Draw(t, "stack")
		var traces [2]strings.Builder
		var rigs [2]*rig
		for i := range rigs {
			o := sim.Options{Threads: 1 + i, Timed: true, Kernels: must(sim.ParseSelection(timed))}
			o.Trace = sim.TraceOptions{Streams: []string{"warp_scheduler", "memory_subpartition_unit", "liveness", "memory_accesses", "thread_blocks"}, Core: -1, Output: &traces[i]}
			o.Series = sim.SeriesOptions{Interval: 3000, Output: &traces[i]}
			rigs[i] = newRig(t, gpu, o, ptx, 4*len(want))
			rigs[i].stackBytes = stackBytes
			rigs[i].launch(randomBlocks, randomThreads).launch(2, randomThreads).launch(randomBlocks, 32)
		}
		whole, parts := rigs[0], rigs[1]
		kernels, pieces := whole.finish(), []sim.KernelStats(nil)
		end := whole.Progress()
		for range 6 {
			now := parts.Progress()
			check(t, parts.runTo(
				sim.Point{Unit: sim.Insts, Count: now.ThreadInsts + rapid.Int64Range(1, end.ThreadInsts/3).Draw(t, "instructions")},
				sim.Point{Unit: sim.Cycles, Count: now.Cycles + rapid.Int64Range(1, end.Cycles/3+1).Draw(t, "cycles")}))
			pieces = append(pieces, parts.TakeFinished()...)
			parts.options.Portable = !parts.options.Portable
			parts.restore()
		}
		pieces = append(pieces, parts.finish()...)
		_, wholeTotals := whole.Stats()
		_, partsTotals := parts.Stats()
		if diff := cmp.Diff(kernels, pieces) + cmp.Diff(wholeTotals, partsTotals) + cmp.Diff(whole.MemoryDigest(), parts.MemoryDigest()); diff != "" {
			t.Fatalf("%s\n%s", diff, ptx)
		}
		if diff := cmp.Diff(whole.Details(), parts.Details()); diff != "" {
			t.Fatalf("%s\n%s", diff, ptx)
		}
		if traces[0].String() != traces[1].String() {
			t.Fatalf("the traces differ")
		}
	})
}

func TestALaunchCanChangeEngineAndGPUHalfWay(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ptx, want := randomProgram(t)
		total := newRig(t, smallGPU(), sim.Options{}, ptx, 4*len(want)).launch(randomBlocks, randomThreads).finish()[0].ThreadInsts
		r := newRig(t, smallGPU(), sim.Options{}, ptx, 4*len(want)).launch(randomBlocks, randomThreads)
		for i, o := range []sim.Options{timing(), timing(), {}} {
			check(t, r.runTo(sim.Point{Unit: sim.Insts, Count: total * int64(i+1) / 5}))
			r.gpu, r.options = randomGPU(t), o
			r.restore()
		}
		if k := r.finish()[0]; !slices.Equal(r.words(), want) || k.ThreadInsts != total || k.Mode != "mixed" {
			t.Fatalf("got %d of %d instructions in mode %s, and %s", k.ThreadInsts, total, k.Mode, cmp.Diff(want, r.words()))
		}
	})
}
