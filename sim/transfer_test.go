package sim_test

import (
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim"
)

// copyingGPU has round figures: its link moves 10 bytes in a cycle, or 4 of pageable memory, and its DRAM 50.
func copyingGPU(overrides ...string) *sim.Config {
	return smallGPU(append([]string{
		"core.clock_mhz=1000", "dram.clock_mhz=1000", "dram.bytes_per_cycle=32", "copy.dram_efficiency=0.78125",
		"copy.engines=2", "copy.link_gb_per_s=10", "copy.pageable_gb_per_s=4", "copy.link_latency=700", "copy.device_latency=300",
	}, overrides...)...)
}

func (r *rig) transfer(kind sim.TransferKind, bytes uint64, stream int) *rig {
	r.t.Helper()
	check(r.t, r.QueueTransfer(&sim.Transfer{Kind: kind, Bytes: bytes, Stream: sim.Stream{ID: stream}}))
	return r
}

// launchApart launches in stream 1.
func (r *rig) launchApart(blocks, threads int) *rig {
	l := r.launchOf(blocks, threads)
	l.Stream.ID = 1
	must(r.Launch(l))
	return r
}

func TestATransferTakesItsLatencyAndItsBytesOverItsRate(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(t *testing.T, o sim.Options) {
		t.Helper()
		for _, c := range []struct {
			transfer  sim.Transfer
			overrides []string
			want      uint64
		}{
			{sim.Transfer{Kind: sim.ToDevice, Bytes: 1e6}, nil, 700 + 1e6/10},
			{sim.Transfer{Kind: sim.ToHost, Bytes: 1e6, Pageable: true}, nil, 700 + 1e6/4},
			{sim.Transfer{Kind: sim.Set, Bytes: 1e6}, nil, 300 + 1e6/50},
			{sim.Transfer{Kind: sim.WithinDevice, Bytes: 1e6}, nil, 300 + 2e6/50},
			{sim.Transfer{Kind: sim.ToDevice, Bytes: 1e6}, []string{"copy.link_gb_per_s=900"}, 700 + 1e6/50},
			{sim.Transfer{Kind: sim.ToDevice, Bytes: 1e6}, []string{"copy.engines=0"}, 0},
		} {
			r := newRig(t, copyingGPU(c.overrides...), o, kernelOf(""), 4)
			check(t, r.QueueTransfer(&c.transfer))
			r.RecordEvent(1, sim.Stream{})
			r.finish()
			if at, happened := r.EventClock(1); !happened || at != c.want {
				t.Errorf("%+v with %v: the event after it is at %d, want %d", c.transfer, c.overrides, at, c.want)
			}
		}
	})
}

func TestTransfersOverlapOnlyOnDifferentEngines(t *testing.T) {
	t.Parallel()
	const each = 700 + 1e6/10
	for _, c := range []struct {
		engines string
		second  sim.TransferKind
		stream  int
		want    uint64
	}{
		{"2", sim.ToHost, 2, each}, {"2", sim.ToHost, 1, 2 * each}, {"2", sim.ToDevice, 2, 2 * each}, {"1", sim.ToHost, 2, 2 * each}, {"1", sim.Set, 2, each},
	} {
		r := newRig(t, copyingGPU("copy.engines="+c.engines), timing(), kernelOf(""), 4)
		r.transfer(sim.ToDevice, 1e6, 1).transfer(c.second, 1e6, c.stream).finish()
		if r.Clock() != c.want {
			t.Errorf("%+v: they took %d cycles", c, r.Clock())
		}
	}
}

const loadOwnWord = "ld.global.u32 r0, [mine]; setp.eq.u32 p0, r0, 77; @p0 st.global.u32 [mine], 0;"

func TestOnlyTheElapsedTimeCountsTransfers(t *testing.T) {
	t.Parallel()
	const copying = 700 + 1e6/10
	totalsOf := func(r *rig) sim.Totals {
		r.finish()
		_, totals := r.Stats()
		return totals
	}
	fresh := func() *rig { return newRig(t, copyingGPU(), timing(), kernelOf(loadOwnWord), 1<<20) }
	alone := totalsOf(fresh().launchApart(8, 256)).Total.Cycles

	after := totalsOf(fresh().transfer(sim.ToDevice, 1e6, 1).launchApart(8, 256))
	if after.Total.Cycles != alone || after.Transfers.ElapsedCycles != alone+copying {
		t.Errorf("a kernel of %d cycles after a copy: %d cycles, and %+v", alone, after.Total.Cycles, after.Transfers)
	}
	beside := totalsOf(fresh().transfer(sim.ToDevice, 1e6, 2).launchApart(8, 256))
	if beside.Transfers.ElapsedCycles != copying || beside.Transfers.ToDevice.Bytes != 1e6 {
		t.Errorf("a kernel beside a longer copy: %+v", beside.Transfers)
	}
}

// Alone, each would keep DRAM busy. Together they take about the sum of their times, and each is slower.
func TestACopyAndAKernelShareDRAM(t *testing.T) {
	t.Parallel()
	const bytes, copying = 2 << 20, 300 + 2<<20/50
	fresh := func() *rig {
		return newRig(t, copyingGPU("core.count=8", "l2.size=256KiB"), timing(), kernelOf("mad.wide.u32 d0, id, 16, data; ld.global.v4.u32 {r0, r1, r2, r3}, [d0];"), bytes)
	}
	alone := fresh().launchApart(bytes/16/256, 256).finish()[0].Cycles
	r := fresh().transfer(sim.Set, bytes, 2).launchApart(bytes/16/256, 256)
	shared := r.finish()[0].Cycles
	_, totals := r.Stats()
	if sum := float64(alone + copying); math.Abs(float64(r.Clock())-sum) > sum/10 {
		t.Errorf("they take %d cycles together, and %d and %d apart", r.Clock(), alone, copying)
	}
	if shared < alone*3/2 || totals.Transfers.Set.Cycles < copying*3/2 {
		t.Errorf("the kernel goes from %d cycles to %d, and the set from %d to %d", alone, shared, copying, totals.Transfers.Set.Cycles)
	}
}

