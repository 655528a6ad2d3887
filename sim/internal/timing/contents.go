package timing

import (
	"errors"
	"slices"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/sm"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// contents is the part of an engine's state that means the same in every version of the model: what the caches hold.
type contents struct {
	sms    []smContents
	slices [][]heldLine
}

type smContents struct {
	// kernel is the ID of the launch that the SM is set up for, with sharedLimit of shared memory and l1Ways of L1.
	kernel      int
	sharedLimit config.Bytes
	l1Ways      int
	caches      [model.L2][]heldLine // by level
	blocks      []BlockID
}

// heldLine counts sectors that were on their way, or partly written, as present.
type heldLine struct {
	address        uint64
	present, dirty model.Sectors
}

// BlockID names a thread block.
type BlockID struct {
	_      struct{} `cbor:",toarray"`
	Launch int
	Index  int64
}

// RestoreCaches fills the caches of a new engine from the state that another version of the model has saved for the same GPU.
// It returns the SM of each block that was in flight, where that block will find its lines. After an error the engine is unchanged.
func (e *Engine) RestoreCaches(version int, saved []byte) (map[BlockID]int, error) {
	var c contents
	var err error
	switch version {
	case 1:
		c, err = e.readVersion1(saved)
	case 2, 3:
		c, err = readContents[unpackedTags](e, saved)
	default:
		c, err = readContents[cache.SavedTags](e, saved)
	}
	if err != nil {
		return nil, err
	}
	if len(c.sms) != len(e.SMs) || len(c.slices) != e.gpu.Slices() {
		return nil, errors.New("it is not that of this GPU")
	}
	places := map[BlockID]int{}
	for id, held := range c.sms {
		e.fillSM(e.SMs[id], &held)
		for _, block := range held.blocks {
			places[block] = id
		}
	}
	for id, lines := range c.slices {
		for _, line := range lines {
			_, inSlice := e.Partitions[0].Addresses().Home(line.address)
			e.slice(id).Install(inSlice, line.access(), line.dirty)
		}
	}
	return places, nil
}

func (l *heldLine) access() *model.Access {
	return &model.Access{Address: l.address &^ (config.LineBytes - 1), Sectors: l.present & wire.WholeLine}
}

func (e *Engine) fillSM(s *sm.SM, held *smContents) {
	s.Residents.Tenancy = sm.Tenancy{Kernel: held.kernel, SharedLimit: held.sharedLimit}
	l1 := s.Cache(model.L1)
	l1.Reset(min(max(held.l1Ways, 0), l1.Ways))
	for level, lines := range held.caches {
		c := s.Cache(model.Level(level))
		for _, line := range lines {
			c.Install(line.address, line.access(), line.dirty)
			c.TakeWriteBack()
		}
	}
}

// savedContents picks the contents out of what Save writes. Later versions of the model keep these paths, or add a reader.
type savedContents[Tags savedTags] struct {
	Dispatcher struct{ Kernels []savedKernel }
	SMs        []struct {
		Caches    struct{ ByLevel [model.L2]savedCache[Tags] }
		Residents struct {
			Tenancy savedTenancy
			Blocks  []savedBlockSlot
		}
	}
	Partitions []struct {
		Slices []struct{ Cache savedCache[Tags] }
	}
}

type savedKernel struct {
	ID   int
	Slot uint8
}

type savedTenancy struct {
	Kernel      int
	SharedLimit config.Bytes
}

type savedCache[Tags savedTags] struct {
	Tags Tags
	Ways int
}

type savedTags interface{ Lines() []model.Line }

// unpackedTags has the lines of each set, as versions 2 and 3 saved them.
type unpackedTags [][]struct {
	_                               struct{} `cbor:",toarray"`
	Address                         uint64
	Valid, Dirty, Partial, Fetching model.Sectors
	Written, MSHR                   codec.Raw
}

func (t unpackedTags) Lines() (lines []model.Line) {
	for _, l := range slices.Concat(t...) {
		lines = append(lines, model.Line{Address: l.Address, Valid: l.Valid, Dirty: l.Dirty, Partial: l.Partial, Fetching: l.Fetching})
	}
	return lines
}

// savedBlockSlot is an array that starts with the slots of a block's warps, that of its kernel, and its index.
type savedBlockSlot []codec.Raw

func blocksIn(slots []savedBlockSlot, kernels []savedKernel) (blocks []BlockID, err error) {
	for _, fields := range slots {
		if len(fields) < 3 {
			return nil, errors.New("a block slot is too short")
		}
		var warps []uint16
		var slot uint8
		var index int64
		err = errors.Join(codec.Unmarshal(fields[0], &warps), codec.Unmarshal(fields[1], &slot), codec.Unmarshal(fields[2], &index))
		if err != nil {
			return nil, err
		}
		for _, k := range kernels {
			if k.Slot == slot && len(warps) > 0 {
				blocks = append(blocks, BlockID{Launch: k.ID, Index: index})
			}
		}
	}
	return blocks, nil
}

func (c *savedCache[Tags]) lines() (lines []heldLine) {
	for _, l := range c.Tags.Lines() {
		lines = append(lines, heldLine{address: l.Address, present: l.Valid | l.Partial | l.Fetching, dirty: l.Dirty})
	}
	return lines
}

func readContents[Tags savedTags](e *Engine, data []byte) (c contents, err error) {
	var saved savedContents[Tags]
	err = codec.Unmarshal(data, &saved)
	if err != nil {
		return c, err
	}
	for _, s := range saved.SMs {
		tenancy := s.Residents.Tenancy
		held := smContents{kernel: tenancy.Kernel, sharedLimit: tenancy.SharedLimit, l1Ways: s.Caches.ByLevel[model.L1].Ways}
		for level := range held.caches {
			held.caches[level] = s.Caches.ByLevel[level].lines()
		}
		held.blocks, err = blocksIn(s.Residents.Blocks, saved.Dispatcher.Kernels)
		if err != nil {
			return c, err
		}
		c.sms = append(c.sms, held)
	}
	for id := range e.gpu.Slices() {
		partition := e.Network.PartitionOf(id)
		place := e.Partitions[partition].PlaceOf(id)
		if partition < len(saved.Partitions) && place < len(saved.Partitions[partition].Slices) {
			c.slices = append(c.slices, saved.Partitions[partition].Slices[place].Cache.lines())
		}
	}
	return c, nil
}
