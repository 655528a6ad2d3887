package l2

import (
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	_ "github.com/warpsim/warpsim/sim/internal/policies"
	"github.com/warpsim/warpsim/sim/internal/timing/memory/dram"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/model"
)

const dramLatency, atomicInterval, farLatency = 100, 3, 40

// neighbours is both the interconnect and DRAM, for a slice of two lines that serves a sector in a cycle.
type neighbours struct {
	slice     *Slice
	counters  wire.Counters
	repliedAt map[wire.Tag]int64
	toDRAM    []dram.Request
	accepted  int
	roomAt    int64
	dramFull  bool
}

func newNeighbours() *neighbours {
	g := &config.GPU{Core: config.Core{ClockMHz: 1000}, DRAM: config.DRAM{Channels: 1}, L2: config.L2{
		Cache:    config.Cache{Size: 2 * config.LineBytes, Sets: 1, SetHash: "linear", Replacement: "lru", MSHRs: 8, MSHRMerges: 8},
		ClockMHz: 1000, SlicesPerChannel: 1, BytesPerCycle: 32, AtomicInterval: atomicInterval, FarLatency: farLatency, WriteAllocate: true,
	}}
	n := &neighbours{repliedAt: map[wire.Tag]int64{}}
	n.slice = New(&mechanism.Site{}, g, 0, Neighbours{Network: n, Memory: n, Addresses: n, Counters: &n.counters, Log: &trace.Log{}})
	return n
}

func (n *neighbours) Accepted(*wire.Request)              { n.accepted++ }
func (n *neighbours) RoomAt() int64                       { return n.roomAt }
func (n *neighbours) Reply(now int64, ticket wire.Ticket) { n.repliedAt[ticket.Tag] = now }
func (n *neighbours) HasRoom() bool                       { return !n.dramFull }
func (*neighbours) Home(address uint64) (int, uint64)     { return 0, address }

func (n *neighbours) Send(now int64, r dram.Request) {
	n.toDRAM = append(n.toDRAM, r)
	if !r.Write {
		n.slice.Returned(now+dramLatency, r.Tag, r.Sectors)
	}
}

func request(tag wire.Tag, kind model.AccessKind, line uint64, sectors model.Sectors) *wire.Request {
	address := line * config.LineBytes
	return &wire.Request{Access: model.Access{Address: address, Sectors: sectors, Kind: kind}, InSlice: address, Written: wire.BytesOf(sectors), Tag: tag}
}

// serve delivers some requests in one cycle, and runs the slice until it has nothing to do.
func (n *neighbours) serve(at int64, requests ...*wire.Request) {
	for _, r := range requests {
		n.slice.Deliver(at, r)
	}
	for n.slice.NextAt != wire.Never {
		n.slice.Tick(n.slice.NextAt)
	}
}

func (n *neighbours) wantReplies(t *testing.T, want ...int64) {
	t.Helper()
	for tag, at := range want {
		if got, replied := n.repliedAt[wire.Tag(tag)]; !replied || got != at {
			t.Errorf("the replies are at %v, and not %v", n.repliedAt, want)
			return
		}
	}
}

func TestAMissWaitsForDRAMAndAHitDoesNot(t *testing.T) {
	n := newNeighbours()
	n.serve(10, request(0, model.Load, 0, 1))
	n.serve(500, request(1, model.Load, 0, 1))
	n.wantReplies(t, 10+dramLatency, 500)
}

func TestTwoMissesOfOneSectorShareARead(t *testing.T) {
	n := newNeighbours()
	n.serve(0, request(0, model.Load, 0, 1), request(1, model.Load, 0, 1))
	n.wantReplies(t, dramLatency, dramLatency)
	if len(n.toDRAM) != 1 {
		t.Errorf("DRAM is asked for %+v", n.toDRAM)
	}
}