// queuedStep is a launch that doubles each word of its stream's part of the buffer, or a transfer on that part.
type queuedStep struct {
	Kind   sim.TransferKind // or none for the launch
	Stream int
	Bytes  uint64
	Value  byte
}

const wordsOfAStream = 256

// queueSteps returns what the buffer and each ticket's reading are to hold, by doing the steps one by one.
func (r *rig) queueSteps(steps []queuedStep) (words []uint32, readings map[int][]uint32) {
	const partBytes = 4 * wordsOfAStream
	words, readings = make([]uint32, r.bytes/4), map[int][]uint32{}
	for i, step := range steps {
		in, address := sim.Stream{ID: step.Stream}, r.buffer+uint64(step.Stream*partBytes)
		part := words[step.Stream*wordsOfAStream:][:wordsOfAStream]
		move := &sim.Move{Kind: step.Kind, Address: address, Width: partBytes, Rows: 1, Value: step.Value}
		switch step.Kind {
		case sim.Set, sim.ToDevice:
			move.Data = slices.Repeat([]byte{step.Value}, partBytes)
			copy(part, slices.Repeat([]uint32{uint32(step.Value) * 0x01010101}, wordsOfAStream))
		case sim.WithinDevice:
			move.From, move.Width = address+partBytes/2, partBytes/2
			copy(part, part[wordsOfAStream/2:])
		case sim.ToHost:
			readings[i+1] = slices.Clone(part)
		default:
			l := r.launchOf(wordsOfAStream/64, 64)
			l.Stream, l.Params = in, binary.LittleEndian.AppendUint64(nil, address)
			must(r.Launch(l))
			for id := range part {
				part[id] = 2*part[id] + uint32(id)
			}
			continue
		}
		check(r.t, r.QueueTransfer(&sim.Transfer{Kind: step.Kind, Bytes: step.Bytes, Stream: in, Ticket: i + 1}))
		check(r.t, r.QueueMove(move))
		clear(move.Data) // the device has its own
	}
	return words, readings
}

func TestQueuedTransfersKeepTheirOrderAndResumeExactly(t *testing.T) {
	t.Parallel()
	ptx := kernelOf("ld.global.u32 r0, [mine]; mad.lo.u32 r0, r0, 2, id; st.global.u32 [mine], r0;")
	anyStep := rapid.Custom(func(t *rapid.T) queuedStep {
		return queuedStep{
			Kind:   rapid.SampledFrom([]sim.TransferKind{"", "", sim.Set, sim.ToDevice, sim.ToHost, sim.WithinDevice}).Draw(t, "kind"),
			Stream: rapid.IntRange(0, 3).Draw(t, "stream"), Bytes: rapid.Uint64Range(0, 50_000).Draw(t, "bytes"), Value: rapid.Byte().Draw(t, "value"),
		}
	})
	gpu := copyingGPU()
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.SliceOfN(anyStep, 4, 12).Draw(t, "steps")
		o := rapid.SampledFrom([]sim.Options{
			{}, timing(), {Timed: true, Regions: []sim.Region{{From: sim.Point{ID: 2}, To: sim.Point{ID: 3, Unit: sim.Cycles, Count: 200}}}},
		}).Draw(t, "options")
		whole := newRig(t, gpu, o, ptx, 4*4*wordsOfAStream)
		whole.queueSteps(steps)
		whole.finish()

		o.Threads = 3
		parts := newRig(t, gpu, o, ptx, 4*4*wordsOfAStream)
		words, readings := parts.queueSteps(steps)
		for stride := rapid.Int64Range(150, 900).Draw(t, "stride"); !parts.Done(); parts.restore() {
			must(parts.Advance([]sim.Point{{Unit: sim.Cycles, Count: parts.Progress().Cycles + stride}}))
		}

		parts.expect(func(id uint32) uint32 { return words[id] })
		for ticket, want := range readings {
			got := make([]byte, 4*wordsOfAStream)
			check(t, parts.Collect(ticket, got))
			if !slices.Equal(got, must(binary.Append(nil, binary.LittleEndian, want))) {
				t.Fatalf("step %d has read other words than were there in its turn", ticket-1)
			}
		}
		_, want := whole.Stats()
		if _, got := parts.Stats(); parts.Clock() != whole.Clock() || !reflect.DeepEqual(got, want) {
			t.Fatalf("through checkpoints it ends at %d with %+v, and otherwise at %d with %+v", parts.Clock(), got.Transfers, whole.Clock(), want.Transfers)
		}
	})
}

func TestAQueuedMoveToFreedMemoryIsAFault(t *testing.T) {
	t.Parallel()
	r := newRig(t, copyingGPU(), sim.Options{}, kernelOf(""), 4).launch(1, 32).transfer(sim.Set, 8, 0)
	other := must(r.Allocate(8, ""))
	if err := r.QueueMove(&sim.Move{Kind: sim.Set, Address: other, Width: 9, Rows: 1}); !errors.Is(err, sim.ErrBadArgument) {
		t.Errorf("a move that runs off its allocation: got %v", err)
	}
	check(t, r.QueueMove(&sim.Move{Kind: sim.Set, Address: other, Width: 8, Rows: 1}))
	check(t, r.Free(other))
	if err := r.runTo(); !errors.Is(err, sim.ErrIllegalAddress) {
		t.Errorf("got %v", err)
	}
}
