package sim_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim"
)

// Each thread has a record of 32 bytes: an offset or -1 to sit out, what it stores, and what it loaded.
// The loop's first pass is at offset 0, so that in the second each instruction has been here before.
// An address is a byte offset from the buffer or in shared memory, or else an index, which is negative for the first 16 elements.
const accessKernel = `mad.wide.u32 mine, id, 32, data; ld.v2.u32 {r0, r1}, [mine]; ld.u64 d1, [mine+8]; setp.ne.u32 p0, r0, -1; mov.u32 r2, 0; mov.u64 d3, 0;
	.reg .b64 product<2>, sum<2>;
	again: cvt.s64.s32 d0, r2; add.u64 d0, d0, data; mov.u32 r4, tile; add.u32 r4, r4, r2; div.s32 r5, r2, %[5]d; sub.s32 r5, r5, 16;
	mul.wide.s32 product0, r5, %[5]d; add.s64 sum0, data, product0; @p0 st.%[1]s.%[2]s [%[3]s], d3; bar.sync 0;
	mul.wide.s32 product1, r5, %[5]d; add.s64 sum1, data, product1; @p0 ld.%[1]s.%[2]s d2, [%[4]s]; bar.sync 0;
	setp.eq.u64 p1, d3, 0; mov.u64 d3, d1; mov.u32 r2, r0; @p1 bra again; @p0 st.u64 [mine+16], d2;`

// warpOffsets draws one of the patterns for which there is a shortcut, perhaps spoilt in one lane, under a mask.
func warpOffsets(t *rapid.T, size int) (offsets [32]int) {
	first, stride := rapid.IntRange(0, 4096/size-64).Draw(t, "first"), rapid.IntRange(0, 2).Draw(t, "stride")
	period, spoilt := rapid.SampledFrom([]int{8, 16, 32, 32}).Draw(t, "period"), rapid.IntRange(0, 63).Draw(t, "spoilt")
	active := rapid.SampledFrom([]uint32{1<<32 - 1, 1<<32 - 1, 0x80000401, 0xffff00f7, 0}).Draw(t, "mask")
	for lane := range offsets {
		offsets[lane] = pick(active>>lane&1 == 0, -1, size*pick(lane == spoilt, 4096/size-1, first+lane%period*stride))
	}
	return offsets
}

func TestAccessesInEveryPatternMatchAPlainEvaluation(t *testing.T) {
	t.Parallel()
	const threads, records = 96, 4096
	rapid.Check(t, func(t *rapid.T) {
		typ, shared := rapid.SampledFrom([]string{"u8", "s8", "u16", "s16", "u32", "u64"}).Draw(t, "type"), rapid.Bool().Draw(t, "shared")
		size, before, plain := bitsOf(typ)/8, make([]byte, records+4096), make([]byte, 4096+8)
		var offsets []int
		for range threads / 32 {
			warp := warpOffsets(t, size)
			offsets = append(offsets, warp[:]...)
		}
		for id, offset := range offsets {
			value := binary.LittleEndian.AppendUint64(nil, uint64(id+1)*0x9e3779b97f4a7c15)
			binary.LittleEndian.PutUint32(before[32*id:], uint32(offset))
			if copy(before[32*id+8:], value); offset >= 0 {
				copy(plain[offset:], value[:size])
			}
		}
		want := slices.Clone(before)
		for id, offset := range offsets {
			if offset >= 0 {
				binary.LittleEndian.PutUint64(want[32*id+16:], wrapped(unbounded(binary.LittleEndian.Uint64(plain[offset:])&mask(8*size), typ)))
			}
		}
		copy(want[records:], pick(shared, nil, plain))
		indexed := !shared && rapid.Bool().Draw(t, "indexed")
		address := func(i int) string {
			return pick(indexed, fmt.Sprintf("sum%d+%d", i, records+16*size), pick(shared, "r4", "d0+4096"))
		}
		ptx := kernelOf(fmt.Sprintf(accessKernel, pick(shared, "shared", "global"), typ, address(0), address(1), size), tile)
		run := func(o sim.Options) (*rig, error) {
			r := newRig(t, tinyGPU(), o, ptx, len(before))
			check(t, r.Write(r.buffer, before))
			return r, r.launch(1, threads).runTo()
		}
		for _, o := range []sim.Options{{}, {Portable: true}} {
			if r, err := run(o); err != nil || !slices.Equal(r.contents(), want) {
				t.Fatalf("with %+v the memory is wrong, or %v", o, err)
			}
		}
		wrong := rapid.SampledFrom([]int{-8 << 20, 1 << 30, pick(size > 1 && !indexed, 1, 1<<30), pick(shared, 4096, 1<<30)}).Draw(t, "wrong offset")
		binary.LittleEndian.PutUint32(before[32*rapid.IntRange(0, threads-1).Draw(t, "wrong thread"):], uint32(wrong))
		if _, err := run(sim.Options{}); !errors.Is(err, pick(wrong == 1, sim.ErrMisaligned, sim.ErrIllegalAddress)) {
			t.Fatalf("the offset %d gives %v", wrong, err)
		}
	})
}

