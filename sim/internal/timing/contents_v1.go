package timing

import (
	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/model"
)

// version1 picks the contents out of the state of version 1 of the model.
type version1 struct {
	Kernels []savedKernel
	Cores   []struct {
		LoadStore struct{ Caches [model.L2]version1Cache }
		Tenancy   savedTenancy
		Blocks    []savedBlockSlot
	}
	Slices []struct{ Cache version1Cache }
}

type version1Cache struct {
	Tags [][]struct {
		_    struct{} `cbor:",toarray"`
		Line struct {
			_                               struct{} `cbor:",toarray"`
			Tag                             uint64
			Valid, Partial, Fetching, Dirty model.Sectors
		}
		Written, MSHRs codec.Raw
	}
	Ways int
}

func (c *version1Cache) lines() (lines []heldLine) {
	const lineBytes = 128
	for _, set := range c.Tags {
		for _, saved := range set {
			l := saved.Line
			lines = append(lines, heldLine{address: l.Tag * lineBytes, present: l.Valid | l.Partial | l.Fetching, dirty: l.Dirty})
		}
	}
	return lines
}

func (e *Engine) readVersion1(data []byte) (c contents, err error) {
	var saved version1
	err = codec.Unmarshal(data, &saved)
	if err != nil {
		return c, err
	}
	for _, core := range saved.Cores {
		caches := &core.LoadStore.Caches
		held := smContents{kernel: core.Tenancy.Kernel, sharedLimit: core.Tenancy.SharedLimit, l1Ways: caches[model.L1].Ways}
		for level := range held.caches {
			held.caches[level] = caches[level].lines()
		}
		held.blocks, err = blocksIn(core.Blocks, saved.Kernels)
		if err != nil {
			return c, err
		}
		c.sms = append(c.sms, held)
	}
	for id, slice := range saved.Slices {
		lines := slice.Cache.lines()
		for i := range lines {
			lines[i].address = e.version1Address(id, lines[i].address)
		}
		c.slices = append(c.slices, lines)
	}
	return c, nil
}

// version1Address works out the device address of a line of L2, which version 1 knew by its address in its home slice.
func (e *Engine) version1Address(slice int, inSlice uint64) uint64 {
	const homeIsTwin = 1 << 56
	if inSlice&homeIsTwin != 0 {
		slice += e.gpu.Slices() / 2
	}
	return e.Partitions[0].Addresses().AddressOf(slice%e.gpu.Slices(), inSlice&^homeIsTwin)
}