func TestRequestsHoldTheSliceForEachSector(t *testing.T) {
	for kind, each := range map[model.AccessKind]int64{model.Load: 1, model.Store: 1, model.Atomic: atomicInterval} {
		n := newNeighbours()
		n.serve(0, request(wire.NoTag, model.Store, 0, 0b1111))
		n.serve(50, request(0, kind, 0, 0b0111), request(1, kind, 0, 1))
		n.wantReplies(t, 50, 50+3*each)
	}
}

func TestStoresHaveALowerRateAndLoadsPassBetweenThem(t *testing.T) {
	n := newNeighbours()
	n.slice.writeTime = wire.At(2)
	n.serve(0, request(0, model.Store, 0, 0b1111), request(1, model.Load, 0, 1), request(2, model.Store, 0, 1))
	n.wantReplies(t, 0, 4, 4*2)
}

func TestAStoreFetchesNothingAndIsWrittenBackWhenEvicted(t *testing.T) {
	n := newNeighbours()
	n.serve(0, request(0, model.Store, 5, 0b11), request(1, model.Store, 6, 1))
	if len(n.toDRAM) != 0 {
		t.Fatalf("DRAM is asked for %+v", n.toDRAM)
	}
	n.serve(50, request(2, model.Store, 7, 1))
	if want := []dram.Request{{InSlice: 5 * config.LineBytes, Sectors: 2, Write: true}}; !slices.Equal(n.toDRAM, want) {
		t.Errorf("DRAM is asked for %+v, and not %+v", n.toDRAM, want)
	}
}

func TestARequestThatNothingWaitsForFillsTheCacheWithoutAReply(t *testing.T) {
	n := newNeighbours()
	n.serve(0, request(wire.NoTag, model.Load, 0, 1))
	n.serve(500, request(0, model.Load, 0, 1))
	n.wantReplies(t, 500)
	if len(n.repliedAt) != 1 || n.accepted != 2 {
		t.Errorf("%d requests were accepted, with the replies %v", n.accepted, n.repliedAt)
	}
}

func TestNoRequestIsTakenWithoutRoomForItsReply(t *testing.T) {
	n := newNeighbours()
	n.roomAt = 70
	n.serve(0, request(0, model.Store, 0, 1))
	n.wantReplies(t, 70)
}

func TestAFullMissQueueBlocksTheSliceAndIsCounted(t *testing.T) {
	n := newNeighbours()
	n.dramFull = true
	n.serve(5, request(0, model.Load, 0, 1))
	if n.accepted != 0 {
		t.Fatal("a miss was accepted with no room for it")
	}
	n.dramFull = false
	n.slice.RoomFreed(30)
	n.serve(0)
	n.wantReplies(t, 30+dramLatency)
	if failures := n.counters.Of(0).L2.ReservationFailures; failures != 25 {
		t.Errorf("there are %d reservation failures", failures)
	}
}

func TestALineFromTheOtherHalfCrossesTheLinkOnce(t *testing.T) {
	near, home := newNeighbours(), newNeighbours()
	Pair(near.slice, home.slice)
	first, second := request(0, model.Load, 0, 1), request(1, model.Load, 0, 1)
	first.Far, second.Far = true, true
	near.serve(0, first)
	home.serve(0)
	near.serve(500, second)
	near.wantReplies(t, dramLatency+farLatency, 500)
}

func TestWarmingLeavesTheLinesThatTimingWouldAndCountsNothing(t *testing.T) {
	n := newNeighbours()
	n.slice.SetWarming(true)
	for line := range uint64(3) {
		n.slice.Warm(request(wire.NoTag, model.Load, line, 1))
	}
	n.slice.SetWarming(false)
	n.serve(0, request(0, model.Load, 2, 1), request(1, model.Load, 0, 1))
	n.wantReplies(t, 0, 1+dramLatency)
	if accesses := n.counters.Of(0).L2.Accesses; accesses != 2 {
		t.Errorf("%d accesses are counted", accesses)
	}
}