// sectorsAndPasses counts, for the lanes of a warp, the different sectors, and the most different words that one of 32 banks holds.
func sectorsAndPasses(offsets [32]int, size int) (sectors, passes int) {
	inSectors, words, inBanks := map[int]bool{}, map[int]bool{}, map[int]int{}
	for _, offset := range offsets {
		for at := offset; offset >= 0 && at < offset+size; at++ {
			if inSectors[at/32] = true; !words[at/4] {
				words[at/4] = true
				inBanks[at/4%32]++
				passes = max(passes, inBanks[at/4%32])
			}
		}
	}
	return len(inSectors), passes
}

// passesByHalves counts the passes of 8 bytes a lane, which take half a warp at a time unless neighbours want the same.
func passesByHalves(offsets [32]int) int {
	for _, distance := range []int{1, 2} {
		paired := true
		for lane, offset := range offsets {
			other := offsets[lane^distance]
			paired = paired && (offset < 0 || other < 0 || offset == other)
		}
		if paired {
			_, passes := sectorsAndPasses(offsets, 8)
			return passes
		}
	}
	lower, upper := offsets, offsets
	for lane := range 16 {
		lower[16+lane], upper[lane] = -1, -1
	}
	_, first := sectorsAndPasses(lower, 8)
	_, second := sectorsAndPasses(upper, 8)
	return first + second
}

func TestAccessesInEveryPatternAreCoalescedAsAPlainCountSays(t *testing.T) {
	t.Parallel()
	const records = 128
	rapid.Check(t, func(t *rapid.T) {
		typ, space := rapid.SampledFrom([]string{"u8", "u16", "u32", "u64"}).Draw(t, "type"), rapid.SampledFrom([]string{"", ".global", ".shared"}).Draw(t, "space")
		size, shared := bitsOf(typ)/8, space == ".shared" || space == "" && rapid.Bool().Draw(t, "shared")
		offsets, spread := warpOffsets(t, size), rapid.SampledFrom([]int{1, 1, 5, 32}).Draw(t, "spread")
		var table []byte
		for lane, offset := range offsets {
			offsets[lane] = pick(offset < 0, -1, offset*spread%4096)
			table = binary.LittleEndian.AppendUint32(table, uint32(offsets[lane]))
		}
		base := pick(shared, pick(space == "", "cvta.shared.u64 d0, tile;", "mov.u64 d0, tile;"), fmt.Sprintf("add.u64 d0, data, %d;", records))
		ptx := kernelOf(fmt.Sprintf("%s ld.global.s32 d1, [mine]; setp.ge.s64 p0, d1, 0; add.u64 d0, d0, d1; @p0 st%s.%s [d0], d1;", base, space, typ), tile)
		sectors, passes := sectorsAndPasses(offsets, size)
		if size == 8 {
			passes = passesByHalves(offsets)
		}
		for _, portable := range []bool{false, true} {
			r := newRig(t, tinyGPU(), sim.Options{Timed: true, Portable: portable}, ptx, records+4096)
			check(t, r.Write(r.buffer, table))
			k := r.launch(1, 32).finish()[0]
			if k.L1.Writes != int64(pick(shared, 0, sectors)) || max(len(k.SharedPasses)-1, 0) != pick(shared, passes, 0) {
				t.Fatalf("%v takes %d sectors or %d passes, and not %d or %v", offsets, sectors, passes, k.L1.Writes, k.SharedPasses)
			}
		}
	})
}

func TestAStoreAfterASnapshotDoesNotReachIt(t *testing.T) {
	t.Parallel()
	ptx := kernelOf("mov.u32 r0, 0; again: add.u32 r0, r0, 1; st.u32 [mine], r0; setp.lt.u32 p0, r0, 100; @p0 bra again;")
	inEveryEngine(t, func(t *testing.T, o sim.Options) {
		t.Helper()
		r := newRig(t, tinyGPU(), o, ptx, 128).launch(1, 32)
		check(t, r.runTo(sim.Point{Unit: sim.Insts, Count: 3000}))
		then, snapshot := r.MemoryDigest(), must(r.Snapshot())
		r.finish()
		restored := must(sim.Restore(r.gpu, o, snapshot))
		if restored.MemoryDigest() != then || r.MemoryDigest() == then {
			t.Error("the snapshot does not have the memory as it was")
		}
		check(t, restored.Close())
	})
}
