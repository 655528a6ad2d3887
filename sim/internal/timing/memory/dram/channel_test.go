package dram

import (
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	_ "github.com/warpsim/warpsim/sim/internal/policies"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// The channel runs at the core's clock, and a sector takes one cycle on its bus.
const (
	banks, rowBytes                             = 4, 1024
	ccdl, rrd, rcd, ras, rp, cl, wl, wtr, burst = 3, 5, 11, 30, 13, 17, 4, 7, 1
	// A read's data is ready in the cycle after it has crossed the bus.
	afterCommand = cl + burst + 1
)

func read(bank, row int) Request {
	return Request{InSlice: uint64(row*banks+bank) * rowBytes, Sectors: 1}
}

func write(bank, row int) Request {
	r := read(bank, row)
	r.Write = true
	return r
}

func testGPU(scheduler string) *config.GPU {
	return &config.GPU{
		Core: config.Core{ClockMHz: 1000},
		L2:   config.L2{SlicesPerChannel: 1, MissQueue: 8},
		DRAM: config.DRAM{
			Channels: 1, ClockMHz: 1000, BytesPerCycle: 32, Banks: banks, BankGroups: 2, BankHash: "linear", RowBytes: rowBytes, Scheduler: scheduler, Queue: 8,
			Timing: config.DRAMTiming{CCD: 1, CCDL: ccdl, RRD: rrd, RCD: rcd, RAS: ras, RP: rp, RC: ras + rp, CL: cl, WL: wl, WTR: wtr},
		},
	}
}

// serve hands a channel some requests, so many cycles apart from cycle 0 on, and returns when each read's data is ready.
func serve(t *testing.T, g *config.GPU, apart int64, requests ...Request) (ready []int64, counted stats.DRAM) {
	t.Helper()
	site, counters := &mechanism.Site{}, &wire.Counters{}
	c := New(site, g, 0, counters, &trace.Log{})
	if site.Err() != nil {
		t.Fatal(site.Err())
	}
	slice := make(fakeSlice, len(requests))
	c.Ports[0].Connect(slice)
	for i, r := range requests {
		r.Tag = uint32(i)
		for c.NextAt < int64(i)*apart {
			c.Tick(c.NextAt)
		}
		c.Ports[0].Send(int64(i)*apart-1, r)
	}
	for c.NextAt != wire.Never {
		c.Tick(c.NextAt)
	}
	return slice, counters.Of(0).DRAM
}

// fakeSlice has when each read returned, by its tag.
type fakeSlice []int64

func (s fakeSlice) Returned(at int64, tag uint32, _ uint8) { s[tag] = at }
func (fakeSlice) RoomFreed(int64)                          {}

func TestCommandsKeepTheirTiming(t *testing.T) {
	const first, nextRow = rcd + afterCommand, ras + rp
	for name, c := range map[string]struct {
		scheduler string
		requests  []Request
		ready     []int64
		rowHits   int64
	}{
		"a closed bank":              {"frfcfs", []Request{read(0, 0)}, []int64{first}, 0},
		"an open row":                {"frfcfs", []Request{read(0, 0), read(0, 0)}, []int64{first, first + ccdl}, 1},
		"another bank":               {"frfcfs", []Request{read(0, 0), read(1, 0)}, []int64{first, first + rrd}, 0},
		"a read after a write":       {"frfcfs", []Request{write(0, 0), read(0, 0)}, []int64{0, first + wl + burst + wtr}, 1},
		"a row hit goes first":       {"frfcfs", []Request{read(0, 0), read(0, 1), read(0, 0)}, []int64{first, first + nextRow, first + ccdl}, 1},
		"unless the order is strict": {"fcfs", []Request{read(0, 0), read(0, 1), read(0, 0)}, []int64{first, first + nextRow, first + 2*nextRow}, 0},
	} {
		ready, counted := serve(t, testGPU(c.scheduler), 0, c.requests...)
		if !slices.Equal(ready, c.ready) || counted.RowHits != c.rowHits || counted.RowHits+counted.Activates != counted.Reads+counted.Writes {
			t.Errorf("%s: got %v and %+v, want %v", name, ready, counted, c.ready)
		}
	}
}

func TestWritesWaitForTheirBatchAndThenHoldUpReads(t *testing.T) {
	g := testGPU("frfcfs")
	g.DRAM.WriteBatch, g.DRAM.WriteWait = 2, 500
	ready, counted := serve(t, g, 1, write(2, 1), read(1, 0))
	if want := int64(1 + rcd + afterCommand); ready[1] != want || counted.Activates != 2 {
		t.Errorf("a read behind one write is ready in cycle %d, and not %d; the write is done in the end: %+v", ready[1], want, counted)
	}
	// The read waits for the second write, and for the bus to turn round.
	ready, _ = serve(t, g, 1, write(0, 0), write(0, 0), read(1, 0))
	if want := int64(1 + rcd + ccdl + wl + burst + wtr + afterCommand); ready[2] != want {
		t.Errorf("a read behind a batch is ready in cycle %d, and not %d", ready[2], want)
	}
}

func TestOneBankRefreshesWhileTheOthersGoOn(t *testing.T) {
	const refi, rfc = 400, 100 // so that one of the four is always at it, and at first the last
	g := testGPU("frfcfs")
	g.DRAM.RefreshesByBank, g.DRAM.Timing.REFI, g.DRAM.Timing.RFC = true, refi, rfc
	ready, _ := serve(t, g, 0, read(3, 0), read(0, 0))
	if want := []int64{rfc + rcd + afterCommand, rcd + afterCommand}; !slices.Equal(ready, want) {
		t.Errorf("got %v, want %v", ready, want)
	}
}
