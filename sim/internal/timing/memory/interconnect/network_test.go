package interconnect

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	_ "github.com/warpsim/warpsim/sim/internal/policies"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/model"
)

const latency, l2Latency, inputBuffer = 7, 93, 16

// rig is a network between as many fake SMs as slices. A request for a load is one flit, and one for a store two.
type rig struct {
	*Network
	sms    []*SMPort
	slices []*SlicePort
	cycle  int64
	// arrivals has the cycle of each request that has reached a slice, and senders its SM.
	arrivals []int64
	senders  []uint16
	// accepts says that the slices take requests, which frees their credits.
	accepts bool
}

func gpuOf(ports int) *config.GPU {
	return &config.GPU{
		Core:         config.Core{Count: ports, ClockMHz: 1000},
		L1:           config.L1{Banks: 1},
		Interconnect: config.Interconnect{ClockMHz: 1000, Latency: latency, RequestFlit: 32, ReplyFlit: 40, InputBuffer: inputBuffer, OutputBuffer: 4},
		L2:           config.L2{Cache: config.Cache{Latency: l2Latency}, SlicesPerChannel: 1, SliceInterleave: 128, Partitions: 1, Hash: "scrambled"},
		DRAM:         config.DRAM{Channels: ports, ChannelInterleave: 256},
	}
}

func newRig(ports int) *rig {
	g := gpuOf(ports)
	r := &rig{Network: New(g), accepts: true}
	r.SetWorkers(2)
	for id := range ports {
		r.sms = append(r.sms, r.NewSMPort(id, NewAddressMap(&mechanism.Site{}, g), &trace.Log{}))
		r.slices = append(r.slices, r.NewSlicePort(id, &trace.Log{}))
		r.sms[id].BeginStep(id % 2)
		r.slices[id].BeginStep(0)
	}
	return r
}

func (r *rig) send(now int64, sm, slice int, kind model.AccessKind, sectors model.Sectors) {
	r.sms[sm].Send(now, &wire.Request{Access: model.Access{SM: uint16(sm), Kind: kind, Sectors: sectors}, Slice: uint16(slice)})
}

// endEpoch carries what has been sent in an epoch.
func (r *rig) endEpoch() {
	start, end := r.cycle, r.cycle+latency+l2Latency
	for _, port := range r.sms {
		port.Flush(end)
	}
	r.BeginPosting(start)
	for id, port := range r.slices {
		r.CollectRequests(id, 0, func(entered int64, request *wire.Request) {
			r.arrivals = append(r.arrivals, port.Arrival(entered, request))
			r.senders = append(r.senders, request.Access.SM)
			if r.accepts {
				port.Accepted(request)
			}
		})
		port.Flush(end)
	}
	r.EndEpoch()
	r.ReturnCredits(make([]bool, len(r.sms)))
	r.cycle = end
	r.BeginStep(end / (latency + l2Latency))
	for _, port := range r.sms {
		port.TakeCredits()
	}
}

func TestARequestWaitsForItsOwnPortByItsFlits(t *testing.T) {
	r := newRig(4)
	r.send(0, 0, 0, model.Store, 0b111)
	r.send(0, 0, 1, model.Load, 0b11)
	r.send(0, 0, 2, model.Load, 1)
	r.endEpoch()
	if want := []int64{1 + latency, 1 + 3*2 + latency, 1 + 3*2 + 2 + latency}; !slices.Equal(r.arrivals, want) {
		t.Errorf("they arrive at %v, and not %v", r.arrivals, want)
	}
}

func TestRequestsForOneSliceGoByCycleAndThenBySM(t *testing.T) {
	r := newRig(4)
	r.send(5, 2, 0, model.Load, 1)
	r.send(5, 1, 0, model.Load, 1)
	r.send(4, 3, 0, model.Load, 0b11)
	r.endEpoch()
	if want := []int64{5 + latency, 7 + latency, 8 + latency}; !slices.Equal(r.arrivals, want) || !slices.Equal(r.senders, []uint16{3, 1, 2}) {
		t.Errorf("those of %v arrive at %v", r.senders, r.arrivals)
	}
}

type fakeSM []int64

func (s *fakeSM) Deliver(at int64, _ wire.Ticket) { *s = append(*s, at) }

func TestAReplyArrivesWithItsLastSectorAndNeverInItsOwnEpoch(t *testing.T) {
	r := newRig(2)
	r.slices[0].Reply(0, wire.Ticket{SM: 1, Sectors: 1})
	r.slices[1].Reply(20, wire.Ticket{SM: 1, Sectors: 4})
	r.endEpoch()
	var arrivals fakeSM
	r.sms[1].Collect(&arrivals)
	if want := (fakeSM{1 + latency + l2Latency, 21 + 3 + latency + l2Latency}); !slices.Equal(arrivals, want) || arrivals[0] < EpochLength(gpuOf(2)) {
		t.Errorf("they arrive at %v, and not %v", arrivals, want)
	}
}

func TestAFullBufferHasRoomOnceItHasDrained(t *testing.T) {
	r := newRig(2)
	for range inputBuffer + 5 {
		r.send(0, 0, 0, model.Load, 1)
	}
	if at := r.sms[0].RoomAt(); at != 1+5 {
		t.Errorf("there is room at %d", at)
	}
}

// saturate sends from some SMs whenever they have room, and returns the sectors that each sent in a cycle once that had settled.
func (r *rig) saturate(sms int, sectors model.Sectors) float64 {
	const settling, measured = 20, 40
	for epoch := range settling + measured {
		if epoch == settling {
			r.arrivals = nil
		}
		for sm := range sms {
			for now := r.cycle; now < r.cycle+latency+l2Latency; now++ {
				if r.sms[sm].RoomAt() <= now {
					r.send(now, sm, (sm+int(now))%len(r.slices), model.Load, sectors)
				}
			}
		}
		r.endEpoch()
	}
	return float64(len(r.arrivals)*sectors.Count()) / float64(sms*measured*(latency+l2Latency))
}

func TestThroughputIsThatOfACrossbarWithInputQueues(t *testing.T) {
	for name, c := range map[string]struct {
		ports, senders int
		want           float64
	}{
		"a lone sender": {8, 1, 1},
		// Karol, Hluchyj and Morgan's table.
		"two ports":  {2, 2, 0.75},
		"many ports": {64, 64, 2 - math.Sqrt2},
	} {
		if got := newRig(c.ports).saturate(c.senders, 1); math.Abs(got-c.want) > 0.02 {
			t.Errorf("%s: %.3f, and not %.3f", name, got, c.want)
		}
	}
}

func TestAnSMStopsWhenL2TakesNothing(t *testing.T) {
	r := newRig(2)
	r.accepts = false
	if rate := r.saturate(1, 1); rate != 0 || r.sms[0].RoomAt() != wire.Never {
		t.Errorf("it goes on at %.2f sectors a cycle", rate)
	}
}

func TestEveryAddressHasAPlaceOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := gpuOf(rapid.IntRange(1, 12).Draw(t, "channels"))
		g.L2.SlicesPerChannel = rapid.IntRange(1, 3).Draw(t, "slices")
		m, address := NewAddressMap(&mechanism.Site{}, g), rapid.Uint64Range(0, 1<<44).Draw(t, "address")
		if back := m.AddressOf(m.Home(address)); back != address {
			t.Fatalf("%#x has the place of %#x", address, back)
		}
	})
}
