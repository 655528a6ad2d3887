package sim_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim"
)

// Each thread copies one element from an index of its own, so that every pattern of lanes and every width is tried.
func TestLoadsAndStoresInAnyPattern(t *testing.T) {
	t.Parallel()
	const threads, slot = 96, 32
	rapid.Check(t, func(t *rapid.T) {
		typ := rapid.SampledFrom([]string{"u8", "s8", "u16", "s16", "u32", "s32", "u64"}).Draw(t, "type")
		size, stride := bitsOf(typ)/8, rapid.IntRange(0, 3).Draw(t, "stride")
		scramble, skip := rapid.SampledFrom([]int{0, 0, 1, 21}).Draw(t, "scramble"), rapid.SampledFrom([]int{0, 0, 8, 5, 32}).Draw(t, "skip")
		body := fmt.Sprintf(`and.b32 r0, id, %d; setp.ne.u32 p0, r0, 0; @p0 ret;
			mul.lo.u32 r1, id, %d; xor.b32 r1, r1, %d; mad.wide.u32 d0, r1, %d, data; ld.global.%s d1, [d0];
			mad.wide.u32 d2, id, 8, data; st.global.u64 [d2+%d], d1;
			mad.wide.u32 d2, id, %[4]d, data; st.global.%[5]s [d2+%[7]d], d1;`, skip, stride, scramble, size, typ, threads*slot, threads*(slot+8))
		before := append(rapid.SliceOfN(rapid.Byte(), threads*slot, threads*slot).Draw(t, "data"), make([]byte, threads*16)...)
		want := bytes.Clone(before)
		for id := range threads {
			if id&skip == 0 {
				element := before[(id*stride^scramble)*size:][:size]
				value := unbounded(binary.LittleEndian.Uint64(append(bytes.Clone(element), make([]byte, 8)...)), typ)
				binary.LittleEndian.PutUint64(want[threads*slot+8*id:], wrapped(value))
				copy(want[threads*(slot+8)+size*id:], element)
			}
		}
		for _, portable := range []bool{false, true} {
			r := newRig(t, tinyGPU(), sim.Options{Portable: portable}, kernelOf(body), len(before))
			check(t, r.Write(r.buffer, before))
			if r.launch(1, threads).finish(); !bytes.Equal(r.contents(), want) {
				t.Fatalf("portable %v: wrong memory after %s", portable, body)
			}
		}
	})
}

func TestAllocations(t *testing.T) {
	t.Parallel()
	d := newRig(t, smallGPU(), sim.Options{}, header, 1)
	first, second := must(d.Allocate(3*sim.ChunkSize, "")), must(d.Allocate(1, ""))
	check(t, d.Fill(first, 3*sim.ChunkSize, 0xab))
	check(t, d.Free(first))
	again, data := must(d.Allocate(3*sim.ChunkSize, "")), make([]byte, 3*sim.ChunkSize)
	check(t, d.Read(again, data))
	if again != first || second%512 != 0 || len(bytes.Trim(data, "\x00")) > 0 {
		t.Errorf("memory that is freed should be reused, and read as zero")
	}
	_, tooLarge := d.Allocate(1<<63, "")
	if !errors.Is(tooLarge, sim.ErrOutOfMemory) || !errors.Is(d.Free(second+1), sim.ErrBadArgument) || !errors.Is(d.Write(second, []byte{1, 2}), sim.ErrBadArgument) {
		t.Errorf("a bad request is accepted")
	}
}

func TestTheDigestFollowsContentsAlone(t *testing.T) {
	t.Parallel()
	digest := func(text string, free bool) string {
		r := newRig(t, smallGPU(), sim.Options{}, header, 4*sim.ChunkSize)
		if check(t, r.Write(r.buffer+sim.ChunkSize, []byte(text))); free {
			check(t, r.Free(r.buffer))
		}
		return r.MemoryDigest()
	}
	if digest("", false) != digest(strings.Repeat("\x00", 1000), false) || digest("a", true) != digest("a", false) {
		t.Errorf("the same contents give different digests")
	}
	if digest("a", true) == digest("b", true) || digest("a", false) == digest("\x00a", false) {
		t.Errorf("different contents give one digest")
	}
}
