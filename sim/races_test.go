package sim_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestRacesBetweenBlocks(t *testing.T) {
	const loadNeighbours = "xor.b32 r0, id, 32; mad.wide.u32 d0, r0, 4, data; ld.global.u32 r1, [d0];"
	// The block that finishes last reads what the other has written, as in a reduction.
	const takeTicket = `bar.sync 0; membar.gl; setp.ne.u32 p0, tid, 0; @p0 exit;
		atom.global.inc.u32 r2, [data+1024], 1; setp.eq.u32 p0, r2, 0; @p0 exit;`
	for _, c := range []struct {
		name, body string
		races      int
	}{
		{"each has its own words", "ld.global.u32 r1, [mine]; st.global.u32 [mine], id;", 0},
		{"all load one word", "ld.global.u32 r1, [data+1024]; st.global.u32 [mine], r1;", 0},
		{"neighbouring bytes", "cvt.u64.u32 d0, block; add.u64 d0, d0, data; st.global.u8 [d0], id;", 0},
		{"atomics", "red.global.add.u32 [data], 1;", 0},
		{"within a block", "mad.wide.u32 d0, block, 4, data; st.global.u32 [d0], id;", 0},
		{"after a ticket", "st.global.u32 [mine], id;" + takeTicket + loadNeighbours + "st.global.u32 [data+2048], r1;", 0},
		{"a store after the ticket", "atom.global.add.u32 r2, [data+1024], 1; st.global.u32 [mine], id;" + loadNeighbours + "st.global.u32 [mine+2048], r1;", 2},
		{"two stores", "st.global.u32 [data], id;", 1},
		{"a byte of a vector", "setp.eq.u32 p0, block, 0; @p0 st.global.u8 [data+13], id; @!p0 ld.v4.u32 {r0, r1, r2, r3}, [data]; st.u32 [mine+2048], r3;", 1},
		{"a store after all have loaded", "ld.global.u32 r1, [data]; setp.eq.u32 p0, block, 1; @p0 st.global.u32 [data], r1;", 1},
	} {
		var warnings []string
		options := sim.Options{Threads: 4, FindRaces: true, Warn: func(text string) { warnings = append(warnings, text) }}
		r := newRig(t, smallGPU(), options, kernelOf(c.body), 4096)
		check(t, r.launch(2, 32).launch(2, 32).runTo())
		if len(warnings) != c.races {
			t.Errorf("%s: there are %d races, not %d: %q", c.name, len(warnings), c.races, warnings)
		}
	}
}

// swapPairs has each block copy its neighbour's word, after a prelude. In place, that needs both to load before either stores.
func swapPairs(prelude string) string {
	return header + `.visible .entry test(.param .u64 from, .param .u64 to) {
		.reg .b32 block, other, x; .reg .b64 input, output;
		mov.u32 block, %ctaid.x; xor.b32 other, block, 1;
		ld.param.u64 input, [from]; mad.wide.u32 input, other, 4, input;
		ld.param.u64 output, [to]; mad.wide.u32 output, block, 4, output;
		` + prelude + `
		ld.global.u32 x, [input];
		st.global.u32 [output], x;
	}`
}

func TestBlocksThatFitAtOnceLoadBeforeAnyStores(t *testing.T) {
	for _, stopAfter := range []int64{1, 7, 9, 20, 60, 1 << 30} {
		r := newRig(t, smallGPU(), sim.Options{Threads: 2, Warn: func(text string) { t.Error(text) }}, swapPairs(""), 8)
		check(t, r.Write(r.buffer, []byte{1, 0, 0, 0, 2, 0, 0, 0}))
		l := r.launchOf(2, 3)
		l.Params = binary.LittleEndian.AppendUint64(l.Params, r.buffer)
		must(r.Launch(l))
		check(t, r.runTo(sim.Point{Unit: sim.Insts, Count: stopAfter}))
		check(t, r.runTo())
		got := make([]byte, 8)
		check(t, r.Read(r.buffer, got))
		if got[0] != 2 || got[4] != 1 {
			t.Errorf("with a stop after %d instructions, the words are %v", stopAfter, got)
		}
	}
}

func TestAKernelThatWritesOverItsInputIsNamed(t *testing.T) {
	for distance, named := range map[uint64]bool{0: true, 256: false} {
		var warnings string
		r := newRig(t, smallGPU(), sim.Options{Warn: func(text string) { warnings += text }}, swapPairs("st.global.u32 [output+64], block;"), 4096)
		l := r.launchOf(2, 1)
		l.Params = binary.LittleEndian.AppendUint64(l.Params, r.buffer+distance)
		must(r.Launch(l))
		check(t, r.runTo())
		if strings.Contains(warnings, "kernel 1 (test) has a race") != named {
			t.Errorf("with its output %d bytes after its input, the warnings are %q", distance, warnings)
		}
	}
}
